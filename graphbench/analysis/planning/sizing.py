"""How large a round must be, from how much tasks and runs differ. Every answer is a range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import NamedTuple

from graphbench.analysis.measuring.effects import MEASURES, Measure, Tasks
from graphbench.analysis.measuring.intervals import Sample
from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.quantiles import beta_below
from graphbench.analysis.round_data import RoundData

FEWEST_TASKS = 5
"""A pilot with fewer says less than the assumptions do."""
_TAIL = 0.05
_MOST_TASKS = 2**24


class Noise(NamedTuple):
    """Standard deviations: of a rate or a score, or of the logarithm of a cost."""

    run: float | None
    """Between the seeds of one task in one arm. None when a single seed cannot tell it from `task`."""
    task: float
    """Of the arms' true difference, between tasks."""


# The lower and upper quartiles of 14 comparisons: ten of the Orbit study, four of Baseten's skill evaluation.
ASSUMED_FOR_RATES = Noise(0.13, 0.0), Noise(0.32, 0.26)
ASSUMED_FOR_RATIOS = Noise(0.25, 0.18), Noise(0.45, 0.70)


@dataclass(frozen=True)
class Spread:
    """How much one measure varies, at least and at most."""

    measure: Measure
    ends: tuple[Noise, Noise]
    like: Tasks
    """Tasks such as the round will have, for what an interval needs besides their spread."""
    source: str | None = None
    """The round that it was measured in. None for the assumptions."""

    def variance(self, noise: Noise, seeds: int) -> float:
        return noise.task**2 + _from_runs(self.measure, noise.run or 0, seeds)

    def tasks_needed(self, size: float, seeds: int, level: float) -> tuple[int, int]:
        """`size` is a ratio or a difference."""
        low, high = (self._tasks_needed(noise, size, seeds, level) for noise in self.ends)
        return low, high

    def detectable(self, tasks: int, seeds: int, level: float) -> tuple[float, float]:
        """The smallest effect. Where none can be shown, it is 100 points or a ratio of 1,000."""
        is_ratio, found = self.measure.is_ratio, []
        for noise in self.ends:
            low, high = 0.0, math.log(1000) if is_ratio else 1.0
            for _ in range(14):
                middle = (low + high) / 2
                needed = self._tasks_needed(noise, math.exp(middle) if is_ratio else middle, seeds, level)
                low, high = (low, middle) if needed <= tasks else (middle, high)
            found.append(math.exp(high) if is_ratio else high)
        return found[0], found[1]

    def narrowing(self, seeds: int) -> tuple[float, float] | None:
        """By what share twice the seeds would narrow the interval. Twice the tasks always do by 29%."""
        if self.ends[0].run is None:
            return None
        both = ((self.variance(one, seeds * 2), self.variance(one, seeds)) for one in self.ends)
        low, high = sorted(1 - math.sqrt(after / before) for after, before in both)
        return low, high

    def _tasks_needed(self, noise: Noise, size: float, seeds: int, level: float) -> int:
        spread = max(self.variance(noise, seeds), 1e-12)
        tasks = self.like._replace(change=Sample(2, 0, spread), seeds=Sample(2, seeds, 0))
        return self.measure.tasks_needed(tasks, size, level) or _MOST_TASKS


def assumed_spread(measure: Measure) -> Spread:
    ends = ASSUMED_FOR_RATIOS if measure.is_ratio else ASSUMED_FOR_RATES
    return Spread(measure, ends, measure.tasks([0.5, 0.5], [0.5, 0.5]))


def measured_spread(data: RoundData, names: Sequence[str], providers: Sequence[str]) -> Spread | None:
    """Of the round's noisiest comparison, each in the first of these measures that it has."""
    known = [effect for effect in data.effects if effect.provider in providers] or data.effects
    spreads = []
    for effect in known:
        if name := next((one for one in names if len(effect.by_measure[one]) >= FEWEST_TASKS), None):
            spreads.append(_spread_of(data, effect, MEASURES[name]))
    seeds = len(data.stored.plan.seeds)
    return max(spreads, key=lambda one: one.variance(one.ends[1], seeds), default=None)


def _spread_of(data: RoundData, effect: Effect, measure: Measure) -> Spread:
    tasks = effect.summaries[measure.name]
    # Never zero, or tasks that all tie would lose the split between runs and tasks.
    seen, degrees = max(tasks.change.squares, 1e-12), tasks.change.n - 1
    # A few tasks that all tie do not show that every task does, so the high end allows for one that does not.
    unseen = 0 if measure.is_ratio else tasks.weight**2
    low, high = seen / _chi_square(1 - _TAIL, degrees), (seen + unseen) / _chi_square(_TAIL, degrees)
    run = _run_noise(data, effect, measure)
    if run is None:
        ends = Noise(None, math.sqrt(low)), Noise(None, math.sqrt(high))
    else:
        of_runs = _from_runs(measure, run, tasks.seeds.mean)
        ends = _split(low, of_runs, run), _split(high, of_runs, run)
    return Spread(measure, ends, tasks, data.stored.name)


def _split(total: float, of_runs: float, run: float) -> Noise:
    """Many runs measure the seeds' part well, so the doubt about the total goes to the tasks' part."""
    return (
        Noise(run * math.sqrt(total / of_runs), 0)
        if of_runs > total
        else Noise(run, math.sqrt(total - of_runs))
    )


def _run_noise(data: RoundData, effect: Effect, measure: Measure) -> float | None:
    cells: dict[tuple[object, ...], list[float]] = {}
    values = data.frame[METRICS[measure.metric].column].tolist()
    for cell, value in zip(data.frame.tuples(("provider", "arm", "task")), values, strict=True):
        is_compared = cell[0] == effect.provider and cell[1] in (effect.arm, effect.against)
        if is_compared and (value > 0 if measure.is_ratio else not math.isnan(value)):
            cells.setdefault(cell, []).append(math.log(value) if measure.is_ratio else value)
    within = [variance(cell) for cell in cells.values() if len(cell) > 1]
    return math.sqrt(fmean(within)) if within else None


def _from_runs(measure: Measure, run: float, seeds: float) -> float:
    """What the seeds of both arms add to a task's variance. A ratio takes their median, which is noisier."""
    worth = (seeds + 0.5) * 2 / math.pi if measure.is_ratio and seeds > 2 else seeds
    return 2 * run**2 / worth


def _chi_square(below: float, degrees: int) -> float:
    """As the limit of a beta distribution."""
    large = 1e6
    return 2 * large * beta_below(below, degrees / 2, large)
