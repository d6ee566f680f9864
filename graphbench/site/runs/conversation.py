"""A transcript as HTML."""

import os
import tempfile
import weakref
from functools import cache
from pathlib import Path

from markupsafe import Markup

from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import Redactor
from graphbench.model.tools import ToolNames
from graphbench.site.runs.steps import steps
from graphbench.site.runs.templating import render
from graphbench.store.cache import file_cached
from graphbench.store.runs.transcripts import read_transcript


def conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    try:
        transcript = read_transcript(path, dialect)
    except GraphbenchError as problem:
        return Markup(render("conversation.html", redactor, problem=problem.message))
    values = {"transcript": transcript, "steps": steps(transcript, names, redactor), "problem": None}
    return Markup(render("conversation.html", redactor, **values))


def kept_conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    """The same, but an unchanged file is read once for the life of the process."""
    return _kept(path, dialect, names, redactor).read() or conversation(path, dialect, names, redactor)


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
