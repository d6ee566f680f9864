"""The tables of a round: their columns, and the rows of those that need only the records."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from graphbench.analysis import run_tables
from graphbench.analysis.counting import counted_only, counted_runs
from graphbench.analysis.effects import task_ratios
from graphbench.analysis.frame import LABELS, UNKNOWN_MODEL, VALUES
from graphbench.analysis.intervals import Estimate, wilson
from graphbench.analysis.metrics import METRICS, Groups
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.table import Row, Table, metric_columns, metric_rows
from graphbench.analysis.units import Unit
from graphbench.model.errors import WrongCallError, suggest
from graphbench.model.record import RunRecord, Usage, reported_cost


@dataclass(frozen=True)
class TableSpec:
    title: str
    description: str
    keys: tuple[str, ...]
    values: Mapping[str, Unit]
    rows: Callable[[RoundData, "TableSpec"], Iterable[Row]]

    @property
    def metrics(self) -> list[str]:
        return [column for column in self.values if column in METRICS]


def compute_table(data: RoundData, name: str) -> Table:
    if name not in TABLES:
        raise WrongCallError(f"unknown table '{name}'", remedy=suggest(name, TABLES))
    spec = TABLES[name]
    columns = {key: Unit.COUNT if key == "seed" else Unit.TEXT for key in spec.keys} | dict(spec.values)
    return Table(name, spec.title, spec.description, spec.keys, columns, tuple(spec.rows(data, spec)))


def _by_keys(data: RoundData, spec: TableSpec) -> Iterable[Row]:
    return metric_rows(data.groups(*spec.keys), spec.keys, spec.metrics)


def _interval(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    value, low, high = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _with_interval(rate: str) -> Callable[[RoundData, TableSpec], Iterator[Row]]:
    def rows(data: RoundData, spec: TableSpec) -> Iterator[Row]:
        for row in _by_keys(data, spec):
            row.values.update(_interval(rate, wilson(*row.fractions[rate])))
            yield row

    return rows


def _models(data: RoundData, spec: TableSpec) -> Iterable[Row]:
    """A run counts once for each model that it used."""
    rows = []
    for run in counted_runs(data.stored):
        record = run.record
        usages: Mapping[str, Usage | RunRecord] = record.model_usage or {
            record.model or UNKNOWN_MODEL: record
        }
        for model, used in usages.items():
            cost = reported_cost(used.cost_usd, used.input_tokens, used.cache_read_tokens, used.output_tokens)
            task_class = data.stored.plan.classes[record.task_id]
            key = (record.provider, model, record.arm, task_class)
            rows.append((*key, used.cache_read_tokens, used.output_tokens, cost))
    frame = pd.DataFrame(rows, columns=[*spec.keys, "cache_read_tokens", "output_tokens", "cost_usd"])
    frame = frame.reindex(columns=[*LABELS, *VALUES]).astype(dict.fromkeys(VALUES, "float64"))
    for row in metric_rows(Groups(frame.assign(counted=1.0), spec.keys), spec.keys, spec.metrics):
        selection = {"used_model" if key == "model" else key: names for key, names in row.selection.items()}
        yield Row(row.values, selection, row.fractions)


def _cells(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    for row in _by_keys(data, spec):
        runs, passes = row.values["runs"], row.values["passes"]
        row.values["all_passed"] = passes == runs if runs else None
        yield row


def _ratios(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    baseline = data.stored.plan.baseline
    ratios = task_ratios(data.cells, baseline)
    for cell in sorted(ratios, key=lambda cell: (cell.provider, cell.task, cell.arm)):
        selection = {"provider": (cell.provider,), "arm": (cell.arm, str(baseline)), "task": (cell.task,)}
        yield Row(cell._asdict() | {"ratio": ratios[cell]}, counted_only(selection))


def _effects(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    for effect in data.effects:
        values = {"provider": effect.provider, "arm": effect.arm, "tasks": len(effect.tasks)}
        selection = {"provider": (effect.provider,), "arm": (effect.arm, effect.baseline)}
        if 0 < len(effect.tasks) < len(data.stored.plan.tasks):
            selection["task"] = effect.tasks
        values |= _interval("token_ratio", effect.token_ratio)
        values |= _interval("pass_rate_difference", effect.pass_rate_difference)
        yield Row(values, counted_only(selection))


def _ends(name: str, unit: Unit) -> dict[str, Unit]:
    return {f"{name}_low": unit, f"{name}_high": unit}


TABLES: Mapping[str, TableSpec] = {
    "primary": TableSpec(
        "Primary table",
        "Accuracy, tokens and tool calls for each class of task.",
        ("provider", "arm", "task_class"),
        metric_columns("runs", "pass_rate", "median_total_tokens", "p90_total_tokens", "tokens_per_success")
        | metric_columns("graph_calls", "graph_call_rate", "shell_or_fs_calls"),
        _by_keys,
    ),
    "accuracy": TableSpec(
        "Accuracy",
        "The share of runs that passed, with its 95% Wilson interval.",
        ("provider", "arm"),
        metric_columns("runs", "error_runs", "passes", "pass_rate") | _ends("pass_rate", Unit.BOUND),
        _with_interval("pass_rate"),
    ),
    "models": TableSpec(
        "Models",
        "Usage of each model that ran. A run that used two models is in both rows.",
        ("provider", "model", "arm", "task_class"),
        metric_columns("runs", "cache_read_tokens", "output_tokens", "cost_usd"),
        _models,
    ),
    "utilization": TableSpec(
        "Utilization",
        "How often the graph tools were called, with the rate's 95% Wilson interval.",
        ("provider", "arm"),
        metric_columns("runs", "runs_with_graph_call", "graph_calls", "shell_or_fs_calls", "graph_call_rate")
        | _ends("graph_call_rate", Unit.BOUND),
        _with_interval("graph_call_rate"),
    ),
    "cost": TableSpec(
        "Cost",
        "Reported dollars, and wall time.",
        ("provider", "arm"),
        metric_columns("runs", "cost_usd", "cost_per_success_usd", "wall_seconds", "median_wall_seconds"),
        _by_keys,
    ),
    "cells": TableSpec(
        "Cells",
        "The seeds of each provider, arm and task, and whether all that counted passed (pass^k).",
        ("provider", "arm", "task"),
        metric_columns(
            "runs", "error_runs", "passes", "median_total_tokens", "graph_calls", "shell_or_fs_calls"
        )
        | {"all_passed": Unit.FLAG},
        _cells,
    ),
    "ratios": TableSpec(
        "Ratios",
        "Each cell's median total tokens over the baseline arm's on the same task.",
        ("provider", "task", "arm"),
        {"ratio": Unit.RATIO},
        _ratios,
    ),
    "effects": TableSpec(
        "Effects",
        "Each arm against the baseline, paired by task, with 95% t intervals over the tasks.",
        ("provider", "arm"),
        {"tasks": Unit.COUNT, "token_ratio": Unit.RATIO}
        | _ends("token_ratio", Unit.RATIO)
        | {"pass_rate_difference": Unit.POINTS}
        | _ends("pass_rate_difference", Unit.POINTS),
        _effects,
    ),
    "tools": TableSpec(
        "Graph tools",
        "Calls of each graph tool, and the size of the replies to those that succeeded.",
        ("tool",),
        dict.fromkeys(("invocations", "succeeded", "failed"), Unit.COUNT)
        | dict.fromkeys(("median_response_chars", "p90_response_chars"), Unit.QUANTILE),
        lambda data, _: run_tables.tool_rows(data),
    ),
    "failures": TableSpec(
        "Failures",
        "Every run that failed or ended in an error, and why.",
        ("provider", "arm", "task", "seed"),
        {"outcome": Unit.TEXT, "reason": Unit.TEXT},
        lambda data, _: run_tables.failure_rows(data),
    ),
    "anomalies": TableSpec(
        "Anomalies",
        "Runs worth reading.",
        ("provider", "arm", "task", "seed"),
        {"outcome": Unit.TEXT, "flags": Unit.TEXT},
        lambda data, _: run_tables.anomaly_rows(data),
    ),
}
