"""Each arm against the baseline, paired by task."""

import math
from dataclasses import dataclass

from graphbench.analysis.intervals import Estimate, difference_interval, ratio_interval, tasks_needed
from graphbench.analysis.metrics import Groups, ratio
from graphbench.model.record import Cell

RATIO_METRIC = "median_total_tokens"
NO_DIFFERENCE = {"token_ratio": 1.0, "pass_rate_difference": 0.0}


@dataclass(frozen=True)
class Effect:
    """One provider's arm against its baseline. An estimate is None when no task has both."""

    provider: str
    arm: str
    baseline: str
    tasks: tuple[str, ...]
    """The tasks with counted runs in both arms."""
    token_ratio: Estimate | None
    pass_rate_difference: Estimate | None

    def is_conclusive(self, measure: str) -> bool:
        """Whether the interval of `token_ratio` or `pass_rate_difference` rules out "no difference"."""
        estimate: Estimate | None = getattr(self, measure)
        return estimate is not None and estimate.has_spread and estimate.excludes(NO_DIFFERENCE[measure])

    def tasks_for_ratio(self, factor: float) -> int | None:
        """Tasks that a round needs to detect tokens differing by this factor."""
        return tasks_needed(self.token_ratio, math.log(factor))

    def tasks_for_points(self, difference: float) -> int | None:
        """Tasks that a round needs to detect pass rates differing by this much."""
        return tasks_needed(self.pass_rate_difference, difference)


def task_ratios(cells: Groups, baseline: str | None) -> dict[Cell, float | None]:
    """Median total tokens over the baseline's, for every other cell. `cells` is by provider, arm and task."""
    medians = cells.values(RATIO_METRIC)
    return {
        Cell(provider, arm, task): ratio(value, medians.get((provider, baseline, task)))
        for (provider, arm, task), value in medians.items()
        if baseline is not None and arm != baseline
    }


def paired_effects(cells: Groups, baseline: str | None) -> tuple[Effect, ...]:
    if baseline is None:
        return ()
    ratios, rates = task_ratios(cells, baseline), cells.values("pass_rate")
    differences: dict[tuple[str, str], dict[str, float]] = {}
    for provider, arm, task in ratios:
        paired = differences.setdefault((provider, arm), {})
        own, base = rates[provider, arm, task], rates.get((provider, baseline, task))
        if own is not None and base is not None:
            paired[task] = own - base
    return tuple(
        Effect(
            provider,
            arm,
            baseline,
            tuple(paired),
            # A ratio of zero has no logarithm; the estimate's `n` shows that it was left out.
            ratio_interval([value for task in paired if (value := ratios[Cell(provider, arm, task)])]),
            difference_interval(list(paired.values())),
        )
        for (provider, arm), paired in differences.items()
    )
