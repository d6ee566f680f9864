"""Which runs count: the one answer that tables, verdicts, checks and pages all use."""

from graphbench.model.record import COUNTED, RunKey, Selection, is_graded
from graphbench.store.runs.records import StoredRun
from graphbench.store.stored_round import StoredRound


def counts(run: StoredRun) -> bool:
    """An error run says nothing about its arm, so it enters no metric."""
    return is_graded(run.record) and not run.excluded


def counted_runs(stored: StoredRound) -> list[StoredRun]:
    return [run for run in stored.runs if counts(run)]


def counted_only(selection: Selection) -> Selection:
    """A link to these runs, narrowed to those that count."""
    return {**selection, "outcome": COUNTED}


def absent_runs(stored: StoredRound) -> tuple[RunKey, ...]:
    """The planned runs that have no record. An error run has one."""
    present = stored.by_key
    absent = [key for key in stored.plan.runs() if key not in present]
    if stored.config.seeds or not all(run.record.source for run in stored.runs):
        return tuple(absent)
    # An import has no planned number of seeds, so only a cell without any run lacks one.
    filled, first = {key.cell for key in present}, stored.plan.seeds[:1]
    return tuple(key for key in absent if not present or (key.cell not in filled and key.seed in first))
