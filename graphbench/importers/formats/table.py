"""A table with a row for each run."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from graphbench.importers.source import Source
from graphbench.importers.tables import cells
from graphbench.importers.tables.rows import SUFFIXES, Table, column_name, read_table
from graphbench.importers.trial import TOKEN_COUNTS, Fields, SourceFile, Trial, error_run, graded_run, metrics
from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.model.words import joined

T = TypeVar("T")

_COUNTS = (*TOKEN_COUNTS, "gross_input_tokens")
_NUMBERS = ("seed", "score", "cost_usd", "wall_seconds", *_COUNTS, "tool_calls")
FIELDS = ("provider", "model", "arm", "task", "task_class", "prompt", "outcome", *_NUMBERS)
_METRIC = "metrics."
_AS_IN_RECORDS = {
    "task_id": "task",
    "class": "task_class",
    "verdict": "outcome",
    "total_cost_usd": "cost_usd",
}
_SUMMARIES = {"total", "totals", "subtotal", "grand total", "overall", "average", "avg"}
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
        yield from _Rows(source, file, read_table(file, data, wanted)).trials()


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
        present, path = self._table.columns, self._file.path
        chosen = {name: column_name(column) for name, column in self._source.options.columns.items()}
        for name, column in chosen.items():
            if column not in present:
                cause = f"there is no column '{self._source.options.columns[name]}'"
                raise WrongCallError(cause, path=path, remedy=suggest(column, present))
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
                    path=path,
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
        own = (self._name("arm") for _ in self._places())
        given = self._source.given_arm(self._file, filter(None, own))
        by_model = self._has_several_models()
        repeats: Counter[tuple[str | None, ...]] = Counter()
        for place in self._places():
            task, arm = self._name("task"), given or self._name("arm")
            if task and task.casefold().rstrip(":") in _SUMMARIES:
                reason = f"'{task}' seems to sum up other rows; if it is a task, rename it"
                self._source.leave_out(f"{self._file.name}, {place}", reason)
                continue
            lacks = "task" if task is None else "arm" if arm is None and "arm" in self._columns else None
            if task is None or lacks or (outcome := self._outcome()) is None:
                self._source.leave_out(
                    f"{self._file.name}, {place}", f"it has no {lacks or 'outcome or score'}"
                )
                continue
            provider, model = self._name("provider"), self._name("model")
            seed = self._count("seed", _MOST_SEEDS - 1)
            cell = (provider, model, arm, task)
            repeats[cell] += 1
            # Without seeds, a table of another name holds further repeats.
            repeat = (self._file.path.stem, repeats[cell]) if seed is None else seed
            yield Trial(
                file=self._file,
                place=place,
                identity=(*cell, repeat, None if arm else self._file.path.stem),
                arm=arm or self._file.path.stem,
                arm_is_guess=arm is None,
                provider=f"{provider}/{model}" if by_model and provider and model else provider,
                model=model,
                task=task,
                task_class=self._name("task_class"),
                prompt=self._name("prompt"),
                seed=seed,
                fields=outcome | self._measures(),
            )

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

    def _outcome(self) -> Fields | None:
        outcome = self._cell("outcome", cells.as_outcome)
        if outcome == "error":
            return error_run("the table marks it as an error")
        score = self._cell("score", self._as_score)
        if outcome is None and score is None:
            return None
        return graded_run(score == 1 if outcome is None else outcome == "pass", score=score)

    def _as_score(self, cell: Any) -> float | None:
        score = self._numbers.amount(cell, cells.PERCENT)
        top = 1 if "%" in str(cell) else self._source.options.max_score or 1
        if score is not None and not 0 <= score <= top:
            raise ValueError(
                f"is not from 0 to {top:g}. If the scale is another, give its top with --max-score"
            )
        return None if score is None else score / top

    def _measures(self) -> Fields:
        calls = self._count("tool_calls")
        measured = {
            name.removeprefix(_METRIC): self._cell(
                name, lambda cell: self._numbers.amount(cell, cells.ANY_UNIT)
            )
            for name in self._metrics
        }
        return {name: self._count(name) for name in _COUNTS} | {
            "total_cost_usd": self._amount("cost_usd", cells.DOLLARS),
            "wall_seconds": self._amount("wall_seconds", cells.SECONDS),
            "tool_calls": None if calls is None else {"unnamed": calls} if calls else {},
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
        try:
            return convert(cell)
        except ValueError as error:
            cause = f"{self._columns[name]}: {str(cell)[:60]!r} {error}."
            raise GraphbenchError(cause, path=self._file.path, line=self._line) from None
