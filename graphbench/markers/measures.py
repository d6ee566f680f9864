"""Marked numbers that are a metric: alone, against other runs, or group by group."""

import math
import re
from dataclasses import dataclass, replace

from graphbench.analysis.counting import counted_only
from graphbench.analysis.deciding.criteria import margin_within
from graphbench.analysis.measuring.frame import DIMENSIONS, Frame
from graphbench.analysis.measuring.metrics import Groups, ratio, select
from graphbench.analysis.measuring.pairing import CELL, paired
from graphbench.analysis.measuring.units import UNKNOWN, Unit
from graphbench.analysis.round import RoundAnalysis
from graphbench.markers.query import FILTERS, Query, known_names, names_in, round_named
from graphbench.markers.values import ComputedValue, Spelling, combined, figure_of, spell, spell_fraction
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.record import Selection
from graphbench.store.layout import round_number

_ERRORS: Selection = {"outcome": ("error",)}
_WITH_ERRORS: dict[str, Selection] = {"all_runs": {}, "error_runs": _ERRORS, "error_cost_usd": _ERRORS}
_RUNS_BEHIND = _WITH_ERRORS | {"passes": {"outcome": ("pass",)}, "fails": {"outcome": ("fail",)}}
_WHOLES = dict.fromkeys(("passes", "fails", "runs_with_graph_call", "runs_with_treatment_call"), "runs") | {
    "error_runs": "all_runs"
}


Answer = tuple[ComputedValue, Selection]
"""A value, and the runs behind it in the query's round."""


@dataclass(frozen=True)
class _Side:
    """Some runs of a round."""

    analysis: RoundAnalysis
    where: Selection
    only: Frame | None = None
    """The rows to choose from, when not all the round's."""

    def rows(self) -> Frame:
        return select(self.analysis.frame if self.only is None else self.only, self.where)

    def groups(self) -> tuple[Groups, tuple[str, ...]]:
        """Groups that hold these runs, and their key. The round's own are kept, which is much quicker."""
        is_plain = "seed" not in self.where and all(len(names) == 1 for names in self.where.values())
        if self.only is not None or not is_plain:
            return Groups(self.rows()), ()
        by = [key for key in FILTERS if key in self.where]
        return self.analysis.groups(*by), tuple(self.where[key][0] for key in by)

    def value(self, metric: str) -> float | None:
        groups, key = self.groups()
        return groups.values(metric).get(key, 0 if metric in ("runs", "error_runs", "all_runs") else None)

    def within(self, dimension: str, name: str) -> "_Side":
        return replace(self, where={**self.where, dimension: (name,)})


def interval_figure(form: str | None, value: Spelling, low: Spelling, high: Spelling) -> ComputedValue:
    """`form` is `low`, `high` or `interval`."""
    if form != "interval" or not low.parts:
        return ComputedValue(high if form == "high" else low)
    return ComputedValue(combined("{} to {}", low, high), combined("{} ({} to {})", value, low, high))


def measure(query: Query) -> Answer:
    metric = query.words[0]
    grouping = ("at_least", "at_most") if "per" in query.options else ()
    query.accept(*FILTERS, "relative_to", "as", "digits", "per", *grouping)
    own = _Side(query.analysis, query.where)
    other = _other_side(query, own) if "relative_to" in query.options else None
    _refuse_misleading(metric, own)
    if other is not None:
        own, other = _on_common_cells(metric, own, other)
    if "per" in query.options:
        figure = _group_by_group(query, own, other)
    else:
        figure = _alone(query, own) if other is None else _against(query, own, other)
    where = dict(own.where)
    if other is not None and other.analysis is own.analysis:
        where = {key: tuple(dict.fromkeys((*where[key], *other.where[key]))) for key in where}
    return figure, {**_RUNS_BEHIND.get(metric, counted_only({})), **where}


def _refuse_misleading(metric: str, side: _Side) -> None:
    """Filters that would quietly match no value."""
    if "error" in side.where.get("outcome", ()) and metric not in _WITH_ERRORS:
        raise GraphbenchError(f"'{metric}' leaves error runs out", remedy="Count them with error_runs.")
    for model in set(side.where.get("model", ())).difference(side.analysis.runs.labels["model"].names):
        remedy = "Add table=models for its own usage."
        raise GraphbenchError(f"no run had {model} as its main model", remedy=remedy)


def _alone(query: Query, side: _Side) -> ComputedValue:
    metric, digits, (groups, key) = query.analysis.metric(query.words[0]), query.digits, side.groups()
    value, fraction = side.value(metric.name), groups.fractions(metric.name).get(key)
    if metric.name in _WHOLES and value is not None:
        fraction = int(value), int(side.value(_WHOLES[metric.name]) or 0)
    is_share = metric.share_of is not None or metric.name in _WHOLES
    form = query.choice("as", ("fraction", "percent", "interval", "low", "high") if is_share else ())
    if form is None and key not in groups.without_success(metric.name):
        return figure_of(value, metric.unit, fraction, digits)
    if fraction is None or (estimate := groups.intervals(metric.name).get(key)) is None:
        return ComputedValue(Spelling(UNKNOWN))
    if form == "fraction":
        return ComputedValue(spell_fraction(fraction))
    if form == "percent":
        return figure_of(estimate.value, Unit.SHARE, digits=digits)
    ends = (estimate.value, estimate.low, estimate.high)
    return interval_figure(form, *(spell(end, Unit.BOUND, digits) for end in ends))


def _against(query: Query, own: _Side, other: _Side) -> ComputedValue:
    metric, digits = query.analysis.metric(query.words[0]), query.digits
    value, baseline = own.value(metric.name), other.value(metric.name)
    form = query.choice("as", ("ratio", "percent", "change", "saving", "difference"))
    factor = ratio(value, baseline)
    if form == "difference":
        difference = None if value is None or baseline is None else value - baseline
        return figure_of(difference, Unit.POINTS if metric.share_of else metric.unit, digits=digits)
    if form in (None, "ratio") or factor is None:
        return figure_of(factor, Unit.RATIO, digits=digits)
    shown, sign = {"percent": (factor, ""), "change": (factor - 1, "+"), "saving": (1 - factor, "")}[form]
    return ComputedValue(Spelling(f"{shown:{sign}z,.{digits or 0}%}", ((shown, Unit.RATIO),)))


def _group_by_group(query: Query, own: _Side, other: _Side | None) -> ComputedValue:
    """How many groups lie within a bound, or the lowest and highest of their values."""
    metric, digits, dimension = query.analysis.metric(query.words[0]), query.digits, query.options["per"]
    query.choice("per", DIMENSIONS)
    # The side that is compared with follows each group, unless that is what it differs in.
    follows = other is not None and other.where.get(dimension) == own.where.get(dimension)
    values = []
    for name in own.where.get(dimension) or known_names(own.analysis, dimension):
        one = own.within(dimension, name)
        if other is None:
            value = one.value(metric.name)
        elif follows:
            value = ratio(one.value(metric.name), other.within(dimension, name).value(metric.name))
        else:
            value = ratio(*(side.value(metric.name) for side in _on_common_cells(metric.name, one, other)))
        values += [] if value is None else [value]
    if query.options.keys() & {"at_least", "at_most"}:
        bounds = query.number("at_least", -math.inf), query.number("at_most", math.inf)
        return count_figure(query, sum(margin_within(value, *bounds) >= 0 for value in values), len(values))
    unit = metric.unit if other is None else Unit.RATIO
    low, high = (spell(pick(values, default=None), unit, digits) for pick in (min, max))
    form = query.choice("as", ("min", "max", "range"))
    if form in ("min", "max") or not values:
        return ComputedValue(low if form == "min" else high)
    return ComputedValue(combined("{} to {}", low, high))


def count_figure(query: Query, part: int, whole: int) -> ComputedValue:
    form = query.choice("as", ("fraction", "percent"))
    if form == "percent":
        return figure_of(ratio(part, whole), Unit.RATE, digits=query.digits)
    fraction = part, whole
    return ComputedValue(spell_fraction(fraction)) if form else figure_of(part, Unit.COUNT, fraction)


def _other_side(query: Query, own: _Side) -> _Side:
    """`relative_to` is a name, with `KEY:` before it if that could be several things."""
    text = query.options["relative_to"]
    keys = ("arm", "provider", "task", "task_class", "model")
    if match := re.fullmatch(rf"(round|{'|'.join(keys)})[:=](.+)", text):
        key, name = match[1], match[2]
    else:
        meant = [key for key in keys if text in known_names(own.analysis, key)]
        meant += ["round"] if round_number(text.rpartition("/")[2]) is not None else []
        if not meant:
            known = (name for key in keys for name in known_names(own.analysis, key))
            raise GraphbenchError(f"unknown relative_to={text}", remedy=suggest(text, known))
        if len(meant) > 1:
            remedy = f"Write relative_to={meant[0]}:{text}."
            raise GraphbenchError(f"'{text}' could be the {' or the '.join(meant)}", remedy=remedy)
        key, name = meant[0], text
    if key == "round":
        other = round_named(name, query.study, own.analysis)
        other.metric(query.words[0])  # a round's own metric may be unknown to the other
        return _Side(other, own.where)
    if key not in own.where and query.options.get("per") != key:
        raise GraphbenchError(
            f"it does not say which {key} to compare with {name}", remedy=f"Add {key}=NAME."
        )
    return _Side(own.analysis, {**own.where, key: names_in(own.analysis, key, name)})


def _on_common_cells(metric: str, own: _Side, other: _Side) -> tuple[_Side, _Side]:
    differing = [key for key in FILTERS if own.where.get(key) != other.where.get(key)]
    whole = own.rows(), other.rows()
    kept = paired(*whole, metric, differing)
    if all(len(part) == len(rows) for part, rows in zip(kept, whole, strict=True)):
        return own, other
    left = {key: set(kept[0][key]) for key in CELL if key not in differing}
    # So that the link leads to the runs that are left.
    narrowed = {
        key: tuple(sorted(names))
        for key, names in left.items()
        if names and names == set(kept[1][key]) and any(names != set(rows[key]) for rows in whole)
    }
    return (
        _Side(own.analysis, {**own.where, **narrowed}, kept[0]),
        _Side(other.analysis, {**other.where, **narrowed}, kept[1]),
    )
