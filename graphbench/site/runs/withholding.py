"""What a site keeps private: people's names, and without transcripts all that could quote an agent."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphbench.analysis.explaining.causes import rows_of_causes
from graphbench.analysis.explaining.errors import plain_cause
from graphbench.analysis.round import StudyAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.checks.exposure import user_names
from graphbench.documents.document import Document, parse_document
from graphbench.documents.markers import find_markers
from graphbench.model.record import RunRecord
from graphbench.model.secrets import Redactor

_NAMES = re.compile(
    r"provider(_kind)?|arm|task_(id|class)|verdict|dialect|allowed_tools|effort|key_source|nonce|sweep_id|source"
    r"|\w+_(model|version|commit|hash|at)"
)
"""The record's own fields that hold names and not prose. The text of any other field stays private."""

_RUN_COLUMNS = {"provider", "arm", "task", "task_id", "run", "seed", "outcome"}
_QUOTING = ("reason", "cause")
"""The columns of the tables `failures` and `causes`."""
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_VERBATIM = ("fence", "code_block", "html_block", "paragraph_open")
_WITHHELD = "(withheld)"


def study_redactor(study: StudyAnalysis, patterns: Sequence[str]) -> Redactor:
    """An account that is named like an arm or a task is not hidden, since addresses hold those names."""
    users = set(user_names(study))
    for one in study.stored.rounds if users else ():
        plan = one.full_plan
        users -= {one.benchmark, *plan.providers, *plan.arms, *plan.tasks, *plan.classes.values()}
    return Redactor(tuple(patterns), frozenset(users))


def record_without_agent_text(record: RunRecord) -> dict[str, Any]:
    """Keys that we do not know could hold anything, so they go."""
    fields = record.model_dump(mode="json", exclude_unset=True, exclude=set(record.model_extra or ()))
    return {
        key: value if _NAMES.fullmatch(key) else _numbers(value)
        for key, value in fields.items()
        if _NAMES.fullmatch(key) or not isinstance(value, str | list)
    }


def _numbers(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _numbers(item) for key, item in value.items() if not isinstance(item, str | list)}


def table_without_agent_text(table: Table) -> Table:
    """A failed run's reason quotes its answer or its error output."""
    if "cause" in table.columns:
        return _by_kind_of_cause(table)
    if "reason" not in table.columns:
        return table
    rows = (
        replace(row, values=row.values | {"reason": plain_cause(row.values["outcome"], row.values["reason"])})
        for row in table.rows
    )
    return replace(table, rows=tuple(rows))


def lists_reasons(text: str) -> bool:
    """Whether it holds a table of runs with their reasons or causes: as CSV, JSON, HTML or aligned text."""
    text = text.lower()
    headers = [
        set(re.findall(r"\w+", line)) for line in text.splitlines() if "reason" in line or "cause" in line
    ]
    fields = set(re.findall(r'(?<=")\w+(?=" ?:)|\w+(?=\s*</t[hd]>)', text)) if headers else set()
    return any(
        not names.isdisjoint(_QUOTING) and len(names & _RUN_COLUMNS) > 1
        for names in (fields, *(words for words in headers if len(words - _RUN_COLUMNS) <= 3))
    )


def _by_kind_of_cause(table: Table) -> Table:
    runs = Counter[tuple[str, str, str]]()
    for row in table.rows:
        provider, arm, cause, count = (row.values[column] for column in table.columns)
        runs[provider, arm, cause.partition(": ")[0]] += count
    return replace(table, rows=tuple(rows_of_causes(runs)))


def document_without_agent_text(document: Document) -> Document:
    """Without the reasons of failures tables, marked or pasted. Every line keeps its number."""
    lines = list(document.lines)
    changes = dict(_pasted_reasons(document))
    for block in find_markers(document).blocks:
        if {"failures", "causes"} & {*block.query.split()}:
            changes |= dict.fromkeys(range(block.first_body_line - 1, block.end_line - 1), "")
    for index, text in changes.items():
        lines[index] = _margin(lines[index]) + text
    return parse_document("\n".join(lines)) if changes else document


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip("> \t"))  # a quote goes on


def _pasted_reasons(document: Document) -> Iterator[tuple[int, str]]:
    """What lines should say instead, by their index."""
    for token in document.tokens:
        start, end = token.map or (0, 0)
        if token.type == "table_open":
            header, _, *rows = (_cells(line) for line in document.lines[start:end])
            names = [name.strip(" *_`").lower() for name in header]
            if (quoting := [name for name in _QUOTING if name in names]) and _RUN_COLUMNS & set(names):
                column = names.index(quoting[0])
                for index, cells in enumerate(rows, start + 2):
                    after = cells[column + 1 :] if len(cells) == len(names) else []  # Or it holds a `|`.
                    yield index, f"|{'|'.join([*cells[:column], f' {_WITHHELD} ', *after])}|"
        elif token.type in _VERBATIM and lists_reasons("\n".join(document.lines[start:end])):
            yield from ((index, "" if index > start else _WITHHELD) for index in range(start, end))


def _cells(line: str) -> list[str]:
    return _CELL_BORDER.split(line.lstrip("> \t").rstrip().removeprefix("|").removesuffix("|"))
