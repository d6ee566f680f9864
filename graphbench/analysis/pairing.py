"""Comparing like with like: a cell that only one side has must not weigh on a pooled ratio."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from graphbench.analysis.metrics import get_metric

CELL = ("provider", "arm", "task")
# Sides that differ in the first cannot be matched on the second.
_IMPLIED = {"task_class": "task", "model": "provider"}


def labels(frame: pd.DataFrame, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """Each row's values in these columns."""
    return list(zip(*(frame[column].tolist() for column in columns), strict=True))


def reporting(frame: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows of a counted frame that bear on a metric."""
    if metric in ("error_runs", "all_runs"):
        return frame
    found = get_metric(metric)
    return frame[frame[found.share_of or found.tokens or "passed"].notna()]


def paired(
    own: pd.DataFrame, other: pd.DataFrame, metric: str, differing: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both sides, on the cells that both report. `differing` are the dimensions that tell them apart."""
    apart = {_IMPLIED.get(dimension, dimension) for dimension in differing}
    shared = [dimension for dimension in CELL if dimension not in apart]
    if not shared:
        return own, other
    common = set(labels(reporting(own, metric), shared)) & set(labels(reporting(other, metric), shared))
    left, right = (side.loc[[key in common for key in labels(side, shared)]] for side in (own, other))
    return left, right
