"""One arm against another, paired by task."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import (
    Estimate,
    Sample,
    difference_interval,
    ratio_interval,
    run_weight,
    tasks_for_difference,
    tasks_needed,
)
from graphbench.analysis.measuring.metrics import METRICS, Groups, ratio
from graphbench.analysis.measuring.units import Unit
from graphbench.model.record import Cell, Selection
from graphbench.store.stored_round import StoredRound

RATIO_METRIC = "median_total_tokens"


class TaskPair(NamedTuple):
    """A metric on one task, in two arms."""

    change: float
    """Their difference, or the logarithm of their ratio."""
    own: float
    other: float
    seeds: float


class Tasks(NamedTuple):
    """Some `TaskPair`s in summary."""

    change: Sample
    own: Sample
    other: Sample
    seeds: Sample

    @classmethod
    def of(cls, pairs: Collection[TaskPair]) -> "Tasks":
        return cls(*map(Sample.of, zip(*pairs, strict=True) if pairs else [()] * len(cls._fields)))

    def without(self, pair: TaskPair) -> "Tasks":
        return Tasks(*map(Sample.without, self, pair))

    @property
    def weight(self) -> float:
        return run_weight(self.own, self.other, self.seeds.mean)


@dataclass(frozen=True)
class Measure:
    """A way in which two arms can differ: the ratio or the difference of a metric, averaged over tasks."""

    name: str
    label: str
    metric: str
    """What is measured on each task, in each arm."""
    is_ratio: bool

    @property
    def unit(self) -> Unit:
        return Unit.RATIO if self.is_ratio else Unit.POINTS

    @property
    def no_difference(self) -> float:
        return 1.0 if self.is_ratio else 0.0

    @property
    def higher_is_better(self) -> bool:
        return METRICS[self.metric].better == "higher"

    def compared(self, own: float, other: float) -> float:
        return own / other if self.is_ratio else own - other

    def on_task(self, own: float | None, other: float | None, seeds: float) -> TaskPair | None:
        # A ratio of zero has no logarithm. The estimate's `n` shows that the task was left out.
        if own is None or other is None or (self.is_ratio and not (own and other)):
            return None
        value = self.compared(own, other)
        return TaskPair(math.log(value) if self.is_ratio else value, own, other, seeds)

    def estimate(self, tasks: Tasks) -> Estimate | None:
        return (
            ratio_interval(tasks.change) if self.is_ratio else difference_interval(tasks.change, tasks.weight)
        )


MEASURES: Mapping[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure("token_ratio", "uncached tokens", RATIO_METRIC, True),
        Measure("pass_rate_difference", "pass rate", "pass_rate", False),
        Measure("score_difference", "score", "mean_score", False),
        Measure("cost_ratio", "cost", "median_cost_usd", True),
        Measure("time_ratio", "time", "median_wall_seconds", True),
        Measure("all_token_ratio", "all tokens", "median_all_tokens", True),
    )
}


@dataclass(frozen=True)
class EffectColumn:
    """A number in the table of effects: a measure's `value`, the `low` or `high` end, or the tasks' `n`."""

    measure: Measure
    part: str
    label: str

    @property
    def unit(self) -> Unit:
        return Unit.COUNT if self.part == "n" else self.measure.unit

    def of(self, estimate: Estimate | None) -> float | None:
        value: float | None = getattr(estimate, self.part) if estimate else 0 if self.part == "n" else None
        return value


def _columns(measure: Measure) -> dict[str, EffectColumn]:
    label = measure.name.replace("_", " ") if measure.is_ratio else f"difference in {measure.label}"
    return {measure.name: EffectColumn(measure, "value", label)} | {
        f"{measure.name}_{end}": EffectColumn(measure, end, f"{label} ({end} end of its 95% interval)")
        for end in ("low", "high")
    }


EFFECT_COLUMNS: Mapping[str, EffectColumn] = {
    "tasks": EffectColumn(MEASURES["pass_rate_difference"], "n", "number of paired tasks"),
    **{name: column for measure in MEASURES.values() for name, column in _columns(measure).items()},
}


@dataclass(frozen=True, eq=False)
class Effect:
    """One provider's arm against another of its arms. Measures are named as in MEASURES."""

    provider: str
    arm: str
    against: str
    by_measure: Mapping[str, Mapping[str, TaskPair]]
    planned_tasks: int

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """Those with counted runs in both arms."""
        return tuple(self.by_measure["pass_rate_difference"])

    def per_task(self, measure: str) -> dict[str, float]:
        """The ratios or differences that are averaged."""
        compared = MEASURES[measure].compared
        return {task: compared(pair.own, pair.other) for task, pair in self.by_measure[measure].items()}

    @cached_property
    def telling(self) -> tuple[str, ...]:
        """The measures, less scores that are only the outcomes, and all tokens where nothing was cached."""
        repeats = {"score_difference": "pass_rate_difference", "all_token_ratio": "token_ratio"}
        pairs = self.by_measure
        return tuple(
            name for name in MEASURES if name not in repeats or pairs[name] not in ({}, pairs[repeats[name]])
        )

    @cached_property
    def _tasks(self) -> dict[str, Tasks]:
        return {name: Tasks.of(pairs.values()) for name, pairs in self.by_measure.items()}

    def estimate(self, measure: str) -> Estimate | None:
        """None when no task has the measure in both arms."""
        return MEASURES[measure].estimate(self._tasks[measure])

    def is_conclusive(self, measure: str) -> bool:
        """Whether the interval rules out "no difference"."""
        found = self.estimate(measure)
        return found is not None and found.has_width and found.excludes(MEASURES[measure].no_difference)

    def is_better(self, measure: str) -> bool | None:
        """None when it is inconclusive."""
        found = self.estimate(measure)
        if found is None or not self.is_conclusive(measure):
            return None
        return (found.value > MEASURES[measure].no_difference) == MEASURES[measure].higher_is_better

    @property
    def selection(self) -> Selection:
        return self.selection_of("pass_rate_difference")

    def selection_of(self, measure: str) -> Selection:
        """The runs of both arms, on the tasks that have the measure."""
        tasks = tuple(self.by_measure[measure])
        some = {"task": tasks} if 0 < len(tasks) < self.planned_tasks else {}
        return counted_only({"provider": (self.provider,), "arm": (self.arm, self.against), **some})

    def tasks_for_ratio(self, factor: float) -> int | None:
        """Tasks that a round needs to detect tokens differing by this factor."""
        return tasks_needed(self.estimate("token_ratio"), math.log(factor))

    def tasks_for_points(self, difference: float) -> int | None:
        """Tasks that a paired t test needs to detect pass rates differing by this much."""
        return tasks_needed(self.estimate("pass_rate_difference"), difference)

    def tasks_for_interval(self, difference: float) -> int | None:
        """The same for our own interval, which asks more of a small round than a t test does."""
        weight = self._tasks["pass_rate_difference"].weight
        return tasks_for_difference(self.estimate("pass_rate_difference"), difference, weight)


class CellValues:
    """A measure's metric in every cell, from which any two arms can be paired."""

    def __init__(self, cells: Groups, measure: Measure) -> None:
        """`cells` is by provider, arm and task."""
        self._measure = measure
        self.by_arm: dict[tuple[str, str], dict[str, tuple[float | None, float]]] = {}
        values, runs = cells.values(measure.metric).items(), cells.sums["counted"].tolist()
        for ((provider, arm, task), value), count in zip(values, runs, strict=True):
            self.by_arm.setdefault((provider, arm), {})[task] = value, count

    def pairs(self, provider: str, arm: str, against: str) -> dict[str, TaskPair]:
        """By task, for those that have the metric in both arms."""
        own, other = (self.by_arm.get((provider, side), {}) for side in (arm, against))
        pairs = {
            task: self._measure.on_task(value, other[task][0], min(runs, other[task][1]))
            for task, (value, runs) in own.items()
            if task in other
        }
        return {task: pair for task, pair in pairs.items() if pair}


def task_ratios(cells: Groups, baseline: str | None) -> dict[Cell, float | None]:
    """Median total tokens over the baseline's, for every other cell. `cells` is by provider, arm and task."""
    medians = cells.values(RATIO_METRIC)
    return {
        Cell(provider, arm, task): ratio(value, medians.get((provider, baseline, task)))
        for (provider, arm, task), value in medians.items()
        if baseline is not None and arm != baseline
    }


def paired_effects(frame: Frame, stored: StoredRound) -> tuple[Effect, ...]:
    """Each arm against the baseline, then the pairs that round.yaml lists under `comparisons`."""
    cells, baseline = Groups(frame, Cell._fields), stored.plan.baseline
    values = {name: CellValues(cells, measure) for name, measure in MEASURES.items()}
    arms = values["pass_rate_difference"].by_arm
    pairs: Iterable[tuple[str, str, str]] = (
        *((provider, arm, baseline) for provider, arm in arms if baseline not in (None, arm)),
        *(
            (provider, *pair)
            for provider, arm in arms
            for pair in stored.config.comparisons
            if pair[0] == arm
        ),
    )
    return tuple(
        Effect(*pair, {name: one.pairs(*pair) for name, one in values.items()}, len(stored.plan.tasks))
        for pair in dict.fromkeys(pairs)
    )
