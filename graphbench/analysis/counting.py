"""Which runs count: the one answer that tables, verdicts, checks and pages all use."""

from graphbench.model.record import COUNTED, Selection, is_graded
from graphbench.store.rounds import StoredRound
from graphbench.store.runs.records import StoredRun


def counts(run: StoredRun) -> bool:
    """An error run says nothing about its arm, so it enters no metric but the count of errors."""
    return is_graded(run.record)


def counted_runs(stored: StoredRound) -> list[StoredRun]:
    return [run for run in stored.runs if counts(run)]


def counted_only(selection: Selection) -> Selection:
    """A link to these runs, narrowed to those that count."""
    return {**selection, "outcome": COUNTED}
