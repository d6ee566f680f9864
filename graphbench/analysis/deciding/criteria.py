"""Judging one criterion: in each of its groups it is met, not met or unknown."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from graphbench.analysis.counting import counted_only
from graphbench.analysis.deciding.criterion_values import EffectValues, Measured, MetricValues, Scope
from graphbench.analysis.deciding.quantifiers import Status, Tally, rule_status
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import LEVEL, level_text
from graphbench.analysis.measuring.metrics import Groups, select
from graphbench.analysis.measuring.pairing import CELL, reporting_less
from graphbench.analysis.measuring.run_values import extreme_endings
from graphbench.analysis.measuring.summaries import Key
from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import Selection
from graphbench.model.rule import Criterion, Rule
from graphbench.model.words import counted
from graphbench.store.cache import remembered

ERRORS_DECIDE = "it depends on how the error runs would have ended"
UNREPORTED = "more runs leave it unreported in the arm that seems to spend less"


@dataclass(frozen=True, slots=True)
class Group:
    """One value, compared with the threshold."""

    key: dict[str, str]
    """Its name in each dimension of `require`; empty when everything is pooled."""
    status: Status
    value: float | None
    """What is compared. While planned runs are absent, it is the value so far, and decides nothing."""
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
    tasks_needed: int | None
    """For an interval's end that misses the threshold, to meet it if the estimate is right."""


@dataclass(frozen=True)
class CriterionResult:
    name: str
    criterion: Criterion
    status: Status
    groups: tuple[Group, ...]
    label: str
    """How a sentence names its metric or effect."""
    unit: Unit
    """Of the groups' values and of the threshold."""
    against: tuple[str, ...]
    """The names of what it is compared with, if anything."""


class Evaluator:
    """Judges criteria on the planned cells of a counted frame. Runs in other cells decide nothing."""

    def __init__(self, data: RoundData, frame: Frame | None = None) -> None:
        """`frame` takes the place of the round's own."""
        frame = data.frame if frame is None else frame
        planned, cells = set(data.stored.plan.cells), Groups(frame, CELL)
        is_planned = [cell in planned for cell in cells.keys]
        self._frame = frame.where([is_planned[cell] for cell in cells.group_of_row.tolist()])
        self._data = data

    @remembered
    def __getitem__(self, criterion: Criterion) -> "_Judged":
        return _Judged(criterion, self._frame, self._data)

    def status(self, rule: Rule) -> Status:
        return rule_status(rule, {name: self[one].status for name, one in rule.criteria.items()})


class _Judged:
    def __init__(self, criterion: Criterion, frame: Frame, data: RoundData) -> None:
        self._criterion, self._final_level = criterion, data.final_level
        self._scope = scope = Scope(criterion, data.stored.plan)
        self._absent = scope.absent_by_task(Counter(key.cell for key in data.absent_runs))
        column = EFFECT_COLUMNS.get(criterion.metric)
        metric = data.metric(column.measure.metric if column else criterion.metric)
        self._label = (column or metric).label.replace(f"{LEVEL:.0%}", level_text(data.level))
        self._unit = column.unit if column else Unit.RATIO if scope.changes else metric.unit
        is_open = metric.rests_on_outcomes and not (column and column.part == "n")
        self._endings = [
            EffectValues(scope, criterion.metric, frames, data.level)
            if column
            else MetricValues(scope, criterion.metric, frames)
            for frames in ((frame, frame), *(extreme_endings(frame) if is_open else ()))
        ]
        """The values as they are, then as they would be had the error runs ended at either extreme."""
        self._values = self._endings[0]
        self._flattered: set[Key] = set()
        """The groups in which runs without a value could be what meets the threshold."""
        if column and column.measure.is_ratio:
            own, other = select(frame, scope.where), select(frame, scope.where | scope.changes)
            for bound, sides in ((criterion.at_most, (own, other)), (criterion.at_least, (other, own))):
                if bound is not None:
                    self._flattered |= reporting_less(*sides, metric.column, scope.split)

    def _margin(self, value: float | None) -> float | None:
        return None if value is None else margin_within(value, *self._criterion.bounds)

    def _status(self, key: Key, values: Iterable[float | None], absent: int) -> Status:
        """From a group's value under each ending."""
        met = {None if (margin := self._margin(value)) is None else margin >= 0 for value in values}
        if absent or None in met or len(met) > 1 or (True in met and key in self._flattered):
            return "unknown"
        return "met" if True in met else "unmet"

    @cached_property
    def _statuses(self) -> dict[Key, Status]:
        return {
            key: self._status(
                key, (one.groups[key].value for one in self._endings), self._absent[key].total()
            )
            for key in self._values.groups
        }

    @cached_property
    def status(self) -> Status:
        return Tally(self._criterion.require, self._statuses).status

    def result(self, name: str) -> CriterionResult:
        groups = tuple(self._group(key, found) for key, found in sorted(self._values.groups.items()))
        against = tuple(self._scope.changes.values())
        return CriterionResult(name, self._criterion, self.status, groups, self._label, self._unit, against)

    def without_each_task(self) -> dict[str, Status]:
        changes: dict[str, dict[Key, Status | None]] = {task: {} for task in self._scope.plan.tasks}
        if "task" not in self._scope.split:  # otherwise the other tasks' groups stay as they are
            absent = {key: tasks.total() for key, tasks in self._absent.items()}
            endings = [
                {(key, task): value for key, task, value in one.without_each_task()} for one in self._endings
            ]
            waiting = {(key, task) for key in absent for task in self._absent[key]}
            for key, task in waiting.union(*endings):
                values = (
                    left.get((key, task), whole.groups[key].value)
                    for left, whole in zip(endings, self._endings, strict=True)
                )
                changes[task][key] = self._status(key, values, absent[key] - self._absent[key][task])
        for key, cells in self._scope.cells.items():
            if all(cell.task == cells[0].task for cell in cells):
                changes[cells[0].task][key] = None
        tally = Tally(self._criterion.require, self._statuses, one_task_less=True)
        return {task: tally.changed(changed) or "unknown" for task, changed in changes.items()}

    def _group(self, key: Key, found: Measured) -> Group:
        names: dict[str, str] = dict(zip(self._scope.split, key, strict=True))
        absent = self._absent[key].total()
        waiting = f"{counted(absent, 'planned run')} {'is' if absent == 1 else 'are'} missing"
        status, values = self._statuses[key], self._values
        why = UNREPORTED if key in self._flattered else ERRORS_DECIDE
        return Group(
            key=names,
            status=status,
            value=found.value,
            margin=self._margin(found.value),
            measured=found.own,
            baseline=found.baseline,
            fraction=found.fraction,
            why_unknown=found.why_unknown or (waiting if absent else why if status == "unknown" else None),
            cells=(found.tasks.total(), len(self._scope.cells[key])),
            selection=self._selection(names, found.tasks),
            tasks_needed=values.tasks_needed(key, *self._criterion.bounds, self._final_level)
            if isinstance(values, EffectValues) and status == "unmet"
            else None,
        )

    def _selection(self, names: dict[str, str], tasks: Counter[str]) -> Selection:
        scope = self._scope
        own = scope.where | names
        both = (own, own | scope.changes)
        selection = {name: tuple(dict.fromkeys(side[name] for side in both)) for name in own}
        if scope.is_paired_by_task and "task" not in own and 0 < len(tasks) < len(scope.plan.tasks):
            selection["task"] = tuple(sorted(tasks))
        return counted_only(selection)


def margin_within(value: float, low: float, high: float) -> float:
    # 0.6 / 0.8 is 0.75, and 0.1 + 0.2 - 0.3 is 0, though not in binary.
    if any(math.isclose(value, bound, rel_tol=1e-12, abs_tol=1e-15) for bound in (low, high)):
        return 0.0
    return min(value - low, high - value)
