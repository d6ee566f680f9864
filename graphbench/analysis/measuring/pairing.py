"""Comparing like with like: a cell that only one side has must not weigh on a pooled ratio."""

from collections.abc import Collection

import numpy as np

from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.metrics import metric_in

CELL = ("provider", "arm", "task")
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
