"""Comparing like with like: a cell that only one side has must not weigh on a pooled ratio."""

from collections.abc import Collection, Sequence

import numpy as np

from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.metrics import Groups, metric_in
from graphbench.analysis.measuring.summaries import Key

CELL = ("provider", "arm", "task")
_NOTABLE_SHARE = 0.1
# Sides that differ in the first cannot be matched on the second.
_IMPLIED = {"task_class": "task", "model": "provider"}


def reporting(frame: Frame, metric: str) -> Frame:
    """The rows of a counted frame that bear on a metric."""
    found = metric_in(frame, metric)
    # A run without a cost or a time stays in, so that a sum of them is unknown and not that of the others.
    is_optional = found.share_of or found.tokens or found.is_own or found.column == "counted"
    return frame.where(~np.isnan(frame[found.column if is_optional else "passed"]))


def paired(own: Frame, other: Frame, metric: str, differing: Collection[str]) -> tuple[Frame, Frame]:
    """Both sides, on the cells that both report. `differing` are the dimensions that tell them apart."""
    apart = {_IMPLIED.get(dimension, dimension) for dimension in differing}
    shared = [dimension for dimension in CELL if dimension not in apart]
    if not shared:
        return own, other
    common = set(reporting(own, metric).tuples(shared)) & set(reporting(other, metric).tuples(shared))
    left, right = (side.where([key in common for key in side.tuples(shared)]) for side in (own, other))
    return left, right


def reporting_less(own: Frame, other: Frame, column: str, by: Sequence[str] = ()) -> set[Key]:
    """The groups in which notably more of `own`'s graded runs lack an amount.

    A run that is cut off often gives no cost, and is among the dearest. So the rest can show no saving.
    """

    def shares(frame: Frame) -> dict[Key, float]:
        groups = Groups(frame.where(frame["counted"] == 1), by)
        found = zip(groups.keys, groups.known(column).tolist(), groups.sums("counted").tolist(), strict=True)
        return {key: known / runs for key, known, runs in found if runs}

    ours, theirs = shares(own), shares(other)
    return {key for key, share in ours.items() if round(theirs.get(key, 0) - share, 9) > _NOTABLE_SHARE}
