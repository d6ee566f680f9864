"""What a criterion measures in each of its groups: a metric, a ratio of one, or a column of the effects."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from graphbench.analysis.measuring.cell_values import CellValues
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS, TaskPair, Tasks
from graphbench.analysis.measuring.frame import DIMENSIONS, Frame
from graphbench.analysis.measuring.metrics import Groups, ratio, select
from graphbench.analysis.measuring.pairing import CELL, paired, reporting
from graphbench.analysis.measuring.summaries import Key
from graphbench.model.plan import Plan
from graphbench.model.record import Cell
from graphbench.model.rule import Criterion


class Scope:
    """The planned cells that a criterion looks at, and the groups that they fall in."""

    def __init__(self, criterion: Criterion, plan: Plan) -> None:
        self.plan = plan
        self.split = [step.dimension for step in criterion.require]
        self.where = criterion.where.as_dict()
        self.changes = criterion.relative_to.as_dict() if criterion.relative_to else {}
        """How the runs that it is compared with differ from its own. Empty when it is not relative."""
        if criterion.metric in EFFECT_COLUMNS and not self.changes:
            self.changes = {"arm": plan.baseline or ""}
        self.cells: dict[Key, list[Cell]] = {}
        for cell in plan.cells:
            if (key := self.key_of(cell, self.where)) is not None:
                self.cells.setdefault(key, []).append(cell)

    @property
    def is_paired_by_task(self) -> bool:
        return bool(self.changes) and not self.changes.keys() & {"task", "task_class"}

    def key_of(self, cell: Cell, where: Mapping[str, str]) -> Key | None:
        """None for a cell that `where` leaves out."""
        named = dict(zip(DIMENSIONS, (*cell, self.plan.classes[cell.task]), strict=True))
        return tuple(named[name] for name in self.split) if where.items() <= named.items() else None

    def other_key(self, key: Key) -> Key:
        """That of the runs which a group is compared with."""
        return tuple(map(self.changes.get, self.split, key))

    def absent_by_task(self, absent: Mapping[Cell, int]) -> dict[Key, Counter[str]]:
        """How many planned runs each group still lacks, on either side."""
        others: dict[Key | None, list[Cell]] = {}
        if self.changes and not self.is_paired_by_task:
            for cell in absent:
                others.setdefault(self.key_of(cell, self.where | self.changes), []).append(cell)
        found: dict[Key, Counter[str]] = {key: Counter() for key in self.cells}
        for key, cells in self.cells.items() if absent else ():
            partners = [cell._replace(**self.changes) for cell in cells] if self.is_paired_by_task else []
            for cell in {*cells, *partners, *others.get(self.other_key(key), ())} & absent.keys():
                found[key][cell.task] += absent[cell]
        return found


@dataclass(frozen=True, slots=True)
class Measured:
    value: float | None
    why_unknown: str | None
    tasks: Counter[str]
    """The cells that it rests on, counted by task."""
    own: float | None = None
    baseline: float | None = None
    fraction: tuple[int, int] | None = None


class MetricValues:
    def __init__(self, scope: Scope, metric: str, frames: tuple[Frame, Frame]) -> None:
        """`frames` has the runs that are measured, then those that they are compared with."""
        self._scope, self._metric = scope, metric
        own, other = select(frames[0], scope.where), select(frames[1], scope.where | scope.changes)
        self._unpaired = Groups(own, scope.split), Groups(other, scope.split)
        sides = paired(own, other, metric, scope.changes) if scope.changes else (own, other)
        self._own, self._other = (Groups(side, scope.split) for side in sides)

    def _sides(self, own: Groups, other: Groups) -> dict[Key, tuple[float | None, float | None]]:
        values, baselines = (
            own.values(self._metric),
            other.values(self._metric) if self._scope.changes else {},
        )
        return {
            key: (values.get(key), baselines.get(self._scope.other_key(key))) for key in self._scope.cells
        }

    def _value(self, own: float | None, baseline: float | None) -> float | None:
        if not self._scope.changes:
            return own
        # Against a negative baseline, a larger value would give a smaller ratio.
        return None if baseline is not None and baseline < 0 else ratio(own, baseline)

    @cached_property
    def groups(self) -> dict[Key, Measured]:
        scope, metric = self._scope, self._metric
        sides, unpaired = self._sides(self._own, self._other), self._sides(*self._unpaired)
        fractions = {} if scope.changes else self._own.fractions(metric)
        unpassed = self._own.without_success(metric)
        covered: dict[Key, Counter[str]] = {key: Counter() for key in scope.cells}
        by = tuple(dict.fromkeys((*scope.split, *CELL)))
        for cell in Groups(reporting(self._own.frame, metric), by).keys:
            covered[cell[: len(scope.split)]][cell[by.index("task")]] += 1
        found = {}
        for key, tasks in covered.items():
            value = self._value(*sides[key])
            own, baseline = sides[key] if tasks else unpaired[key]
            why = "no run passed" if key in unpassed else _why_unknown(own, baseline)
            found[key] = Measured(
                value, why if value is None else None, tasks, own, baseline, fractions.get(key)
            )
        return found

    def without_each_task(self) -> Iterator[tuple[Key, str, float | None]]:
        """Each group's value without a task, for the tasks that have runs in it."""
        own = self._left_out(self._own)
        others = self._left_out(self._other) if self._scope.changes else {}
        for key, (whole, baseline) in self._sides(self._own, self._other).items():
            values, baselines = own.get(key, {}), others.get(self._scope.other_key(key), {})
            for task in values | baselines:
                yield key, task, self._value(values.get(task, whole), baselines.get(task, baseline))

    def _left_out(self, groups: Groups) -> dict[Key, dict[str, float | None]]:
        found: dict[Key, dict[str, float | None]] = {}
        for key, value in groups.values_without_each_task(self._metric).items():
            found.setdefault(key[:-1], {})[key[-1]] = value
        return found


def _why_unknown(own: float | None, baseline: float | None) -> str:
    if own is None:
        return "no run reports it"
    if baseline is None:
        return "the baseline has no data"
    if baseline <= 0:
        return "the baseline is negative" if baseline else "the baseline is zero"
    return "no task has runs on both sides"


class EffectValues:
    def __init__(self, scope: Scope, column: str, frames: tuple[Frame, Frame], level: float) -> None:
        self._column, self._level = EFFECT_COLUMNS[column], level
        measure = self._column.measure
        values = {frame: CellValues(Groups(frame, CELL), measure.metric) for frame in set(frames)}
        sides = values[frames[0]], values[frames[1]]
        arms = scope.where["arm"], scope.changes["arm"]
        pairs = {provider: measure.pairs(sides, provider, *arms) for provider in scope.plan.providers}
        self._pairs: dict[Key, dict[str, list[TaskPair]]] = {key: {} for key in scope.cells}
        for key, cells in scope.cells.items():
            for provider, _, task in cells:
                if task in pairs[provider]:
                    self._pairs[key].setdefault(task, []).append(pairs[provider][task])

    def _value(self, tasks: Tasks) -> float | None:
        return self._column.of(self._column.measure.estimate(tasks, self._level))

    def _by_task(self, key: Key) -> dict[str, TaskPair]:
        """Where a group pools providers, a task's value is their mean: it is still one task."""
        return {
            task: TaskPair(*map(statistics.fmean, zip(*pairs, strict=True)))
            for task, pairs in self._pairs[key].items()
        }

    def _summary(self, key: Key) -> Tasks:
        return Tasks.of(self._by_task(key).values())

    def tasks_needed(self, key: Key, low: float, high: float, level: float) -> int | None:
        """For an interval's end to come within these bounds, where the estimate itself lies within them."""
        measure, tasks = self._column.measure, self._summary(key)
        found, bound = measure.estimate(tasks), {"low": low, "high": high}.get(self._column.part, math.inf)
        if (
            found is None
            or not low < found.value < high
            or math.isinf(bound)
            or (measure.is_ratio and bound <= 0)
        ):
            return None
        size = found.value / bound if measure.is_ratio else found.value - bound
        needed = measure.tasks_needed(tasks, size, level)
        return needed and max(needed, found.n + 1)

    @cached_property
    def groups(self) -> dict[Key, Measured]:
        found = {}
        for key, tasks in self._pairs.items():
            value = self._value(self._summary(key))
            why = "one task gives no interval" if tasks else "no task has it in both arms"
            cells = Counter({task: len(pairs) for task, pairs in tasks.items()})
            found[key] = Measured(value, why if value is None else None, cells, value)
        return found

    def without_each_task(self) -> Iterator[tuple[Key, str, float | None]]:
        for key in self._pairs:
            pairs = self._by_task(key)
            tasks = Tasks.of(pairs.values())
            for task, pair in pairs.items():
                yield key, task, self._value(tasks.without(pair))
