"""Whether a written block claims something other than today's, however either of them is worded.

A formatter or an upgrade may change its sentences and columns.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from markdown_it.token import Token

from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.documents.document import plain_text
from graphbench.documents.numerals import numerals
from graphbench.documents.pasted import PastedTable, pasted_tables
from graphbench.markers.pasted import compare_table

_FIGURE = re.compile(r"[0-9][0-9,.]*|s\b")  # and the plural that goes with it
_BOLD_STATE = re.compile(r"\*\*([^*]+: [^*]+)\*\*")
_CODE = re.compile(r"\*\* \(`([a-z-]+)`\)")


def texts(tokens: Iterable[Token]) -> list[str]:
    """What a reader sees, so that a formatter's padding and wrapping change nothing."""
    seen = (plain_text(token.children) if token.children else token.content for token in tokens)
    return [" ".join(text.split()) for text in seen if text.strip()]


def sealed_differences(
    kind: str, body: Sequence[Token], analysis: RoundAnalysis, table: Table | None
) -> Iterator[str]:
    """It was right when it was sealed, and the seal guards the rest, so only its main figures are asked."""
    text, runs = " ".join(texts(body)), len(analysis.stored.runs)
    if table is not None:
        rows = (
            row for pasted in pasted_tables(body) for row in compare_table(pasted, table, table.columns) or ()
        )
        yield from (f"For {row.label}, {'; '.join(row.differences)}." for row in rows)
    elif kind == "verdict" and analysis.verdict and f"Verdict: {analysis.verdict.verdict}." not in text:
        said = re.search(r"Verdict: (.+?)\.", text)
        yield f"The verdict is {analysis.verdict.verdict}{f', not {said[1]}' if said else ''}."
    elif kind == "scope" and runs not in [one.value for one in numerals(text)]:
        yield f"The records hold {runs:,} runs."


def differs(
    kind: str, body: Sequence[Token], fresh: Sequence[Token], analysis: RoundAnalysis, table: Table | None
) -> bool:
    """`fresh` is what would be written today, in other words than `body`."""
    if table is not None:
        return _table_differs(body, fresh, table)
    if kind == "verdict":
        decision = analysis.stored.config.decision
        undecided = decision is not None and decision.outcome not in " ".join(texts(body))
        return undecided or list(_judgements(body)) != list(_judgements(fresh)) or _figures_moved(body, fresh)
    if kind == "caveats":
        listed, found = _matches(_CODE, body), _matches(_CODE, fresh)
        return sorted(listed) != sorted(found) or _figures_moved(body, fresh)
    return True


def _table_differs(body: Sequence[Token], fresh: Sequence[Token], table: Table) -> bool:
    """Columns may have been added since, and reasons reworded. The rows and figures must be the same."""
    written, today = list(pasted_tables(body)), list(pasted_tables(fresh))
    if len(written) != 1 or not today:
        return True
    columns = written[0].header.cells
    if not set(columns) <= {*table.columns, *TABLES[table.name].values}:
        return True
    words = {name for name, unit in table.columns.items() if unit is Unit.TEXT} - {*table.keys}
    shared = [name for name in columns if name in table.columns and name not in words]

    def outline(pasted: PastedTable) -> list[list[object]]:
        rows = (dict(zip(pasted.header.cells, row.cells, strict=True)) for row in pasted.rows)
        return [[row[n] if n in table.keys else bool(numerals(row[n])) for n in shared] for row in rows]

    return outline(written[0]) != outline(today[0]) or bool(compare_table(written[0], table, table.columns))


def _matches(pattern: re.Pattern[str], tokens: Sequence[Token]) -> list[str]:
    return [found for token in tokens for found in pattern.findall(" ".join(token.content.split()))]


def _judgements(tokens: Sequence[Token]) -> Iterator[object]:
    """The verdict, each criterion's status, and each group's names, value, margin and status."""
    yield from _matches(_BOLD_STATE, tokens)
    for table in pasted_tables(tokens):
        if table.header.cells[-3:] == ("value", "margin", "status"):
            for *names, value, margin, status in (row.cells for row in table.rows):
                figures = [] if status == "unknown" else [numerals(cell)[:1] for cell in (value, margin)]
                yield names, [one.value for found in figures for one in found], status


def _figures_moved(body: Sequence[Token], fresh: Sequence[Token]) -> bool:
    """Whether a sentence that is still written today has other figures now."""
    old, new = ({one for text in texts(tokens) for one in text.split(". ")} for tokens in (body, fresh))
    return not {_FIGURE.sub("", one) for one in new}.isdisjoint(_FIGURE.sub("", one) for one in old - new)
