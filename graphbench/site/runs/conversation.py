"""A transcript as HTML."""

from pathlib import Path

from markupsafe import Markup

from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import Redactor
from graphbench.model.tools import ToolNames
from graphbench.site.runs.steps import steps
from graphbench.site.runs.vocabulary import render
from graphbench.store.cache import OnDisk, file_cached
from graphbench.store.runs.transcripts import read_transcript


def conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    try:
        transcript = read_transcript(path, dialect)
    except GraphbenchError as problem:
        return render("conversation.html", redactor, problem=problem.message)
    values = {"transcript": transcript, "steps": steps(transcript, names, redactor), "problem": None}
    return render("conversation.html", redactor, **values)


def cached_conversation(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> Markup:
    """The same, but an unchanged file is read once for the life of the process."""
    return Markup(_on_disk(path, dialect, names, redactor).path.read_bytes().decode())


@file_cached
def _on_disk(path: Path, dialect: str | None, names: ToolNames, redactor: Redactor) -> OnDisk:
    return OnDisk(conversation(path, dialect, names, redactor).encode(errors="replace"))
