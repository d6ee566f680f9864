"""What a round found, in words."""

from graphbench.analysis.measuring.effects import MEASURES, Effect, topics
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import counted, joined

_NOTABLE_DROP = 0.1


def headline(analysis: RoundAnalysis) -> str:
    """The one thing that a round shows best. It has no full stop."""
    if clear := differences(analysis):
        return clear[0]
    if paired := [effect for effect in analysis.effects if effect.tasks]:
        arms = list(dict.fromkeys(arm for effect in paired for arm in (effect.arm, effect.against)))
        tasks = counted(len({task for effect in paired for task in effect.tasks}), "task")
        compared = joined([f"“{arm}”" for arm in arms]) if len(arms) <= 3 else counted(len(arms), "arm")
        return f"No clear difference between {compared} on {tasks}"
    plan = analysis.stored.plan
    is_leaderboard = len(plan.arms) == 1 and len(plan.providers) > 1
    fractions = analysis.groups("provider" if is_leaderboard else "arm").fractions("pass_rate")
    ranked = sorted((part / whole, arm, part, whole) for (arm,), (part, whole) in fractions.items() if whole)
    if not ranked:
        return "No run has a result" if analysis.stored.all_runs else "No runs yet"
    (low, worst, *_), (high, best, part, whole) = ranked[0], ranked[-1]
    if len(ranked) == 1:
        return f"“{best}” passed {part:,} of {counted(whole, 'run')}"
    lowest, highest = format_value(low, Unit.RATE), format_value(high, Unit.RATE)
    if low == high:
        return f"Every {'agent' if is_leaderboard else 'arm'} passed {lowest} of its runs"
    return f"Pass rates range from {lowest} ({worst}) to {highest} ({best})"


def differences(analysis: RoundAnalysis) -> list[str]:
    """A sentence for each pair of arms that clearly differ: those in quality first, then cost, then time."""
    by_provider: dict[str, list[Effect]] = {}
    for effect in analysis.effects:
        if effect.tasks:
            by_provider.setdefault(effect.provider, []).append(effect)
    found: dict[tuple[tuple[tuple[int, str], ...], str, str, str], list[str]] = {}
    for provider, effects in by_provider.items():
        measures = [
            next((one.name for one in topic if any(e.estimate(one.name) for e in effects)), None)
            for topic in topics()
        ]
        for effect in effects:
            phrases = tuple(
                (rank, (MEASURES[name].better if effect.is_better(name) else MEASURES[name].worse).phrase)
                for rank, name in enumerate(measures)
                if name and effect.is_conclusive(name) and (analysis.has_scores or name != "score_difference")
            )
            if phrases:
                found.setdefault((phrases, effect.arm, effect.against, _but(effect)), []).append(provider)
    ranked = sorted(found, key=lambda key: (key[0][0][0], -len(key[0]), -len(found[key])))
    sentences = []
    for key in ranked:
        phrases, arm, against, doubt = key
        who = "" if len(found[key]) == len(by_provider) else f"With {joined(found[key], most=2)}, "
        sentences.append(f"{who}“{arm}” {joined([phrase for _, phrase in phrases])} than “{against}”{doubt}")
    return sentences


def _but(effect: Effect) -> str:
    """An arm that gives up early is cheap and fast, and a few tasks cannot prove that it is worse."""
    quality = effect.estimate("pass_rate_difference")
    is_open = quality and quality.value <= -_NOTABLE_DROP and not effect.is_conclusive("pass_rate_difference")
    return ", but may pass less often" if is_open and any(map(effect.is_better, MEASURES)) else ""
