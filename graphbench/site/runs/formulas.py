"""How each number is made, so that the explorer can explain a clicked one and work it out again."""

from collections.abc import Collection
from typing import Any

from graphbench.analysis.measuring.effects import EFFECT_COLUMNS, EffectColumn
from graphbench.analysis.measuring.intervals import level_text
from graphbench.analysis.measuring.metrics import TOKEN_DEFINITIONS, TOKEN_LABELS, Metric
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import capitalised


def formulas(analysis: RoundAnalysis, columns: Collection[str]) -> dict[str, dict[str, Any]]:
    """By the name of a metric or an effect. `columns` are the values that the explorer has of each run."""
    found = {name: _of_metric(metric, columns) for name, metric in analysis.metrics.items()}
    for name, effect in EFFECT_COLUMNS.items():
        found[name] = _of_effect(effect, analysis.metrics[effect.measure.metric], columns, analysis.level)
    return found


def _of_metric(metric: Metric, columns: Collection[str]) -> dict[str, Any]:
    how = metric.description.replace("`total_tokens`", TOKEN_LABELS["total_tokens"])
    how = how.replace("`", "").replace("wall_seconds", "time").replace("_usd", "").replace("_", " ")
    return {
        "how": capitalised(how) + _tokens(metric),
        "statistic": _statistic(metric) if metric.column in columns else None,
        "column": metric.column,
        "unit": metric.unit,
    }


def _statistic(metric: Metric) -> str | None:
    """One of those in explorer-data.js."""
    if metric.per_success:
        return "per_success"
    if metric.is_sum:
        return "sum"
    kind = "mean" if metric.share_of else metric.name.partition("_")[0]
    return kind if kind in ("mean", "median") else None


def _of_effect(
    effect: EffectColumn, metric: Metric, columns: Collection[str], level: float
) -> dict[str, Any]:
    measure = effect.measure
    if effect.part == "n":
        return {"how": "The tasks that have graded runs in both arms."}
    how = f"On each task, one arm's {metric.label} " + (
        "is divided by the other's. The ratios are then averaged, so every task weighs the same."
        if measure.is_ratio
        else "minus the other's. The differences are then averaged, so every task weighs the same."
    )
    if measure.is_total:
        how = "What one arm cost in all, divided by what the other did, on as many runs of the same tasks."
    if effect.part != "value":
        return {"how": f"The {effect.part} end of a {level_text(level)} interval. {how}{_tokens(metric)}"}
    kind = "total" if measure.is_total else "ratio" if measure.is_ratio else "difference"
    paired = {"paired": kind, "paired_unit": measure.unit}
    return _of_metric(metric, columns) | paired | {"how": how + _tokens(metric)}


def _tokens(metric: Metric) -> str:
    is_said = metric.tokens in (None, metric.name)
    return "" if is_said else f" Tokens here are {TOKEN_DEFINITIONS[metric.column]}."
