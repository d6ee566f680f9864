"""The dialect of the `command` and `scripted` providers."""

from collections.abc import Iterable, Iterator

from graphbench.transcripts import events
from graphbench.transcripts.events import Event, mapping
from graphbench.transcripts.neutral import Call, Failure, Message, Transcript

_USAGE = ("input_tokens", "cache_read_tokens", "cache_creation_tokens", "output_tokens")


class CommandReader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, Call] = {}

    @staticmethod
    def recognises(event: Event) -> bool:
        kind = event.get("type")
        return (kind in ("message", "result") and "text" in event) or (
            kind == "tool_call" and "tool" in event
        )

    def read(self, event: Event) -> bool:
        transcript, steps = self._transcript, self._transcript.steps
        context = events.count(event.get("context_tokens"))
        match event.get("type"):
            case "message":
                said, kind = events.as_text(event.get("text")), event.get("kind")
                message = Message(said, kind if kind in ("thinking", "user", "notice") else "agent", context)
                steps.append(message)
                if message.kind == "agent" and said.strip():
                    transcript.last_words = said
            case "tool_call":
                call = Call(str(event.get("tool")), event.get("input"), context_tokens=context)
                self._calls[str(event.get("id"))] = call
                steps.append(call)
                transcript.last_words = None
            case "tool_result" if str(event.get("id")) in self._calls:
                call = self._calls.pop(str(event.get("id")))
                call.output = events.content_text(event.get("output"))
                call.failed = bool(event.get("is_error"))
            case "usage":  # the totals so far, which count if the agent is cut off
                self._usage(event)
            case "result":
                self._result(event)
            case _:
                return False
        return True

    def _usage(self, event: Event) -> None:
        transcript = self._transcript
        counts = mapping(event.get("usage"))
        # The protocol makes the cache counts optional: an agent that reports usage without them used none.
        no_cache = {"cache_read_tokens": 0, "cache_creation_tokens": 0} if counts else {}
        transcript.usage = events.usage(no_cache | counts, _USAGE, event.get("cost_usd"))
        transcript.tokens_estimated = bool(event.get("estimated"))
        transcript.model = events.text(event.get("model"))
        transcript.cli_version = events.text(event.get("version"))

    def _result(self, event: Event) -> None:
        transcript = self._transcript
        transcript.finished = True
        if transcript.usage is None or event.get("usage"):
            self._usage(event)
        said = events.as_text(event.get("text"))
        if event.get("is_error"):
            transcript.failure = Failure(
                said or "the agent reported an error", events.count(event.get("status"))
            )
        else:
            transcript.answer = said if said.strip() else transcript.last_words or said


def step_events(steps: Iterable[Message | Call]) -> Iterator[Event]:
    """The other way: steps as this dialect has them."""
    for index, step in enumerate(steps):
        context = {"context_tokens": step.context_tokens} if step.context_tokens else {}
        if isinstance(step, Message):
            kind = "notice" if step.kind == "raw" else step.kind
            yield {"type": "message", "kind": kind, "text": step.text, **context}
            continue
        yield {"type": "tool_call", "id": index, "tool": step.tool, "input": step.input, **context}
        if step.output is not None:
            yield {"type": "tool_result", "id": index, "output": step.output, "is_error": step.failed}
