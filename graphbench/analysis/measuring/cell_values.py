"""A metric in each cell, in a form that can be set against that of a cell with another number of runs."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphbench.analysis.measuring.frame import Array
from graphbench.analysis.measuring.metrics import METRICS, Groups
from graphbench.analysis.measuring.summaries import divided


class CellValue(NamedTuple):
    value: float
    runs: int
    """Those that report it."""
    is_partial: bool
    """Whether a run has a score between 0 and 1."""
    place: int


class CellValues:
    def __init__(self, cells: Groups, metric: str, *, of_every_run: bool = False) -> None:
        """`cells` is by provider, arm and task. `of_every_run` takes the geometric mean for a median."""
        self._cells, self._metric = cells, METRICS[metric]
        column, runs = self._metric.column, cells.frame[self._metric.column]
        self._is_median = self._metric.quantile == 0.5 and not of_every_run
        if of_every_run:
            values = np.exp(divided(cells.add(np.log(np.where(runs > 0, runs, 1))), cells.add(runs > 0)))
        else:
            values = cells.mean(column) if self._metric.is_sum else self._metric.compute(cells)
        partial = cells.add((runs > 0) & (runs < 1) & self._metric.is_fraction) > 0
        rows = zip(values.tolist(), cells.known(column).astype(int).tolist(), partial.tolist(), strict=True)
        self.by_arm: dict[tuple[str, str], dict[str, CellValue]] = {}
        """By provider and arm, then by task. Cells where the metric is unknown are left out."""
        for place, ((provider, arm, task), (value, count, is_partial)) in enumerate(
            zip(cells.keys, rows, strict=True)
        ):
            tasks = self.by_arm.setdefault((provider, arm), {})
            if not math.isnan(value):
                tasks[task] = CellValue(value, count, is_partial, place)

    def on_runs(self, cell: CellValue, runs: int) -> float:
        """The value to expect of so many of its runs.

        Costs are skewed, so the median of five runs is lower than that of one. Set against each other as they
        are, they would show a difference between equal arms.
        """
        if self._metric.is_sum:
            return cell.value * runs
        if runs == cell.runs or not self._is_median:
            return cell.value
        values, ends = self._sorted
        return typical_median(values[ends[cell.place] - cell.runs : ends[cell.place]], runs)

    @cached_property
    def _sorted(self) -> tuple[Array, list[int]]:
        cells, column = self._cells, self._metric.column
        return cells.frame[column][cells.sorted_rows(column)], np.cumsum(
            cells.known(column), dtype=int
        ).tolist()


def typical_median(ordered: Array, size: int) -> float:
    """The geometric mean of the medians of every subset of this size, less those that are zero."""
    # The logarithm of the number of subsets in which a value, or two, are the middle.
    half = (size - 1) // 2
    below = np.array([math.log(math.comb(n, half)) if n >= half else -math.inf for n in range(len(ordered))])
    if size % 2:
        medians, ways = ordered, below + below[::-1]
    else:
        lower, upper = np.triu_indices(len(ordered), 1)
        medians, ways = (ordered[lower] + ordered[upper]) / 2, below[lower] + below[::-1][upper]
    weights = np.exp(ways - ways.max()) * (medians > 0)
    if not weights.any():
        return 0.0
    return math.exp((weights * np.log(np.where(medians > 0, medians, 1))).sum() / weights.sum())
