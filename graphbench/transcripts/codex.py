"""Codex's `exec --json`."""

from typing import Any

import orjson

from graphbench.model.record import Usage
from graphbench.transcripts import events
from graphbench.transcripts.events import Event, mapping, text
from graphbench.transcripts.neutral import Call, Failure, Message, Transcript

_BUILT_IN_TOOLS = {"file_change": "apply_patch", "web_search": "web_search", "collab_tool_call": "subagent"}


class CodexReader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, Call] = {}
        self._last_message = ""

    @staticmethod
    def recognises(event: Event) -> bool:
        return str(event.get("type")).startswith(("thread.", "turn.", "item."))

    def read(self, event: Event) -> bool:
        transcript = self._transcript
        match event.get("type"):
            case "item.started" | "item.updated" | "item.completed" as kind:
                return self._item(mapping(event.get("item")), done=kind == "item.completed")
            case "turn.completed":
                transcript.finished = True
                transcript.turns = (transcript.turns or 0) + 1
                transcript.usage, transcript.failure = _usage(mapping(event.get("usage"))), None
                transcript.answer = transcript.last_words or self._last_message
            case "turn.usage":  # added by the harness, for a turn that did not complete
                transcript.usage = _usage(mapping(event.get("usage")))
            case "turn.failed":
                transcript.finished = True
                message = text(mapping(event.get("error")).get("message")) or "the turn failed"
                transcript.answer, transcript.failure = None, Failure(message)
            case "error":  # also seen in runs that succeed
                transcript.steps.append(Message(events.as_text(event.get("message")), "notice"))
            case "thread.started" | "turn.started":
                pass
            case _:
                return False
        return True

    def _item(self, item: dict[str, Any], *, done: bool) -> bool:
        kind = str(item.get("type"))
        steps = self._transcript.steps
        if kind in ("command_execution", "mcp_tool_call", *_BUILT_IN_TOOLS):
            self._call(kind, item, done=done)
        elif not done:
            pass
        elif kind == "agent_message":
            self._last_message = events.as_text(item.get("text"))
            steps.append(Message(self._last_message))
            if self._last_message.strip():
                self._transcript.last_words = self._last_message
        elif kind == "reasoning":
            steps.append(Message(events.as_text(item.get("text")), "thinking"))
        elif kind == "error":
            steps.append(Message(events.as_text(item.get("message")), "notice"))
        else:
            return False
        return True

    def _call(self, kind: str, item: dict[str, Any], *, done: bool) -> None:
        key = str(item.get("id"))
        call = self._calls.pop(key, None)
        if call is None:
            call = _start(kind, item)
            self._transcript.steps.append(call)
            self._transcript.last_words = None
        if not done:
            self._calls[key] = call
            return
        call.failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
        if kind != "mcp_tool_call":
            call.output = events.as_text(item.get("aggregated_output"))
        elif error := text(mapping(item.get("error")).get("message")):
            call.output, call.failed = error, True
            if "requires approval" in error:
                self._transcript.denied.append(call)
        else:
            call.output = _as_the_model_saw(mapping(item.get("result")))


def _as_the_model_saw(result: dict[str, Any]) -> str:
    """Given both, the model gets the structured content and not the text."""
    if result.get("structured_content") is None:
        return events.content_text(result.get("content"))
    try:
        return orjson.dumps(result["structured_content"]).decode()
    except TypeError:  # a number beyond 64 bits
        return events.as_text(result["structured_content"])


def _start(kind: str, item: dict[str, Any]) -> Call:
    if kind == "command_execution":
        return Call("exec_command", {"command": item.get("command")})
    if kind == "mcp_tool_call":
        return Call(f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"))
    details = {key: value for key, value in item.items() if key not in ("id", "type", "status")}
    return Call(_BUILT_IN_TOOLS[kind], details)


def _usage(reported: dict[str, Any]) -> Usage:
    """Codex counts cache reads and writes inside `input_tokens`; our counts are disjoint."""
    total = events.count(reported.get("input_tokens"))
    read = events.count(reported.get("cached_input_tokens"))
    written = events.count(reported.get("cache_write_input_tokens"))
    return Usage(
        input_tokens=None if total is None else max(0, total - (read or 0) - (written or 0)),
        cache_read_tokens=read,
        cache_creation_tokens=written,
        output_tokens=events.count(reported.get("output_tokens")),
    )
