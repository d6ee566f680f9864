"""Each way in which two arms can differ is defined here, in MEASURES."""

import bisect
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from graphbench.analysis.measuring.cell_values import CellValues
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
from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.measuring.quantiles import t_above, z_above
from graphbench.analysis.measuring.units import Unit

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


EFFECT_COLUMNS: Mapping[str, EffectColumn] = {
    "tasks": EffectColumn(MEASURES["pass_rate_difference"], "n", "number of paired tasks"),
    **{name: column for one in MEASURES.values() for name, column in _columns(one).items()},
}
