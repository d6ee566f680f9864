"""What `graphbench plan` says, and what a sweep says before it starts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphbench.analysis.measuring.effects import EFFECT_COLUMNS, POWER
from graphbench.analysis.measuring.units import format_value
from graphbench.analysis.planning.costs import Costs, Likely, total_cost
from graphbench.analysis.planning.outlook import Outlook
from graphbench.analysis.planning.sizing import Spread
from graphbench.model.record import RunKey
from graphbench.model.words import counted, duration, joined
from graphbench.report.stopping import stop_sentence

_PUBLIC_COST_USD = 0.05, 0.56
"""For a run of Claude Code: the cheapest arm of the Orbit study, and the control of Baseten's evaluation."""
_TWICE_THE_TASKS = 1 - 0.5**0.5


def plan_data(outlook: Outlook) -> dict[str, Any]:
    """The JSON of `graphbench plan`."""
    to_do, (points, ratio) = outlook.analysis.absent_runs, outlook.detectable
    left, spent = total_cost(outlook.costs(to_do)), outlook.cost_so_far
    return {
        "runs": outlook.runs,
        "runs_to_do": len(to_do),
        "detectable_points": [round(end * 100, 1) for end in points],
        "detectable_ratio": [round(end, 2) for end in ratio],
        "tasks_for_points": outlook.tasks_needed(outlook.quality),
        "tasks_for_ratio": outlook.tasks_needed(outlook.cost),
        "tasks_for_rule": outlook.tasks_for_rule,
        "cost_usd": None if left is None or spent is None or not outlook.runs else _ends(left, spent),
        "cost_to_do_usd": left and _ends(left, 0),
        "going_by": {"points": outlook.quality.source, "ratio": outlook.cost.source},
    }


def _ends(cost: Likely, spent: float) -> list[float]:
    return [round(spent + end, 4) for end in (cost.low, cost.high)]


def plan_lines(outlook: Outlook) -> Iterator[str]:
    plan, to_do = outlook.stored.plan, outlook.analysis.absent_runs
    sizes = {"agent": plan.providers, "arm": plan.arms, "task": plan.tasks, "seed": plan.seeds}
    grid = " × ".join(counted(len(names), noun) for noun, names in sizes.items())
    yield f"{outlook.stored.name} has {counted(outlook.runs, 'run')} ({grid}), with {len(to_do):,} to do."
    if stopped := stop_sentence(outlook.analysis):
        yield f"{stopped} What follows is for all its tasks."
    yield from ("", f"With {POWER:.0%} power:")
    wanted = f"{outlook.difference * 100:g} points", f"{outlook.ratio:g}×"
    for spread, found, size in zip(
        (outlook.quality, outlook.cost), _detectable(outlook), wanted, strict=True
    ):
        needed = _range(outlook.tasks_needed(spread), "{:,}".format)
        yield f"- It can detect {found}. To detect {size} takes {needed} tasks, {_going_by(spread)}."
    yield from ("", _best_buy(outlook), *filter(None, [rule_sentence(outlook)]))
    if to_do:
        yield from ("", *cost_lines(outlook, to_do, 1))
        if (rule := outlook.stored.config.rule) and rule.looks:
            yield "That is if it runs to the end. With `looks` it stops once the answer is in."


def summary_line(outlook: Outlook, to_do: Sequence[RunKey]) -> str:
    cost = total_cost(outlook.costs(to_do))
    price = _likely(cost, _dollars) if cost else "cost unknown"
    size = f"{counted(outlook.tasks, 'task')} can detect {', and '.join(_detectable(outlook))}"
    return f"Plan: {counted(len(to_do), 'run')} to do, {price}; {size}. `graphbench plan` says more."


def rule_sentence(outlook: Outlook) -> str | None:
    if outlook.tasks_for_rule is None:
        return None
    assumed = [
        f"the true {EFFECT_COLUMNS[measure.name].label} is {format_value(effect, measure.unit)}"
        for measure, effect, _ in outlook.easiest_way
    ]
    takes = f"{_range(outlook.tasks_for_rule, '{:,}'.format)} tasks if {joined(assumed)}"
    if outlook.is_too_small:
        return f"The rule can hardly be met with {counted(outlook.tasks, 'task')}: it takes {takes}."
    return f"To meet the rule takes {takes}."


def cost_lines(outlook: Outlook, keys: Sequence[RunKey], jobs: int, spacing: float = 0) -> Iterator[str]:
    for provider, costs in outlook.costs(keys).items():
        runs, settings = (
            sum(key.provider == provider for key in keys),
            outlook.stored.config.providers.get(provider),
        )
        if costs:
            yield f"{provider}: {_costs(costs, min(jobs, runs), spacing * (runs - 1))}."
        elif "scripted" in (provider, settings and settings.kind):
            yield f"{provider}: no estimate, since it has no earlier runs. It costs nothing."
        else:
            each, whole = (_range([end * n for end in _PUBLIC_COST_USD], _dollars) for n in (1, runs))
            yield (
                f"{provider}: no estimate, since it has no earlier runs with this model. In two public "
                f"studies a run of Claude Code cost {each}, which would make {whole}."
            )


def _costs(costs: Costs, jobs: int, least_seconds: float) -> str:
    parts = [_likely(costs.cost_usd, _dollars) if costs.cost_usd else "cost not reported"]
    if costs.tokens:
        parts.append(f"{costs.tokens.value:,.0f} tokens in all")
    if costs.seconds:
        time = _likely(costs.seconds, lambda seconds: duration(max(seconds / jobs, least_seconds)))
        parts.append(f"{time} with {counted(jobs, 'job')}")
    return f"{', '.join(parts)} (an estimate from {costs.source})"


def _detectable(outlook: Outlook) -> tuple[str, str]:
    points, ratio = outlook.detectable
    label = outlook.cost.measure.label
    return (
        "no difference in pass rate"
        if points[0] >= 1
        else f"{_range(points, lambda end: f'{end * 100:.0f}')} points of pass rate",
        f"no ratio of {label}" if ratio[0] > 999 else f"{_range(ratio, '{:.2f}×'.format)} in {label}",
    )


def _going_by(spread: Spread) -> str:
    if spread.source:
        return f"going by {spread.source}"
    runs, tasks = (
        _range([getattr(end, part) for end in spread.ends], "{:g}".format) for part in ("run", "task")
    )
    scale = " on the log scale" if spread.measure.is_ratio else ""
    noise = f"{runs} between runs and {tasks} between tasks"
    return f"assuming standard deviations{scale} of {noise}, as in public studies"


def _best_buy(outlook: Outlook) -> str:
    by_tasks = f"Twice the tasks would narrow each interval by {_TWICE_THE_TASKS:.0%}"
    known = [
        (one.measure.label, share)
        for one in (outlook.quality, outlook.cost)
        if (share := one.narrowing(outlook.seeds))
    ]
    if not known:
        return f"More tasks are the safer buy. {by_tasks}; one seed cannot show what more seeds would do."
    by_seeds = " and ".join(f"{_range(share, '{:.0%}'.format)} ({label})" for label, share in known)
    is_close = all(share[0] > _TWICE_THE_TASKS / 2 for _, share in known)
    advice = (
        "More seeds help too, if new tasks are hard to get" if is_close else "More tasks are the better buy"
    )
    return f"{advice}. {by_tasks}; twice the seeds, for the same money, by {by_seeds}."


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def _likely(amount: Likely, written: Callable[[float], str]) -> str:
    ends = _range((amount.low, amount.high), written)
    return f"about {written(amount.value)}" + f" ({ends})" * (" to " in ends)


def _range(ends: Sequence[float], written: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(written, ends)))
