"""A table with a row for each run."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from graphbench.importers.outcomes import graded, outcome
from graphbench.importers.source import Source, located
from graphbench.importers.tables import cells
from graphbench.importers.tables.rows import SUFFIXES, Table, UnsavedFormula, column_name, read_table
from graphbench.importers.tokens import MISMATCH, all_input, all_tokens
from graphbench.importers.trial import ALL_COUNTS, Fields, SourceFile, Trial, counted_calls, metrics
from graphbench.model.blame import Cause
from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.model.words import joined
from graphbench.transcripts.events import count

T = TypeVar("T")

_NUMBERS = ("seed", "score", "cost_usd", "wall_seconds", *ALL_COUNTS, "tool_calls")
FIELDS = ("provider", "model", "arm", "task", "task_class", "prompt", "outcome", *_NUMBERS)
_METRIC = "metrics."
_AS_IN_RECORDS = {
    "task_id": "task",
    "class": "task_class",
    "verdict": "outcome",
    "total_cost_usd": "cost_usd",
}
# How browsers and file managers name a second copy.
_COPY = re.compile(r"^Copy of |( ?\(\d{1,2}\)|( -)? copy( \d+)?)+$", re.IGNORECASE)
_MOST_SEEDS = 1_000_000_000


def recognises(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(row, dict) for row in data)


def read(source: Source) -> Iterator[Trial]:
    for name in source.options.columns:
        if name not in FIELDS and not (name.startswith(_METRIC) and name != _METRIC):
            raise WrongCallError(
                f"--column has no field '{name}'", remedy=suggest(name, (*FIELDS, "metrics.NAME"))
            )
    wanted = {*FIELDS, *_AS_IN_RECORDS, *map(column_name, source.options.columns.values())}
    for path in source.named(*SUFFIXES) or source.named(".json") or source.files:
        file, data = source.read(path)
        with located(path):
            yield from _trials(source, file, read_table(data, file.path.suffix.lower(), wanted))


@dataclass(frozen=True, slots=True)
class _Row:
    line: int
    values: dict[str, Any]
    columns: dict[str, str]
    """The column that holds each field."""
    numbers: cells.Numbers

    def name(self, field: str) -> str | None:
        return self.read(field, cells.as_name)

    def count(self, field: str, most: float = math.inf) -> int | None:
        return count(self.amount(field, cells.COUNT, most))

    def amount(self, field: str, units: dict[str, float], most: float = math.inf) -> float | None:
        def convert(cell: Any) -> float | None:
            amount = self.numbers.amount(cell, units)
            if amount is not None and not 0 <= amount <= most:
                raise ValueError("cannot be negative" if amount < 0 else f"is over the limit of {most:,}")
            return amount

        return self.read(field, convert)

    def read(self, field: str, convert: Callable[[Any], T | None]) -> T | None:
        if field not in self.columns:
            return None
        cell = self.values.get(self.columns[field])
        if isinstance(cell, UnsavedFormula):
            remedy = "Open the workbook in a spreadsheet program and save it, or export it as CSV."
            raise GraphbenchError(f"the cell {cell.cell} holds a formula with no saved value", remedy=remedy)
        try:
            return convert(cell)
        except ValueError as error:
            cause = f"{self.columns[field]}: {str(cell)[:60]!r} {error}."
            raise GraphbenchError(cause, line=self.line) from None


def _find_columns(source: Source, present: list[str]) -> dict[str, str]:
    chosen = {name: column_name(column) for name, column in source.options.columns.items()}
    for name, column in chosen.items():
        if column not in present:
            cause = f"there is no column '{source.options.columns[name]}'"
            raise WrongCallError(cause, remedy=suggest(column, present))
    free = [column for column in present if column not in chosen.values()]
    columns = {_AS_IN_RECORDS[column]: column for column in free if column in _AS_IN_RECORDS}
    columns |= {column: column for column in free if column in FIELDS or column.startswith(_METRIC)} | chosen
    for needed in (("task",), ("outcome", "score")):
        if columns.keys().isdisjoint(needed):
            flags = " or ".join(f"--column {name}=NAME" for name in needed)
            remedy = f"Say which one holds it, with {flags}. Its columns: {joined(present, most=40)}."
            raise WrongCallError(f"the table has no column called {' or '.join(needed)}", remedy=remedy)
    if unused := joined([column for column in present if column not in columns.values()], most=40):
        source.remarks.note(f"Columns not imported: {unused}. --column FIELD=NAME imports one.")
    return columns


def _trials(source: Source, file: SourceFile, table: Table) -> Iterator[Trial]:
    columns = _find_columns(source, table.columns)
    numeric = [column for name, column in columns.items() if name in _NUMBERS or name.startswith(_METRIC)]
    numbers = cells.Numbers((row.get(name) for _, row in table.rows for name in numeric), table.separator)
    if not table.rows:
        source.leave_out(file.name, "the table has no rows under its header")
    rows = list(_without_summaries(source, file, [_Row(*row, columns, numbers) for row in table.rows]))
    given = source.given_arm(file, filter(None, (row.name("arm") for row in rows)))
    by_model = {"provider", "model"} <= columns.keys() and _has_several_models(rows)
    stem = _COPY.sub("", file.path.stem) or file.path.stem
    repeats: Counter[tuple[str | None, ...]] = Counter()
    for row in rows:
        task, arm = row.name("task"), given or row.name("arm")
        if task is None or (arm is None and "arm" in columns):
            source.leave_out(f"{file.name}, row {row.line}", f"it has no {'arm' if task else 'task'}")
            continue
        provider, model, seed = row.name("provider"), row.name("model"), row.count("seed", _MOST_SEEDS - 1)
        repeats[cell := (provider, model, arm, task)] += 1
        # Without seeds, a table of another name holds further repeats.
        repeat = (stem, repeats[cell]) if seed is None else seed
        yield Trial(
            file=file,
            place=f"row {row.line}",
            identity=(*cell, repeat, None if arm else stem),
            arm=arm or stem,
            arm_is_guess=arm is None,
            provider=f"{provider}/{model}" if by_model and provider and model else provider,
            model=model,
            task=task,
            task_class=row.name("task_class"),
            prompt=row.name("prompt"),
            seed=seed,
            fields=_outcome(row, source.options.max_score or 1) | _measures(row),
        )


def _without_summaries(source: Source, file: SourceFile, rows: list[_Row]) -> Iterator[_Row]:
    arms = set(filter(None, (row.name("arm") for row in rows)))
    for row in rows:
        labels = filter(None, map(row.name, ("task", "arm")))
        label = next((label for label in labels if cells.is_summary(label, arms)), None)
        if label and not cells.is_outcome_word(row.values.get(row.columns.get("outcome", ""))):
            reason = f"'{label}' seems to sum up other rows; if it is a task or an arm, rename it"
            source.leave_out(f"{file.name}, row {row.line}", reason)
        else:
            yield row


def _has_several_models(rows: list[_Row]) -> bool:
    """Whether `provider` is a vendor, whose models must not be pooled as repeats of one task."""
    runs = {tuple(map(row.name, ("model", "provider", "arm", "task"))) for row in rows}
    return max(Counter(run[1:] for run in runs if run[0]).values(), default=0) > 1


def _outcome(row: _Row, max_score: float) -> Fields:
    def as_score(cell: Any) -> float | None:
        score, top = row.numbers.amount(cell, cells.PERCENT), 1 if "%" in str(cell) else max_score
        if score is not None and not 0 <= score <= top:
            remedy = "If the scale is another, give its top with --max-score"
            raise ValueError(f"is not from 0 to {top:g}. {remedy}")
        return None if score is None else score / top

    said = row.read("outcome", cells.as_outcome)
    cause = said if isinstance(said, Cause) else None
    score = None if cause and cause.blame != "agent" else row.read("score", as_score)
    grade = None if score is None else graded(score == 1, score=score)
    if isinstance(said, bool):
        return graded(said, score=score)
    if cause:
        return outcome(grade, f"the table says {row.name('outcome')}", cause)
    return grade or outcome(None, "it has no outcome or score", Cause.UNGRADED)


def _measures(row: _Row) -> Fields:
    own = (name for name in row.columns if name.startswith(_METRIC))
    as_number = partial(row.numbers.amount, units=cells.ANY_UNIT)
    measured = {name.removeprefix(_METRIC): row.read(name, as_number) for name in own}
    counts = {name: row.count(name) for name in ALL_COUNTS}
    sums = {"gross_input_tokens": all_input(counts), "all_tokens": all_tokens(counts)}
    adds_up = all(None in (counts[name], value) or counts[name] == value for name, value in sums.items())
    return (counts if adds_up else {MISMATCH: True}) | {
        "total_cost_usd": row.amount("cost_usd", cells.DOLLARS),
        "wall_seconds": row.amount("wall_seconds", cells.SECONDS),
        "tool_calls": counted_calls(row.count("tool_calls")),
        "metrics": metrics(measured),
    }
