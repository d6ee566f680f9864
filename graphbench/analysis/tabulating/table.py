"""A computed table, before it is written in any format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.metrics import METRICS, Groups, metric_in
from graphbench.analysis.measuring.units import UNKNOWN, Unit, format_value
from graphbench.model.record import Selection
from graphbench.store.cache import shared

_NO_FRACTIONS: Mapping[str, tuple[int, int]] = {}
_NONE: frozenset[str] = frozenset()
"""Shared, since an empty set takes 216 bytes and a table can have 100,000 rows."""


@dataclass(frozen=True, slots=True)
class Row:
    values: dict[str, Any]
    """By column, unrounded. None is unknown."""
    selection: Selection
    """The runs behind it."""
    fractions: Mapping[str, tuple[int, int]] = field(default_factory=lambda: _NO_FRACTIONS)
    without_success: frozenset[str] = _NONE
    """The columns that are unknown only because no run passed."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    description: str
    keys: tuple[str, ...]
    """The columns that identify a row."""
    columns: Mapping[str, Unit]
    """In order, the keys first."""
    rows: tuple[Row, ...]
    exported: tuple[str, ...]
    """The columns of its CSV and JSON: `columns`, and any that only programs need."""

    def text(self, row: Row, column: str, *, grouped: bool = False) -> str:
        """A cell as people read it, unescaped."""
        unit, fraction = self.columns[column], row.fractions.get(column)
        if column in row.without_success:
            return UNKNOWN
        return format_value(row.values[column], unit, fraction=fraction, grouped=grouped)

    def records(self) -> list[dict[str, Any]]:
        return [{column: row.values[column] for column in self.exported} for row in self.rows]


def having(labels: Mapping[str, object]) -> Selection:
    """The runs that have each of these labels."""
    return {name: shared((str(label),)) for name, label in labels.items()}


def metric_columns(*names: str) -> dict[str, Unit]:
    return {name: METRICS[name].unit for name in names}


def metric_rows(groups: Groups, metrics: Sequence[str]) -> list[Row]:
    """A row for each group, those with only error runs included."""
    values = {metric: groups.values(metric) for metric in metrics}
    fractions = {metric: found for metric in metrics if (found := groups.fractions(metric))}
    unpassed = {metric: groups.without_success(metric) for metric in metrics}
    whole = {metric for metric in metrics if metric_in(groups.frame, metric).unit is Unit.COUNT}
    rows = []
    for key in groups.keys:
        labels = dict(zip(groups.by, key, strict=True))
        numbers = {
            metric: int(value) if (value := values[metric][key]) is not None and metric in whole else value
            for metric in metrics
        }
        shares = {metric: found[key] for metric, found in fractions.items()}
        without_success = frozenset(metric for metric in metrics if key in unpassed[metric]) or _NONE
        rows.append(
            Row(labels | numbers, counted_only(having(labels)), shares or _NO_FRACTIONS, without_success)
        )
    return rows
