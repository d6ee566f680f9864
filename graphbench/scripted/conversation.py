"""The events of a run, and the tokens that a model would have spent on them."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

BYTES_PER_TOKEN = 4
# The last line of a reply that was cut short, from the file tools and the graph alike.
_MORE = re.compile(r"\(\d+ more: repeat with offset=(\d+)\)")


class ToolError(Exception):
    """A call failed. The message is what the agent is shown."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[dict[str, Any]], str]
    annotations: Mapping[str, Any]


class Conversation:
    """Counts as a model with a perfect prompt cache is billed: text is input once, then a cache read."""

    def __init__(self, out: TextIO, workspace: Path) -> None:
        self._out = out
        self._workspace_paths = sorted({str(workspace), str(workspace.resolve())}, key=len, reverse=True)
        self._tools: dict[str, Tool] = {}
        self._replies: dict[str, str | None] = {}
        self._context = 0
        self._unread = 0
        self._usage = {"input_tokens": 0, "output_tokens": 0, "cache_read_tokens": 0}

    def hear(self, text: str) -> None:
        self._unread += self._tokens(text)

    def offer(self, tool: Tool) -> None:
        self._tools[tool.name] = tool
        self.hear(_compact([tool.name, tool.description, tool.schema]))

    def say(self, text: str) -> None:
        self._write(text)
        self._emit(type="message", text=text)

    def call(self, tool: str, arguments: dict[str, Any]) -> str | None:
        """The reply, or None if the call failed. A question asked before is answered from memory."""
        request = _compact([tool, arguments])
        if request not in self._replies:
            number = str(len(self._replies) + 1)
            self._take_turn(request)
            self._emit(type="tool_call", id=number, tool=tool, input=arguments)
            try:
                output, failed = self._tools[tool].run(arguments), False
            except ToolError as error:
                output, failed = str(error), True
            self._emit(type="tool_result", id=number, output=output, is_error=failed)
            self.hear(output)
            self._replies[request] = None if failed else output
        return self._replies[request]

    def lines(self, tool: str, **arguments: Any) -> Iterator[str]:
        """The lines of a reply, through all of its pages. Empty arguments are not sent."""
        arguments = {name: value for name, value in arguments.items() if value}
        while reply := self.call(tool, arguments):
            lines = reply.split("\n")
            yield from lines
            more = _MORE.fullmatch(lines[-1])
            if not more or int(more[1]) <= arguments.get("offset", 0):
                return
            arguments = arguments | {"offset": int(more[1])}

    def finish(self, text: str, *, is_error: bool = False) -> None:
        self._take_turn(text)
        self._emit(type="result", text=text, is_error=is_error, usage=self._usage, estimated=True)

    def _take_turn(self, output: str) -> None:
        self._usage["cache_read_tokens"] += self._context
        self._usage["input_tokens"] += self._unread
        self._context, self._unread = self._context + self._unread, 0
        self._write(output)

    def _write(self, text: str) -> None:
        self._usage["output_tokens"] += self._tokens(text)
        self._context += self._tokens(text)

    def _tokens(self, text: str) -> int:
        # The workspace is somewhere else on every run, and its path must not change the count.
        for path in self._workspace_paths:
            text = text.replace(path, ".")
        return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)

    def _emit(self, **event: Any) -> None:
        self._out.write(json.dumps(event) + "\n")
        self._out.flush()


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
