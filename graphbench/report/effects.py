"""Paired effects, and the size of the next round, in words."""

from typing import NamedTuple

from graphbench.analysis.deciding.claims import Claims, claims_of
from graphbench.analysis.deciding.criteria import UNREPORTED
from graphbench.analysis.measuring.effects import MEASURES, POWER
from graphbench.analysis.measuring.intervals import Estimate, level_text
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round_data import RoundData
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
RETRY = "Run them again with `graphbench sweep --retry-errors`, or take them out with `graphbench exclude`."
_WHY_UNCLAIMED = {
    "chance": "not clear: one of {} comparisons can come out so by chance",
    "errors": "unknown: it depends on how the error runs would have ended",
    "no-pass": "no saving: the arm that spent less passed no run",
    "failing": "no saving: most calls of the tools under test failed in the arm that spent less",
    "unreported": f"unknown: {UNREPORTED}",
    "alone": "not claimed: they leave out the cache, and nothing else differs clearly",
}


def with_interval(estimate: Estimate | None, unit: Unit) -> str:
    """`1.38× (0.58× to 3.29×)`."""
    if estimate is None:
        return format_value(None, unit)
    value, low, high = (
        format_value(n, unit, grouped=True) for n in (estimate.value, estimate.low, estimate.high)
    )
    return value if estimate.low is None else f"{value} ({low} to {high})"


def conclusion(claims: Claims, effect: Effect, measure: str) -> str:
    """`cheaper`, `slower`, or `inconclusive` or `unknown`, perhaps with the reason."""
    estimate = effect.estimate(measure)
    if estimate is None:
        return f"unknown: no task has {'it' if effect.tasks else 'runs'} in both arms"
    if estimate.low is None:
        return "inconclusive: one task gives no interval"
    if not estimate.has_width:
        return "inconclusive: every task gave the same value, so the uncertainty cannot be estimated"
    if claim := claims.of(effect, measure):
        return claim.words.short
    return (
        _WHY_UNCLAIMED[why].format(claims.comparisons)
        if (why := claims.why_unclaimed(effect, measure))
        else "inconclusive"
    )


def _measure_text(claims: Claims, effect: Effect, name: str) -> str:
    measure, estimate = MEASURES[name], effect.estimate(name)
    text = f"{measure.label} {with_interval(estimate, measure.unit)}"
    if estimate and estimate.n < len(effect.tasks):
        text += f" on {counted(estimate.n, 'task')}"
    return f"{text}, {conclusion(claims, effect, name)}"


def effect_lines(claims: Claims, effect: Effect) -> list[str]:
    """One for each measure that is known, then one for the rest."""
    names = effect.distinct_measures
    lines = [_measure_text(claims, effect, name) for name in names if effect.estimate(name)]
    replaced = ["bill_ratio", *(["token_ratio"] if effect.estimate("all_token_ratio") else [])]
    unknown = [MEASURES[name].label for name in names if not effect.estimate(name) and name not in replaced]
    return lines + ([f"{joined(unknown)} unknown: not reported in both arms on any task"] if unknown else [])


def planning_sentence(effect: Effect, aim: Aim = DEFAULT_AIM) -> str:
    """How many tasks the next round needs, going by how much this one's differ."""
    aims = aim.tasks_needed(effect).items()
    needs = [f"{counted(tasks, 'task')} to detect {what}" for what, tasks in aims if tasks]
    if not needs:
        return "There are too few tasks to estimate how many the next round needs."
    return f"With tasks like these, a round needs about {', and '.join(needs)} ({POWER:.0%} power)."


def effects_markdown(data: RoundData, aim: Aim = DEFAULT_AIM) -> str:
    if not data.effects:
        return ""
    lines = []
    for effect in data.effects:
        tasks = counted(len(effect.tasks), "task")
        title = f"{effect.provider}, {effect.arm} against {effect.against} on {tasks}"
        details = (
            [*effect_lines(claims_of(data), effect), planning_sentence(effect, aim)] if effect.tasks else []
        )
        lines.append(f"- {escape_markdown(title)}{':' if details else ': no task has runs in both arms.'}\n")
        lines += [f"    - {escape_markdown(line)}\n" for line in details]
    return f"**Effects**, paired by task, with {level_text(data.level)} intervals.\n\n" + "".join(lines)
