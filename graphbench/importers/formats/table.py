"""A table with a row for each run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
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
            yield from _Rows(source, file, read_table(data, file.path.suffix.lower(), wanted)).trials()


class _Rows:
    def __init__(self, source: Source, file: SourceFile, table: Table) -> None:
        self._source, self._file, self._table = source, file, table
        self._columns = self._find_columns()
        self._metrics = [name for name in self._columns if name.startswith(_METRIC)]
        numeric = [column for name, column in self._columns.items() if name in (*_NUMBERS, *self._metrics)]
        self._numbers = cells.Numbers(
            (row.get(name) for _, row in table.rows for name in numeric), table.separator
        )
        self._line, self._row = 0, dict[str, Any]()

    def _find_columns(self) -> dict[str, str]:
        """The column that holds each field."""
        present = self._table.columns
        chosen = {name: column_name(column) for name, column in self._source.options.columns.items()}
        for name, column in chosen.items():
            if column not in present:
                cause = f"there is no column '{self._source.options.columns[name]}'"
                raise WrongCallError(cause, remedy=suggest(column, present))
        free = [column for column in present if column not in chosen.values()]
        columns = {_AS_IN_RECORDS[column]: column for column in free if column in _AS_IN_RECORDS}
        columns |= {
            column: column for column in free if column in FIELDS or column.startswith(_METRIC)
        } | chosen
        for needed in (("task",), ("outcome", "score")):
            if columns.keys().isdisjoint(needed):
                flags = " or ".join(f"--column {name}=NAME" for name in needed)
                raise WrongCallError(
                    f"the table has no column called {' or '.join(needed)}",
                    remedy=f"Say which one holds it, with {flags}. Its columns: {joined(present, most=40)}.",
                )
        if unused := [column for column in present if column not in columns.values()]:
            self._source.remarks.note(
                f"Columns not imported: {joined(unused, most=40)}. --column FIELD=NAME imports one."
            )
        return columns

    def trials(self) -> Iterator[Trial]:
        if not self._table.rows:
            self._source.leave_out(self._file.name, "the table has no rows under its header")
        rows = self._without_summaries()
        self._table = replace(self._table, rows=rows)
        given = self._source.given_arm(self._file, filter(None, (self._name("arm") for _ in self._places())))
        by_model, stem = (
            self._has_several_models(),
            _COPY.sub("", self._file.path.stem) or self._file.path.stem,
        )
        repeats: Counter[tuple[str | None, ...]] = Counter()
        for place in self._places():
            task, arm = self._name("task"), given or self._name("arm")
            if task is None or (arm is None and "arm" in self._columns):
                self._source.leave_out(
                    f"{self._file.name}, {place}", f"it has no {'arm' if task else 'task'}"
                )
                continue
            provider, model = self._name("provider"), self._name("model")
            seed = self._count("seed", _MOST_SEEDS - 1)
            cell = (provider, model, arm, task)
            repeats[cell] += 1
            # Without seeds, a table of another name holds further repeats.
            repeat = (stem, repeats[cell]) if seed is None else seed
            yield Trial(
                file=self._file,
                place=place,
                identity=(*cell, repeat, None if arm else stem),
                arm=arm or stem,
                arm_is_guess=arm is None,
                provider=f"{provider}/{model}" if by_model and provider and model else provider,
                model=model,
                task=task,
                task_class=self._name("task_class"),
                prompt=self._name("prompt"),
                seed=seed,
                fields=self._outcome() | self._measures(),
            )

    def _without_summaries(self) -> list[tuple[int, dict[str, Any]]]:
        arms, rows = set(filter(None, (self._name("arm") for _ in self._places()))), []
        for place in self._places():
            labels = (label for name in ("task", "arm") if (label := self._name(name)))
            label = next((label for label in labels if cells.is_summary(label, arms)), None)
            if label and not cells.is_outcome_word(self._row.get(self._columns.get("outcome", ""))):
                reason = f"'{label}' seems to sum up other rows; if it is a task or an arm, rename it"
                self._source.leave_out(f"{self._file.name}, {place}", reason)
            else:
                rows.append((self._line, self._row))
        return rows

    def _has_several_models(self) -> bool:
        """Whether `provider` is a vendor, whose models must not be pooled as repeats of one task."""
        if not {"provider", "model"} <= self._columns.keys():
            return False
        runs = {tuple(map(self._name, ("model", "provider", "arm", "task"))) for _ in self._places()}
        return max(Counter(run[1:] for run in runs if run[0]).values(), default=0) > 1

    def _places(self) -> Iterator[str]:
        """Moves to each row in turn."""
        for line, row in self._table.rows:
            self._line, self._row = line, row
            yield f"row {line}"

    def _outcome(self) -> Fields:
        said = self._cell("outcome", cells.as_outcome)
        cause = said if isinstance(said, Cause) else None
        score = None if cause and cause.blame != "agent" else self._cell("score", self._as_score)
        grade = None if score is None else graded(score == 1, score=score)
        if isinstance(said, bool):
            return graded(said, score=score)
        if cause:
            return outcome(grade, f"the table says {self._name('outcome')}", cause)
        return grade or outcome(None, "it has no outcome or score", Cause.UNGRADED)

    def _tokens(self) -> Fields:
        counts = {name: self._count(name) for name in ALL_COUNTS}
        parts = counts | {"gross_input_tokens": None}
        totals = (
            (counts["gross_input_tokens"], all_input(parts)),
            (counts["all_tokens"], all_tokens(counts)),
        )
        if any(None not in pair and pair[0] != pair[1] for pair in totals):
            return {MISMATCH: True}
        return counts

    def _as_score(self, cell: Any) -> float | None:
        score = self._numbers.amount(cell, cells.PERCENT)
        top = 1 if "%" in str(cell) else self._source.options.max_score or 1
        if score is not None and not 0 <= score <= top:
            raise ValueError(
                f"is not from 0 to {top:g}. If the scale is another, give its top with --max-score"
            )
        return None if score is None else score / top

    def _measures(self) -> Fields:
        measured = {
            name.removeprefix(_METRIC): self._cell(
                name, lambda cell: self._numbers.amount(cell, cells.ANY_UNIT)
            )
            for name in self._metrics
        }
        return self._tokens() | {
            "total_cost_usd": self._amount("cost_usd", cells.DOLLARS),
            "wall_seconds": self._amount("wall_seconds", cells.SECONDS),
            "tool_calls": counted_calls(self._count("tool_calls")),
            "metrics": metrics(measured),
        }

    def _name(self, name: str) -> str | None:
        return self._cell(name, cells.as_name)

    def _count(self, name: str, most: float | None = None) -> int | None:
        amount = self._amount(name, {}, whole=True, most=most)
        return None if amount is None else int(amount)

    def _amount(
        self, name: str, units: dict[str, float], *, whole: bool = False, most: float | None = None
    ) -> float | None:
        def convert(cell: Any) -> float | None:
            amount = self._numbers.amount(cell, units, whole=whole)
            if amount is not None and (amount < 0 or (most and amount > most)):
                raise ValueError("cannot be negative" if amount < 0 else f"is over the limit of {most:,}")
            return amount

        return self._cell(name, convert)

    def _cell(self, name: str, convert: Callable[[Any], T | None]) -> T | None:
        if name not in self._columns:
            return None
        cell = self._row.get(self._columns[name])
        if isinstance(cell, UnsavedFormula):
            raise GraphbenchError(
                f"the cell {cell.cell} holds a formula with no saved value",
                remedy="Open the workbook in a spreadsheet program and save it, or export it as CSV.",
            )
        try:
            return convert(cell)
        except ValueError as error:
            cause = f"{self._columns[name]}: {str(cell)[:60]!r} {error}."
            raise GraphbenchError(cause, line=self._line) from None
