"""How each arm's results moved from one round to another, with intervals over the tasks that both have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.frame import Array, Frame
from graphbench.analysis.measuring.intervals import (
    Estimate,
    Sample,
    difference_interval,
    resampled_interval,
    run_weight,
    score_interval,
)
from graphbench.analysis.measuring.metrics import Groups, Metric, ratio, select
from graphbench.analysis.measuring.pairing import paired
from graphbench.analysis.measuring.run_values import extreme_endings
from graphbench.analysis.measuring.summaries import Resampled, WithoutEachTask, divided
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import Selection

_RESAMPLES = 400
"""Enough to know a standard error to within 4%."""
_FEWEST_FOR_P90 = 20
"""With fewer runs a p90 is about their maximum, and resampling shows nothing beyond that."""


@dataclass(frozen=True)
class Move:
    """A metric of one provider and arm, on the tasks for which both rounds have counted runs."""

    provider: str
    arm: str
    metric: Metric
    tasks: tuple[str, ...]
    before: float | None
    after: float | None
    without_success: tuple[bool, ...]
    """For before and after: whether it is unknown only because no run passed."""
    estimate: Estimate | None
    """The change, with its interval: a difference for a metric between 0 and 1, else a ratio."""
    is_clear: bool
    """Whether it holds with all the moves as one family (Bonferroni), and however error runs had ended."""

    @property
    def has_risen(self) -> bool:
        return (self.after or 0) > (self.before or 0)

    @property
    def selection(self) -> Selection:
        """Its runs, in either round."""
        return counted_only({"provider": (self.provider,), "arm": (self.arm,), "task": self.tasks})


def moves(before: RoundData, after: RoundData, tasks: Sequence[str], level: float) -> Iterator[Move]:
    metrics = _compared(before, after)
    old, new = (select(side.frame, {"task": tasks}) for side in (before, after))
    endings = _endings(old, new)
    old, new = paired(old, new, "passes", ())
    arms = Groups(new, ("provider", "arm")).keys
    for provider, arm in arms:
        sides, *others = (
            _Sides([_priced(select(side, {"provider": provider, "arm": arm})) for side in both], level)
            for both in ((old, new), *endings)
        )
        for metric in metrics:
            asked = provider, arm, metric, len(arms) * len(metrics)
            move = sides.move(*asked)
            if move.is_clear and (metric.rests_on_outcomes or metric.per_success):
                ended = (one.move(*asked) for one in others)
                move = replace(
                    move, is_clear=all(one.is_clear and one.has_risen == move.has_risen for one in ended)
                )
            yield move


def _endings(old: Frame, new: Frame) -> list[tuple[Frame, Frame]]:
    """Both rounds, had the error runs of one passed and those of the other failed. Empty without any."""
    olds, news = extreme_endings(old), extreme_endings(new)
    both = zip(olds or [(old, old)] * 2, news or [(new, new)] * 2, strict=True)
    return [paired(one, two, "passes", ()) for (one, _), (_, two) in both if olds or news]


def _priced(frame: Frame) -> Frame:
    """An error run that was given an ending spends what the mean run did."""
    is_ended = (frame["counted"] == 0) & ~np.isnan(frame["passed"])
    if not is_ended.any():
        return frame
    spent = {
        name: np.where(is_ended, frame[name][~is_ended].mean(), frame[name])
        for name in ("total_tokens", "cost_usd")
    }
    return frame.with_numbers(spent | {"counted": np.ones(len(frame))})


def _compared(before: RoundData, after: RoundData) -> list[Metric]:
    rounds = (before, after)
    names = (
        "pass_rate",
        *(["mean_score"] if any(one.has_scores for one in rounds) else []),
        "median_total_tokens",
        "p90_total_tokens",
        "tokens_per_success",
        *sorted({f"{kind}_call_rate" for one in rounds for kind in one.call_kinds}),
        "median_tool_calls",
        "cost_per_success_usd",
        "median_wall_seconds",
        *(name for name, metric in after.metrics.items() if metric.is_own and name in before.metrics),
    )
    return [after.metrics[name] for name in names]


class _Sides:
    """One provider's arm in both rounds, on the same tasks."""

    def __init__(self, frames: Sequence[Frame], level: float) -> None:
        self._level = level
        self._wholes = [Groups(frame) for frame in frames]
        self._by_task = [Groups(frame, ("task",)) for frame in frames]
        self._tasks = tuple(task for (task,) in self._by_task[0].keys)
        count = len(self._tasks)
        # Seeded, so that the same runs always give the same interval. Both rounds get the same draws.
        weights = (
            np.random.RandomState(0).multinomial(count, [1 / count] * count, _RESAMPLES).astype(np.int16)
        )
        self._resampled = [Resampled(frame, weights) for frame in frames]
        self._left_out = [WithoutEachTask(whole) for whole in self._wholes]

    def move(self, provider: str, arm: str, metric: Metric, family: int) -> Move:
        was, now = (whole.values(metric.name)[()] for whole in self._wholes)
        is_rate = metric.is_fraction
        estimate, is_clear = None, False
        if was is not None and now is not None:
            interval = partial(self._difference if is_rate else self._ratio, metric, was, now)
            estimate, equal = interval(self._level), 0 if is_rate else 1
            if estimate and estimate.has_width and estimate.excludes(equal):
                strict = interval(1 - (1 - self._level) / family)
                is_clear = strict is not None and strict.excludes(equal)
        unpassed = tuple(bool(whole.without_success(metric.name)) for whole in self._wholes)
        return Move(provider, arm, metric, self._tasks, was, now, unpassed, estimate, is_clear)

    def _difference(self, metric: Metric, was: float, now: float, level: float) -> Estimate | None:
        def weighted(tasks: Groups, rate: float) -> Array:
            """Each task's rate, if all have as many runs. Otherwise drawn in or out to match its weight."""
            runs = tasks.known(metric.column)
            values: Array = rate + (tasks.sums(metric.column) - rate * runs) / runs.mean()
            return values

        old, new = map(weighted, self._by_task, (was, now))
        seeds = np.minimum(*(tasks.known(metric.column) for tasks in self._by_task)).mean()
        weight = run_weight(Sample.of(new.tolist()), Sample.of(old.tolist()), max(1, seeds))
        differences = replace(Sample.of((new - old).tolist()), mean=now - was)
        if any((side.frame[metric.column] % 1 > 0).any() for side in self._wholes):
            return score_interval(differences, float(np.isclose(new, old).mean()), weight, level)
        return difference_interval(differences, weight, level)

    def _ratio(self, metric: Metric, was: float, now: float, level: float) -> Estimate | None:
        if was < 0 or (change := ratio(now, was)) is None:
            return None
        count, runs = len(self._tasks), min(whole.known(metric.column).item() for whole in self._wholes)
        if count < 2 or (metric.quantile == 0.9 and runs < _FEWEST_FOR_P90):
            return Estimate(change, None, None, count)
        # The jackknife covers better for skewed sums, but it fails for a quantile, which moves in steps.
        old, new = map(metric.compute, self._resampled if metric.quantile else self._left_out)
        inflation = count / (count - 1) if metric.quantile else (count - 1) ** 2 / count
        return resampled_interval(change, divided(new, old).tolist(), count, inflation, level)
