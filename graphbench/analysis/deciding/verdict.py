"""The rule's verdict, and whether other reasonable choices would change it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.deciding.criteria import CriterionResult, Evaluator
from graphbench.analysis.deciding.quantifiers import Status, rule_status
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.metrics import TOKEN_DEFINITIONS, USED_SERVER, select
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunKey
from graphbench.model.rule import UNDETERMINED, Decision, Rule
from graphbench.store.registration import plan_changes, rule_stamps
from graphbench.store.stored_round import StoredRound

Registration = Literal["registered", "changed", "transcribed", "pending"]
"""The rule's hash is in every sweep; the plan or the rule is another; some have none; nothing has run yet."""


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
    is_imported: bool
    """Whether some runs were made by another tool, so before graphbench could record the rule."""
    planned_runs: int
    absent_runs: tuple[RunKey, ...]
    error_runs: int
    unplanned_runs: tuple[RunKey, ...]
    """In cells that the plan does not have, so they decided nothing."""

    @property
    def tasks_needed(self) -> int | None:
        """The fewest with which an unmet rule would be met, if its effects are as estimated."""
        needs = {
            result.name: [group.tasks_needed or math.inf for group in result.groups if group.status != "met"]
            for result in self.criteria
            if result.status != "met"
        }
        fewest = min(
            max((n for name in names for n in needs.get(name, ())), default=math.inf)
            for names in self.rule.ways
        )
        return None if self.status != "unmet" or math.isinf(fewest) else int(fewest)

    @property
    def departs(self) -> bool:
        """Whether people decided something other than what the rule says."""
        return self.decision is not None and self.decision.outcome.casefold() != self.verdict.casefold()


def reach_verdict(data: RoundData, rule: Rule) -> Verdict:
    """`rule` has passed `validate_rule`."""
    stored = data.stored
    evaluator = Evaluator(data)
    criteria = tuple(evaluator[criterion].result(name) for name, criterion in rule.criteria.items())
    status = evaluator.status(rule)
    # Had the rule not been met at this look, the round would have gone on.
    is_early = stored.unreached and status == "met"
    worded = rule.model_copy(update={"otherwise": UNDETERMINED}) if is_early else rule
    return Verdict(
        rule=rule,
        verdict=_word(rule, status),
        status=status,
        criteria=criteria,
        readings={name: _word(worded, evaluator.status(_read_as(rule, name))) for name in rule.readings},
        sensitivity=_sensitivity(data, worded, evaluator),
        decision=stored.config.decision,
        registration=registration(data.stored),
        is_imported=data.is_imported,
        planned_runs=sum(1 for _ in stored.plan.runs()),
        absent_runs=data.absent_runs,
        error_runs=len(stored.runs) - len(counted_runs(stored)),
        unplanned_runs=tuple(stored.plan.unplanned_runs(stored.by_key)),
    )


def registration(stored: StoredRound) -> Registration:
    of_runs, of_sweeps = rule_stamps(stored)
    stamps = {*of_runs.values(), *of_sweeps}
    if stamps - {None, stored.rule_hash} or plan_changes(stored):
        return "changed"
    if None in stamps:
        return "transcribed"
    return "registered" if stamps else "pending"


def _sensitivity(data: RoundData, rule: Rule, evaluator: Evaluator) -> Sensitivity:
    plan, frame = data.stored.plan, data.frame

    def verdict_on(other: Frame) -> str:
        return _word(rule, Evaluator(data, other).status(rule))

    used = tokens_counted(data, rule)
    # An error run's tokens stay out: they are only a part of what it would have spent.
    rates = {name: data.runs.numbers[name] for name in ("passed", "score", USED_SERVER, "used_treatment")}
    without = {name: evaluator[criterion].without_each_task() for name, criterion in rule.criteria.items()}
    return Sensitivity(
        token_definitions={
            name: verdict_on(frame.with_numbers(dict.fromkeys(TOKEN_DEFINITIONS, frame.numbers[name])))
            for name in TOKEN_DEFINITIONS
            if used and used != {name}
        },
        errors_as_failures=_word(rule, evaluator.status(rule))
        if frame["counted"].all()
        else verdict_on(frame.with_numbers(rates)),
        without_task={
            task: _word(rule, rule_status(rule, {name: statuses[task] for name, statuses in without.items()}))
            for task in plan.tasks
            if len(plan.tasks) > 1
        },
        planned_seeds_only=verdict_on(select(frame, {"seed": list(map(str, plan.seeds))}))
        if plan.extra_runs(data.stored.by_key)
        else None,
    )


def tokens_counted(data: RoundData, rule: Rule) -> set[str]:
    """The definitions of tokens that its criteria rest on."""
    names = (criterion.metric for criterion in rule.criteria.values())
    metrics = (EFFECT_COLUMNS[name].measure.metric if name in EFFECT_COLUMNS else name for name in names)
    return {tokens for name in metrics if (tokens := data.metric(name).tokens)}


def _read_as(rule: Rule, reading: str) -> Rule:
    changed = {
        name: rule.criteria[name].model_copy(update={"require": require})
        for name, require in rule.readings[reading].items()
    }
    return rule.model_copy(update={"criteria": rule.criteria | changed})


def _word(rule: Rule, status: Status) -> str:
    return {"met": rule.if_met, "unmet": rule.otherwise, "unknown": UNDETERMINED}[status]
