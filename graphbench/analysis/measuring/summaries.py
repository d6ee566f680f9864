"""Sums, counts and quantiles of a frame's columns, from which every metric is made.

They come for each group, for each group without one of its tasks, or for each resample of the tasks. So a
metric is defined once, and can be computed in all three ways in about the time of one pass over the runs.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphbench.analysis.measuring.frame import Array, Frame
from graphbench.store.cache import remembered

Key = tuple[Any, ...]
"""A group's value in each dimension that was grouped by."""

Ranked = Callable[[Array], Array]
"""Gives each set's nth smallest known value, from 0."""


class Summary(ABC):
    """Of several sets of runs at once. Each result is an array with a value for each set."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    @remembered
    def sums(self, column: str) -> Array:
        return self.add(np.nan_to_num(self.frame[column]))

    @remembered
    def known(self, column: str) -> Array:
        """How many runs report the value."""
        return self.add(~np.isnan(self.frame[column]))

    @abstractmethod
    def add(self, values: Array) -> Array:
        """The sum over each set of a number for each row."""

    @abstractmethod
    def ranked(self, column: str) -> Ranked: ...

    @cached_property
    def sizes(self) -> Array:
        return self.add(np.ones(len(self.frame)))

    def hits(self, column: str) -> Array:
        """A sum over the runs that report the value, unknown if none does."""
        return np.where(self.known(column) > 0, self.sums(column), np.nan)

    def total(self, column: str) -> Array:
        """A sum, unknown unless every counted run reports its part."""
        return np.where(self.known(column) == self.sums("counted"), self.hits(column), np.nan)

    def mean(self, column: str) -> Array:
        return divided(self.sums(column), self.known(column))

    @remembered
    def medians(self, column: str) -> Array:
        count, nth = self.known(column).astype(np.int64), self.ranked(column)
        return np.where(count > 0, (nth((count - 1) // 2) + nth(count // 2)) / 2, np.nan)

    def p90(self, column: str) -> Array:
        """The maximum below ten values, where a quantile would be extrapolated; else the exclusive method."""
        count, nth = self.known(column).astype(np.int64), self.ranked(column)
        rank, tenths = np.divmod(9 * (count + 1), 10)
        between = (nth(rank - 1) * (10 - tenths) + nth(rank) * tenths) / 10
        return np.where(count >= 10, between, np.where(count > 0, nth(count - 1), np.nan))


def divided(top: Array, bottom: Array) -> Array:
    """Unknown where the divisor is zero."""
    quotient: Array = top / np.where(bottom == 0, np.nan, bottom)
    return quotient


def _at(values: Array, places: Array) -> Array:
    """A place past the ends is only asked for where the answer is then discarded."""
    return values.take(places, mode="clip") if len(values) else np.full(len(places), np.nan)


def _starts(counts: Array) -> Array:
    starts: Array = (np.cumsum(counts) - counts).astype(np.int64)
    return starts


class EachGroup(Summary):
    """A frame split by some dimensions, in order. By none, it is one group with the key `()`."""

    def __init__(self, frame: Frame, by: Sequence[str] = ()) -> None:
        super().__init__(frame)
        self.by = tuple(by)
        codes = np.zeros(len(frame), dtype=np.int64)
        for dimension in by:
            codes = codes * len(frame.labels[dimension].names) + frame.codes(dimension)
        _, self.first_rows, self.group_of_row = np.unique(codes, return_index=True, return_inverse=True)

    @cached_property
    def keys(self) -> list[Key]:
        return self.frame.take(self.first_rows).tuples(self.by)

    def add(self, values: Array) -> Array:
        if values.dtype == bool or (values == np.trunc(values)).all():
            return np.bincount(self.group_of_row, values, len(self.first_rows))
        # Dollars and seconds are summed exactly, so that no digit depends on the order of the runs.
        ordered = iter(values[np.argsort(self.group_of_row, kind="stable")].tolist())
        return np.array([math.fsum(itertools.islice(ordered, int(size))) for size in self.sizes.tolist()])

    def sorted_rows(self, column: str) -> Array:
        """The rows that report a value, by group and then by value."""
        values = self.frame[column]
        rows = np.lexsort((values, self.group_of_row))
        known: Array = rows[~np.isnan(values[rows])]
        return known

    def ranked(self, column: str) -> Ranked:
        values, starts = self.frame[column][self.sorted_rows(column)], _starts(self.known(column))
        return lambda ranks: _at(values, starts + ranks)


class WithoutEachTask(Summary):
    """For each group and each of its tasks, the rest of the group. The task is last in the key."""

    def __init__(self, whole: EachGroup) -> None:
        super().__init__(whole.frame)
        self._whole = whole
        self._parts = EachGroup(whole.frame, (*whole.by, "task"))
        self._group = whole.group_of_row[self._parts.first_rows]
        self.keys = self._parts.keys

    def add(self, values: Array) -> Array:
        rest: Array = self._whole.add(values)[self._group] - self._parts.add(values)
        return rest

    def ranked(self, column: str) -> Ranked:
        rows, starts = self._whole.sorted_rows(column), _starts(self._whole.known(column))[self._group]
        values = self.frame[column][rows]
        places = np.argsort(self._parts.group_of_row[rows], kind="stable")
        part = self._parts.group_of_row[rows][places]
        # For each of a task's values, how many of the other tasks' values in its group lie below it.
        below = places - starts[part] - (np.arange(len(part)) - _starts(self._parts.known(column))[part])

        def nth(ranks: Array) -> Array:
            skipped = np.bincount(part, below <= ranks[part], len(ranks)).astype(np.int64)
            return _at(values, starts + ranks + skipped)

        return nth


class Resampled(Summary):
    """For each row of `weights`, the runs with each task taken that many times. Tasks are in sorted order."""

    def __init__(self, frame: Frame, weights: Array) -> None:
        super().__init__(frame)
        self._tasks, self._weights = EachGroup(frame, ("task",)), weights

    def add(self, values: Array) -> Array:
        sums: Array = (self._weights * self._tasks.add(values)).sum(axis=1)
        return sums

    def ranked(self, column: str) -> Ranked:
        rows = EachGroup(self.frame).sorted_rows(column)
        values = self.frame[column][rows]
        taken = np.cumsum(self._weights[:, self._tasks.group_of_row[rows]], axis=1, dtype=np.int32)
        return lambda ranks: _at(values, (taken <= ranks[:, None]).sum(axis=1))
