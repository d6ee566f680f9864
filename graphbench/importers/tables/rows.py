"""The rows of a CSV, TSV, JSON Lines or Excel file, under the names of its columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from graphbench.importers import archives
from graphbench.importers.source import FILE_BYTES, json_rows
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import joined
from graphbench.store.files.reading import refuse_conflict
from graphbench.text import decode

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xlsm")
MOST_ROWS = 1_048_576
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_MOST_COLUMNS = 1000
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Lines = list[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    """As `column_name` spells them."""
    rows: list[tuple[int, dict[str, Any]]]
    """Each with its line."""
    separator: str | None = None


@dataclass(frozen=True)
class UnsavedFormula:
    """A cell that no spreadsheet program has calculated."""

    cell: str


def column_name(heading: Any) -> str:
    """`Cost (USD)` and `cost_usd` are one name."""
    return re.sub(r"[^\w.%]+", "_", "" if heading is None else str(heading)).strip("_").lower()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def read_table(data: bytes, suffix: str, wanted: set[str]) -> Table:
    """The header is the row, near the top, that has the most of the `wanted` names."""
    if data.startswith(archives.MARK):
        return _workbook(data, wanted)
    text = decode(data)
    if data.startswith(_OLD_EXCEL) or "\0" in text[:4096]:
        raise GraphbenchError("this is not a table that can be read", remedy="Save it as CSV or .xlsx.")
    refuse_conflict(text, None)
    if (text.strip() and suffix in (".json", ".jsonl", ".ndjson")) or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _objects(data)
    csv.field_size_limit(FILE_BYTES)
    separator = max(_SEPARATORS, key=lambda one: _header(_top(text, one), wanted)[0])
    return _under_header(_delimited(text, separator), wanted, separator)


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _top(text: str, separator: str) -> Lines:
    return list(enumerate(islice(_reader(text[:1_000_000], separator), _LINES_ABOVE_HEADER)))


def _delimited(text: str, separator: str) -> Lines:
    reader, lines, start = _reader(text, separator), [], 1
    for cells in reader:
        lines.append((start, cells))
        start = reader.line_num + 1
    # A quote that is never closed swallows every row after it, and with them this added one.
    last = lines[-1][0] if lines else 1
    if list(_reader("\n".join([*text.split("\n")[last - 1 :], "."]), separator))[-1] != ["."]:
        cause = "a quote opens in this row and never closes"
        raise GraphbenchError(cause, line=last, remedy="Close or double it.")
    return lines


def _header(lines: Lines, wanted: set[str]) -> tuple[tuple[int, int], int]:
    """How well the best row fits as the header, and its index."""
    fits = [
        (len(wanted.intersection(map(column_name, cells))), sum(not is_blank(cell) for cell in cells))
        for _, cells in lines[:_LINES_ABOVE_HEADER]
    ]
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def _under_header(lines: Lines, wanted: set[str], separator: str | None = None) -> Table:
    lines = [(number, cells) for number, cells in lines if not all(map(is_blank, cells))]
    if not lines:
        raise GraphbenchError("the table is empty", remedy="Give a file with a row for each run.")
    (line, header), *body = lines[_header(lines, wanted)[1] :]
    columns = [column_name(cell) for cell in header]
    if twice := sorted(name for name in wanted if columns.count(name) > 1):
        raise GraphbenchError(f"two columns are called {twice[0]}", line=line, remedy="Rename one of them.")
    rows = []
    for number, cells in body:
        if separator and not all(map(is_blank, cells[len(columns) :])):
            raise GraphbenchError(
                f"the row has {len(cells)} cells, and the header has {len(columns)}",
                line=number,
                remedy=f"Put quotes around a value that contains {separator!r}.",
            )
        if (
            column_name(cells[0]) != columns[0] or list(map(column_name, cells)) != columns
        ):  # the header again
            rows.append((number, dict(zip(columns, cells, strict=False))))
    return Table([name for name in columns if name], rows, separator)


def _objects(data: bytes) -> Table:
    rows, names = [], dict[str, str]()
    for line, item in json_rows(data):
        if not isinstance(item, dict):
            raise GraphbenchError(
                "this row is not a JSON object", line=line, remedy="Write one object for each run."
            )
        cells = {}
        for key, value in _flat(item):
            cells[names.get(key) or names.setdefault(key, column_name(key))] = value
        rows.append((line, cells))
    return Table(list(dict.fromkeys(names.values())), rows)


def _flat(item: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{"usage": {"output": 3}}` has the column `usage.output`."""
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _workbook(data: bytes, wanted: set[str]) -> Table:
    import openpyxl  # slow to load, and only for this

    archive = archives.Archive(data)  # refuses one that is too large unpacked
    sheets: dict[str, Lines] = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and charts
            # A library that cannot calculate may save 0 for each formula, and ask Excel to do so on opening.
            is_uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            books = [
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only)
                for only in (True, False)
            ]
            for saved, written in zip(*(book.worksheets for book in books), strict=True):
                sheets[saved.title] = _sheet(saved, written, is_uncalculated)
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise GraphbenchError(
            f"this is not an Excel workbook that can be read ({error})",
            remedy="Save it as .xlsx or CSV. Unpack a zip of result files first.",
        ) from None
    fits = {name: _header(lines, wanted)[0] for name, lines in sheets.items()}
    best = max(fits, key=fits.__getitem__, default="")
    if len(rivals := [name for name, fit in fits.items() if fit[0] and fit[0] == fits[best][0]]) > 1:
        raise GraphbenchError(
            f"the sheets {joined(rivals)} each look like a table of runs",
            remedy="Save each one that you want as a file of its own.",
        )
    return _under_header(sheets.get(best, []), wanted)


def _sheet(saved: Any, written: Any, is_uncalculated: bool) -> Lines:
    def value(result: Any, source: Any) -> Any:
        # The saved value of a formula that gives "" is None too, but its type is text.
        is_unsaved = (result.value is None and result.data_type == "n") or (
            is_uncalculated and result.value == 0
        )
        if source.data_type == "f" and is_unsaved:
            return UnsavedFormula(f"{saved.title}!{source.coordinate}")
        return result.value

    for sheet in (saved, written):
        sheet.reset_dimensions()  # some programs write wrong ones
    rows = islice(zip(saved.iter_rows(), written.iter_rows(), strict=True), MOST_ROWS)
    return [
        (line, list(map(value, results[:_MOST_COLUMNS], sources)))
        for line, (results, sources) in enumerate(rows, 1)
        if results
    ]
