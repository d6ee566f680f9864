"""One arm against another, paired by task."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from graphbench.analysis.counting import counted_only
from graphbench.analysis.frame import Frame
from graphbench.analysis.intervals import (
    Estimate,
    Sample,
    difference_interval,
    ratio_interval,
    tasks_for_difference,
    tasks_needed,
)
from graphbench.analysis.metrics import METRICS, Groups, ratio
from graphbench.analysis.units import Unit
from graphbench.model.record import Cell, Selection
from graphbench.store.rounds import StoredRound

RATIO_METRIC = "median_total_tokens"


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

    def on_task(self, own: float | None, other: float | None) -> float | None:
        if own is None or other is None:
            return None
        # A ratio of zero has no logarithm. The estimate's `n` shows that the task was left out.
        return (ratio(own, other) or None) if self.is_ratio else own - other

    def scaled(self, value: float) -> float:
        """A task's value, on the scale on which tasks are averaged."""
        return math.log(value) if self.is_ratio else value

    def estimate(self, scaled: Sample) -> Estimate | None:
        return ratio_interval(scaled) if self.is_ratio else difference_interval(scaled)


MEASURES: Mapping[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure("token_ratio", "tokens", RATIO_METRIC, True),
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
    by_measure: Mapping[str, Mapping[str, float]]
    planned_tasks: int

    @property
    def baseline(self) -> str:
        return self.against

    @property
    def token_ratio(self) -> Estimate | None:
        return self.estimate("token_ratio")

    @property
    def pass_rate_difference(self) -> Estimate | None:
        return self.estimate("pass_rate_difference")

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """Those with counted runs in both arms."""
        return tuple(self.per_task("pass_rate_difference"))

    def per_task(self, measure: str) -> Mapping[str, float]:
        """The ratios or differences that are averaged."""
        return self.by_measure[measure]

    @cached_property
    def _estimates(self) -> dict[str, Estimate | None]:
        return {
            name: measure.estimate(Sample.of(list(map(measure.scaled, self.per_task(name).values()))))
            for name, measure in MEASURES.items()
        }

    def estimate(self, measure: str) -> Estimate | None:
        """None when no task has the measure in both arms."""
        return self._estimates[measure]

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
        tasks = tuple(self.per_task(measure))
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
        return tasks_for_difference(self.estimate("pass_rate_difference"), difference)


class CellValues:
    """A measure's metric in every cell, from which any two arms can be paired."""

    def __init__(self, cells: Groups, measure: Measure) -> None:
        """`cells` is by provider, arm and task."""
        self._measure = measure
        self.by_arm: dict[tuple[str, str], dict[str, float | None]] = {}
        for (provider, arm, task), value in cells.values(measure.metric).items():
            self.by_arm.setdefault((provider, arm), {})[task] = value

    def per_task(self, provider: str, arm: str, against: str) -> dict[str, float]:
        own, other = (self.by_arm.get((provider, side), {}) for side in (arm, against))
        values = ((task, self._measure.on_task(own[task], other.get(task))) for task in own)
        return {task: value for task, value in values if value is not None}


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
        Effect(*pair, {name: one.per_task(*pair) for name, one in values.items()}, len(stored.plan.tasks))
        for pair in dict.fromkeys(pairs)
    )
