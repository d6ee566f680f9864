"""Any program that takes a prompt as an argument and prints its answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from graphbench.harness.processes.scope import Output
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.model.arms import Arm
from graphbench.model.cutting import head, tail
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider, Server
from graphbench.transcripts.events import Event, as_lines
from graphbench.transcripts.neutral import Transcript

PROMPT = "{prompt}"
_PLACEHOLDER = re.compile(r"\{(prompt|model|effort)\}")
_BEFORE_A_SCRIPT = re.compile(
    r"(?:^|[ /])(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|ruby|perl)"
    r"(?: -[a-z]*o \w+| -[\w-]+)* (?:-[a-z]*[ce]|--eval)(?: --)?$"
)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# aider exits 0 when its model's API has failed for good. Each of the other lines shows that it went on.
_API_ERROR = re.compile(r"^(?:(litellm\.\w*(?:Error|Timeout))\b|Retrying in |Tokens: |Commit )", re.MULTILINE)
_LONGEST_ARGUMENT = 128 * 1024 - 1  # on Linux
_QUOTED_CHARS = 600


class Plain(Agent):
    never_reports_cost = True
    reports_calls = reports_progress = heeds_tools = False
    unused_keys = ("base_url",)

    def __init__(self, command: Sequence[str]) -> None:
        self._takes = {key for word in command for key in _PLACEHOLDER.findall(word)}

    def launch(self, request: Request) -> Launch:
        prompt = request.whole_prompt.replace("\0", "").encode(errors="replace").decode()
        # Or the program would take it for an option.
        values = {"prompt": f" {prompt}" if prompt.startswith("-") else prompt}
        values |= {"model": request.provider.model or "", "effort": request.provider.effort or ""}
        command = [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in request.command]
        if any(len(word.encode()) > _LONGEST_ARGUMENT for word in command):
            raise GraphbenchError(
                f"the prompt of {request.key.task} is over the 128 KiB that an argument can hold",
                remedy="Shorten it, or use the `command` protocol.",
            )
        return Launch(command, "", request.env, finish=_as_events)

    def without_effect(self, provider: Provider) -> Iterator[tuple[str, str, str]]:
        yield from super().without_effect(provider)
        words = provider.command
        if provider.options:
            yield "options", "`options` would have no effect", "Put them in the command."
        if provider.effort and "effort" not in self._takes:
            yield "effort", "`effort` would have no effect", "Put {effort} in the command."
        for key in ("model", "effort"):
            if key in self._takes and not getattr(provider, key):
                yield "command", f"the command has {{{key}}}, and nothing fills it", f"Give it a `{key}`."
        for index, word in enumerate(words):
            if PROMPT in word and _BEFORE_A_SCRIPT.search(" ".join(words[:index])):
                remedy = """Pass it as an argument: [sh, -c, 'my-agent "$0"', "{prompt}"]."""
                yield "command", "the shell would run the prompt as a script", remedy

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        yield from super().cannot_give(arm, servers)
        for key in ("servers", "instructions", "skills", "system_prompt"):
            if getattr(arm, key):
                yield key, "It gets only a prompt. Configure it with the arm's `env` or `setup`."
        for key in ("model", "effort"):
            if getattr(arm, key) and key not in self._takes:
                yield key, f"Put {{{key}}} in its command."

    def own_tools(self, request: Request) -> None:
        return None

    def runs_commands(self, arm: Arm) -> bool:
        return True

    def unenforced(self, request: Request, transcript: Transcript) -> list[str]:
        return ["tools"]


def _as_events(output: Output) -> Output:
    """What it printed is text, even if it looks like an event."""
    said = _TERMINAL_CODE.sub("", output.stdout[: output.bytes_in_time].decode(errors="replace")).strip()
    events: list[Event] = [{"type": "message", "text": said}] if said else []
    signs = list(_API_ERROR.finditer(said))
    if output.ending == "exited" and signs and signs[-1][1]:
        why = head(said[signs[-1].start() :], _QUOTED_CHARS)
        events.append({"type": "result", "is_error": True, "text": why})
    elif output.ending == "exited" and not output.exit_code:
        events.append({"type": "result", "text": ""})
    elif output.ending == "exited":
        why = f"the agent exited {output.exit_code}: {tail(output.stderr or said, _QUOTED_CHARS)}"
        events.append({"type": "result", "is_error": True, "text": why})
    stream = as_lines(events)
    return replace(output, stdout=stream, bytes_in_time=len(stream), seconds_to_last_output=output.seconds)
