"""The registry of metrics. Tables, rules, prose and charts all compute through it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Literal

import numpy as np

from graphbench.analysis.measuring.frame import Array, Frame
from graphbench.analysis.measuring.intervals import Estimate, rate_interval
from graphbench.analysis.measuring.summaries import EachGroup, Key, Summary, WithoutEachTask, divided
from graphbench.analysis.measuring.units import Unit
from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError, suggest

Better = Literal["higher", "lower"] | None

TOKEN_DEFINITIONS = {
    "total_tokens": "uncached input + output",
    "fresh_tokens": "uncached input + output + cache writes",
    "all_tokens": "uncached input + output + cache writes and reads",
}
TOKEN_LABELS = {
    "total_tokens": "uncached tokens",
    "fresh_tokens": "tokens without cache reads",
    "all_tokens": "all tokens",
}
"""What sentences call them. `total_tokens` is a stored name, and is far from the total."""
OWN_PREFIX = "metrics."
"""Of the column of a metric that round.yaml declares."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    label: str
    """How a sentence names it."""
    description: str
    column: str
    """The runs that have a value in this column are the ones that it rests on."""
    compute: Callable[[Summary], Array]
    better: Better = None
    per_success: bool = False
    quantile: float | None = None

    @property
    def share_of(self) -> str | None:
        """For a rate, the column of zeros and ones that it is the mean of."""
        return self.column if self.unit in (Unit.RATE, Unit.SHARE) else None

    @property
    def is_fraction(self) -> bool:
        """Whether it lies between 0 and 1."""
        return self.share_of is not None or self.column == "score"

    @property
    def is_sum(self) -> bool:
        return self.name == self.column

    @property
    def rests_on_outcomes(self) -> bool:
        """Whether it would be another, had an error run passed or failed."""
        return self.column in ("passed", "score") and self.name != "runs"

    @property
    def tokens(self) -> str | None:
        """The token definition that it rests on."""
        return self.column if self.column in TOKEN_DEFINITIONS else None

    @property
    def is_own(self) -> bool:
        return self.column.startswith(OWN_PREFIX)


class Groups(EachGroup):
    """The metrics of each group of a counted frame."""

    def values(self, metric: str) -> dict[Key, float | None]:
        """A metric in each group that has runs. None is unknown."""
        return _by_key(self.keys, metric_in(self.frame, metric).compute(self))

    def values_without_each_task(self, metric: str) -> dict[Key, float | None]:
        """By a group's key, followed by the task that is left out of it."""
        rest = WithoutEachTask(self)
        return _by_key(
            rest.keys, np.where(rest.sizes > 0, metric_in(self.frame, metric).compute(rest), np.nan)
        )

    def without_success(self, metric: str) -> set[Key]:
        """The groups where an amount per success is unknown only because no run passed."""
        if not metric_in(self.frame, metric).per_success:
            return set()
        found = ~np.isnan(self.total(metric_in(self.frame, metric).column)) & (self.sums("passed") == 0)
        return {key for key, is_found in zip(self.keys, found.tolist(), strict=True) if is_found}

    def fractions(self, metric: str) -> dict[Key, tuple[int, int]]:
        """A rate's numerator and denominator in each group; nothing for other metrics."""
        column = metric_in(self.frame, metric).share_of
        if column is None:
            return {}
        pairs = zip(self.sums(column).tolist(), self.known(column).tolist(), strict=True)
        return {key: (int(part), int(whole)) for key, (part, whole) in zip(self.keys, pairs, strict=True)}

    def intervals(self, metric: str) -> dict[Key, Estimate]:
        """A rate with its interval, in each group that reports it. For `passes` and the like, their share."""
        found = metric_in(self.frame, metric)
        tasks = Groups(self.frame, (*self.by, "task"))
        hits = tasks.sums(found.column) if found.share_of else np.nan_to_num(found.compute(tasks))
        parts: dict[Key, list[tuple[float, float]]] = {}
        for key, *counts in zip(tasks.keys, hits.tolist(), tasks.known(found.column).tolist(), strict=True):
            parts.setdefault(key[:-1], []).append((counts[0], counts[1]))
        return {key: estimate for key, part in parts.items() if (estimate := rate_interval(part))}


def _by_key(keys: Sequence[Key], values: Array) -> dict[Key, float | None]:
    return dict(zip(keys, np.where(np.isnan(values), None, values).tolist(), strict=True))  # type: ignore[call-overload]


def _count(name: str, label: str, description: str, compute: Callable[[Summary], Array]) -> Metric:
    """Of runs, whatever they report."""
    return Metric(name, Unit.COUNT, label, description, "counted", compute)


def _sum(column: str, unit: Unit, label: str, description: str, better: Better = None) -> Metric:
    return Metric(column, unit, label, description, column, lambda runs: runs.total(column), better)


def _hits(name: str, label: str, description: str, column: str) -> Metric:
    return Metric(name, Unit.COUNT, label, description, column, lambda runs: runs.hits(column))


def _mean(name: str, unit: Unit, label: str, description: str, column: str, better: Better = None) -> Metric:
    return Metric(name, unit, label, description, column, lambda runs: runs.mean(column), better)


def _median(column: str, unit: Unit, label: str, better: Better = None) -> Metric:
    name, compute = column.removeprefix(OWN_PREFIX), methodcaller("medians", column)
    description = f"The median of a run's `{name}`."
    return Metric(
        f"median_{name}", unit, f"median {label}", description, column, compute, better, quantile=0.5
    )


def _per_success(name: str, unit: Unit, column: str, what: str) -> Metric:
    def compute(runs: Summary) -> Array:
        return divided(runs.total(column), runs.sums("passed"))

    description = f"`{column}` of passed and failed runs, divided by the passes. Unknown without a pass."
    return Metric(name, unit, f"{what} per pass", description, column, compute, "lower", per_success=True)


def _token_metrics(column: str) -> tuple[Metric, ...]:
    label = TOKEN_LABELS[column]
    median = _median(column, Unit.QUANTILE, label, "lower")
    p90 = replace(
        median,
        name=f"p90_{column}",
        label=f"90th percentile of {label}",
        description=f"The 90th percentile of a run's `{column}`.",
        compute=lambda runs: runs.p90(column),
        quantile=0.9,
    )
    return (
        _sum(column, Unit.COUNT, label, f"{TOKEN_DEFINITIONS[column].capitalize()}, summed.", "lower"),
        median,
        p90,
    )


SERVER_CALLS = "graph"
"""The kind of the metrics that count calls of any server, whichever arm made them."""
USED_SERVER = f"used_{SERVER_CALLS}"


def _call_metrics(kind: str, what: str) -> tuple[Metric, ...]:
    hits, used = f"runs_with_{kind}_call", f"used_{kind}"
    share = f"`{hits}` as a share of the runs whose calls are known."
    return (
        _sum(f"{kind}_calls", Unit.COUNT, f"{kind} calls", f"Calls of {what}."),
        _hits(hits, f"runs with a {kind} call", f"Runs that made a {kind} call.", used),
        _mean(f"{kind}_call_rate", Unit.SHARE, f"share of runs with a {kind} call", share, used),
    )


def _error_cost(runs: Summary) -> Array:
    errors = runs.sizes - runs.sums("counted")
    is_known = (runs.known("error_cost_usd") == errors) & (errors + runs.known("cost_usd") > 0)
    return np.where(is_known, runs.sums("error_cost_usd"), np.nan)


METRICS: Mapping[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric(
            "runs", Unit.COUNT, "runs", "Runs that passed or failed.", "passed", lambda r: r.sums("counted")
        ),
        _count(
            "error_runs",
            "error runs",
            "Runs that ended in an error, which no other metric includes.",
            lambda runs: runs.sizes - runs.sums("counted"),
        ),
        _count("all_runs", "runs", "`runs` + `error_runs`.", lambda runs: runs.sizes),
        _hits("passes", "passes", "Runs that passed.", "passed"),
        Metric(
            "fails",
            Unit.COUNT,
            "fails",
            "Runs that failed.",
            "passed",
            lambda r: r.known("passed") - r.hits("passed"),
        ),
        _mean("pass_rate", Unit.RATE, "pass rate", "`passes` as a share of `runs`.", "passed", "higher"),
        _mean(
            "mean_score",
            Unit.DECIMAL,
            "mean score",
            "The mean score, from 0 to 1. A run without one scores 1 if it passed and 0 if it failed.",
            "score",
            "higher",
        ),
        *(metric for column in TOKEN_DEFINITIONS for metric in _token_metrics(column)),
        _per_success("tokens_per_success", Unit.TOKENS, "total_tokens", "uncached tokens"),
        _sum("input_tokens", Unit.COUNT, "input tokens", "Uncached input, summed."),
        _sum("output_tokens", Unit.COUNT, "output tokens", "Output, summed."),
        _sum("cache_read_tokens", Unit.COUNT, "cache reads", "Input read from the cache, summed."),
        _sum("cache_creation_tokens", Unit.COUNT, "cache writes", "Input written to the cache, summed."),
        _sum(
            "gross_input_tokens",
            Unit.COUNT,
            "gross input tokens",
            "Imported input that its source did not split into cached and uncached, summed.",
        ),
        _sum("tool_calls", Unit.COUNT, "tool calls", "Calls of any tool."),
        _median("tool_calls", Unit.NUMBER, "tool calls"),
        *_call_metrics("treatment", "a server, program or skill that the arm has and the baseline lacks"),
        *_call_metrics(SERVER_CALLS, "the servers' tools, including those run in the shell"),
        _sum("shell_or_fs_calls", Unit.COUNT, "shell and file calls", "Calls of the shell and file tools."),
        _sum(
            "cost_usd",
            Unit.USD,
            "cost",
            "Cost in US dollars, as reported or at list prices, summed.",
            "lower",
        ),
        _hits(
            "list_priced_runs", "runs at list prices", "Runs whose cost comes from `prices`.", "list_priced"
        ),
        _median("cost_usd", Unit.USD, "cost", "lower"),
        _per_success("cost_per_success_usd", Unit.USD, "cost_usd", "cost"),
        Metric(
            "error_cost_usd",
            Unit.USD,
            "cost of error runs",
            "What the error runs cost, if each reports it. Not in `cost_usd`.",
            "error_cost_usd",
            _error_cost,
        ),
        _sum("judge_cost_usd", Unit.USD, "judge's cost", "What grading by a model cost. Not in `cost_usd`."),
        _sum("wall_seconds", Unit.SECONDS, "total time", "Wall time, summed.", "lower"),
        _median("wall_seconds", Unit.SECONDS, "time", "lower"),
    )
}
"""The built-in ones. A round's `metrics` has its own too."""


def own_metrics(name: str, unit: str | None, better: Better) -> tuple[Metric, Metric]:
    """The mean and the median of a number that graders or imports put in a record's `metrics`."""
    column, label = OWN_PREFIX + name, name.replace("_", " ")
    if unit and unit not in label.split():
        label += f" ({unit})"
    mean = _mean(
        f"mean_{name}", Unit.DECIMAL, f"mean {label}", f"The mean of a run's `{name}`.", column, better
    )
    return mean, _median(column, Unit.DECIMAL, label, better)


def round_metrics(config: RoundConfig) -> Mapping[str, Metric]:
    """The built-in ones, then those that round.yaml declares."""
    own = (
        metric for name, one in config.metrics.items() for metric in own_metrics(name, one.unit, one.better)
    )
    return {**METRICS, **{metric.name: metric for metric in own if metric.name not in METRICS}}


def get_metric(name: str, known: Mapping[str, Metric] = METRICS) -> Metric:
    if name not in known:
        raise GraphbenchError(f"unknown metric '{name}'", remedy=suggest(name, known))
    return known[name]


def metric_in(frame: Frame, name: str) -> Metric:
    """To compute with. Only a round's `metrics` know the unit and direction of its own."""
    if name in METRICS:
        return METRICS[name]
    own = (column.removeprefix(OWN_PREFIX) for column in frame.numbers if column.startswith(OWN_PREFIX))
    return get_metric(name, {metric.name: metric for one in own for metric in own_metrics(one, None, None)})


def select(frame: Frame, where: Mapping[str, str | Sequence[str]]) -> Frame:
    """The rows that have, in each named column, the value or one of the values."""
    for column, wanted in where.items():
        codes = frame.labels[column].codes_of([wanted] if isinstance(wanted, str) else wanted)
        frame = frame.where(np.isin(frame.codes(column), codes))
    return frame


def ratio(value: float | None, baseline: float | None) -> float | None:
    """Unknown when either is, or the baseline is zero."""
    return value / baseline if value is not None and baseline else None
