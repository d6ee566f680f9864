"""A transcript as HTML."""

import itertools
import os
import tempfile
import weakref
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import Redactor
from graphbench.model.tools import ToolKind, ToolNames
from graphbench.site.evidence import text
from graphbench.site.evidence.templating import render
from graphbench.store.cache import file_cached
from graphbench.store.transcripts import graph_tools_of, read_transcript
from graphbench.transcripts.neutral import Call, Message, Transcript

_SPEAKERS = {
    "agent": "Agent",
    "answer": "Final answer",
    "thinking": "Thinking",
    "notice": "Notice from the agent's program",
    "raw": "Lines that are no known event",
}


class _Said(NamedTuple):
    number: int
    kind: str
    speaker: str
    body: text.Block


class _Called(NamedTuple):
    number: int
    kind: ToolKind
    tool: str
    graph_tools: str
    failed: bool
    input: text.Block | None
    output: text.Block | None
    chars: int | None


def conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    try:
        transcript = read_transcript(path, dialect)
    except GraphbenchError as problem:
        return Markup(render("conversation.html", redactor, problem=problem.message))
    largest = max((len(call.output or "") for call in transcript.calls), default=0)
    steps = list(_steps(transcript, names, redactor))
    values = {"transcript": transcript, "steps": steps, "largest": largest or 1, "problem": None}
    return Markup(render("conversation.html", redactor, **values))


def kept_conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    """The same, but an unchanged file is read once for the life of the process."""
    return _kept(path, dialect, names, redactor).read() or conversation(path, dialect, names, redactor)


def _steps(transcript: Transcript, names: ToolNames, redactor: Redactor) -> Iterator[_Said | _Called]:
    steps = list(_with_raw_lines_joined(transcript.steps))
    final = None
    if answer := transcript.answer:
        said = (step for step in reversed(steps) if isinstance(step, Message) and step.kind == "agent")
        if (final := next(said, None)) is None or final.text != answer:
            steps.append(final := Message(answer))
    calls, messages = itertools.count(1), itertools.count(1)
    for step in steps:
        if isinstance(step, Message):
            kind = "answer" if step is final else step.kind
            yield _Said(next(messages), kind, _SPEAKERS[kind], text.block(step.text, redactor))
            continue
        graph_tools, arguments = graph_tools_of(step, names), text.input_text(step.input, redactor)
        yield _Called(
            next(calls),
            "graph" if graph_tools else names.kind(step.tool),
            step.tool,
            ", ".join(dict.fromkeys(graph_tools)),
            step.failed,
            text.block(arguments, redactor) if arguments else None,
            text.block(step.output, redactor) if step.output else None,
            None if step.output is None else len(step.output),
        )


def _with_raw_lines_joined(steps: list[Message | Call]) -> Iterator[Message | Call]:
    for is_raw, run in itertools.groupby(
        steps, lambda step: isinstance(step, Message) and step.kind == "raw"
    ):
        if is_raw:
            yield Message("\n".join(step.text for step in run if isinstance(step, Message)), "raw")
        else:
            yield from run


class _Kept:
    """HTML in a temporary file that lasts as long as this object: a study's would not fit in memory."""

    def __init__(self, html: Markup) -> None:
        self._path: Path | None = None
        try:
            descriptor, name = tempfile.mkstemp(dir=_folder().name)
            weakref.finalize(self, Path(name).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as file:
                file.write(html.encode(errors="replace"))
        except OSError:
            return  # It is then made again each time, which is only slower.
        self._path = Path(name)

    def read(self) -> Markup | None:
        try:
            return Markup(self._path.read_bytes().decode()) if self._path else None
        except OSError:
            return None


@cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="graphbench-transcripts-")


@file_cached
def _kept(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> _Kept:
    return _Kept(conversation(path, dialect, names, redactor))
