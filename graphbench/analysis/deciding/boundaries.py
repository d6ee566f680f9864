"""The boundaries of a group-sequential design, as z values at each look.

Success is by Lan and DeMets' (1983) alpha spending, with Kim and DeMets' (1987) function alpha × t², where t
is the share of the tasks that is done. Futility is by predictive power (Spiegelhalter, Freedman and
Blackburn, 1986). It is not binding: the success boundary takes no credit for it.
"""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

ALPHA = 0.025
"""One end of a 95% interval."""
LEAST_CHANCE = 0.075
"""Of being met at the last look. At 5%, a tool that does nothing uses half of the runs and not 45%."""
_STEPS = 100


@dataclass(frozen=True)
class Boundary:
    success: float
    futility: float


@cache
def boundaries(tasks: tuple[int, ...]) -> tuple[Boundary, ...]:
    """For looks after these numbers of tasks, of which the last is all of them."""
    shares = [count / tasks[-1] for count in tasks]
    success = _success_boundary(shares)
    short_by = NormalDist().inv_cdf(LEAST_CHANCE)
    return tuple(
        Boundary(z, success[-1] * math.sqrt(share) + short_by * math.sqrt(1 - share))
        for z, share in zip(success, shares, strict=True)
    )


def _success_boundary(shares: list[float]) -> list[float]:
    """Carries the distribution of the score, in rounds that have not stopped, from look to look on a grid."""
    below = np.vectorize(NormalDist().cdf)
    scores, chances, before, found = np.zeros(1), np.ones(1), 0.0, []
    for share in shares:
        step, spent = math.sqrt(share - before), ALPHA * (share**2 - before**2)
        low, limit = 0.0, 10.0
        for _ in range(30):
            middle = (low + limit) / 2
            low, limit = (
                (middle, limit) if below((scores - middle) / step) @ chances > spent else (low, middle)
            )
        edges = np.linspace(-6 * math.sqrt(share), limit, _STEPS + 1)
        chances = np.diff(below((edges[:, None] - scores) / step), axis=0) @ chances
        scores, before = (edges[1:] + edges[:-1]) / 2, share
        found.append(limit / math.sqrt(share))
    return found
