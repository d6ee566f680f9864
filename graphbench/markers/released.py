"""A round as version 0.1.0 computed it, to tell what that version wrote from what is simply wrong."""

import math
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

from graphbench.analysis.measuring.effects import Effect
from graphbench.analysis.measuring.intervals import Estimate, Sample, mean_interval
from graphbench.analysis.measuring.metrics import Groups
from graphbench.analysis.measuring.summaries import Key
from graphbench.analysis.round import RoundAnalysis
from graphbench.store.cache import Cache

RELEASED_CAVEATS = frozenset(
    {"own-files-seen", "surface-gap", "deferred-tools", "off-plan", "model-drift", "task-drift"}
    | {"low-utilization", "incomplete", "ceiling", "grep-solvable", "estimated-tokens", "unbilled"}
)
RELEASED_COLUMNS = frozenset(
    """
    all_passed cache_read_tokens cost_per_success_usd cost_usd error_runs failed flags graph_call_rate
    graph_call_rate_high graph_call_rate_low graph_calls invocations median_response_chars
    median_total_tokens median_wall_seconds outcome output_tokens p90_response_chars p90_total_tokens
    pass_rate pass_rate_difference pass_rate_difference_high pass_rate_difference_low pass_rate_high
    pass_rate_low passes ratio reason runs runs_with_graph_call shell_or_fs_calls succeeded tasks
    token_ratio token_ratio_high token_ratio_low tokens_per_success wall_seconds
    """.split()  # noqa: SIM905
)

_released: Cache[RoundAnalysis] = Cache()


def is_from_before_journals(analysis: RoundAnalysis) -> bool:
    return not analysis.stored.journals


def as_released(analysis: RoundAnalysis) -> RoundAnalysis | None:
    """None for a round that a later version has added to."""
    if not is_from_before_journals(analysis):
        return None
    stored = analysis.stored
    return _released.get(stored.path, analysis, lambda: _Released(stored, analysis.previous))


class _Released(RoundAnalysis):
    absent_runs = ()

    def rate_intervals(self, groups: Groups, metric: str) -> dict[Key, Estimate]:
        trials = groups.known[self.metric(metric).column].tolist()
        runs = dict(zip(groups.keys, trials, strict=True))
        return {key: _wilson(rate, runs[key]) for key, rate in groups.intervals(metric).items()}

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(
            _ReleasedEffect(one.provider, one.arm, one.against, one.by_measure, one.planned_tasks)
            for one in super().effects
        )


class _ReleasedEffect(Effect):
    def estimate(self, measure: str) -> Estimate | None:
        if measure != "pass_rate_difference":
            return super().estimate(measure)
        mean = mean_interval(Sample.of(self.per_task(measure).values()))
        if mean is None or mean.low is None or mean.high is None:
            return mean
        return replace(mean, low=max(mean.low, -1.0), high=min(mean.high, 1.0))


def _wilson(rate: Estimate, runs: float) -> Estimate:
    pull = NormalDist().inv_cdf(0.975) ** 2 / runs
    centre = (rate.value + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate.value * (1 - rate.value) + pull * pull / 4) / (1 + pull)
    return replace(rate, low=max(centre - half, 0.0), high=min(centre + half, 1.0))
