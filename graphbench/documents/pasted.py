"""The tables in a document, as the text that a reader sees."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it.token import Token

from graphbench.documents.document import plain_text


@dataclass(frozen=True, slots=True)
class PastedRow:
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PastedTable:
    header: PastedRow
    rows: tuple[PastedRow, ...]
    """Each has as many cells as the header."""
    context: str
    """The headings that it stands under and the paragraph just above it, a line for each."""


def pasted_tables(tokens: Iterable[Token]) -> Iterator[PastedTable]:
    rows: list[PastedRow] = []
    cells: list[str] = []
    headings: dict[str, str] = {}
    caption, line = "", 1
    for before, token in itertools.pairwise(tokens):
        text = plain_text(_not_struck(token.children or ())).strip()
        if before.type == "heading_open":
            headings = {tag: one for tag, one in headings.items() if tag < before.tag} | {before.tag: text}
            caption = ""
        elif before.type == "paragraph_open":
            caption = text
        elif before.type in ("th_open", "td_open"):
            cells.append(text)
        elif token.type == "tr_open":
            cells, line = [], token.map[0] + 1 if token.map else 1
        elif token.type == "tr_close":
            rows.append(PastedRow(line, tuple(cells)))
        elif token.type == "table_close":
            yield PastedTable(rows[0], tuple(rows[1:]), "\n".join((*headings.values(), caption)))
            rows, caption = [], ""


def _not_struck(tokens: Iterable[Token]) -> Iterator[Token]:
    """A value that is struck through is no longer claimed."""
    depth = 0
    for token in tokens:
        if token.type in ("s_open", "s_close"):
            depth += token.nesting
        elif not depth:
            yield token
