"""The tables of a round: their columns, and the rows of those that need only the records."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from graphbench.analysis.counting import counted_only, counts
from graphbench.analysis.explaining.causes import cause_rows
from graphbench.analysis.explaining.token_sources import token_source_rows
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS, RATIO_METRIC
from graphbench.analysis.measuring.frame import UNKNOWN_MODEL, Frame
from graphbench.analysis.measuring.intervals import LEVEL, interval_values, level_text
from graphbench.analysis.measuring.metrics import METRICS, SERVER_CALLS, Groups, ratio
from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.tabulating import run_tables
from graphbench.analysis.tabulating.table import Row, Table, metric_columns, metric_rows
from graphbench.model.errors import WrongCallError, suggest
from graphbench.model.record import RunRecord, Usage, reported_cost


@dataclass(frozen=True)
class TableSpec:
    title: str
    description: str
    keys: tuple[str, ...]
    values: Mapping[str, Unit]
    rows: Callable[[RoundData, "TableSpec"], Iterable[Row]]
    applies: Callable[[RoundData], bool] = lambda _: True
    """Whether a round shows it without being asked."""
    fitted: Callable[[RoundData, "TableSpec"], "TableSpec"] = lambda _, spec: spec
    """With the columns and words that suit a round."""
    hidden: frozenset[str] = frozenset()

    def adding(self, data: RoundData, metrics: Iterable[str]) -> "TableSpec":
        return replace(self, values={**self.values, **{name: data.metrics[name].unit for name in metrics}})


def compute_table(data: RoundData, name: str) -> Table:
    if name not in TABLES:
        raise WrongCallError(f"unknown table '{name}'", remedy=suggest(name, TABLES))
    spec = TABLES[name].fitted(data, TABLES[name])
    columns = {key: Unit.COUNT if key == "seed" else Unit.TEXT for key in spec.keys} | dict(spec.values)
    shown = {column: unit for column, unit in columns.items() if column not in spec.hidden}
    rows = tuple(spec.rows(data, spec))
    return Table(name, spec.title, spec.description, spec.keys, shown, rows, tuple(columns))


def _with_its_calls(data: RoundData, spec: TableSpec) -> TableSpec:
    """Readers see the round's main kind of calls. Programs get each kind that it has."""
    own = [name for name in spec.values if name.startswith(SERVER_CALLS)]
    kinds = dict.fromkeys((*data.call_kinds, *[SERVER_CALLS] * data.has_servers))
    main, *others = [{name: name.replace(SERVER_CALLS, kind) for name in own} for kind in kinds] or [{}]
    values = {
        main.get(name, name): unit for name, unit in spec.values.items() if name in main or name not in own
    }
    hidden = [name for other in others for name in other.values()]
    return replace(spec, values=values, hidden=frozenset(hidden)).adding(data, hidden)


def _without_unknowns(data: RoundData, spec: TableSpec) -> TableSpec:
    """An import may lack whole kinds of value, and a reader gains nothing from columns of n/a."""
    spec = _with_its_calls(data, spec)
    if not data.is_imported:
        return spec
    if not _is_known(data, "median_total_tokens"):
        spec = spec.adding(data, ["median_all_tokens"])
    metrics = (name for name in spec.values if name in METRICS and METRICS[name].column != "passed")
    return replace(spec, hidden=spec.hidden | {name for name in metrics if not _is_known(data, name)})


def _is_known(data: RoundData, metric: str) -> bool:
    return bool(data.groups().known(METRICS[metric].column).any())


def _with_known_effects(data: RoundData, spec: TableSpec) -> TableSpec:
    """Those that are unknown in every row, or only repeat another, are left to the downloads."""
    shown = {"pass_rate_difference", *([] if data.is_imported else ["token_ratio"])}
    shown |= {name for effect in data.effects for name in effect.distinct_measures if effect.by_measure[name]}
    hidden = (name for name, column in EFFECT_COLUMNS.items() if column.measure.name not in shown)
    description = spec.description.replace(level_text(LEVEL), level_text(data.level))
    return replace(spec, description=description, hidden=frozenset(hidden))


def _with_other_costs(data: RoundData, spec: TableSpec) -> TableSpec:
    others = {
        "list_priced_runs": data.list_priced,
        "judge_cost_usd": data.stored.config.judge or _is_known(data, "judge_cost_usd"),
        "error_cost_usd": not data.frame["counted"].all(),
    }
    listed = (
        " Where an agent reported no cost, it is worked out from list prices." if data.list_priced else ""
    )
    return replace(spec, description=spec.description + listed).adding(data, filter(others.get, others))


def _by_keys(data: RoundData, spec: TableSpec) -> Iterable[Row]:
    return metric_rows(data.groups(*spec.keys), [name for name in spec.values if name in data.metrics])


def _with_interval(rate: str) -> Callable[[RoundData, TableSpec], Iterator[Row]]:
    def rows(data: RoundData, spec: TableSpec) -> Iterator[Row]:
        groups = data.groups(*spec.keys)
        estimates = groups.intervals(rate)
        for key, row in zip(groups.keys, _by_keys(data, spec), strict=True):
            row.values.update(interval_values(rate, estimates.get(key)))
            yield row

    return rows


def _models(data: RoundData, spec: TableSpec) -> Iterable[Row]:
    """A run counts once for each model that it used."""
    rows, prices = [], data.stored.config.prices
    for run, whole_cost in zip(data.stored.runs, data.runs["cost_usd"].tolist(), strict=True):
        record = run.record
        usages: Mapping[str, Usage | RunRecord] = record.model_usage or {
            record.model or UNKNOWN_MODEL: record
        }
        for model, used in usages.items() if counts(run) else ():
            cost = reported_cost(used.cost_usd, used.input_tokens, used.cache_read_tokens, used.output_tokens)
            if cost is None and len(usages) == 1:
                cost = whole_cost
            elif cost is None and record.cost_usd is None and model in prices:
                cost = prices[model].cost(used)
            key = (record.provider, model, record.arm, data.stored.plan.classes[record.task_id])
            rows.append((*key, 1, used.cache_read_tokens, used.output_tokens, cost))
    frame = Frame.of(spec.keys, ("counted", "cache_read_tokens", "output_tokens", "cost_usd"), rows)
    for row in metric_rows(Groups(frame, spec.keys), list(spec.values)):
        selection = {"used_model" if key == "model" else key: names for key, names in row.selection.items()}
        yield Row(row.values, selection, row.fractions)


def _cells(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    for row in _by_keys(data, spec):
        runs, passes = row.values["runs"], row.values["passes"]
        row.values["all_passed"] = passes == runs if runs else None
        yield row


def _ratios(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    baseline, medians = data.stored.plan.baseline, data.cells.values(RATIO_METRIC)
    for provider, arm, task in sorted(medians, key=lambda cell: (cell[0], cell[2], cell[1])):
        if baseline is not None and arm != baseline:
            factor = ratio(medians[provider, arm, task], medians.get((provider, baseline, task)))
            selection = counted_only({"provider": (provider,), "arm": (arm, baseline), "task": (task,)})
            yield Row({"provider": provider, "arm": arm, "task": task, "ratio": factor}, selection)


def _effects(data: RoundData, spec: TableSpec) -> Iterator[Row]:
    for effect in data.effects:
        values = {name: one.of(effect.estimate(one.measure.name)) for name, one in EFFECT_COLUMNS.items()}
        yield Row({key: getattr(effect, key) for key in spec.keys} | values, effect.selection)


def _ends(name: str, unit: Unit) -> dict[str, Unit]:
    return {f"{name}_low": unit, f"{name}_high": unit}


TABLES: Mapping[str, TableSpec] = {
    "primary": TableSpec(
        "Primary table",
        "Accuracy, tokens and tool calls for each kind of task.",
        ("provider", "arm", "task_class"),
        metric_columns("runs", "pass_rate", "median_total_tokens", "p90_total_tokens", "tokens_per_success")
        | metric_columns("graph_calls", "graph_call_rate", "shell_or_fs_calls"),
        _by_keys,
        fitted=_without_unknowns,
    ),
    "accuracy": TableSpec(
        "Accuracy",
        "The share of runs that passed, with its 95% interval.",
        ("provider", "arm"),
        metric_columns("runs", "error_runs", "passes", "pass_rate") | _ends("pass_rate", Unit.BOUND),
        _with_interval("pass_rate"),
    ),
    "scores": TableSpec(
        "Scores",
        "The mean score, which gives partial credit, and any metrics of the study's own.",
        ("provider", "arm"),
        metric_columns("runs", "mean_score"),
        _by_keys,
        applies=lambda data: data.has_scores or bool(data.stored.config.metrics),
        fitted=lambda data, spec: spec.adding(
            data, (one.name for one in data.metrics.values() if one.is_own)
        ),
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
        "How often the servers' tools were called, with the rate's 95% interval.",
        ("provider", "arm"),
        metric_columns("runs", "runs_with_graph_call", "graph_calls", "shell_or_fs_calls", "graph_call_rate")
        | _ends("graph_call_rate", Unit.BOUND),
        _with_interval("graph_call_rate"),
        applies=lambda data: SERVER_CALLS in data.call_kinds,
    ),
    "treatments": TableSpec(
        "Treatments",
        "How often each arm used a server, program or skill that the baseline lacks. n/a: it has none.",
        ("provider", "arm"),
        metric_columns("runs", "treatment_calls", "treatment_call_rate"),
        _by_keys,
        applies=lambda data: "treatment" in data.call_kinds,
    ),
    "cost": TableSpec(
        "Cost",
        "Cost in US dollars, and time by the clock.",
        ("provider", "arm"),
        metric_columns("runs", "cost_usd", "cost_per_success_usd", "wall_seconds", "median_wall_seconds"),
        _by_keys,
        fitted=_with_other_costs,
    ),
    "cells": TableSpec(
        "Cells",
        "A cell is one agent, arm and task. Its runs, and whether all of them passed (pass^k).",
        ("provider", "arm", "task"),
        metric_columns(
            "runs", "error_runs", "passes", "median_total_tokens", "graph_calls", "shell_or_fs_calls"
        )
        | {"all_passed": Unit.FLAG},
        _cells,
        fitted=_without_unknowns,
    ),
    "ratios": TableSpec(
        "Ratios",
        "An arm's median uncached tokens on each task, divided by the baseline's.",
        ("provider", "task", "arm"),
        {"ratio": Unit.RATIO},
        _ratios,
        applies=lambda data: not data.is_imported or _is_known(data, RATIO_METRIC),
    ),
    "effects": TableSpec(
        "Effects",
        "One arm against another on the same tasks, with 95% intervals.",
        ("provider", "arm", "against"),
        {name: column.unit for name, column in EFFECT_COLUMNS.items()},
        _effects,
        fitted=_with_known_effects,
    ),
    "tools": TableSpec(
        "Server tools",
        "Calls of each server's tools, and the size of the replies to those that succeeded.",
        ("tool",),
        dict.fromkeys(("invocations", "succeeded", "failed"), Unit.COUNT)
        | dict.fromkeys(("median_response_chars", "p90_response_chars"), Unit.QUANTILE),
        lambda data, _: run_tables.tool_rows(data),
        applies=lambda data: data.has_servers,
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
        "Runs that stand out, and are worth reading.",
        ("provider", "arm", "task", "seed"),
        {"outcome": Unit.TEXT, "flags": Unit.TEXT},
        lambda data, _: run_tables.anomaly_rows(data),
    ),
    "causes": TableSpec(
        "Causes",
        "The runs that failed or ended in an error, grouped by cause.",
        ("provider", "arm", "cause"),
        {"runs": Unit.COUNT},
        lambda data, _: cause_rows(data),
        applies=lambda _: False,  # These two have a page of their own.
    ),
    "token_sources": TableSpec(
        "Token sources",
        "All tokens of the runs that count, cached or not, by where they came from.",
        ("provider", "arm", "source"),
        {"tokens": Unit.COUNT},
        lambda data, _: token_source_rows(data),
        applies=lambda _: False,
    ),
}
