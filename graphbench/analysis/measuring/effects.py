"""One arm against another, paired by task. Each way in which they can differ is defined here, in MEASURES."""

import bisect
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.cell_values import CellValues
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import (
    LEVEL,
    Estimate,
    Sample,
    difference_interval,
    ratio_interval,
    run_weight,
    score_interval,
    totals_as_logarithms,
    totals_interval,
)
from graphbench.analysis.measuring.metrics import METRICS, Groups
from graphbench.analysis.measuring.quantiles import t_above, z_above
from graphbench.analysis.measuring.run_values import extreme_endings
from graphbench.analysis.measuring.units import Unit
from graphbench.model.record import Cell, Selection
from graphbench.store.stored_round import StoredRound

RATIO_METRIC = "median_total_tokens"
POWER = 0.8


class TaskPair(NamedTuple):
    """A metric on one task, in two arms."""

    change: float
    """Their difference, or the logarithm of their ratio where ratios are averaged."""
    own: float
    other: float
    seeds: float
    partial: float
    """1 if a run has partial credit."""
    tied: float


class Tasks(NamedTuple):
    """Some `TaskPair`s in summary."""

    change: Sample
    own: Sample
    other: Sample
    seeds: Sample
    partial: Sample
    tied: Sample

    @classmethod
    def of(cls, pairs: Collection[TaskPair]) -> "Tasks":
        return cls(*map(Sample.of, zip(*pairs, strict=True) if pairs else [()] * len(cls._fields)))

    def without(self, pair: TaskPair) -> "Tasks":
        return Tasks(*map(Sample.without, self, pair))

    @property
    def weight(self) -> float:
        return run_weight(self.own, self.other, self.seeds.mean)


class Words(NamedTuple):
    short: str
    """Beside a number: `cheaper`."""
    phrase: str
    """Between an arm and `than`: `cost less`."""


@dataclass(frozen=True)
class Measure:
    """A way in which two arms can differ: the ratio or the difference of a metric, over tasks."""

    name: str
    label: str
    metric: str
    """What is measured on each task, in each arm. A sum is added up over the tasks, and the rest averaged."""
    better: Words
    worse: Words
    stands_in_for: str | None = None
    """The measure whose place it takes in the answer, for an agent that does not report that one."""
    repeats: str | None = None
    """The measure that it can be equal to. It is then not shown."""
    note: str = ""
    """What a reader of its numbers must know."""
    weight: float = 0.3
    """Its share, against the other measures', of the risk of a false claim that a round takes."""
    may_lead: bool = True
    """If not, it is claimed only beside another measure, and enters no headline."""

    @cached_property
    def is_ratio(self) -> bool:
        return not METRICS[self.metric].is_fraction

    @cached_property
    def is_total(self) -> bool:
        return METRICS[self.metric].is_sum

    @property
    def unit(self) -> Unit:
        return Unit.RATIO if self.is_ratio else Unit.POINTS

    @property
    def no_difference(self) -> float:
        return 1.0 if self.is_ratio else 0.0

    @property
    def higher_is_better(self) -> bool:
        return METRICS[self.metric].better == "higher"

    def on_task(self, own: float, other: float, seeds: float, is_partial: bool = False) -> TaskPair | None:
        change = own - other
        if self.is_ratio and not self.is_total:
            if not (
                own and other
            ):  # It has no logarithm. The estimate's `n` shows that the task was left out.
                return None
            change = math.log(own / other)
        return TaskPair(change, own, other, seeds, is_partial, abs(change) < 1e-12)

    def pairs(
        self, sides: tuple[CellValues, ...], provider: str, arm: str, against: str
    ) -> dict[str, TaskPair]:
        """By task, for those that have the metric in both arms. `sides` has the values of each arm."""
        own, other = sides[0].by_arm.get((provider, arm), {}), sides[1].by_arm.get((provider, against), {})
        cells = {task: (one, other[task]) for task, one in own.items() if task in other}
        runs = {task: sorted((one.runs, two.runs)) for task, (one, two) in cells.items()}
        # Where nine runs in ten have a partner, the bias is slight and the plain medians are easier to check.
        is_uneven = 10 * sum(low for low, _ in runs.values()) < 9 * sum(high for _, high in runs.values())
        found = {}
        for task, (one, two) in cells.items():
            values, fewest = (one.value, two.value), runs[task][0]
            if is_uneven or self.is_total:
                values = sides[0].on_runs(one, fewest), sides[1].on_runs(two, fewest)
            if pair := self.on_task(*values, fewest, one.is_partial or two.is_partial):
                found[task] = pair
        return found

    def tasks(self, own: Iterable[float], other: Iterable[float], seeds: float = 1) -> Tasks:
        """From the metric on each task in the two arms."""
        pairs = (self.on_task(*sides, seeds) for sides in zip(own, other, strict=True))
        return Tasks.of(list(filter(None, pairs)))

    def estimate(self, tasks: Tasks, level: float = LEVEL) -> Estimate | None:
        if not self.is_total:
            return self._averaged(tasks, level)
        if min(tasks.own.mean, tasks.other.mean) <= 0:
            return None
        return totals_interval(*totals_as_logarithms(tasks.own, tasks.other, tasks.change), level)

    def _averaged(self, tasks: Tasks, level: float) -> Estimate | None:
        if self.is_ratio:
            return ratio_interval(tasks.change, level)
        if tasks.partial.mean:
            return score_interval(tasks.change, tasks.tied.mean, tasks.weight, level)
        return difference_interval(tasks.change, tasks.weight, level)

    def change(self, tasks: Tasks) -> Sample:
        """The tasks' differences, or for any ratio what stands for their logarithms."""
        if not self.is_total:
            return tasks.change
        is_known = min(tasks.own.mean, tasks.other.mean) > 0
        return totals_as_logarithms(tasks.own, tasks.other, tasks.change)[0] if is_known else Sample.of(())

    def tasks_needed(self, tasks: Tasks, size: float, level: float = LEVEL) -> int | None:
        """For the interval to show a ratio or difference of this size with 80% power, on tasks like these.

        None when there is no spread to go by.
        """
        change = self.change(tasks)
        spread, distance = change.spread, abs(math.log(size) if self.is_ratio else size)
        if change.n < 2 or (self.is_ratio and spread < 1e-12):
            return None

        def is_enough(n: int) -> bool:
            luck = t_above(1 - POWER, n - 1) if self.is_ratio else z_above(1 - POWER)
            unlucky = Sample(n, distance - luck * spread / math.sqrt(n), spread**2 * (n - 1))
            found = self._averaged(tasks._replace(change=unlucky), level)
            return found is not None and found.low is not None and found.low > self.no_difference

        enough = next((2**power for power in range(1, 25) if is_enough(2**power)), None)
        return enough and bisect.bisect_left(range(enough), True, lo=enough // 2 + 1, key=is_enough)


MEASURES: Mapping[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure(
            "pass_rate_difference",
            "pass rate",
            "pass_rate",
            Words("more accurate", "passed more often"),
            Words("less accurate", "passed less often"),
            weight=1,
        ),
        Measure(
            "score_difference",
            "score",
            "mean_score",
            Words("higher scores", "scored higher"),
            Words("lower scores", "scored lower"),
            repeats="pass_rate_difference",
            note="Scores go from 0 to 1, so 10 pp is 0.1.",
            weight=1,
        ),
        Measure(
            "cost_ratio",
            "cost",
            "median_cost_usd",
            Words("cheaper", "cost less"),
            Words("more expensive", "cost more"),
            weight=1,
        ),
        Measure(
            "bill_ratio",
            "bill",
            "cost_usd",
            Words("lower bill", "cost less in all"),
            Words("higher bill", "cost more in all"),
            stands_in_for="cost_ratio",
            note="Cost is that of a typical task. The bill is the total, in which dear tasks weigh more.",
        ),
        Measure(
            "time_ratio",
            "time",
            "median_wall_seconds",
            Words("faster", "took less time"),
            Words("slower", "took longer"),
        ),
        Measure(
            "all_token_ratio",
            "all tokens",
            "median_all_tokens",
            Words("fewer tokens", "used fewer tokens"),
            Words("more tokens", "used more tokens"),
            stands_in_for="cost_ratio",
            repeats="token_ratio",
            note="All tokens are all input and output, cached or not.",
        ),
        Measure(
            "token_ratio",
            "uncached tokens",
            RATIO_METRIC,
            Words("fewer tokens", "used fewer uncached tokens"),
            Words("more tokens", "used more uncached tokens"),
            stands_in_for="cost_ratio",
            note="Uncached tokens are uncached input plus output: cache writes and reads are left out.",
            may_lead=False,
        ),
    )
}
"""In the order of an answer. Tables, rules, the verdict, charts and markers all take them from here."""


def topics() -> list[list[Measure]]:
    """Each measure of an answer, followed by those that can stand in for it."""
    return [
        [main, *(one for one in MEASURES.values() if one.stands_in_for == main.name)]
        for main in MEASURES.values()
        if main.stands_in_for is None
    ]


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


# Programs may read a CSV file by position, so the order of the answer is not that of the table.
_FIRST = (
    "token_ratio",
    "pass_rate_difference",
    "score_difference",
    "cost_ratio",
    "time_ratio",
    "all_token_ratio",
)
EFFECT_COLUMNS: Mapping[str, EffectColumn] = {
    "tasks": EffectColumn(MEASURES["pass_rate_difference"], "n", "number of paired tasks"),
    **{name: column for one in (*_FIRST, *MEASURES) for name, column in _columns(MEASURES[one]).items()},
}


@dataclass(frozen=True, eq=False)
class Effect:
    """One provider's arm against another of its arms. Measures are named as in MEASURES."""

    provider: str
    arm: str
    against: str
    by_measure: Mapping[str, Mapping[str, TaskPair]]
    planned_tasks: int
    level: float
    extremes: Mapping[str, list[Tasks]]
    """Of the measures that rest on outcomes, had the error runs ended at either extreme."""
    error_share: float
    """Of the arm that has more."""

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """Those with counted runs in both arms."""
        return tuple(self.by_measure["pass_rate_difference"])

    @cached_property
    def distinct_measures(self) -> tuple[str, ...]:
        """All but those that only repeat another, as scores do that are the outcomes."""
        pairs = self.by_measure
        return tuple(
            name
            for name, one in MEASURES.items()
            if one.repeats is None or pairs[name] not in ({}, pairs[one.repeats])
        )

    @cached_property
    def summaries(self) -> dict[str, Tasks]:
        """By measure."""
        return {name: Tasks.of(pairs.values()) for name, pairs in self.by_measure.items()}

    @cached_property
    def _estimates(self) -> dict[str, Estimate | None]:
        return {name: MEASURES[name].estimate(tasks, self.level) for name, tasks in self.summaries.items()}

    def estimate(self, measure: str) -> Estimate | None:
        """None when no task has the measure in both arms.

        Past one run in twenty, error runs can hide enough failures to move it, so its interval spans them.
        """
        found = self._estimates[measure]
        if found is None or found.low is None or self.error_share <= 0.05:
            return found
        others = (MEASURES[measure].estimate(one, self.level) for one in self.extremes.get(measure, ()))
        ends = [end for one in (found, *others) if one for end in (one.low, one.high) if end is not None]
        return replace(found, low=min(ends), high=max(ends))

    def is_conclusive(self, measure: str) -> bool:
        """Whether the runs that count rule out "no difference". It takes more to make a claim."""
        found = self._estimates[measure]
        return found is not None and found.has_width and found.excludes(MEASURES[measure].no_difference)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.provider, self.arm, self.against

    @property
    def selection(self) -> Selection:
        return self.selection_of("pass_rate_difference")

    def selection_of(self, measure: str) -> Selection:
        """The runs of both arms, on the tasks that have the measure."""
        tasks = tuple(self.by_measure[measure])
        some = {"task": tasks} if 0 < len(tasks) < self.planned_tasks else {}
        return counted_only({"provider": (self.provider,), "arm": (self.arm, self.against), **some})

    def tasks_needed(self, measure: str, size: float) -> int | None:
        return MEASURES[measure].tasks_needed(self.summaries[measure], size)


def paired_effects(frame: Frame, stored: StoredRound, level: float) -> tuple[Effect, ...]:
    """Each arm against the baseline, then the pairs that round.yaml lists under `comparisons`."""
    cells, baseline = Groups(frame, Cell._fields), stored.plan.baseline
    values = {name: CellValues(cells, measure.metric) for name, measure in MEASURES.items()}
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
    endings = [[Groups(side, cells.by) for side in sides] for sides in extreme_endings(frame)]
    extremes = {
        name: [tuple(CellValues(side, measure.metric) for side in sides) for sides in endings]
        for name, measure in MEASURES.items()
        if METRICS[measure.metric].rests_on_outcomes
    }
    by_arm = Groups(frame, ("provider", "arm"))
    errors = dict(zip(by_arm.keys, (1 - by_arm.mean("counted")).round(9).tolist(), strict=True))
    return tuple(
        Effect(
            *pair,
            {name: MEASURES[name].pairs((one, one), *pair) for name, one in values.items()},
            len(stored.plan.tasks),
            level,
            {
                name: [Tasks.of(MEASURES[name].pairs(sides, *pair).values()) for sides in both]
                for name, both in extremes.items()
            },
            max(errors.get((pair[0], arm), 0) for arm in pair[1:]),
        )
        for pair in dict.fromkeys(pairs)
    )
