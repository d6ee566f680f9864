"""A table as Markdown, CSV or JSON."""

import csv
import io
from dataclasses import replace
from typing import Any

from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.tabulating.table import Table
from graphbench.model.secrets import Redactor
from graphbench.report.text import escape_spreadsheet, markdown_table
from graphbench.store.files.writing import json_bytes


def redacted(table: Table, redactor: Redactor) -> Table:
    """Cell by cell: a pattern run over the serialised table could eat its quotes and commas."""
    texts = {value for row in table.rows for value in row.values.values() if isinstance(value, str)}
    hidden = {text: shown for text in texts if (shown := redactor.text(text)) != text}
    rows = (
        replace(row, values={column: hidden.get(value, value) for column, value in row.values.items()})
        for row in table.rows
    )
    return replace(table, rows=tuple(rows)) if hidden else table


def to_markdown(table: Table) -> str:
    rows = ([table.text(row, column) for column in table.columns] for row in table.rows)
    right = (index for index, unit in enumerate(table.columns.values()) if unit not in (Unit.TEXT, Unit.FLAG))
    return markdown_table(list(table.columns), rows, right=right)


def to_section(table: Table) -> str:
    """Markdown with the table's title and description."""
    body = to_markdown(table) if table.rows else "None.\n"
    return f"## {table.title}\n\n{table.description}\n\n{body}"


def to_csv(table: Table) -> str:
    """Raw numbers. An unknown is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table.exported)
    writer.writerows([_csv_cell(value) for value in row.values()] for row in table.records())
    return out.getvalue()


def to_json(table: Table) -> str:
    """A list of row objects with raw numbers. An unknown is null."""
    return json_text(table.records())


def json_text(data: Any) -> str:
    return json_bytes(data).decode()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return escape_spreadsheet(value) if isinstance(value, str) else value
