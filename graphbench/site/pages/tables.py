"""Tables as a page shows them: cells of text, with their links."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphbench.analysis.explaining.errors import plain_cause
from graphbench.analysis.measuring.effects import MEASURES, RATIO_METRIC
from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Row, Table
from graphbench.model.words import counted, cut
from graphbench.report.effects import DEFAULT_AIM
from graphbench.site.addresses import Clicked
from graphbench.site.publication import Publication

MOST_ROWS = 200
"""A longer table is shown by its extremes, and is whole in its downloads."""
SHOWN_ROWS = 50

_RANKED_BY = ("ratio", "pass_rate_difference", "pass_rate", "median_total_tokens")
_HEADINGS = {
    "provider": "agent",
    "task_class": "kind of task",
    "ratio": "token ratio",
    **{name: metric.label for name, metric in METRICS.items()},
    **{name: measure.label for name, measure in MEASURES.items()},
    "median_response_chars": "median reply, characters",
    "p90_response_chars": "90th percentile, characters",
}
_LETTER_REM, _PADDING_REM = 0.315, 0.5
_LONGEST_NAME, _LONGEST_TEXT = 18, 400


class Cell(NamedTuple):
    text: str
    address: str | None = None
    note: str = ""
    """In small print, such as an interval."""
    css: str = ""
    swatch: str = ""


@dataclass(frozen=True)
class PageTable:
    label: str
    headings: Sequence[str]
    keys: int
    """How many of the first columns name a row."""
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    """What was left out."""

    @property
    def width_rem(self) -> float:
        letters = [max(map(len, heading.split()), default=0) for heading in self.headings]
        for row in self.rows:
            for index, cell in enumerate(row):
                own = len(cell.text) if "gb-right" in cell.css else min(len(cell.text), _LONGEST_NAME)
                letters[index] = max(letters[index], own + 2 * bool(cell.swatch))
        return needed_rem(letters)

    def is_numeric(self, index: int) -> bool:
        return "gb-right" in self.rows[0][index].css


def needed_rem(letters: Sequence[int]) -> float:
    """The width of a table set tight, from each column's longest piece that cannot wrap.

    With less room a number would be cut, so each row becomes a card.
    """
    return round(sum(letters) * _LETTER_REM + len(letters) * _PADDING_REM, 1)


def key_cell(publication: Publication, analysis: RoundAnalysis, dimension: str, name: str) -> Cell:
    if dimension == "task":
        return Cell(name, publication.addresses(analysis).task(name))
    return Cell(name, swatch=publication.colours.css_class(name) if dimension == "arm" else "")


def heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " "))


def page_table(publication: Publication, analysis: RoundAnalysis, table: Table) -> PageTable:
    """An interval stands under its value. A row's first value leads to its runs, and so does every effect."""
    ends = {f"{name}_{end}" for name in table.columns for end in ("low", "high")}
    values = [name for name in table.columns if name not in table.keys and name not in ends]
    effects = {(one.provider, one.arm, one.against): one for one in analysis.effects}
    linked = [name for name in values if name in MEASURES] or values[:1]

    def address(row: Row, column: str, text: str) -> str | None:
        if column not in linked or row.values[column] is None:
            return None
        if column == "runs" or table.columns[column] is Unit.TEXT:
            return publication.runs(analysis, row.selection)
        label = heading(column).capitalize()
        what = f"{label} for {', '.join(str(row.values[key]) for key in table.keys)}"
        if column in MEASURES:
            effect = effects[row.values["provider"], row.values["arm"], row.values["against"]]
            what = f"{label} of {effect.arm} against {effect.against}, with {effect.provider}"
            clicked = Clicked(text, what, column, effect.against)
            return publication.runs(analysis, effect.selection_of(column), clicked)
        basis = (RATIO_METRIC, analysis.stored.plan.baseline or "") if column == "ratio" else ()
        return publication.runs(analysis, row.selection, Clicked(text, what, *basis))

    def cells(row: Row) -> Iterator[Cell]:
        for key in table.keys:
            yield key_cell(publication, analysis, key, table.text(row, key))
        for column in values:
            text = table.text(row, column, grouped=True)
            if table.columns[column] in (Unit.TEXT, Unit.FLAG):
                text = cut(publication.redactor.text(text), _LONGEST_TEXT)
                if column == "reason" and row.values["outcome"] == "error":
                    cause = plain_cause("error", row.values[column])
                    yield Cell(cause, None, text, "gb-text") if publication.transcripts else Cell(text)
                else:
                    yield Cell(text, address(row, column, text), css="gb-text" if len(text) > 30 else "")
            else:
                yield Cell(text, address(row, column, text), _interval(table, row, column), "gb-right")

    rows, note = _extremes(publication.public(table))
    headings = [heading(name) for name in (*table.keys, *values)]
    return PageTable(table.title, headings, len(table.keys), [list(cells(row)) for row in rows], note)


def _interval(table: Table, row: Row, column: str) -> str:
    if row.values.get(f"{column}_low") is None:
        return ""
    low, high = (table.text(row, f"{column}_{end}", grouped=True) for end in ("low", "high"))
    return f"{low.removesuffix(' pp')} to {high.removesuffix(' pp')}"


def _extremes(table: Table) -> tuple[Sequence[Row], str]:
    if len(table.rows) <= MOST_ROWS:
        return table.rows, ""
    total = counted(len(table.rows), "row")
    for column in _RANKED_BY:
        known = [row for row in table.rows if row.values.get(column) is not None]
        if len(known) > SHOWN_ROWS:
            known.sort(key=lambda row: row.values[column], reverse=True)
            half = SHOWN_ROWS // 2
            middle = table.text(known[len(known) // 2], column, grouped=True)
            return known[:half] + known[-half:], (
                f"Of {total}, these are the {half} highest and the {half} lowest by {heading(column)}. "
                f"The middle row has {middle}."
            )
    return table.rows[:SHOWN_ROWS], f"These are the first {SHOWN_ROWS} of {total}."


def listed_tasks(analysis: RoundAnalysis) -> tuple[list[tuple[str, int, int]], list[str]]:
    """Each task with its passes and runs. Of many, the hardest, and how the others went."""
    passed = analysis.groups("task").fractions("pass_rate")
    tasks = [(name, *passed.get((name,), (0, 0))) for name in analysis.stored.plan.tasks]
    kinds = Counter(
        "no result"
        if not runs
        else {0: "never passed", runs: "always passed"}.get(passes, "sometimes passed")
        for _, passes, runs in tasks
    )
    if len(tasks) > MOST_ROWS:
        tasks = sorted(tasks, key=lambda task: task[1] / task[2] if task[2] else 1)[:SHOWN_ROWS]
    spread = [f"{count:,} {'have ' * (kind == 'no result')}{kind}" for kind, count in sorted(kinds.items())]
    return tasks, spread


def planning_table(analysis: RoundAnalysis) -> PageTable:
    needs = {effect: DEFAULT_AIM.tasks_needed(effect) for effect in analysis.effects[:MOST_ROWS]}
    rows = [
        [Cell(effect.provider), Cell(f"{effect.arm} against {effect.against}")]
        + [Cell(f"{tasks:,}" if tasks else "cannot tell", css="gb-right") for tasks in own.values()]
        for effect, own in needs.items()
    ]
    return PageTable(
        "Tasks needed", ("agent", "arms", *(f"for {aim}" for aim in next(iter(needs.values()), ()))), 2, rows
    )
