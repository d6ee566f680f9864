"""The tasks on which two arms differ most, by the plain values that each task's page shows."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.round_data import RoundData

_SPENDING = ("cost_ratio", "all_token_ratio", "token_ratio")
_MOST = 3


class TaskGap(NamedTuple):
    task: str
    passes: tuple[tuple[int, int], ...]
    """Passes and runs, in the arm and in the one that it is compared against."""
    ratio: float | None
    """Of their medians."""


def spending_measure(effect: Effect) -> str | None:
    """Cost, or where none is known all tokens, as in the overview."""
    return next((name for name in _SPENDING if effect.by_measure[name]), None)


def task_gaps(data: RoundData, effect: Effect) -> list[TaskGap]:
    """A few by pass rate, then a few by what was spent."""
    measure, fractions = spending_measure(effect), data.cells.fractions("pass_rate")
    medians = data.cells.values(MEASURES[measure].metric) if measure else {}
    gaps = {}
    for task in effect.tasks:
        cells = [(effect.provider, arm, task) for arm in (effect.arm, effect.against)]
        own, other = map(medians.get, cells)
        ratio = own / other if own and other else None
        gaps[task] = TaskGap(task, tuple(fractions[cell] for cell in cells), ratio)
    by_passes = {task: abs(a / b - c / d) for task, ((a, b), (c, d)), _ in gaps.values()}
    by_spending = {task: abs(math.log(ratio or 1)) for task, _, ratio in gaps.values()}
    return [gaps[task] for task in dict.fromkeys((*_largest(by_passes), *_largest(by_spending)))]


def _largest(gaps: Mapping[str, float]) -> list[str]:
    return sorted((task for task in gaps if gaps[task] > 1e-9), key=lambda task: (-gaps[task], task))[:_MOST]
