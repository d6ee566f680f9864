"""Paired effects, and the size of the next round, in words."""

from collections.abc import Sequence
from typing import NamedTuple

from graphbench.analysis.effects import Effect
from graphbench.analysis.intervals import POWER, Estimate
from graphbench.analysis.units import Unit, format_value
from graphbench.model.words import counted
from graphbench.report.text import escape_markdown


class Aim(NamedTuple):
    """The effects that the next round should be able to detect."""

    ratio: float
    difference: float


DEFAULT_AIM = Aim(1.3, 0.10)


def with_interval(estimate: Estimate | None, unit: Unit) -> str:
    """`1.38× (0.58× to 3.29×)`."""
    if estimate is None:
        return format_value(None, unit)
    value, low, high = (
        format_value(n, unit, grouped=True) for n in (estimate.value, estimate.low, estimate.high)
    )
    return value if estimate.low is None else f"{value} ({low} to {high})"


def token_conclusion(effect: Effect) -> str:
    if effect.tasks and effect.token_ratio is None:
        return "unknown: no task has a token count in both arms"
    return _conclusion(effect.token_ratio, 1.0, "more tokens", "fewer tokens")


def accuracy_conclusion(effect: Effect) -> str:
    return _conclusion(effect.pass_rate_difference, 0.0, "more accurate", "less accurate")


def _conclusion(estimate: Estimate | None, no_difference: float, above: str, below: str) -> str:
    if estimate is None:
        return "unknown: no task has runs in both arms"
    if estimate.low is None:
        return "inconclusive: one task gives no interval"
    if not estimate.has_spread:
        # The t interval then has no width, which shows no certainty.
        return "inconclusive: every task gave the same value, so there is no spread to judge by"
    if not estimate.excludes(no_difference):
        return "inconclusive"
    return above if estimate.value > no_difference else below


def effect_sentence(effect: Effect) -> str:
    tokens = with_interval(effect.token_ratio, Unit.RATIO)
    if effect.token_ratio and effect.token_ratio.n < len(effect.tasks):
        tokens += f" on the {effect.token_ratio.n:,} with a token count"
    return (
        f"{effect.provider}, {effect.arm} against {effect.baseline} on {counted(len(effect.tasks), 'task')}: "
        f"tokens {tokens}, {token_conclusion(effect)}; "
        f"pass rate {with_interval(effect.pass_rate_difference, Unit.POINTS)}, {accuracy_conclusion(effect)}."
    )


def planning_sentence(effect: Effect, aim: Aim = DEFAULT_AIM) -> str:
    """How many tasks the next round needs, going by this one's spread."""
    factor, difference = aim
    aims = {
        f"a {factor:g}× difference in tokens": effect.tasks_for_ratio(factor),
        f"{difference * 100:g} points of pass rate": effect.tasks_for_points(difference),
    }
    needs = [f"{counted(tasks, 'task')} to detect {what}" for what, tasks in aims.items() if tasks]
    if not needs:
        return "There is no spread between tasks to size the next round by."
    return f"With this spread, a round needs about {', and '.join(needs)} ({POWER:.0%} power)."


def effects_markdown(effects: Sequence[Effect], aim: Aim = DEFAULT_AIM) -> str:
    if not effects:
        return ""
    lines = (
        escape_markdown(f"{effect_sentence(effect)} {planning_sentence(effect, aim)}") for effect in effects
    )
    return "**Effects**, paired by task, with 95% intervals.\n\n" + "".join(f"- {line}\n" for line in lines)
