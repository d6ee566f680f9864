"""What runs are likely to cost, going by the provider's latest."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from graphbench.analysis.measuring.quantiles import t_above
from graphbench.model.grouping import group_by
from graphbench.model.prices import run_cost, tokens_used
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.store.stored_round import StoredRound

_WIDEST = math.log(4)
_NEW_ARM = 2
"""An arm that has not run may cost this many times more or less than the others."""


class Likely(NamedTuple):
    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Costs:
    """Totals for some runs of one provider, one after another. None where the earlier runs do not say."""

    source: str
    """The round that it goes by."""
    cost_usd: Likely | None
    tokens: Likely | None
    seconds: Likely | None


def likely_costs(
    stored: StoredRound, keys: Sequence[RunKey], sources: Callable[[], Iterable[StoredRound]]
) -> dict[str, Costs | None]:
    """By provider."""
    groups = group_by(keys, lambda key: key.provider)
    return {provider: _of_provider(stored, own, sources()) for provider, own in groups.items()}


def total_cost(costs: Mapping[str, Costs | None]) -> Likely | None:
    """None unless it is known for every provider."""
    known = [one.cost_usd for one in costs.values() if one and one.cost_usd]
    return Likely(*map(sum, zip((0, 0, 0), *known, strict=True))) if len(known) == len(costs) else None


def _of_provider(stored: StoredRound, keys: Sequence[RunKey], sources: Iterable[StoredRound]) -> Costs | None:
    """`keys` have one provider. It goes by the first of `sources` in which that has run each of their arms.

    Else by the first in which it has run at all. What another model cost says nothing.
    """
    provider, arms, found = keys[0].provider, {key.arm for key in keys}, None
    for source in sources:
        settings = (one.config.providers.get(provider) for one in (stored, source))
        graded = [run.record for run in source.runs if run.key.provider == provider and is_graded(run.record)]
        if not graded or len({one.model for one in settings if one and one.model}) > 1:
            continue
        costs = Costs(
            source.name,
            _total(keys, graded, lambda record: run_cost(record, stored.config.prices)),
            _total(keys, graded, tokens_used),
            _total(keys, graded, lambda record: record.wall_seconds),
        )
        if arms <= {record.arm for record in graded}:
            return costs
        found = found or costs
    return found


def _total(
    keys: Sequence[RunKey], records: Sequence[RunRecord], measure: Callable[[RunRecord], float | None]
) -> Likely | None:
    """Each run at the mean of its cell, else of its arm, else of all."""
    groups: dict[tuple[str, ...], list[float]] = {}
    by_task: dict[str, list[float]] = {}
    for record in records:
        if (value := measure(record)) is not None:
            by_task.setdefault(record.task_id, []).append(value)
            for group in ((record.arm, record.task_id), (record.arm,), ()):
                groups.setdefault(group, []).append(value)
    if not groups:
        return None
    means = {group: fmean(values) for group, values in groups.items()}
    total = sum(means.get((key.arm, key.task), means.get((key.arm,), means[()])) for key in keys)
    factor = _uncertainty([fmean(values) for values in by_task.values()], len({key.task for key in keys}))
    unseen = sum((key.arm,) not in means for key in keys) / len(keys)
    factor = max(factor, _NEW_ARM**unseen)
    return Likely(total / factor, total, total * factor)


def _uncertainty(seen: Sequence[float], to_come: int) -> float:
    """A factor either way: a 90% prediction interval for the mean of the tasks to come."""
    if len(seen) < 2 or not fmean(seen):
        return math.exp(_WIDEST)
    error = stdev(seen) / fmean(seen) * math.sqrt(1 / len(seen) + 1 / to_come)
    return math.exp(min(t_above(0.05, len(seen) - 1) * error, _WIDEST))
