"""Writing computed numbers and blocks back into a document."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from graphbench.documents.document import Document
from graphbench.markers.prose import Prose
from graphbench.model.errors import GraphbenchError
from graphbench.report.text import escape_markdown, one_line
from graphbench.store.files.editing import Edit, edit_lines


@dataclass(frozen=True)
class Drift:
    path: Path
    line: int
    description: str
    is_fault: bool
    """False for a block whose figures are right, in other words."""


def refresh_document(path: Path, document: Document, prose: Prose, *, write: bool) -> list[Drift]:
    changes = sorted(_changes(path, document, prose, write=write), key=lambda change: change[0])
    quoted = [one.analysis for one in prose.numbers if one.stale]
    quoted += [one.analysis for one in prose.blocks if one.needs_refresh]
    if damaged := next((one.stored for one in quoted if one.stored.problems), None):
        cause = f"it is left as it is, since some of {damaged.name} cannot be read"
        raise GraphbenchError(cause, path=path, remedy=f"First fix {damaged.problems[0]}")
    if changes and write:
        edit_lines(path, [edit for edit, _ in changes], expected=document.text)
    return [drift for _, drift in changes]


def _changes(path: Path, document: Document, prose: Prose, *, write: bool) -> Iterator[tuple[Edit, Drift]]:
    for number in prose.numbers:
        if number.stale:
            marker, place = number.marker, number.marker.place
            is_code = any(token.type == "code_inline" for token in marker.tokens)
            text = one_line(number.computed) if is_code else escape_markdown(number.computed)
            drift = Drift(path, place.line, f"{marker.written} → {number.computed}", True)
            yield Edit(place.line, place.start, place.line, place.end, text.strip()), drift
    for block in prose.blocks:
        # An empty block in a round that has not run is waiting, and has not drifted.
        if block.needs_refresh and (write or block.marker.body or block.analysis.stored.runs):
            first, last = block.marker.first_body_line, block.marker.end_line
            # In a quotation or a list item, every line needs what stands before the closing comment.
            closing = document.lines[last - 1]
            margin = closing.removesuffix(closing.lstrip(" \t>"))
            lines = block.markdown.rstrip("\n").split("\n")
            body = "".join(f"{margin}{line}".rstrip() + "\n" for line in lines)
            is_fault = not block.marker.body or block.stale
            yield Edit(first, 0, last, 0, body), Drift(path, block.marker.line, block.marker.query, is_fault)
