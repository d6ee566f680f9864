"""The registry of metrics. Tables, rules, prose and charts all compute through it."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from graphbench.analysis.frame import VALUES
from graphbench.analysis.units import Unit, is_unknown
from graphbench.model.errors import GraphbenchError, suggest

Key = tuple[Any, ...]
"""A group's value in each dimension that was grouped by."""

TOKEN_DEFINITIONS = {
    "total_tokens": "uncached input + output",
    "fresh_tokens": "uncached input + output + cache writes",
    "all_tokens": "uncached input + output + cache writes and reads",
}


class Groups:
    """A counted frame split by some dimensions; by none, it is one group with the key `()`."""

    def __init__(self, frame: pd.DataFrame, by: Sequence[str] = ()) -> None:
        self._by = list(by)
        # One aggregation of all columns costs about as much as one of a single column.
        self._groups = frame.groupby(self._by or (lambda _: 0), sort=True)[[*VALUES, "counted"]]

    @cached_property
    def keys(self) -> list[Key]:
        index = self.sizes.index.tolist()
        return [key if isinstance(key, tuple) else (key,)[: len(self._by)] for key in index]

    @cached_property
    def sizes(self) -> "pd.Series[int]":
        return self._groups.size()

    @cached_property
    def sums(self) -> pd.DataFrame:
        return self._groups.sum()

    @cached_property
    def known(self) -> pd.DataFrame:
        """How many runs report each value."""
        return self._groups.count()

    @cached_property
    def medians(self) -> pd.DataFrame:
        return self._groups.median()

    def total(self, column: str) -> "pd.Series[float]":
        """A sum, unknown unless every counted run reports its part."""
        known = self.known[column]
        return self.sums[column].where((known == self.sums["counted"]) & (known > 0))

    def hits(self, column: str) -> "pd.Series[float]":
        return self.sums[column].where(self.known[column] > 0)

    def p90(self, column: str) -> "pd.Series[float]":
        return pd.Series([p90(part[column].tolist()) for _, part in self._groups], dtype="float64")

    def values(self, metric: str) -> dict[Key, float | None]:
        """A metric in each group that has runs. None is unknown."""
        computed = get_metric(metric).compute(self).tolist()
        return {
            key: None if is_unknown(value) else value for key, value in zip(self.keys, computed, strict=True)
        }

    def without_success(self, metric: str) -> set[Key]:
        """The groups where an amount per success is unknown only because no run passed."""
        column = get_metric(metric).per_success_of
        if column is None:
            return set()
        found = self.total(column).notna() & (self.sums["passed"] == 0)
        return {key for key, is_found in zip(self.keys, found.tolist(), strict=True) if is_found}

    def fractions(self, metric: str) -> dict[Key, tuple[int, int]]:
        """A rate's numerator and denominator in each group; nothing for other metrics."""
        column = get_metric(metric).share_of
        if column is None:
            return {}
        pairs = zip(self.sums[column].tolist(), self.known[column].tolist(), strict=True)
        return {key: (int(part), int(whole)) for key, (part, whole) in zip(self.keys, pairs, strict=True)}


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    label: str
    """How a sentence names it."""
    description: str
    compute: Callable[[Groups], "pd.Series[Any]"]
    share_of: str | None = None
    """For a rate, the column of zeros and ones that it is the mean of."""
    tokens: str | None = None
    """The token definition that it rests on."""
    per_success_of: str | None = None
    """For an amount per success, the column that is divided by the passes."""


def p90(values: Iterable[float]) -> float | None:
    """The maximum below ten values, where a quantile would be extrapolated; else the exclusive method."""
    known = [value for value in values if not is_unknown(value)]
    if len(known) < 10:
        return max(known, default=None)
    return statistics.quantiles(known, n=10)[-1]


def _sum(name: str, unit: Unit, label: str, description: str, *, tokens: str | None = None) -> Metric:
    return Metric(name, unit, label, description, lambda groups: groups.total(name), tokens=tokens)


def _median(column: str, unit: Unit, label: str, *, tokens: str | None = None) -> Metric:
    return Metric(
        f"median_{column}",
        unit,
        f"median {label}",
        f"The median of a run's `{column}`.",
        lambda groups: groups.medians[column],
        tokens=tokens,
    )


def _rate(name: str, unit: Unit, label: str, description: str, column: str) -> Metric:
    return Metric(
        name, unit, label, description, lambda groups: groups.sums[column] / groups.known[column], column
    )


def _hits(name: str, label: str, description: str, column: str) -> Metric:
    return Metric(name, Unit.COUNT, label, description, lambda groups: groups.hits(column))


def _per_success(name: str, unit: Unit, column: str, what: str, *, tokens: str | None = None) -> Metric:
    def compute(groups: Groups) -> "pd.Series[float]":
        passes = groups.sums["passed"]
        return groups.total(column) / passes.where(passes > 0)

    description = f"`{column}` of passed and failed runs, over the passes. Unknown without a pass."
    return Metric(
        name, unit, f"{what} per success", description, compute, tokens=tokens, per_success_of=column
    )


def _token_metrics(column: str) -> list[Metric]:
    label = column.replace("_", " ")
    return [
        _sum(column, Unit.COUNT, label, f"{TOKEN_DEFINITIONS[column].capitalize()}, summed.", tokens=column),
        _median(column, Unit.QUANTILE, label, tokens=column),
        Metric(
            f"p90_{column}",
            Unit.QUANTILE,
            f"p90 of {label}",
            f"The 90th percentile of a run's `{column}`.",
            lambda groups: groups.p90(column),
            tokens=column,
        ),
    ]


METRICS: Mapping[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("runs", Unit.COUNT, "runs", "Runs that passed or failed.", lambda g: g.sums["counted"]),
        Metric(
            "error_runs",
            Unit.COUNT,
            "error runs",
            "Runs that ended in an error, which no other metric includes.",
            lambda groups: groups.sizes - groups.sums["counted"],
        ),
        Metric("all_runs", Unit.COUNT, "runs", "`runs` + `error_runs`.", lambda groups: groups.sizes),
        _hits("passes", "passes", "Runs that passed.", "passed"),
        Metric(
            "fails", Unit.COUNT, "fails", "Runs that failed.", lambda g: g.known["passed"] - g.hits("passed")
        ),
        _rate("pass_rate", Unit.RATE, "pass rate", "`passes` over `runs`.", "passed"),
        *(metric for column in TOKEN_DEFINITIONS for metric in _token_metrics(column)),
        _per_success("tokens_per_success", Unit.TOKENS, "total_tokens", "tokens", tokens="total_tokens"),
        _sum("input_tokens", Unit.COUNT, "input tokens", "Uncached input, summed."),
        _sum("output_tokens", Unit.COUNT, "output tokens", "Output, summed."),
        _sum("cache_read_tokens", Unit.COUNT, "cache reads", "Input read from the cache, summed."),
        _sum("cache_creation_tokens", Unit.COUNT, "cache writes", "Input written to the cache, summed."),
        _sum("tool_calls", Unit.COUNT, "tool calls", "Calls of any tool."),
        _median("tool_calls", Unit.NUMBER, "tool calls"),
        _sum("graph_calls", Unit.COUNT, "graph calls", "Calls of graph tools, through the shell too."),
        _hits(
            "runs_with_graph_call", "runs with a graph call", "Runs that called a graph tool.", "used_graph"
        ),
        _rate(
            "graph_call_rate",
            Unit.SHARE,
            "share of runs with a graph call",
            "`runs_with_graph_call` over the runs whose calls are known.",
            "used_graph",
        ),
        _sum("shell_or_fs_calls", Unit.COUNT, "shell and file calls", "Calls of the shell and file tools."),
        _sum("cost_usd", Unit.USD, "cost", "Reported cost in US dollars, summed."),
        _per_success("cost_per_success_usd", Unit.USD, "cost_usd", "cost"),
        _sum("wall_seconds", Unit.SECONDS, "wall time", "Wall time, summed."),
        _median("wall_seconds", Unit.SECONDS, "wall time"),
    )
}


def get_metric(name: str) -> Metric:
    if name not in METRICS:
        raise GraphbenchError(f"unknown metric '{name}'", remedy=suggest(name, METRICS))
    return METRICS[name]


def select(frame: pd.DataFrame, where: Mapping[str, str | Sequence[str]]) -> pd.DataFrame:
    """The rows that have, in each named column, the value or one of the values."""
    for column, wanted in where.items():
        labels = frame[column].astype(str) if column == "seed" else frame[column]
        frame = frame[labels.isin([wanted] if isinstance(wanted, str) else wanted)]
    return frame


def ratio(value: float | None, baseline: float | None) -> float | None:
    """Unknown when either is, or the baseline is zero."""
    return value / baseline if value is not None and baseline else None
