"""What a sweep is likely to cost, going by the provider's latest runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from graphbench.harness.planning.plan import SweepPlan
from graphbench.model.record import RunKey, RunRecord, is_graded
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


def all_tokens(record: RunRecord) -> int | None:
    counts = (
        record.input_tokens,
        record.output_tokens,
        record.cache_read_tokens,
        record.cache_creation_tokens,
    )
    return None if record.total_tokens is None else sum(count or 0 for count in counts)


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
                _total(pending, graded, lambda record: record.cost_usd),
                _total(pending, graded, all_tokens),
                _total(pending, graded, lambda record: record.wall_seconds),
            )
    return None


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
