"""Judging one criterion, in three-valued logic over the planned cells."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from graphbench.analysis.metrics import Groups, Key, get_metric, ratio
from graphbench.analysis.units import Unit
from graphbench.model.plan import Plan
from graphbench.model.record import COUNTED, Cell, Selection
from graphbench.model.rule import Criterion, Quantifier

Status = Literal["met", "unmet", "unknown"]

_DIMENSIONS = ("provider", "arm", "task", "task_class")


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
    selection: Selection
    """The runs behind the value, the baseline's included."""


@dataclass(frozen=True)
class Judgement:
    name: str
    criterion: Criterion
    status: Status
    groups: tuple[Group, ...]

    @property
    def unit(self) -> Unit:
        """Of the groups' values and of the threshold."""
        return Unit.RATIO if self.criterion.relative_to else get_metric(self.criterion.metric).unit


class Judge:
    """Judges criteria on the planned cells of a counted frame. Runs outside the plan decide nothing."""

    def __init__(self, frame: pd.DataFrame, plan: Plan) -> None:
        cells = set(plan.cells)
        keys = zip(frame["provider"].tolist(), frame["arm"].tolist(), frame["task"].tolist(), strict=True)
        self._frame = frame.loc[[key in cells for key in keys]]
        self._plan = plan
        self._measured: dict[
            tuple[object, ...], tuple[dict[Key, float | None], dict[Key, tuple[int, int]]]
        ] = {}

    def judge(self, name: str, criterion: Criterion, *, without_task: str | None = None) -> Judgement:
        where = criterion.where.as_dict()
        split = [step.dimension for step in criterion.require]
        members: dict[Key, list[Cell]] = {}
        for cell in self._plan.cells:
            labels = dict(zip(_DIMENSIONS, (*cell, self._plan.classes[cell.task]), strict=True))
            if cell.task != without_task and where.items() <= labels.items():
                members.setdefault(tuple(labels[dimension] for dimension in split), []).append(cell)
        groups = tuple(
            self._group(criterion, dict(zip(split, key, strict=True)), members[key], without_task)
            for key in sorted(members)
        )
        return Judgement(name, criterion, _quantify(criterion.require, groups), groups)

    def _group(
        self, criterion: Criterion, key: dict[str, str], cells: Sequence[Cell], without_task: str | None
    ) -> Group:
        own = criterion.where.as_dict() | key
        tasks = {cell.task for cell in cells}
        # Tasks that an arm does not run must not weigh on the baseline that it is pooled against.
        left_out = {task for task in self._plan.not_hybrid if task not in tasks} | {without_task or ""}
        measured, fraction = self._measure(criterion.metric, own, left_out)
        value, baseline, sides = measured, None, [own]
        why = None if measured is not None else "no run reports it"
        if criterion.relative_to is not None:
            changes = criterion.relative_to.as_dict()
            sides.append(own | changes)
            if changes.keys() & {"task", "task_class"}:
                left_out = {without_task or ""}
            baseline, _ = self._measure(criterion.metric, sides[1], left_out)
            value, fraction = ratio(measured, baseline), None
            if value is None and why is None:
                why = "the baseline is zero" if baseline == 0 else "the baseline has no data"
        margin = None if value is None else margin_within(value, *criterion.bounds)
        status: Status = "unknown" if margin is None else "met" if margin >= 0 else "unmet"
        selection = {
            dimension: tuple(dict.fromkeys(side[dimension] for side in sides))
            for dimension in _DIMENSIONS
            if all(dimension in side for side in sides)
        }
        if "task" not in selection and left_out & self._plan.not_hybrid:
            selection["task"] = tuple(sorted(tasks))
        selection["outcome"] = COUNTED
        return Group(key, status, value, margin, measured, baseline, fraction, why, selection)

    def _measure(
        self, metric: str, labels: dict[str, str], left_out: Collection[str]
    ) -> tuple[float | None, tuple[int, int] | None]:
        by = tuple(sorted(labels))
        # A single task's value does not depend on which others are left out.
        dropped = frozenset() if "task" in labels else frozenset(left_out) - {""}
        if (metric, by, dropped) not in self._measured:
            frame = self._frame[~self._frame["task"].isin(dropped)] if dropped else self._frame
            groups = Groups(frame, by)
            self._measured[metric, by, dropped] = groups.values(metric), groups.fractions(metric)
        values, fractions = self._measured[metric, by, dropped]
        key = tuple(labels[dimension] for dimension in by)
        return values.get(key), fractions.get(key)


def margin_within(value: float, low: float, high: float) -> float:
    # 0.6 / 0.8 is 0.75, though not in binary.
    if any(math.isclose(value, bound, rel_tol=1e-12) for bound in (low, high)):
        return 0.0
    return min(value - low, high - value)


def _quantify(require: Sequence[Quantifier], groups: Sequence[Group]) -> Status:
    if not groups:
        return "unknown"
    if not require:
        return groups[0].status
    step, *inner = require
    parts: dict[str, list[Group]] = {}
    for group in groups:
        parts.setdefault(group.key[step.dimension], []).append(group)
    return at_least(step.needed(len(parts)), [_quantify(inner, part) for part in parts.values()])


def at_least(needed: int, statuses: Sequence[Status]) -> Status:
    """Unknown only when the unknowns could change it."""
    met = statuses.count("met")
    if met >= needed:
        return "met"
    return "unknown" if met + statuses.count("unknown") >= needed else "unmet"
