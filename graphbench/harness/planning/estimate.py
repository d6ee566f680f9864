"""What a sweep is likely to cost, going by the provider's latest runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from graphbench.harness.planning.plan import SweepPlan
from graphbench.model.prices import Price, list_price
from graphbench.model.record import RunKey, RunRecord, Usage, is_graded
from graphbench.store import layout
from graphbench.store.rounds import read_round


@dataclass(frozen=True)
class Estimate:
    """Totals for one provider's pending runs, one after another. None where the earlier runs do not say."""

    source: str
    """The round that it goes by."""
    cost_usd: float | None
    tokens: float | None
    seconds: float | None


def all_tokens(used: RunRecord | Usage) -> int | None:
    if used.input_tokens is None or used.output_tokens is None:
        return None
    return (
        used.input_tokens
        + used.output_tokens
        + (used.cache_read_tokens or 0)
        + (used.cache_creation_tokens or 0)
    )


def estimate(plan: SweepPlan, provider: str) -> Estimate | None:
    stored = plan.stored
    paths = layout.round_paths(stored.path.parent)
    earlier = paths[: paths.index(stored.path)] if stored.path in paths else []
    pending = [key for key in plan.pending if key.provider == provider]
    for source in chain([stored], map(read_round, reversed(earlier))):
        records = [run.record for run in source.runs if run.key.provider == provider]
        if graded := list(filter(is_graded, records)):
            return Estimate(
                source.name,
                _total(pending, graded, lambda record: _cost(record, stored.config.prices)),
                _total(pending, graded, all_tokens),
                _total(pending, graded, lambda record: record.wall_seconds),
            )
    return None


def _cost(record: RunRecord, prices: Mapping[str, Price]) -> float | None:
    """With its judge's, since a ceiling counts both."""
    cost = list_price(record, prices) if record.cost_usd is None else record.cost_usd
    return None if cost is None else cost + (record.judge_cost_usd or 0)


def _total(
    pending: Sequence[RunKey], records: Sequence[RunRecord], measure: Callable[[RunRecord], float | None]
) -> float | None:
    """Each run at the mean of its cell, else of its arm, else of all."""
    groups: dict[tuple[str, ...], list[float]] = {}
    for record in records:
        if (value := measure(record)) is not None:
            for group in ((record.arm, record.task_id), (record.arm,), ()):
                groups.setdefault(group, []).append(value)
    if not groups:
        return None
    means = {group: fmean(values) for group, values in groups.items()}
    return sum(means.get((key.arm, key.task), means.get((key.arm,), means[()])) for key in pending)
