"""Refusing a rule that cannot be judged on its round."""

import math
from collections.abc import Iterator, Mapping

from graphbench.analysis.measuring.effects import EFFECT_COLUMNS
from graphbench.analysis.measuring.metrics import (
    METRICS,
    SERVER_CALLS,
    USED_SERVER,
    Metric,
    own_metrics,
    round_metrics,
)
from graphbench.analysis.measuring.units import Unit
from graphbench.model.arms import DEFAULT_ARMS
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.plan import Plan
from graphbench.model.rule import Criterion, Quantifier, Rule
from graphbench.store.stored_round import StoredRound

_ONE_WAY = "so the result is fixed before any run"
_At = tuple[str, ...]


def validate_rule(stored: StoredRound) -> None:
    """Raise GraphbenchError, with the line in round.yaml, for a rule that is refused."""
    if stored.config_problem:
        raise stored.config_problem
    rule, metrics = stored.config.rule, round_metrics(stored.config)
    if rule is None:
        return
    for name, criterion in rule.criteria.items():
        at = ("rule", "criteria", name)
        _check_metric(stored, criterion, metrics, at)
        _check_names(stored, criterion, at)
        if criterion.metric in EFFECT_COLUMNS:
            _check_effect(stored, criterion, at)
        else:
            _check_calls(stored, criterion, metrics[criterion.metric], at)
        _check_thresholds(stored, criterion, metrics, at)
        _check_counts(stored, criterion, criterion.require, (*at, "require"))
        if rule.looks:
            _check_looks(stored, criterion, at)
    for reading, changes in rule.readings.items():
        for name, require in changes.items():
            _check_counts(stored, rule.criteria[name], require, ("rule", "readings", reading, name))
    _check_agreement(stored, rule)


def unusable_settings(stored: StoredRound) -> Iterator[GraphbenchError]:
    """Those outside the rule that would otherwise be passed over in silence."""
    for name in stored.config.metrics:
        if taken := [metric.name for metric in own_metrics(name, None, None) if metric.name in METRICS]:
            cause = f"a built-in metric is already called {taken[0]}"
            yield stored.config_error(cause, "metrics", name, remedy="Give yours another name.")
    arms = stored.plan.arms
    for index, pair in enumerate(stored.config.comparisons):
        for arm in pair:
            if stored.runs and arm not in arms:
                yield stored.config_error(
                    f"unknown arm '{arm}'", "comparisons", index, remedy=suggest(arm, arms)
                )


def dimension_values(plan: Plan) -> dict[str, tuple[str, ...]]:
    """The planned names in each dimension."""
    classes = tuple(sorted(set(plan.classes.values())))
    return {"provider": plan.providers, "arm": plan.arms, "task": plan.tasks, "task_class": classes}


def _check_metric(stored: StoredRound, criterion: Criterion, metrics: Mapping[str, Metric], at: _At) -> None:
    name = criterion.metric
    if name in metrics or name in EFFECT_COLUMNS:
        return
    own = name.partition("_")[2]
    remedy = suggest(name, [*metrics, *EFFECT_COLUMNS])
    if name.startswith(("mean_", "median_")) and any(
        own in (run.record.metrics or ()) for run in stored.runs
    ):
        remedy = f"The records have it. Declare it in round.yaml: `metrics: {{{own}: {{}}}}`."
    raise stored.config_error(f"unknown metric '{name}'", *at, "metric", remedy=remedy)


def _check_names(stored: StoredRound, criterion: Criterion, at: _At) -> None:
    known = dimension_values(stored.full_plan)
    if not stored.config.arms:  # a default arm that has no runs yet is unknown data, not an unknown name
        known["arm"] = tuple(dict.fromkeys((*known["arm"], *DEFAULT_ARMS)))
    for key, where in (("where", criterion.where), ("relative_to", criterion.relative_to)):
        for dimension, name in where.as_dict().items() if where else ():
            if known[dimension] and name not in known[dimension]:
                remedy = suggest(name, known[dimension])
                raise stored.config_error(f"unknown {dimension} '{name}'", *at, key, dimension, remedy=remedy)


def _check_effect(stored: StoredRound, criterion: Criterion, at: _At) -> None:
    arm, other = criterion.where.arm, criterion.relative_to
    if arm is None:
        cause = f"{criterion.metric} compares two arms, and the criterion names none"
        raise stored.config_error(cause, *at, "where", remedy="Add `where: {arm: NAME}`.")
    if other is not None and other.as_dict().keys() != {"arm"}:
        cause = f"{criterion.metric} can only be relative to another arm"
        raise stored.config_error(cause, *at, "relative_to", remedy="Write `relative_to: {arm: NAME}`.")
    if other is None and stored.plan.baseline in (None, arm):
        cause = f"'{arm}' is the baseline" if stored.plan.baseline else "the round has no baseline"
        remedy = "Say which arm to compare it with: `relative_to: {arm: NAME}`."
        raise stored.config_error(f"{cause}, so there is nothing to compare", *at, "where", remedy=remedy)


def _check_looks(stored: StoredRound, criterion: Criterion, at: _At) -> None:
    """Only an interval can be widened to allow for the looks."""
    column = EFFECT_COLUMNS.get(criterion.metric)
    if column is None or column.part not in ("low", "high"):
        cause = f"with `looks`, every criterion must be on an interval's end, and {criterion.metric} is not"
        remedy = "Use one such as pass_rate_difference_low or cost_ratio_high, or remove `looks`."
        raise stored.config_error(cause, *at, "metric", remedy=remedy)
    wrong, right = ("at_most", "at_least") if column.part == "low" else ("at_least", "at_most")
    if getattr(criterion, wrong) is not None:
        cause = f"{criterion.metric} with {wrong} is met most easily by few tasks, so a look cannot judge it"
        raise stored.config_error(cause, *at, wrong, remedy=f"Give only {right}, or remove `looks`.")
    if criterion.where.task_class or any(step.dimension == "task_class" for step in criterion.require):
        cause = "looks are spaced over all the tasks, so they cannot judge one task_class"
        raise stored.config_error(
            cause, *at, remedy="Take it out of `where` and `require`, or remove `looks`."
        )
    if any(run.record.source for run in stored.all_runs):
        cause = "imported runs were not made in the order that `looks` needs"
        raise stored.config_error(cause, "rule", "looks", remedy="Remove `looks`.")


def _check_calls(stored: StoredRound, criterion: Criterion, metric: Metric, at: _At) -> None:
    name = criterion.where.arm or ""
    if name not in stored.plan.given:
        return
    if metric.column in (f"{SERVER_CALLS}_calls", USED_SERVER) and not stored.plan.given[name].has_server:
        cause = f"the arm '{name}' has no server, {_ONE_WAY}"
        raise stored.config_error(cause, *at, "where", "arm", remedy="Name an arm that has them.")
    if metric.column in ("treatment_calls", "used_treatment"):
        for key, where in (("where", criterion.where), ("relative_to", criterion.relative_to)):
            if where and where.arm and not stored.plan.treatments(where.arm):
                cause = f"the arm '{where.arm}' has no server, program or skill of its own to call"
                raise stored.config_error(cause, *at, key, "arm", remedy="Name an arm that has one.")


def _possible(criterion: Criterion, metrics: Mapping[str, Metric]) -> tuple[float, float, str]:
    """The lowest and highest value that there can be, and a reminder of the scale."""
    if column := EFFECT_COLUMNS.get(criterion.metric):
        if column.unit is Unit.POINTS:
            return -1, 1, "A difference lies between -1 and 1: write -5% or -0.05 for five points less."
    elif (metric := metrics[criterion.metric]).is_own:
        return -math.inf, math.inf, ""
    elif metric.is_fraction and criterion.relative_to is None:
        return 0, 1, "A rate or a score lies between 0 and 1: write 20% or 0.20."
    return 0, math.inf, "Values are never negative."


def _check_thresholds(
    stored: StoredRound, criterion: Criterion, metrics: Mapping[str, Metric], at: _At
) -> None:
    where, other = criterion.where.as_dict(), criterion.relative_to
    if other is not None and where | other.as_dict() == where:
        cause = f"the runs are compared with themselves, {_ONE_WAY}"
        raise stored.config_error(cause, *at, "relative_to", remedy="Name the arm to compare with.")
    (low, high), (lowest, highest, scale) = criterion.bounds, _possible(criterion, metrics)
    never, always = max(low, lowest) > min(high, highest), low <= lowest and high >= highest
    if never or always:
        key = "at_most" if criterion.at_least is None or high < lowest else "at_least"
        cause = f"{'no' if never else 'every'} value meets this threshold, {_ONE_WAY}"
        remedy = f"{scale} Choose one that the runs could miss or meet.".lstrip()
        raise stored.config_error(cause, *at, key, remedy=remedy)


def _check_counts(
    stored: StoredRound, criterion: Criterion, require: tuple[Quantifier, ...], at: _At
) -> None:
    known, column = dimension_values(stored.full_plan), EFFECT_COLUMNS.get(criterion.metric)
    is_per_task = criterion.where.task or any(step.dimension == "task" for step in require)
    if column and column.part in ("low", "high") and is_per_task:
        cause = f"{criterion.metric} is an interval over several tasks, so one task has none"
        raise stored.config_error(cause, *at, remedy="Take `task` out of `where` and `require`.")
    for index, quantifier in enumerate(require):
        dimension = quantifier.dimension
        # Without a list in round.yaml or task files, more may yet be run.
        is_listed = stored.config.providers if dimension == "provider" else stored.tasks
        total = 1 if dimension in criterion.where.as_dict() else len(known[dimension]) if is_listed else 0
        if total and quantifier.needed(total) > total:
            cause = f"it asks for {quantifier.at_least} of {dimension} and the round has {total}, {_ONE_WAY}"
            raise stored.config_error(cause, *at, index, remedy="Ask for fewer, or use a percentage.")


def _check_agreement(stored: StoredRound, rule: Rule) -> None:
    """Two criteria that measure the same groups, one of them in every group, must leave room for both."""
    criteria = list(rule.criteria.items())
    for index, (name, one) in enumerate(criteria):
        for earlier, other in criteria[:index]:
            if _subject(one) != _subject(other) or not any({name, earlier} <= set(way) for way in rule.ways):
                continue
            everywhere = any(all(step.all for step in criterion.require) for criterion in (one, other))
            if everywhere and max(one.bounds[0], other.bounds[0]) > min(one.bounds[1], other.bounds[1]):
                cause = f"no value meets both '{earlier}' and '{name}', {_ONE_WAY}"
                raise stored.config_error(cause, "rule", "criteria", name, remedy="Change one threshold.")


def _subject(criterion: Criterion) -> tuple[object, ...]:
    dimensions = {step.dimension for step in criterion.require}
    return criterion.metric, criterion.where, criterion.relative_to, dimensions
