"""Two-sided intervals. The task is the unit that is sampled."""

import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from graphbench.analysis.measuring.quantiles import beta_below, t_above, z_above

LEVEL = 0.95
"""Of every interval, unless a round's `level` says otherwise."""
_TAIL = (1 - LEVEL) / 2
_TINY = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value from `n` tasks, with its interval if there are enough of them."""

    value: float
    low: float | None
    high: float | None
    n: int

    @property
    def has_width(self) -> bool:
        """Tasks that all give one ratio leave an interval of no width, which shows no certainty."""
        return self.low is not None and self.high is not None and not math.isclose(self.low, self.high)

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


def level_text(level: float) -> str:
    return f"{level * 100:.4g}%"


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
        """The standard deviation."""
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else 0.0


def mean_interval(sample: Sample, level: float = LEVEL) -> Estimate | None:
    """The mean, with Student's t interval."""
    if sample.n < 2:
        return Estimate(sample.mean, None, None, 1) if sample.n else None
    half = t_above((1 - level) / 2, sample.n - 1) * sample.spread / math.sqrt(sample.n)
    return Estimate(sample.mean, sample.mean - half, sample.mean + half, sample.n)


def ratio_interval(logarithms: Sample, level: float = LEVEL) -> Estimate | None:
    """The geometric mean of some ratios, with a t interval on their logarithms."""
    logs = mean_interval(logarithms, level)
    if logs is None:
        return None
    low, high = (None if end is None else _exp(end) for end in (logs.low, logs.high))
    return Estimate(math.exp(logs.value), low, high, logs.n)


def difference_interval(differences: Sample, weight: float = 1.0, level: float = LEVEL) -> Estimate | None:
    """The mean of the tasks' differences in a rate or a score, with Bonett and Price's (2012) interval.

    It adds one win and one loss, each of this `weight` in tasks, so it cannot collapse. The variance is the
    sample's, over n - 1: theirs, over n, covers as little as 92% with five tasks.
    """
    if differences.n < 2:
        return mean_interval(differences)
    return _with_a_win_and_a_loss(differences, weight, 1.0, z_above((1 - level) / 2))


def score_interval(
    differences: Sample, tied: float, weight: float = 1.0, level: float = LEVEL
) -> Estimate | None:
    """For scores with partial credit: the t interval, unless a share of the tasks are `tied`.

    Ties hide the spread as equal outcomes do. So a win and a loss are added too, as large as the other tasks'
    differences. They have their full weight once half the tasks are tied.
    """
    n = differences.n
    if n < 2:
        return mean_interval(differences)
    size = (differences.squares / n + differences.mean**2) / (1 - tied) if tied < 1 - _TINY else 1.0
    return _with_a_win_and_a_loss(
        differences, weight * min(1, 2 * tied), size, t_above((1 - level) / 2, n - 1)
    )


def _with_a_win_and_a_loss(differences: Sample, weight: float, square: float, critical: float) -> Estimate:
    n, mean = differences.n, differences.mean
    size = n + 2 * weight
    centre = mean * n / size
    squares = differences.squares + 2 * weight * (square + mean * centre)
    half = critical * math.sqrt(squares / (size - 1) / size)
    return Estimate(mean, max(centre - half, -1.0), min(centre + half, 1.0), n)


def totals_as_logarithms(own: Sample, other: Sample, differences: Sample) -> tuple[Sample, float]:
    """The ratio of two totals in the form of a mean of logarithms, by the delta method, and the tasks' worth.

    A few dear tasks can make most of a total. They are then worth fewer tasks (Kish, 1965).
    """
    products = (own.squares + other.squares - differences.squares) / 2
    squares = (
        own.squares / own.mean**2 + other.squares / other.mean**2 - 2 * products / (own.mean * other.mean)
    )
    unevenness = max(side.squares / side.n / side.mean**2 for side in (own, other))
    logs = Sample(own.n, math.log(own.mean / other.mean), squares if squares > _TINY else 0.0)
    return logs, max(2.0, own.n / (1 + unevenness))


def totals_interval(logarithms: Sample, worth: float, level: float = LEVEL) -> Estimate:
    """From `totals_as_logarithms`. Its degrees of freedom are those of the tasks' worth."""
    n, mean = logarithms.n, logarithms.mean
    if n < 2:
        return Estimate(_exp(mean), None, None, n)
    half = t_above((1 - level) / 2, worth - 1) * math.sqrt(logarithms.squares * worth / (worth - 1)) / n
    return Estimate(_exp(mean), _exp(mean - half), _exp(mean + half), n)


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
    tasks = [(hits, runs) for hits, runs in tasks if runs]
    if not tasks:
        return None
    rate = sum(hits for hits, _ in tasks) / sum(runs for _, runs in tasks)
    size = _effective_runs(tasks, rate)
    hits, misses = rate * size, (1 - rate) * size
    low = beta_below(_TAIL, hits, misses + 1) if hits else 0.0
    high = 1 - beta_below(_TAIL, misses, hits + 1) if misses else 1.0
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
    return max(fewest, size * (t_above(_TAIL, most - 1) / t_above(_TAIL, count - 1)) ** 2)


def resampled_interval(
    value: float, resampled: Sequence[float], tasks: int, inflation: float, level: float = LEVEL
) -> Estimate:
    """A ratio, with a t interval on its logarithm, whose variance is `inflation` times that of the resamples.

    `resampled` is NaN where the ratio is undefined. If that is common, there is no interval.
    """
    logs = Sample.of([math.log(ratio) for ratio in resampled if ratio > 0])
    if value <= 0 or logs.n < (1 - _TAIL) * len(resampled):
        return Estimate(value, None, None, tasks)
    half = t_above((1 - level) / 2, tasks - 1) * logs.spread * math.sqrt(inflation)
    return Estimate(value, _exp(math.log(value) - half), _exp(math.log(value) + half), tasks)


def _exp(value: float) -> float:
    """Two tasks can give an interval that is too wide for a float."""
    return math.exp(min(value, 700))
