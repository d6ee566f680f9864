"""Paired effects, and the size of the next round, in words."""

from collections.abc import Sequence
from typing import NamedTuple

from graphbench.analysis.measuring.effects import MEASURES, POWER, Effect
from graphbench.analysis.measuring.intervals import Estimate
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.model.words import counted, joined
from graphbench.report.text import escape_markdown


class Aim(NamedTuple):
    """The effects that the next round should be able to detect."""

    ratio: float
    difference: float

    def tasks_needed(self, effect: Effect) -> dict[str, int | None]:
        """By what they would detect."""
        for_points = effect.tasks_needed("pass_rate_difference", self.difference)
        for_ratio = effect.tasks_needed("token_ratio", self.ratio)
        return {
            f"{self.difference * 100:g} points of pass rate": for_points,
            f"a {self.ratio:g}× difference in uncached tokens": for_ratio,
        }


DEFAULT_AIM = Aim(1.3, 0.10)


def with_interval(estimate: Estimate | None, unit: Unit) -> str:
    """`1.38× (0.58× to 3.29×)`."""
    if estimate is None:
        return format_value(None, unit)
    value, low, high = (
        format_value(n, unit, grouped=True) for n in (estimate.value, estimate.low, estimate.high)
    )
    return value if estimate.low is None else f"{value} ({low} to {high})"


def conclusion(effect: Effect, measure: str) -> str:
    """`cheaper`, `slower`, or `inconclusive` or `unknown`, perhaps with the reason."""
    estimate, words = effect.estimate(measure), MEASURES[measure]
    if estimate is None:
        return f"unknown: no task has {'it' if effect.tasks else 'runs'} in both arms"
    if estimate.low is None:
        return "inconclusive: one task gives no interval"
    if not estimate.has_width:
        return "inconclusive: every task gave the same value, so the uncertainty cannot be estimated"
    if not effect.is_conclusive(measure):
        return "inconclusive"
    return (words.better if effect.is_better(measure) else words.worse).short


def _measure_text(effect: Effect, name: str) -> str:
    measure, estimate = MEASURES[name], effect.estimate(name)
    text = f"{measure.label} {with_interval(estimate, measure.unit)}"
    if estimate and estimate.n < len(effect.tasks):
        text += f" on {counted(estimate.n, 'task')}"
    return f"{text}, {conclusion(effect, name)}"


def effect_lines(effect: Effect) -> list[str]:
    """One for each measure that is known, then one for the rest."""
    names = effect.distinct_measures
    lines = [_measure_text(effect, name) for name in names if effect.estimate(name)]
    replaced = ["token_ratio"] if effect.estimate("all_token_ratio") else []
    unknown = [MEASURES[name].label for name in names if not effect.estimate(name) and name not in replaced]
    return lines + ([f"{joined(unknown)} unknown: not reported in both arms on any task"] if unknown else [])


def planning_sentence(effect: Effect, aim: Aim = DEFAULT_AIM) -> str:
    """How many tasks the next round needs, going by how much this one's differ."""
    aims = aim.tasks_needed(effect).items()
    needs = [f"{counted(tasks, 'task')} to detect {what}" for what, tasks in aims if tasks]
    if not needs:
        return "There are too few tasks to estimate how many the next round needs."
    return f"With tasks like these, a round needs about {', and '.join(needs)} ({POWER:.0%} power)."


def effects_markdown(effects: Sequence[Effect], aim: Aim = DEFAULT_AIM) -> str:
    if not effects:
        return ""
    lines = []
    for effect in effects:
        tasks = counted(len(effect.tasks), "task")
        title = f"{effect.provider}, {effect.arm} against {effect.against} on {tasks}"
        details = [*effect_lines(effect), planning_sentence(effect, aim)] if effect.tasks else []
        lines.append(f"- {escape_markdown(title)}{':' if details else ': no task has runs in both arms.'}\n")
        lines += [f"    - {escape_markdown(line)}\n" for line in details]
    return "**Effects**, paired by task, with 95% intervals.\n\n" + "".join(lines)
