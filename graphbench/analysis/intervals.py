"""Intervals and sample sizes. Everything is two-sided at 95%."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_UPPER = 0.975
_Z = statistics.NormalDist().inv_cdf(_UPPER)
POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    """A value from `n` observations. Below two there is no interval."""

    value: float
    low: float | None
    high: float | None
    n: int
    spread: float | None = None
    """The observations' standard deviation; for a ratio, that of their logarithms."""

    @property
    def has_spread(self) -> bool:
        return self.spread is not None and self.spread >= 1e-12

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


def wilson(successes: int, trials: int) -> Estimate | None:
    if trials == 0:
        return None
    rate, pull = successes / trials, _Z * _Z / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    # Exact at the ends, where rounding would leave the rate outside its own interval.
    low = 0.0 if successes == 0 else centre - half
    return Estimate(rate, low, 1.0 if successes == trials else centre + half, trials)


def mean_interval(values: Sequence[float]) -> Estimate | None:
    """The mean, with Student's t interval."""
    if not values:
        return None
    mean, n = statistics.fmean(values), len(values)
    if n < 2:
        return Estimate(mean, None, None, n)
    spread = statistics.stdev(values)
    half = _t_critical(n - 1) * spread / math.sqrt(n)
    return Estimate(mean, mean - half, mean + half, n, spread)


def ratio_interval(ratios: Sequence[float]) -> Estimate | None:
    """The geometric mean of positive ratios, with a t interval on their logarithms."""
    logs = mean_interval([math.log(value) for value in ratios])
    if logs is None:
        return None
    low, high = (None if end is None else math.exp(min(end, 700)) for end in (logs.low, logs.high))
    return Estimate(math.exp(logs.value), low, high, logs.n, logs.spread)


def difference_interval(differences: Sequence[float]) -> Estimate | None:
    """The mean difference of two rates, with its t interval cut to what rates allow."""
    mean = mean_interval(differences)
    if mean is None or mean.low is None or mean.high is None:
        return mean
    return Estimate(mean.value, max(mean.low, -1.0), min(mean.high, 1.0), mean.n, mean.spread)


def tasks_needed(estimate: Estimate | None, effect: float) -> int | None:
    """Tasks for a paired t test to detect `effect` with 80% power. None when there is no spread to go by."""
    if estimate is None or estimate.spread is None or not estimate.has_spread:
        return None
    from scipy.special import nctdtr  # slow to import

    size = abs(effect) / estimate.spread
    # The normal approximation is a little too low, so the search starts just below it.
    n = max(2, math.floor(((_Z + statistics.NormalDist().inv_cdf(POWER)) / size) ** 2 * 0.999))
    while True:
        critical, shift = _t_critical(n - 1), size * math.sqrt(n)
        # Far in a tail nctdtr gives NaN where it means 0.
        below, wrong_side = (float(nctdtr(n - 1, shift, end)) for end in (critical, -critical))
        missed = (0 if math.isnan(below) else below) - (0 if math.isnan(wrong_side) else wrong_side)
        if 1 - missed >= POWER:
            return n
        n += 1


def _t_critical(degrees: int) -> float:
    from scipy.special import stdtrit  # a fraction of scipy.stats' import time

    return float(stdtrit(degrees, _UPPER))
