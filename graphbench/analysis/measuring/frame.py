"""Runs as columns of numbers and labels.

It is the little of a data frame that the analysis needs. pandas takes as long to import as a round takes to
analyse, so it is loaded only for the Python interface.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DIMENSIONS = ("provider", "arm", "task", "task_class")
UNKNOWN_MODEL = "unknown"


class Labels:
    """A column of names, each stored as its place among the sorted names."""

    def __init__(self, labels: Sequence[Any]) -> None:
        places = {name: place for place, name in enumerate(sorted(set(labels)))}
        self.names = np.array(list(places), dtype=object)
        self.codes = np.array([places[label] for label in labels], dtype=np.int32)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(name): place for place, name in enumerate(self.names.tolist())}

    def codes_of(self, texts: Iterable[str]) -> list[int]:
        return [self._by_text[text] for text in texts if text in self._by_text]


@dataclass(frozen=True, eq=False)
class Frame:
    """Some rows of a round's columns. An unknown number is NaN."""

    labels: Mapping[str, Labels]
    numbers: Mapping[str, Array]
    rows: Array

    @classmethod
    def of(cls, labels: Sequence[str], numbers: Sequence[str], rows: Sequence[Sequence[Any]]) -> "Frame":
        """Each row holds its labels, then its numbers, with None for unknown."""
        columns = list(zip(*rows, strict=True)) or [()] * (len(labels) + len(numbers))
        named = dict(zip((*labels, *numbers), columns, strict=True))
        return cls(
            {name: Labels(named[name]) for name in labels},
            {name: np.array(named[name], dtype=np.float64) for name in numbers},
            np.arange(len(rows)),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Array:
        if column in self.labels:
            names: Array = self.labels[column].names[self.codes(column)]
            return names
        values: Array = self.numbers[column][self.rows]
        return values

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.labels, *self.numbers)

    def codes(self, column: str) -> Array:
        codes: Array = self.labels[column].codes[self.rows]
        return codes

    def tuples(self, columns: Sequence[str]) -> list[tuple[Hashable, ...]]:
        """Each row's values in these columns."""
        values = [self[column].tolist() for column in columns]
        return list(zip(*values, strict=True)) if values else [()] * len(self)

    def where(self, keep: Array | Sequence[bool]) -> "Frame":
        return replace(self, rows=self.rows[np.asarray(keep, dtype=bool)])

    def take(self, places: Array) -> "Frame":
        return replace(self, rows=self.rows[places])

    def with_numbers(self, columns: Mapping[str, Array]) -> "Frame":
        """Each new column has a value for every run of the round, like those in `numbers`."""
        return replace(self, numbers={**self.numbers, **columns})
