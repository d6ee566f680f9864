"""Claude Code's `--output-format stream-json`."""

from graphbench.transcripts import events
from graphbench.transcripts.events import Event, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Failure, Message, Transcript

_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_MODEL_USAGE = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


class ClaudeReader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, Call] = {}
        self._error_codes: list[str] = []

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
            for server in mappings(event.get("mcp_servers")):
                transcript.servers[str(server.get("name"))] = str(server.get("status"))
        elif event.get("subtype") == "api_retry":
            cause = event.get("error_status") or event.get("error")
            transcript.steps.append(
                Message(f"Request failed ({cause}); retry {event.get('attempt')}.", "notice")
            )

    def _assistant(self, event: Event) -> None:
        steps = self._transcript.steps
        # The program reports API errors as messages of a made-up assistant.
        error = text(event.get("error"))
        if error:
            self._error_codes.append(error)
        content = mapping(event.get("message")).get("content")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content):
            if block.get("type") == "tool_use":
                call = Call(str(block.get("name")), block.get("input"))
                self._calls[str(block.get("id"))] = call
                steps.append(call)
            elif thought := text(block.get("thinking")):
                steps.append(Message(thought, "thinking"))
            elif said := text(block.get("text")):
                steps.append(Message(said, "notice" if error else "agent"))

    def _user(self, event: Event) -> None:
        for block in mappings(mapping(event.get("message")).get("content")):
            if block.get("type") != "tool_result":
                continue
            output = events.content_text(block.get("content"))
            call = self._calls.pop(str(block.get("tool_use_id")), None)
            if call is None:
                self._transcript.steps.append(Message(output, "raw"))
            else:
                call.output, call.failed = output, bool(block.get("is_error"))

    def _result(self, event: Event) -> None:
        transcript = self._transcript
        transcript.finished = True
        transcript.turns = events.count(event.get("num_turns"))
        # Only here: each assistant event repeats an early snapshot of the usage.
        transcript.usage = events.usage(mapping(event.get("usage")), _USAGE, event.get("total_cost_usd"))
        transcript.model_usage = {
            model: events.usage(mapping(counts), _MODEL_USAGE, mapping(counts).get("costUSD"))
            for model, counts in mapping(event.get("modelUsage")).items()
        }
        transcript.denied = [str(item.get("tool_name")) for item in mappings(event.get("permission_denials"))]
        # An API error ends with subtype "success" too.
        if not event.get("is_error") and event.get("subtype", "success") == "success":
            transcript.answer = text(event.get("result")) or ""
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
