"""The rule's verdict, and how firm it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.criteria import CriterionResult, Evaluator, Status, at_least
from graphbench.analysis.metrics import TOKEN_DEFINITIONS, get_metric
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunKey
from graphbench.model.rule import UNDETERMINED, Decision, Rule
from graphbench.store.rounds import StoredRound

Registration = Literal["registered", "changed", "transcribed", "pending"]
"""The rule's hash is in every sweep; another hash is in one; some have none; nothing has run yet."""


@dataclass(frozen=True)
class Sensitivity:
    """The verdict under other choices that were open to the analyst."""

    token_definitions: Mapping[str, str]
    """By definition; empty when the rule does not count tokens."""
    errors_as_failures: str
    without_task: Mapping[str, str]
    """By the task left out; empty for a round of one task."""
    planned_seeds_only: str | None
    """None when there are no others."""


@dataclass(frozen=True)
class Verdict:
    rule: Rule
    verdict: str
    """The rule's `if_met` or `otherwise`, or `undetermined`."""
    status: Status
    criteria: tuple[CriterionResult, ...]
    readings: Mapping[str, str]
    sensitivity: Sensitivity
    decision: Decision | None
    registration: Registration
    planned_runs: int
    absent_runs: tuple[RunKey, ...]
    error_runs: int
    unplanned_runs: tuple[RunKey, ...]
    """In cells that the plan does not have, so they decided nothing."""

    @property
    def departs(self) -> bool:
        """Whether people decided something other than what the rule says."""
        return self.decision is not None and self.decision.outcome.casefold() != self.verdict.casefold()


def reach_verdict(data: RoundData, rule: Rule) -> Verdict:
    """`rule` has passed `validate_rule`."""
    stored = data.stored
    evaluator = Evaluator(data.frame, stored.plan)
    criteria = tuple(evaluator.evaluate(*item) for item in rule.criteria.items())
    status = _all_of([result.status for result in criteria])
    planned = list(stored.plan.runs())
    return Verdict(
        rule=rule,
        verdict=_word(rule, status),
        status=status,
        criteria=criteria,
        readings={name: _conclude(evaluator, _read_as(rule, name)) for name in rule.readings},
        sensitivity=_sensitivity(data, rule, evaluator),
        decision=stored.config.decision,
        registration=registration(stored),
        planned_runs=len(planned),
        absent_runs=tuple(key for key in planned if key not in stored.by_key),
        error_runs=len(stored.runs) - len(counted_runs(stored)),
        unplanned_runs=tuple(stored.plan.unplanned_runs(stored.by_key)),
    )


def registration(stored: StoredRound) -> Registration:
    stamps = {*(sweep.order.rule_hash for sweep in stored.sweeps), *stored.rule_stamps.values()}
    if stamps - {None, stored.rule_hash}:
        return "changed"
    if None in stamps:
        return "transcribed"
    return "registered" if stamps else "pending"


def _sensitivity(data: RoundData, rule: Rule, evaluator: Evaluator) -> Sensitivity:
    stored, plan, runs, frame = data.stored, data.stored.plan, data.runs, data.frame
    used = {get_metric(criterion.metric).tokens for criterion in rule.criteria.values()} - {None}
    others = [name for name in TOKEN_DEFINITIONS if used and used != {name}]
    # An error run's tokens stay out: format 0 writes zeros for what it never learnt.
    as_failures = frame.assign(passed=runs["passed"], used_graph=runs["used_graph"])
    has_extra = bool(plan.extra_runs(stored.by_key))
    return Sensitivity(
        token_definitions={
            name: _conclude(
                Evaluator(frame.assign(**dict.fromkeys(TOKEN_DEFINITIONS, frame[name])), plan), rule
            )
            for name in others
        },
        errors_as_failures=_conclude(Evaluator(as_failures, plan), rule),
        without_task={
            task: _conclude_without(evaluator, rule, task) for task in plan.tasks if len(plan.tasks) > 1
        },
        planned_seeds_only=_conclude(Evaluator(frame[frame["seed"].isin(plan.seeds)], plan), rule)
        if has_extra
        else None,
    )


def _read_as(rule: Rule, reading: str) -> Rule:
    changed = {
        name: rule.criteria[name].model_copy(update={"require": require})
        for name, require in rule.readings[reading].items()
    }
    return rule.model_copy(update={"criteria": rule.criteria | changed})


def _conclude(evaluator: Evaluator, rule: Rule) -> str:
    return _word(rule, _all_of([evaluator.evaluate(*item).status for item in rule.criteria.items()]))


def _conclude_without(evaluator: Evaluator, rule: Rule, task: str) -> str:
    return _word(rule, _all_of([evaluator.status_without(item, task) for item in rule.criteria.values()]))


def _all_of(statuses: Sequence[Status]) -> Status:
    return at_least(len(statuses), statuses)


def _word(rule: Rule, status: Status) -> str:
    return {"met": rule.if_met, "unmet": rule.otherwise, "unknown": UNDETERMINED}[status]
