"""When and why a round stopped at a look, in words."""

from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.planning.costs import likely_costs, total_cost
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import counted
from graphbench.report.answer import amount

_WHY = {"met": "the rule was met", "futile": "the rule could hardly be met any more"}


def stop_sentence(analysis: RoundAnalysis) -> str | None:
    if (stop := analysis.stop) is None:
        return None
    whole = analysis.whole
    planned = list(whole.plan.runs())
    spared = [key for key in planned if key.task in analysis.stored.unreached and key not in whole.by_key]
    cost = total_cost(likely_costs(whole, spared, lambda: [whole]))
    money = f", about {amount(cost.value, Unit.USD)}" if cost else ""
    when = f"after {stop.tasks:,} of {counted(stop.of, 'task')}"
    text = f"The round stopped at a planned look, {when}, because {_WHY[stop.reason]}."
    if spared:
        text += f" That saved {len(spared):,} of {counted(len(planned), 'run')}{money}."
    if late := len(whole.runs) - len(analysis.stored.runs):
        text += f" {counted(late, 'run')} of later tasks {'decides' if late == 1 else 'decide'} nothing."
    return text


def looks_note(analysis: RoundAnalysis) -> str | None:
    """For any round with looks."""
    rule = analysis.stored.config.rule
    if rule is None or not rule.looks or analysis.rule_problem:
        return None
    wider = f"Intervals and claims are widened to allow for {counted(rule.looks, 'look')}."
    if (stop := analysis.stop) is None:
        return wider
    side = "benefit" if stop.reason == "met" else "shortfall"
    return f"{stop_sentence(analysis)} {wider} An estimate from an early stop tends to overstate the {side}."
