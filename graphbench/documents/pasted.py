"""The tables in a document, as the text that a reader sees."""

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


def pasted_tables(tokens: Iterable[Token]) -> Iterator[PastedTable]:
    rows: list[PastedRow] = []
    cells: list[str] | None = None
    line = 1
    for token in tokens:
        if token.type == "tr_open":
            cells, line = [], token.map[0] + 1 if token.map else line
        elif token.type == "inline" and cells is not None:
            cells.append(plain_text(_not_struck(token.children or ())).strip())
        elif token.type == "tr_close" and cells is not None:
            rows.append(PastedRow(line, tuple(cells)))
            cells = None
        elif token.type == "table_close" and rows:
            yield PastedTable(rows[0], tuple(rows[1:]))
            rows = []


def _not_struck(tokens: Iterable[Token]) -> Iterator[Token]:
    """A value that is struck through is no longer claimed."""
    depth = 0
    for token in tokens:
        if token.type in ("s_open", "s_close"):
            depth += token.nesting
        elif not depth:
            yield token
