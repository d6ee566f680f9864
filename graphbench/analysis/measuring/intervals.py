"""Intervals and sample sizes. Everything is two-sided at 95%, and the task is the unit that is sampled.

scipy is imported where it is used, since most commands need none of it.
"""

import bisect
import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

_UPPER = 0.975
_Z = statistics.NormalDist().inv_cdf(_UPPER)
_TINY = 1e-12
POWER = 0.8
_Z_POWER = statistics.NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Estimate:
    """A value from `n` tasks, with its interval if there are enough of them."""

    value: float
    low: float | None
    high: float | None
    n: int
    spread: float | None = None
    """The standard deviation between the tasks; for a ratio, that of their logarithms."""

    @property
    def has_width(self) -> bool:
        """Tasks that all give one ratio leave an interval of no width, which shows no certainty."""
        return self.low is not None and self.high is not None and not math.isclose(self.low, self.high)

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


def interval_values(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    """As the three fields `name`, `name_low` and `name_high`."""
    value, low, high = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


@dataclass(frozen=True, slots=True)
class Sample:
    """Some numbers in summary, so that one can be taken out without going through the rest."""

    n: int
    mean: float
    squares: float
    """The sum of squared distances from the mean."""

    @classmethod
    def of(cls, values: Collection[float]) -> "Sample":
        mean = statistics.fmean(values) if values else 0.0
        return cls(len(values), mean, math.fsum((value - mean) ** 2 for value in values))

    def without(self, value: float) -> "Sample":
        if self.n < 2:
            return Sample(0, 0.0, 0.0)
        mean = (self.mean * self.n - value) / (self.n - 1)
        squares = self.squares - (value - self.mean) * (value - mean)
        # What is left of a subtraction of equals is rounding.
        is_zero = abs(mean) < _TINY
        return Sample(
            self.n - 1, 0.0 if is_zero else mean, squares if squares > self.squares * _TINY else 0.0
        )

    @property
    def spread(self) -> float:
        return math.sqrt(self.squares / (self.n - 1))


def mean_interval(sample: Sample) -> Estimate | None:
    """The mean, with Student's t interval."""
    if sample.n < 2:
        return Estimate(sample.mean, None, None, 1) if sample.n else None
    half = _t_critical(sample.n - 1) * sample.spread / math.sqrt(sample.n)
    return Estimate(sample.mean, sample.mean - half, sample.mean + half, sample.n, sample.spread)


def ratio_interval(logarithms: Sample) -> Estimate | None:
    """The geometric mean of some ratios, with a t interval on their logarithms."""
    logs = mean_interval(logarithms)
    if logs is None:
        return None
    low, high = (None if end is None else _exp(end) for end in (logs.low, logs.high))
    return Estimate(math.exp(logs.value), low, high, logs.n, logs.spread)


def difference_interval(differences: Sample, weight: float = 1.0) -> Estimate | None:
    """The mean of the tasks' differences in a rate or a score, with Bonett and Price's (2012) interval.

    It adds one win and one loss, each of this `weight` in tasks, so it cannot collapse. The variance is the
    sample's, over n - 1: theirs, over n, covers as little as 92% with five tasks.
    """
    n, mean = differences.n, differences.mean
    if n < 2:
        return mean_interval(differences)
    size = n + 2 * weight
    centre = mean * n / size
    squares = differences.squares + n * mean**2 + 2 * weight - size * centre**2
    half = _Z * math.sqrt(squares / (size - 1) / size)
    return Estimate(mean, max(centre - half, -1.0), min(centre + half, 1.0), n, differences.spread)


def run_weight(own: Sample, other: Sample, seeds: float) -> float:
    """What one independent run is worth in tasks, from two arms' rates on each task: design effect / seeds.

    It is 1 with one seed, and when nothing shows that seeds ever disagree. Below a third, the interval would
    miss an arm that breaks a few tasks outright.
    """
    binomial = sum(arm.mean * (1 - arm.mean) for arm in (own, other))
    if own.n < 2 or binomial < _TINY:
        return 1.0
    return min(1.0, max(1 / 3, 1 / seeds, (own.spread**2 + other.spread**2) / binomial))


def rate_interval(tasks: Sequence[tuple[float, float]]) -> Estimate | None:
    """A rate from each task's hits and runs, with Korn and Graubard's (1998) interval.

    That is Clopper and Pearson's, for as many independent runs as these are worth.
    """
    from scipy.special import betaincinv

    tasks = [(hits, runs) for hits, runs in tasks if runs]
    if not tasks:
        return None
    rate = sum(hits for hits, _ in tasks) / sum(runs for _, runs in tasks)
    size = _effective_runs(tasks, rate)
    hits, misses = rate * size, (1 - rate) * size
    low = float(betaincinv(hits, misses + 1, 1 - _UPPER)) if hits else 0.0
    high = float(betaincinv(hits + 1, misses, _UPPER)) if misses else 1.0
    return Estimate(rate, low, high, len(tasks))


def _effective_runs(tasks: Sequence[tuple[float, float]], rate: float) -> float:
    """From the number of tasks, if a task's seeds always agree, to that of runs, if tasks do not differ."""
    count, most = len(tasks), sum(runs for _, runs in tasks)
    if count == 1:  # the interval is then about that task alone
        return most
    fewest = most**2 / sum(runs**2 for _, runs in tasks)
    if rate in (0, 1):  # nothing shows that seeds ever disagree
        return fewest
    variance = count / (count - 1) * sum((hits - rate * runs) ** 2 for hits, runs in tasks) / most**2
    size = min(most, rate * (1 - rate) / variance) if variance else most
    return max(fewest, size * (_t_critical(int(most) - 1) / _t_critical(count - 1)) ** 2)


def resampled_interval(value: float, resampled: Sequence[float], tasks: int, inflation: float) -> Estimate:
    """A ratio, with a t interval on its logarithm, whose variance is `inflation` times that of the resamples.

    `resampled` is NaN where the ratio is undefined. If that is common, there is no interval.
    """
    logs = Sample.of([math.log(ratio) for ratio in resampled if ratio > 0])
    if value <= 0 or logs.n < _UPPER * len(resampled):
        return Estimate(value, None, None, tasks)
    half = _t_critical(tasks - 1) * logs.spread * math.sqrt(inflation)
    return Estimate(value, _exp(math.log(value) - half), _exp(math.log(value) + half), tasks)


def tasks_needed(estimate: Estimate | None, effect: float) -> int | None:
    """Tasks for a paired t test to detect `effect` with 80% power. None when there is no spread to go by."""
    if estimate is None or estimate.spread is None or estimate.spread < _TINY:
        return None
    from scipy.special import nctdtr

    size = abs(effect) / estimate.spread
    # The normal approximation is a little too low, so the search starts just below it.
    n = max(2, math.floor(((_Z + _Z_POWER) / size) ** 2 * 0.999))
    while True:
        critical, shift = _t_critical(n - 1), size * math.sqrt(n)
        # Far in a tail nctdtr gives NaN where it means 0.
        below, wrong_side = (float(nctdtr(n - 1, shift, end)) for end in (critical, -critical))
        missed = (0 if math.isnan(below) else below) - (0 if math.isnan(wrong_side) else wrong_side)
        if 1 - missed >= POWER:
            return n
        n += 1


def tasks_for_difference(estimate: Estimate | None, difference: float, weight: float) -> int | None:
    """Tasks for `difference_interval` to exclude zero with 80% power, by the normal approximation."""
    if estimate is None or (spread := estimate.spread) is None:
        return None

    def is_enough(n: int) -> bool:
        unlucky = abs(difference) - _Z_POWER * spread / math.sqrt(n)
        found = difference_interval(Sample(n, unlucky, spread**2 * (n - 1)), weight)
        return found is not None and found.low is not None and found.low > 0

    return bisect.bisect_left(range(10**9), True, lo=2, key=is_enough)


def _exp(value: float) -> float:
    """Two tasks can give an interval that is too wide for a float."""
    return math.exp(min(value, 700))


@cache
def _t_critical(degrees: int) -> float:
    from scipy.special import stdtrit  # a fraction of scipy.stats' import time

    return float(stdtrit(degrees, _UPPER))
