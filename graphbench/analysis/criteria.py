"""Judging one criterion, in three-valued logic over the planned cells."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import pandas as pd

from graphbench.analysis.counting import counted_only
from graphbench.analysis.frame import DIMENSIONS
from graphbench.analysis.metrics import Groups, Key, get_metric, ratio, select
from graphbench.analysis.pairing import CELL, labels, paired, reporting
from graphbench.analysis.units import Unit
from graphbench.model.plan import Plan
from graphbench.model.record import Selection
from graphbench.model.rule import Criterion, Quantifier

Status = Literal["met", "unmet", "unknown"]

_Sides = tuple[float | None, float | None]
"""The metric on a group's own runs, and on its baseline."""


@dataclass(frozen=True)
class Group:
    """One value held against the threshold."""

    key: dict[str, str]
    """Its name in each dimension of `require`; empty when everything is pooled."""
    status: Status
    value: float | None
    """What is compared: the metric, or its ratio to the baseline."""
    margin: float | None
    """How far the value lies inside the threshold; negative outside."""
    measured: float | None
    baseline: float | None
    fraction: tuple[int, int] | None
    why_unknown: str | None
    cells: tuple[int, int]
    """How many cells the value rests on, and how many are planned."""
    selection: Selection
    """The runs behind the value, the baseline's included."""


@dataclass(frozen=True)
class CriterionResult:
    name: str
    criterion: Criterion
    status: Status
    groups: tuple[Group, ...]

    @property
    def unit(self) -> Unit:
        """Of the groups' values and of the threshold."""
        return Unit.RATIO if self.criterion.relative_to else get_metric(self.criterion.metric).unit


class Evaluator:
    """Judges criteria on the planned cells of a counted frame. Runs in other cells decide nothing."""

    def __init__(self, frame: pd.DataFrame, plan: Plan) -> None:
        cells = set(plan.cells)
        planned = frame.loc[[cell in cells for cell in labels(frame, CELL)]]
        self._trial = cache(partial(_Trial, frame=planned, plan=plan))

    def evaluate(self, name: str, criterion: Criterion) -> CriterionResult:
        groups = self._trial(criterion).groups
        statuses = {tuple(group.key.values()): group.status for group in groups}
        return CriterionResult(name, criterion, _quantify(criterion.require, statuses), groups)

    def status_without(self, criterion: Criterion, task: str) -> Status:
        return _quantify(criterion.require, self._trial(criterion).statuses_without(task), shrunk=True)


class _Trial:
    """One criterion's groups, and the runs on each side of it."""

    def __init__(self, criterion: Criterion, frame: pd.DataFrame, plan: Plan) -> None:
        self._criterion = criterion
        self._split = [step.dimension for step in criterion.require]
        self._where = criterion.where.as_dict()
        self._changes = criterion.relative_to.as_dict() if criterion.relative_to else {}
        self._task_count = len(plan.tasks)
        self._planned: dict[Key, Counter[str]] = {}
        for cell in plan.cells:
            named = dict(zip(DIMENSIONS, (*cell, plan.classes[cell.task]), strict=True))
            if self._where.items() <= named.items():
                key = tuple(named[dimension] for dimension in self._split)
                self._planned.setdefault(key, Counter())[cell.task] += 1
        self._own, self._other = select(frame, self._where), select(frame, self._where | self._changes)
        unpaired = self._measure(self._own, self._other)
        if self._changes:
            self._own, self._other = paired(self._own, self._other, criterion.metric, self._changes)
        self.groups = self._groups(unpaired)

    def statuses_without(self, task: str) -> dict[Key, Status]:
        if "task" in self._split:  # the other tasks' values stay as they are
            return {tuple(one.key.values()): one.status for one in self.groups if one.key["task"] != task}
        sides = self._measure(*(side[side["task"] != task] for side in (self._own, self._other)))
        return {
            key: _status(self._margin(self._value(*sides[key])))
            for key, tasks in self._planned.items()
            if tasks.keys() != {task}
        }

    def _measure(self, own: pd.DataFrame, other: pd.DataFrame) -> dict[Key, _Sides]:
        metric = self._criterion.metric
        values = Groups(own, self._split).values(metric)
        baselines = Groups(other, self._split).values(metric) if self._changes else {}
        return {
            key: (values.get(key), baselines.get(tuple(map(self._changes.get, self._split, key))))
            for key in self._planned
        }

    def _value(self, measured: float | None, baseline: float | None) -> float | None:
        return ratio(measured, baseline) if self._changes else measured

    def _margin(self, value: float | None) -> float | None:
        return None if value is None else margin_within(value, *self._criterion.bounds)

    def _groups(self, unpaired: dict[Key, _Sides]) -> tuple[Group, ...]:
        metric = self._criterion.metric
        sides = self._measure(self._own, self._other) if self._changes else unpaired
        own = Groups(self._own, self._split)
        fractions, unpassed = {} if self._changes else own.fractions(metric), own.without_success(metric)
        covered: dict[Key, Counter[str]] = {key: Counter() for key in self._planned}
        for row in set(labels(reporting(self._own, metric), (*CELL, *self._split))):
            covered[row[len(CELL) :]][row[CELL.index("task")]] += 1
        groups = []
        for key, planned in sorted(self._planned.items()):
            names: dict[str, str] = dict(zip(self._split, key, strict=True))
            value = self._value(*sides[key])
            margin = self._margin(value)
            measured, baseline = sides[key] if covered[key] else unpaired[key]
            why = "no run passed" if key in unpassed else _why_unknown(measured, baseline)
            groups.append(
                Group(
                    key=names,
                    status=_status(margin),
                    value=value,
                    margin=margin,
                    measured=measured,
                    baseline=baseline,
                    fraction=fractions.get(key),
                    why_unknown=why if value is None else None,
                    cells=(covered[key].total(), planned.total()),
                    selection=self._selection(names, sorted(covered[key])),
                )
            )
        return tuple(groups)

    def _selection(self, names: dict[str, str], tasks: Sequence[str]) -> Selection:
        own = self._where | names
        both = (own, own | self._changes)
        selection = {name: tuple(dict.fromkeys(side[name] for side in both)) for name in own}
        is_matched = bool(self._changes) and not self._changes.keys() & {"task", "task_class"}
        if is_matched and "task" not in own and 0 < len(tasks) < self._task_count:
            selection["task"] = tuple(tasks)
        return counted_only(selection)


def _why_unknown(measured: float | None, baseline: float | None) -> str:
    if measured is None:
        return "no run reports it"
    if baseline is None:
        return "the baseline has no data"
    return "no task has runs on both sides" if baseline else "the baseline is zero"


def _status(margin: float | None) -> Status:
    return "unknown" if margin is None else "met" if margin >= 0 else "unmet"


def margin_within(value: float, low: float, high: float) -> float:
    # 0.6 / 0.8 is 0.75, though not in binary.
    if any(math.isclose(value, bound, rel_tol=1e-12) for bound in (low, high)):
        return 0.0
    return min(value - low, high - value)


def _quantify(require: Sequence[Quantifier], statuses: dict[Key, Status], *, shrunk: bool = False) -> Status:
    """`shrunk`: a task was left out, which by itself must not put "ten of the ten" out of reach."""
    if not statuses:
        return "unknown"
    if not require:
        return statuses[()]
    step, *inner = require
    parts: dict[str, dict[Key, Status]] = {}
    for key, status in statuses.items():
        parts.setdefault(key[0], {})[key[1:]] = status
    needed = step.needed(len(parts))
    if shrunk and step.dimension != "provider" and needed == len(parts) + 1:
        needed -= 1
    return at_least(needed, [_quantify(inner, part, shrunk=shrunk) for part in parts.values()])


def at_least(needed: int, statuses: Sequence[Status]) -> Status:
    """Unknown only when the unknowns could change it."""
    met = statuses.count("met")
    if met >= needed:
        return "met"
    return "unknown" if met + statuses.count("unknown") >= needed else "unmet"
