"""Claude Code's `--output-format stream-json`."""

from graphbench.model.record import Usage
from graphbench.transcripts import events
from graphbench.transcripts.events import Event, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Failure, Message, Transcript

_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_MODEL_USAGE = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
_GO_ON = "Output token limit hit"  # how the program asks for the rest of a message that was cut off


class ClaudeReader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, Call] = {}
        self._blocked_by_hooks: set[str] = set()
        self._error_codes: list[str] = []
        self._closing_usages: list[Usage] = []
        self._joint: str | None = None
        """What joins the next text to the last words. None when it starts them afresh."""

    @staticmethod
    def recognises(event: Event) -> bool:
        kind = event.get("type")
        if kind in ("assistant", "user"):
            return isinstance(event.get("message"), dict)
        return kind == "rate_limit_event" or (kind in ("system", "result") and "subtype" in event)

    def read(self, event: Event) -> bool:
        match event.get("type"):
            case "system":
                self._system(event)
            case "assistant":
                self._assistant(event)
            case "user":
                self._user(event)
            case "result":
                self._result(event)
            case "rate_limit_event":
                if mapping(event.get("rate_limit_info")).get("status") == "rejected":
                    self._error_codes.append("usage_limit_reached")
            case "stream_event":
                pass  # fragments of a message that follows whole
            case _:
                return False
        return True

    def _system(self, event: Event) -> None:
        transcript = self._transcript
        if event.get("subtype") == "init":
            transcript.model = text(event.get("model"))
            transcript.cli_version = text(event.get("claude_code_version"))
            transcript.key_source = text(event.get("apiKeySource"))
            if isinstance(event.get("tools"), list):
                transcript.tools_offered = tuple(map(str, event["tools"]))
            if isinstance(event.get("skills"), list):
                transcript.skills_offered = tuple(map(str, event["skills"]))
            for server in mappings(event.get("mcp_servers")):
                transcript.servers[str(server.get("name"))] = str(server.get("status"))
            errors = mappings(event.get("plugin_errors"))
            transcript.plugin_errors = [events.as_text(one.get("message") or one) for one in errors]
        elif event.get("subtype") == "hook_response":
            said, failed = text(event.get("output")), event.get("exit_code") in (126, 127)
            transcript.hooks.append(Call(str(event.get("hook_event")), output=said, failed=failed))
        elif event.get("subtype") == "api_retry":
            cause = event.get("error_status") or event.get("error")
            transcript.steps.append(
                Message(f"Request failed ({cause}); retry {event.get('attempt')}.", "notice")
            )

    def _assistant(self, event: Event) -> None:
        transcript, message = self._transcript, mapping(event.get("message"))
        # The program reports API errors as messages of a made-up assistant.
        error = text(event.get("error"))
        if error:
            self._error_codes.append(error)
        is_main = not error and not event.get("parent_tool_use_id")  # else a subagent speaks
        if is_main and (model := text(message.get("model"))) and model != "<synthetic>":
            transcript.answered_by.add(model)
        counts = mapping(message.get("usage")) if is_main else {}
        context = sum(events.count(counts.get(key)) or 0 for key in _USAGE[:3]) or None
        content = message.get("content")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content):
            if block.get("type") == "tool_use":
                call = Call(str(block.get("name")), block.get("input"), context_tokens=context)
                self._calls[str(block.get("id"))] = call
                transcript.steps.append(call)
                if is_main:
                    transcript.last_words = self._joint = None
            elif thought := text(block.get("thinking")):
                transcript.steps.append(Message(thought, "thinking", context))
            elif said := text(block.get("text")):
                transcript.steps.append(Message(said, "notice" if error else "agent", context))
                if is_main:
                    before = "" if self._joint is None else f"{transcript.last_words}{self._joint}"
                    transcript.last_words, self._joint = before + said, "\n\n"

    def _user(self, event: Event) -> None:
        content = mapping(event.get("message")).get("content")
        for meta in mappings(event.get("tool_result_meta")):
            if meta.get("refused_by") == "hook":
                self._blocked_by_hooks.add(str(meta.get("id")))
        if self._joint is not None and not event.get("parent_tool_use_id"):
            self._joint = "" if events.content_text(content).startswith(_GO_ON) else None
        for block in mappings(content):
            if block.get("type") != "tool_result":
                continue
            output = events.content_text(block.get("content"))
            call = self._calls.pop(str(block.get("tool_use_id")), None)
            if call is None:
                self._transcript.steps.append(Message(output, "raw"))
            else:
                call.output, call.failed = output, bool(block.get("is_error"))

    def _count(self, event: Event) -> None:
        """Only results count: each assistant event repeats an early snapshot of the usage."""
        transcript = self._transcript
        turns = events.count(event.get("num_turns"))
        if turns is not None:
            transcript.turns = (transcript.turns or 0) + turns
        # `usage` covers the main conversation since the last result. `modelUsage` and the cost are running
        # totals, with compaction, subagents and side models.
        models = {model: mapping(counts) for model, counts in mapping(event.get("modelUsage")).items()}
        # The program bills a model that it has no price for as if it were another.
        guessed = {model for model, counts in models.items() if counts.get("costBasis") == "unknown"}
        own = events.usage(mapping(event.get("usage")), _USAGE, event.get("total_cost_usd"))
        self._closing_usages.append(own)
        transcript.model_usage = {
            model: events.usage(counts, _MODEL_USAGE, None if model in guessed else counts.get("costUSD"))
            for model, counts in models.items()
        } or transcript.model_usage
        by_model = events.total(transcript.model_usage.values()).model_dump(exclude_none=True)
        by_result = events.total(self._closing_usages).model_dump(exclude_none=True)
        counts = by_result | {key: max(count, by_result.get(key, 0)) for key, count in by_model.items()}
        costs = [usage.cost_usd for usage in self._closing_usages if usage.cost_usd is not None]
        transcript.usage = Usage(**counts | {"cost_usd": None if guessed else max(costs, default=None)})

    def _result(self, event: Event) -> None:
        transcript = self._transcript
        self._count(event)
        transcript.finished, self._joint = True, None
        transcript.denied += [
            Call(str(item.get("tool_name")), item.get("tool_input"))
            for item in mappings(event.get("permission_denials"))
            if str(item.get("tool_use_id")) not in self._blocked_by_hooks
        ]
        # An API error ends with subtype "success" too.
        if not event.get("is_error") and event.get("subtype", "success") == "success":
            # `result` holds only the last text block of the answer, or none.
            stated, whole = text(event.get("result")) or "", transcript.last_words or ""
            is_part = stated.strip() != whole.strip() and whole.rstrip().endswith(stated.strip())
            transcript.answer, transcript.failure = whole if is_part else stated, None
            if event.get("structured_output") is not None:
                transcript.answer = events.as_text(event["structured_output"])
            return
        named = (
            text(event.get(key)) for key in ("api_error", "api_error_type", "terminal_reason", "subtype")
        )
        transcript.failure = Failure(
            text(event.get("result"))
            or events.content_text(event.get("errors"))
            or str(event.get("subtype")),
            events.count(event.get("api_error_status")),
            tuple(dict.fromkeys(code for code in (*self._error_codes, *named) if code and code != "success")),
        )
