"""Our side of one Agent Client Protocol session: open it, ask once, and note what the agent does."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from graphbench.harness.processes.scope import Ending
from graphbench.harness.providers.agent import Request
from graphbench.model.record import Usage
from graphbench.transcripts.events import Event, as_text, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Failure, Message

_VERSION = 1
_UNKNOWN_METHOD, _LOGIN_NEEDED = -32601, -32000
_TOOLS_BY_KIND = {"read": "read", "search": "grep", "execute": "shell"}
_TOOLS_BY_KIND |= dict.fromkeys(("edit", "delete", "move"), "edit")
_STOPS = {
    "max_tokens": "the context window or the output limit was exceeded",
    "max_turn_requests": "it reached its maximum number of turns",
    "cancelled": "the agent cancelled its own turn",
}
_CATEGORIES = {"model": "model", "effort": "thought_level"}
_Reply = Callable[[Event], None]


@dataclass
class Session:
    """A listener. Chunks are joined, so that a key cannot be stored in pieces that nothing would hide."""

    request: Request
    prompt: str
    servers: Sequence[Event]
    choices: Mapping[str, str]
    """The `model` and `effort` to choose in the session."""
    tool_name: Callable[[Event], str | None]
    """What the agent calls a tool, from the first update about a call."""
    log_delay: float = 0
    """How long after the model's first step the agent must live, for its log to tell of the start."""
    replies: bool = True
    ending: Ending | None = None
    steps: list[Message | Call] = field(default_factory=list)
    calls: dict[str, Call] = field(default_factory=dict)
    failure: Failure | None = None
    version: str | None = None
    model: str | None = None
    usage: Usage | None = None
    _id: Any = None
    _first_step: float | None = None
    _has_refused: bool = False
    _offers: Event = field(default_factory=dict)
    _awaited: list[_Reply] = field(default_factory=list)
    _unsent: str = ""
    _chunks: list[str] = field(default_factory=list)

    @property
    def has_answered(self) -> bool:
        """Whether anything came from the model."""
        spent = self.usage and self.usage.output_tokens
        has_spoken = any(isinstance(step, Call) or step.kind == "agent" for step in self.steps)
        return bool(spent) or has_spoken or self._has_refused

    @property
    def answer(self) -> str:
        """All that it said after its last call, which its thoughts may have split."""
        last = takewhile(lambda step: isinstance(step, Message), reversed(self.steps))
        said = [step.text for step in last if isinstance(step, Message) and step.kind == "agent"]
        return "\n\n".join(reversed(said))

    def opening(self) -> str:
        self._ask("initialize", self._initialized, protocolVersion=_VERSION, clientCapabilities={})
        return self._flush()

    def hear(self, line: bytes) -> bytes:
        try:
            message = mapping(json.loads(line))
        except (ValueError, RecursionError):
            message = {}
        params = mapping(message.get("params"))
        if message.get("method") == "session/update":
            self._update(mapping(params.get("update")))
        elif message.get("method") == "session/request_permission":
            self._send(id=message.get("id"), result={"outcome": self._permit(params)})
        elif "method" in message:
            if "id" in message:
                self._send(id=message["id"], error={"code": _UNKNOWN_METHOD, "message": "Method not found"})
        elif message.get("id") == len(self._awaited) and message.keys() & {"result", "error"}:
            self._answered(message)
        elif line.strip():  # kept apart from the words that are being joined
            stray = Message(line.decode(errors="replace").rstrip(), "notice")
            self.steps.insert(len(self.steps) - bool(self._chunks), stray)
        if self._first_step is None and (self.ending or self.calls or self._chunks):
            self._first_step = time.monotonic()
        if self.ending == "exited" and self._first_step is not None:  # At a limit, it would go on spending.
            time.sleep(max(0, self._first_step + self.log_delay - time.monotonic()))
        return self._flush().encode()

    def close(self) -> None:
        """Join the last message."""
        if self._chunks and isinstance(last := self.steps[-1], Message):
            last.text, self._chunks = "".join(self._chunks), []

    def _send(self, **message: Any) -> None:
        self._unsent += json.dumps({"jsonrpc": "2.0", **message}) + "\n"

    def _flush(self) -> str:
        unsent, self._unsent = self._unsent, ""
        return unsent

    def _ask(self, method: str, then: _Reply, **params: Any) -> None:
        self._awaited.append(then)
        self._send(id=len(self._awaited), method=method, params=params)

    def _end(self, failure: Failure | None) -> None:
        self.failure, self.ending = failure, "exited"

    def _answered(self, message: Event) -> None:
        if not (error := mapping(message.get("error"))):
            self._awaited[-1](mapping(message.get("result")))
            return
        details = text(mapping(error.get("data")).get("details")) or ""
        said = ": ".join(filter(None, (as_text(error.get("message")), details)))
        leading = re.match(r"\d{3}\b", details)
        code = (
            401 if error.get("code") == _LOGIN_NEEDED else count(leading[0] if leading else error.get("code"))
        )
        self._end(
            Failure(said or "the agent reported an error", code if code and 400 <= code < 600 else None)
        )

    def _initialized(self, result: Event) -> None:
        self.version = text(mapping(result.get("agentInfo")).get("version"))
        takes_http = mapping(mapping(result.get("agentCapabilities")).get("mcpCapabilities")).get("http")
        if result.get("protocolVersion") != _VERSION:
            self._end(Failure(f"the agent speaks version {result.get('protocolVersion')} of ACP, not 1"))
        elif not takes_http and any("url" in server for server in self.servers):
            self._end(Failure("the agent cannot use an HTTP server"))
        else:
            self._ask("session/new", self._opened, cwd=str(self.request.workspace), mcpServers=self.servers)

    def _opened(self, result: Event) -> None:
        self._id = result.get("sessionId")
        self._choose(result)

    def _choose(self, result: Event) -> None:
        """One choice at a time, since the efforts on offer depend on the model."""
        self._offers |= result
        options = {str(one.get("category")): one for one in mappings(self._offers.get("configOptions"))}
        models = mapping(self._offers.get("models"))
        self.model = text(options.get("model", {}).get("currentValue") or models.get("currentModelId"))
        if not self.choices:
            prompt = [{"type": "text", "text": self.prompt}]
            self._ask("session/prompt", self._finished, sessionId=self._id, prompt=prompt)
            return
        (key, wanted), *rest = self.choices.items()
        self.choices = dict(rest)
        if key == "model" and wanted == self.model:
            self._choose({})
        elif option := options.get(_CATEGORIES[key]):
            option["currentValue"], chosen = wanted, {"configId": option.get("id"), "value": wanted}
            self._ask("session/set_config_option", self._choose, sessionId=self._id, **chosen)
        elif key == "model" and models:
            models["currentModelId"] = wanted
            self._ask("session/set_model", self._choose, sessionId=self._id, modelId=wanted)
        elif key == "model" and not self.request.arm.model:  # then it only names what the command runs
            self._choose({})
        else:
            self._end(Failure(f"the agent offers no way to choose the {key} {wanted}"))

    def _finished(self, result: Event) -> None:
        self._has_refused = result.get("stopReason") == "refusal"
        said = _STOPS.get(str(result.get("stopReason")))
        self._end(Failure(said) if said else None)

    def _permit(self, params: Event) -> Event:
        """Never "always", so that each call is asked about."""
        call, arm = mapping(params.get("toolCall")), self.request.arm
        self._call(call)
        tool = _TOOLS_BY_KIND.get(str(call.get("kind")))
        refused = (tool == "shell" and not arm.has_shell) or (tool == "edit" and not self.request.can_edit)
        is_servers = self.calls[str(call.get("toolCallId"))].tool.startswith("mcp__")
        kind = "reject_once" if self.ending or (refused and not is_servers) else "allow_once"
        chosen = next((one for one in mappings(params.get("options")) if one.get("kind") == kind), None)
        return (
            {"outcome": "selected", "optionId": chosen.get("optionId")}
            if chosen
            else {"outcome": "cancelled"}
        )

    def _update(self, update: Event) -> None:
        match update.get("sessionUpdate"):
            case "agent_message_chunk" | "agent_thought_chunk" as which:
                message = Message("", "agent" if which == "agent_message_chunk" else "thinking")
                last = self.steps[-1] if self._chunks else None
                if not isinstance(last, Message) or last.kind != message.kind:
                    self.close()
                    self.steps.append(message)
                self._chunks.append(content_text([update.get("content")]))
            case "tool_call" | "tool_call_update":
                self._call(update)

    def _call(self, update: Event) -> None:
        key = str(update.get("toolCallId"))
        if key not in self.calls:
            self.close()
            title, is_shell = update.get("title"), update.get("kind") == "execute"
            self.calls[key] = Call(self._name(update), {"command": title} if is_shell else title)
            self.steps.append(self.calls[key])
            if self.request.max_calls and len(self.calls) > self.request.max_calls:
                self.ending = "limit"
        call, raw = self.calls[key], mapping(update.get("rawOutput"))
        call.input = update.get("rawInput") or call.input
        if update.get("status") in ("completed", "failed"):
            shown = [one.get("content", one) for one in mappings(update.get("content"))]
            call.output = text(raw.get("output")) or content_text(shown)
            call.failed = update["status"] == "failed" or bool(mapping(raw.get("metadata")).get("exit"))

    def _name(self, update: Event) -> str:
        own = self.tool_name(update)
        spellings = [own] if own else [mapping(update.get("_meta")).get("toolName"), update.get("title")]
        for name in map(as_text, spellings):
            if tool := server_tool(name, self.request.servers):
                return tool
        return own or _TOOLS_BY_KIND.get(str(update.get("kind")), "other")


def server_tool(name: str, servers: Mapping[str, object]) -> str | None:
    """As `mcp__server__tool`, from `mcp_server_tool`, `server_tool` or the like."""
    for server in sorted(servers, key=len, reverse=True):
        if found := re.match(rf"(?:mcp[_:.]{{1,2}})?{re.escape(server)}(?:__|[_/.:])([\w.-]+)", name):
            return f"mcp__{server}__{found[1]}"
    return None
