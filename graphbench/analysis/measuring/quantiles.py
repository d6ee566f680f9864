"""Quantiles of the beta and t distributions. scipy's import takes longer than a round's tables."""

import itertools
import math
from functools import lru_cache
from statistics import NormalDist


def z_above(tail: float) -> float:
    """The value above which this share of the normal distribution lies."""
    return -NormalDist().inv_cdf(tail)


@lru_cache(maxsize=4096)
def t_above(tail: float, degrees: float) -> float:
    """The same for Student's t. `tail` is under a half."""
    return math.sqrt(degrees) * math.exp(min(-_logit_below(2 * tail, degrees / 2, 0.5) / 2, 300))


def beta_below(tail: float, a: float, b: float) -> float:
    return math.exp(_log_expit(_logit_below(tail, a, b)))


def _logit_below(tail: float, a: float, b: float) -> float:
    """By Newton's method, which converges since log P(X < x) is concave in the logit of x."""
    logit, log_beta = math.log(a / b), math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    for _ in range(100):
        log_x, log_rest = _log_expit(logit), _log_expit(-logit)
        log_density = a * log_x + b * log_rest - log_beta
        if math.exp(log_x) < (a + 1) / (a + b + 2):
            log_share = log_density - math.log(a * _fraction(math.exp(log_x), a, b))
        else:
            log_share = math.log1p(-math.exp(log_density) / (b * _fraction(math.exp(log_rest), b, a)))
        step = (log_share - math.log(tail)) * math.exp(log_share - log_density)
        logit -= step
        if abs(step) < 1e-8:
            break
    return logit


def _fraction(x: float, a: float, b: float) -> float:
    """The incomplete beta function's continued fraction (DLMF 8.17.22), by Lentz's method."""
    value, top, bottom = 1.0, 1.0, 0.0
    for n in itertools.count(1):
        m = n // 2
        term = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        top, bottom = 1 + term / top, 1 / (1 + term * bottom)
        value *= top * bottom
        if n % 2 and abs(top * bottom - 1) < 1e-14:
            break
    return value


def _log_expit(logit: float) -> float:
    return min(logit, 0) - math.log1p(math.exp(-abs(logit)))
