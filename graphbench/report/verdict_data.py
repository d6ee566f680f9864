"""The verdict as JSON."""

from dataclasses import asdict
from typing import Any

from graphbench.analysis.deciding.criteria import CriterionResult
from graphbench.analysis.round import RoundAnalysis
from graphbench.report.effects import DEFAULT_AIM, Aim
from graphbench.report.verdict import DESCRIPTIVE, answer_sentence


def verdict_data(analysis: RoundAnalysis, aim: Aim = DEFAULT_AIM) -> dict[str, Any]:
    """The JSON of `graphbench verdict`. `verdict` is None for a descriptive round or a refused rule."""
    verdict, decision = analysis.verdict, analysis.stored.config.decision
    decided = decision and {**decision.model_dump(), "departs": verdict is not None and verdict.departs}
    planning = [
        {
            "provider": effect.provider,
            "arm": effect.arm,
            "against": effect.against,
            "for_token_ratio": effect.tasks_needed("token_ratio", aim.ratio),
            **dict.fromkeys(
                ("for_pass_rate_difference", "for_pass_rate_interval"),
                effect.tasks_needed("pass_rate_difference", aim.difference),
            ),
        }
        for effect in analysis.effects
    ]
    unamended = analysis.unamended and {"verdict": analysis.unamended.verdict}
    common: dict[str, Any] = {"unamended": unamended, "decision": decided, "tasks_needed": planning}
    common["stopped"] = analysis.stop and asdict(analysis.stop)
    if verdict is None:
        summary = analysis.rule_problem.message if analysis.rule_problem else DESCRIPTIVE
        return {"verdict": None, "summary": summary, "criteria": {}, "readings": {}, **common}
    return {
        "verdict": verdict.verdict,
        "question": verdict.rule.question,
        "summary": answer_sentence(verdict),
        "criteria": {result.name: _criterion_data(result) for result in verdict.criteria},
        "readings": dict(verdict.readings),
        "sensitivity": asdict(verdict.sensitivity),
        **common,
        "registration": verdict.registration,
        "tasks_to_meet": verdict.tasks_needed,
        "absent_runs": len(verdict.absent_runs),
        "error_runs": verdict.error_runs,
        "unplanned_runs": len(verdict.unplanned_runs),
    }


def _criterion_data(result: CriterionResult) -> dict[str, Any]:
    fields = ("status", "value", "margin", "measured", "baseline", "why_unknown")
    return {
        "status": result.status,
        **result.criterion.model_dump(include={"metric", "at_least", "at_most"}),
        "groups": [group.key | {field: getattr(group, field) for field in fields} for group in result.groups],
    }
