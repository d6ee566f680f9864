"""Refusing a rule that cannot be judged on its round."""

import math

from graphbench.analysis.metrics import METRICS
from graphbench.model.arms import DEFAULT_ARMS
from graphbench.model.errors import suggest
from graphbench.model.plan import Plan
from graphbench.model.rule import Criterion, Quantifier, Rule
from graphbench.store.rounds import StoredRound

_ONE_WAY = "so the rule cannot come out both ways"
_GRAPH_METRICS = ("graph_calls", "graph_call_rate", "runs_with_graph_call")


def validate_rule(stored: StoredRound) -> None:
    """Raise GraphbenchError, with the line in round.yaml, for a rule that is refused."""
    if stored.config_problem:
        raise stored.config_problem
    rule = stored.config.rule
    if rule is None:
        return
    for name, criterion in rule.criteria.items():
        at = ("rule", "criteria", name)
        _check_names(stored, criterion, at)
        _check_thresholds(stored, criterion, at)
        _check_counts(stored, criterion, criterion.require, (*at, "require"))
    for reading, changes in rule.readings.items():
        for name, require in changes.items():
            _check_counts(stored, rule.criteria[name], require, ("rule", "readings", reading, name))
    _check_agreement(stored, rule)


def dimension_values(plan: Plan) -> dict[str, tuple[str, ...]]:
    """The planned names in each dimension."""
    classes = tuple(sorted(set(plan.classes.values())))
    return {"provider": plan.providers, "arm": plan.arms, "task": plan.tasks, "task_class": classes}


def _check_names(stored: StoredRound, criterion: Criterion, at: tuple[str, ...]) -> None:
    if criterion.metric not in METRICS:
        cause = f"unknown metric '{criterion.metric}'"
        raise stored.config_error(cause, *at, "metric", remedy=suggest(criterion.metric, METRICS))
    known = dimension_values(stored.plan)
    if not stored.config.arms:  # a default arm that has no runs yet is unknown data, not an unknown name
        known["arm"] = tuple(dict.fromkeys((*known["arm"], *DEFAULT_ARMS)))
    for key, where in (("where", criterion.where), ("relative_to", criterion.relative_to)):
        for dimension, name in where.as_dict().items() if where else ():
            if known[dimension] and name not in known[dimension]:
                remedy = suggest(name, known[dimension])
                raise stored.config_error(f"unknown {dimension} '{name}'", *at, key, dimension, remedy=remedy)


def _check_thresholds(stored: StoredRound, criterion: Criterion, at: tuple[str, ...]) -> None:
    where, other = criterion.where.as_dict(), criterion.relative_to
    if other is not None and where | other.as_dict() == where:
        cause = f"the runs are compared with themselves, {_ONE_WAY}"
        raise stored.config_error(cause, *at, "relative_to", remedy="Name the arm to compare with.")
    arm = stored.plan.given.get(criterion.where.arm or "")
    if criterion.metric in _GRAPH_METRICS and arm is not None and not arm.has_server:
        cause = f"the arm '{criterion.where.arm}' has no graph tools, {_ONE_WAY}"
        raise stored.config_error(cause, *at, "where", "arm", remedy="Name an arm that has them.")
    is_rate = other is None and METRICS[criterion.metric].share_of is not None
    highest = 1.0 if is_rate else math.inf
    low, high = criterion.bounds
    never, always = max(low, 0) > min(high, highest), low <= 0 and high >= highest
    if never or always:
        key = "at_most" if criterion.at_least is None or high < 0 else "at_least"
        scale = "A rate lies between 0 and 1: write 20% or 0.20." if is_rate else "Values are never negative."
        cause = f"{'no' if never else 'every'} value meets this threshold, {_ONE_WAY}"
        raise stored.config_error(
            cause, *at, key, remedy=f"{scale} Choose one that the runs could miss or meet."
        )


def _check_counts(
    stored: StoredRound, criterion: Criterion, require: tuple[Quantifier, ...], at: tuple[str, ...]
) -> None:
    known = dimension_values(stored.plan)
    for index, quantifier in enumerate(require):
        dimension = quantifier.dimension
        # Without a list in round.yaml or task files, more may yet be run.
        settled = stored.config.providers if dimension == "provider" else stored.tasks
        total = 1 if dimension in criterion.where.as_dict() else len(known[dimension]) if settled else 0
        if total and quantifier.needed(total) > total:
            cause = f"it asks for {quantifier.at_least} of {dimension} and the round has {total}, {_ONE_WAY}"
            raise stored.config_error(cause, *at, index, remedy="Ask for fewer, or use a percentage.")


def _check_agreement(stored: StoredRound, rule: Rule) -> None:
    """Two criteria that measure the same groups, one of them in every group, must leave room for both."""
    criteria = list(rule.criteria.items())
    for index, (name, one) in enumerate(criteria):
        for earlier, other in criteria[:index]:
            if _subject(one) != _subject(other):
                continue
            everywhere = any(all(step.all for step in criterion.require) for criterion in (one, other))
            if everywhere and max(one.bounds[0], other.bounds[0]) > min(one.bounds[1], other.bounds[1]):
                cause = f"no value meets both '{earlier}' and '{name}', {_ONE_WAY}"
                raise stored.config_error(cause, "rule", "criteria", name, remedy="Change one threshold.")


def _subject(criterion: Criterion) -> tuple[object, ...]:
    dimensions = {step.dimension for step in criterion.require}
    return criterion.metric, criterion.where, criterion.relative_to, dimensions
