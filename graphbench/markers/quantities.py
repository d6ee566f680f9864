"""Everything that a marked number can ask for."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from graphbench.analysis.counting import counted_only
from graphbench.analysis.deciding.criteria import CriterionResult
from graphbench.analysis.deciding.verdict import Verdict
from graphbench.analysis.measuring.frame import DIMENSIONS
from graphbench.analysis.measuring.metrics import select
from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.tabulating.table import Table
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.markers.measures import Answer, count_figure, interval_figure, measure
from graphbench.markers.query import FILTERS, Query, names_in
from graphbench.markers.values import ComputedValue, Spelling, figure_of, spell
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.words import joined
from graphbench.report.effects import DEFAULT_AIM
from graphbench.report.verdict import STATUS_WORDS


def answer(query: Query) -> Answer:
    """Raises GraphbenchError for a query that cannot be answered."""
    if len(query.words) != 1:
        raise GraphbenchError(
            f"a marker names one quantity, and this has {joined(query.words, most=4) or 'none'}",
            remedy="Write the rest as key=value, as in pass_rate arm=hybrid.",
        )
    name = query.words[0]
    tables = [table for table, spec in TABLES.items() if name in spec.values]
    if "table" in query.options and tables:
        return _table_cell(query, query.choice("table", tables) or "")
    if name in query.analysis.metrics:
        return measure(query)
    if name in QUANTITIES:
        return QUANTITIES[name](query)
    if tables:
        return _table_cell(query, tables[0])
    columns = (column for spec in TABLES.values() for column in spec.values)
    known = dict.fromkeys((*query.analysis.metrics, *QUANTITIES, *columns))
    raise GraphbenchError(f"unknown quantity '{name}'", remedy=suggest(name, known))


def filtered_table(query: Query, name: str) -> Table:
    """The rows whose keys the query names."""
    table, where = query.analysis.table(name), query.where
    if "tool" in query.options:
        tools = [row.values["tool"] for row in table.rows]
        where["tool"] = tuple(query.options["tool"].split(","))
        for tool in set(where["tool"]).difference(tools) if tools else ():
            raise GraphbenchError(f"no run called the tool '{tool}'", remedy=suggest(tool, tools))
    if "against" in query.options:
        where["against"] = names_in(query.analysis, "arm", query.options["against"])
    rows = (row for row in table.rows if all(str(row.values[key]) in names for key, names in where.items()))
    return replace(table, rows=tuple(rows))


def _against_the_baseline(query: Query) -> Query:
    """Unless it names another arm."""
    baseline = query.analysis.stored.plan.baseline
    return replace(query, options={"against": baseline, **query.options}) if baseline else query


def _table_cell(query: Query, name: str) -> Answer:
    column, keys = query.words[0], TABLES[name].keys
    query.accept(*keys, "table", "as", "digits")
    table = filtered_table(_against_the_baseline(query) if "against" in keys else query, name)
    digits = query.digits
    if len(table.rows) > 1:
        open_keys = [key for key in keys if len({row.values[key] for row in table.rows}) > 1]
        remedy = f"Add {joined([f'{key}=NAME' for key in open_keys])}."
        raise GraphbenchError(f"{len(table.rows)} rows of the table {name} match", remedy=remedy)
    if column not in table.exported:
        raise GraphbenchError(
            f"this round's table {name} has no {column}", remedy=suggest(column, table.columns)
        )
    units = TABLES[name].values
    form = query.choice("as", ("interval", "low", "high") if f"{column}_low" in units else ())
    if not table.rows:
        return figure_of(None, units[column]), query.where
    row = table.rows[0]
    if form is None:
        figure = figure_of(row.values[column], units[column], row.fractions.get(column), digits)
    else:
        ends = (column, f"{column}_low", f"{column}_high")
        figure = interval_figure(form, *(spell(row.values[end], units[end], digits) for end in ends))
    return figure, row.selection


def _planned(*dimensions: str, seeded: bool = False) -> Callable[[Query], Answer]:
    """Counts what is distinct in these dimensions among the planned cells."""

    def count(query: Query) -> Answer:
        query.accept(*DIMENSIONS)
        plan, where = query.analysis.stored.plan, query.where
        cells = (cell._asdict() | {"task_class": plan.classes[cell.task]} for cell in plan.cells)
        if not plan.providers:  # a round that has only its tasks so far
            cells = (
                {"provider": "", "arm": arm, "task": task, "task_class": plan.classes[task]}
                for arm in plan.arms
                for task in plan.tasks
                if "provider" not in dimensions
            )
        distinct = {
            tuple(cell[dimension] for dimension in dimensions)
            for cell in cells
            if all(cell[key] in names for key, names in where.items())
        }
        excluded = sum(key.cell in distinct for key in plan.left_out) if seeded else 0
        return figure_of(len(distinct) * (len(plan.seeds) if seeded else 1) - excluded, Unit.COUNT), where

    return count


def _model(query: Query) -> Answer:
    query.accept(*DIMENSIONS)
    where = counted_only(query.where)
    return figure_of(
        joined(sorted(set(select(query.analysis.runs, where)["model"]))) or None, Unit.TEXT
    ), where


def _reached(query: Query) -> Verdict:
    analysis = query.analysis
    if analysis.verdict is None:
        why = "its rule cannot be read" if analysis.rule_problem else "it has no rule"
        remedy = "Fix `rule` in its round.yaml, or remove the marker."
        raise GraphbenchError(f"round {analysis.stored.name} has no verdict: {why}", remedy=remedy)
    return analysis.verdict


def _verdict(query: Query) -> Answer:
    query.accept("reading")
    verdict = _reached(query)
    reading = query.choice("reading", verdict.readings)
    return figure_of(verdict.readings[reading] if reading else verdict.verdict, Unit.TEXT), counted_only({})


def _decision(query: Query) -> Answer:
    query.accept()
    decision = query.analysis.stored.config.decision
    return figure_of(decision.outcome if decision else None, Unit.TEXT), {}


def _judgement(query: Query) -> CriterionResult:
    criteria = {result.name: result for result in _reached(query).criteria}
    name = query.choice("criterion", criteria)
    if name is None and len(criteria) > 1:
        raise GraphbenchError(
            "it names no criterion", remedy=f"Add criterion=NAME, of {joined(list(criteria))}."
        )
    return criteria[name] if name else next(iter(criteria.values()))


def _judged_runs(result: CriterionResult) -> dict[str, tuple[str, ...]]:
    """Every run behind the criterion's groups."""
    selections = [group.selection for group in result.groups]
    shared = [key for key in (selections[0] if selections else ()) if all(key in one for one in selections)]
    return {key: tuple(dict.fromkeys(n for one in selections for n in one[key])) for key in shared}


def _status(query: Query) -> Answer:
    query.accept("criterion")
    result = _judgement(query)
    spellings = Spelling(STATUS_WORDS[result.status]), Spelling(result.status)
    return ComputedValue(*spellings), _judged_runs(result)


def _threshold(query: Query) -> Answer:
    query.accept("criterion", "as", "digits")
    result = _judgement(query)
    limits = result.criterion.model_dump(include={"at_least", "at_most"}, exclude_none=True)
    limit = limits[query.choice("as", limits) or next(iter(limits))]
    return figure_of(limit, result.unit, digits=query.digits), _judged_runs(result)


def _groups(status: str | None) -> Callable[[Query], Answer]:
    def count(query: Query) -> Answer:
        result = _judgement(query)
        query.accept("criterion", "as", "digits", *(step.dimension for step in result.criterion.require))
        where = query.where
        groups = [one for one in result.groups if all(one.key[key] in names for key, names in where.items())]
        part = sum(status in (None, group.status) for group in groups)
        return count_figure(query, part, len(groups)), _judged_runs(result) | where

    return count


def _tasks_needed(query: Query) -> Answer:
    query = _against_the_baseline(query)
    query.accept("provider", "arm", "against", "points" if "points" in query.options else "ratio")
    keys = {key: value for key, value in query.options.items() if key not in ("points", "ratio")}
    _, selection = _table_cell(replace(query, words=("tasks",), options=keys), "effects")
    factor, points = query.number("ratio", DEFAULT_AIM.ratio), query.number("points", 10)
    if factor < 1.001 or points < 0.1:
        raise GraphbenchError("no round could detect that", remedy="Give ratio=1.3 or points=10, or more.")
    where = query.where
    aim = ("pass_rate_difference", points / 100) if "points" in query.options else ("token_ratio", factor)
    needs = (
        effect.tasks_needed(*aim)
        for effect in query.analysis.effects
        if all(getattr(effect, key) in names for key, names in where.items())
        and effect.against == query.options.get("against", effect.against)
    )
    return figure_of(next(needs, None), Unit.COUNT), selection


def _flagged_runs(query: Query) -> Answer:
    query.accept("finding", "as", "digits", *FILTERS)
    findings = query.findings(query.analysis)
    code = query.choice("finding", findings)
    if code is None:
        raise GraphbenchError("it names no finding", remedy="Add one, as in finding=own-files-seen.")
    flagged = {run for one in findings[code] for run in one.runs}
    runs = select(query.analysis.runs, query.where)["run"].tolist()
    figure = count_figure(query, len(flagged.intersection(runs)), len(runs))
    return figure, query.where | {"finding": (code,)}


QUANTITIES: Mapping[str, Callable[[Query], Answer]] = {
    "providers": _planned("provider"),
    "arms": _planned("arm"),
    "tasks": _planned("task"),
    "task_classes": _planned("task_class"),
    "seeds": _planned(seeded=True),
    "cells": _planned("provider", "arm", "task"),
    "planned_runs": _planned("provider", "arm", "task", seeded=True),
    "model": _model,
    "verdict": _verdict,
    "decision": _decision,
    "status": _status,
    "threshold": _threshold,
    "groups": _groups(None),
    "groups_met": _groups("met"),
    "groups_unmet": _groups("unmet"),
    "groups_unknown": _groups("unknown"),
    "tasks_needed": _tasks_needed,
    "flagged_runs": _flagged_runs,
}
"""Besides the metrics and the tables' columns."""
