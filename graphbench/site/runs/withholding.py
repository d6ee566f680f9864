"""What a site keeps private: people's names, and without transcripts all that could quote an agent."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphbench.analysis.round import StudyAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.checks.exposure import user_names
from graphbench.documents.document import Document, parse_document
from graphbench.documents.markers import find_markers
from graphbench.model.record import RunRecord
from graphbench.model.secrets import Redactor
from graphbench.site.runs.reasons import plain_cause

_NAMES = re.compile(
    r"provider(_kind)?|arm|task_(id|class)|verdict|dialect|allowed_tools|effort|key_source|nonce|sweep_id|source"
    r"|\w+_(model|version|commit|hash|at)"
)
"""The record's own fields that hold names and not prose. The text of any other field stays private."""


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
    if "reason" not in table.columns:
        return table
    rows = (
        replace(row, values=row.values | {"reason": plain_cause(row.values["outcome"], row.values["reason"])})
        for row in table.rows
    )
    return replace(table, rows=tuple(rows))


def document_without_agent_text(document: Document) -> Document:
    """Empties the failures tables that `refresh` wrote into it. Every other line keeps its number."""
    blocks = [block for block in find_markers(document).blocks if "failures" in block.query.split()]
    if not blocks:
        return document
    lines = document.text.split("\n")
    for block in blocks:
        for index in range(block.first_body_line - 1, block.end_line - 1):
            lines[index] = lines[index].removesuffix(lines[index].lstrip("> \t"))  # a quote goes on
    return parse_document("\n".join(lines))
