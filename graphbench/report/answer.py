"""What a round found, in words. Every difference that is stated is one of its claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphbench.analysis.deciding.claims import Claim, claims_of
from graphbench.analysis.measuring.effects import MEASURES, topics
from graphbench.analysis.measuring.metrics import METRICS, Groups, select
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round_data import RoundData
from graphbench.model.words import counted, joined

_PASSES = "pass_rate_difference"
_NOTABLE_DROP = 0.1
_MOST_CLAUSES = 3


class _Said(NamedTuple):
    """Of one agent's arm: `cost less`, and what must follow it."""

    phrases: tuple[str, ...]
    rest: str


def headline(data: RoundData, though: str = "") -> str:
    """The first claim, with what the other agents show for the same arms. It has no full stop.

    `though` follows "No clear difference".
    """
    paired = [effect for effect in data.effects if effect.tasks]
    if found := differences(data):
        sentence = found[0]
    elif not data.frame["counted"].any():
        return "No run has a result" if data.stored.all_runs else "No runs yet"
    elif not data.groups().sums("passed").any() and not data.has_scores:
        sentence = "No run passed"
    elif paired:
        sentence = _no_difference(data, paired, though)
    else:
        sentence = _levels(data)
    if failing := sorted({f"“{arm}”" for _, arm in data.failing_treatments}):
        sentence += f"; most calls of the tools under test failed in {joined(failing, most=2)}"
    return sentence


def differences(data: RoundData) -> list[str]:
    """A sentence for each pair of arms with a claim, in the order of the claims."""
    first: dict[tuple[str, str], Claim] = {}
    for claim in claims_of(data).made:
        first.setdefault(claim.effect.key[1:], claim)
    return [_sentence(data, claim) for claim in first.values()]


def _sentence(data: RoundData, lead: Claim) -> str:
    arm, against = lead.effect.key[1:]
    effects = [effect for effect in data.effects if effect.tasks and effect.key[1:] == (arm, against)]

    def rank(effect: Effect) -> tuple[bool, ...]:
        """Where there is no room for every agent, one that shows the opposite is still named."""
        own = list(_stated(data, effect))
        return effect is not lead.effect, all(one.better == lead.better for one in own), not own

    groups: dict[_Said, list[str]] = {}
    for effect in sorted(effects, key=rank):
        groups.setdefault(_said(data, effect), []).append(effect.provider)
    (said, providers), *others = groups.items()
    is_everyone = len(providers) == len(data.stored.plan.providers)
    who = "" if is_everyone else f"With {joined(sorted(providers), most=2)}, "
    clauses = [f"{who}“{arm}” {joined(said.phrases)} than “{against}”{said.rest}"]
    for said, providers in others[: _MOST_CLAUSES - 1]:
        what = f"it {joined(said.phrases)}" if said.phrases else "no difference is clear"
        clauses.append(f"with {joined(sorted(providers), most=2)}, {what}{said.rest}")
    if more := sum(len(providers) for _, providers in others[_MOST_CLAUSES - 1 :]):
        clauses.append(f"{counted(more, 'more agent')} had other results")
    return "; ".join(clauses)


def _stated(data: RoundData, effect: Effect) -> Iterator[Claim]:
    """For each topic, the first measure that is claimed."""
    for topic in topics():
        found = (claims_of(data).of(effect, one.name) for one in topic if one.may_lead)
        if (claim := next(filter(None, found), None)) and claim.measure in topic:
            yield claim


def _said(data: RoundData, effect: Effect) -> _Said:
    claims, phrases, buts = list(_stated(data, effect)), [], list[str]()
    for claim in claims:
        total = _total_disagrees(data, claim)
        phrases.append(claim.words.phrase + " on a typical task" * bool(total))
        buts += filter(None, [total])
    is_saving = any(claim.better and claim.measure.is_ratio for claim in claims)
    rest = ""
    if not claims_of(data).of(effect, _PASSES) and claims_of(data).errors_could_hide(effect):
        rest = ", and error runs leave the pass rate open"
    elif is_saving and not claims_of(data).of(effect, _PASSES):
        # An arm that gives up early is cheap and fast, and a few tasks cannot prove that it is worse.
        if effect.summaries[_PASSES].change.mean <= -_NOTABLE_DROP:
            buts.append("may pass less often")
        elif not buts:
            rest = ", with no clear difference in pass rate"
    if any(claim.better and METRICS[claim.measure.metric].unit is Unit.USD for claim in claims):
        own, other = side_values(data, effect, "cost_per_success_usd")
        if own and other and own > other and not any("bill" in one for one in buts):
            buts.insert(0, "cost more for each pass")
    return _Said(tuple(phrases), (f", but {joined(buts)}" if buts else "") + rest)


def _total_disagrees(data: RoundData, claim: Claim) -> str:
    """`the bill rose from $8.68 to $19.48`, where that goes against the typical task."""
    measure, total = claim.measure, METRICS.get(METRICS[claim.measure.metric].column)
    if not measure.is_ratio or measure.is_total or total is None:
        return ""
    values = data.cell_values(total.name)
    pairs = replace(measure, metric=total.name).pairs((values, values), *claim.effect.key).values()
    own, other = sum(pair.own for pair in pairs), sum(pair.other for pair in pairs)
    if (own - other) * claim.change >= 0:
        return ""
    was, now = (amount(value, total.unit) for value in (other, own))
    what = MEASURES["bill_ratio"].label if total.unit is Unit.USD else "total"
    return f"the {what} {'rose' if own > other else 'fell'} from {was} to {now}"


def amount(value: float | None, unit: Unit) -> str:
    """As in a sentence, where a dollar or more has only its cents."""
    if unit is Unit.USD and value is not None and value >= 1:
        return f"${value:,.2f}"
    return format_value(value, unit, grouped=True)


def side_values(data: RoundData, effect: Effect, metric: str) -> tuple[float | None, float | None]:
    """A metric of the arm and of the one that it is set against, on the tasks that they share."""
    values = Groups(select(data.frame, effect.selection), ("arm",)).values(metric)
    return values.get((effect.arm,)), values.get((effect.against,))


def _no_difference(data: RoundData, paired: Sequence[Effect], though: str) -> str:
    pairs = sorted({effect.key[1:] for effect in paired})
    tasks = counted(len({task for effect in paired for task in effect.tasks}), "task")
    if len(pairs) == 1:
        sentence = f"No clear difference between “{pairs[0][0]}” and “{pairs[0][1]}” on {tasks}"
    elif len({against for _, against in pairs}) == 1:
        sentence = f"No clear difference between “{pairs[0][1]}” and any other arm on {tasks}"
    else:
        sentence = f"No clear difference in the {len(pairs):,} pairs of arms compared on {tasks}"
    if though:
        return sentence + though
    if any(map(claims_of(data).errors_could_hide, paired)):
        return f"{sentence}, but error runs could be hiding one"
    passes = data.groups("arm").values("passes")
    if idle := sorted({f"“{arm}”" for pair in pairs for arm in pair if not passes[arm,]}):
        return sentence if data.has_scores else f"{sentence}, but {joined(idle, most=2)} passed no run"
    return sentence


def compared_pairs(data: RoundData) -> str:
    """`each arm with “plain”, and “ours” with “theirs”`."""
    pairs = sorted({effect.key[1:] for effect in data.effects if effect.tasks})
    baseline = data.stored.plan.baseline
    is_each = sum(against == baseline for _, against in pairs) == len(data.stored.plan.arms) - 1 > 1
    named = [f"“{arm}” with “{against}”" for arm, against in pairs if not (is_each and against == baseline)]
    return joined([f"each arm with “{baseline}”"] * is_each + named, most=3)


def _levels(data: RoundData) -> str:
    """Where no two arms are set against each other. A pass rate means something only on the same tasks."""
    plan = data.stored.plan
    by, noun = ("provider", "agent") if len(plan.arms) == 1 and len(plan.providers) > 1 else ("arm", "arm")
    shared = ("task",) if by == "provider" else ("provider", "task")
    frame = data.frame.where(data.frame["counted"] == 1)
    cells: dict[str, set[tuple[object, ...]]] = {}
    for name, *cell in Groups(frame, (by, *shared)).keys:
        cells.setdefault(name, set()).add(tuple(cell))
    common = set.intersection(*cells.values())
    if not common:
        tasks = [{cell[-1] for cell in own} for own in cells.values()]
        what = "agent and task" if set.intersection(*tasks) else "task"
        return f"The {noun}s have no {what} in common, so they cannot be compared"
    kept = frame.where([cell in common for cell in frame.tuples(shared)])
    fractions = Groups(kept, (by,)).fractions("pass_rate")
    ranked = sorted((part / whole, name, part, whole) for (name,), (part, whole) in fractions.items())
    (low, worst, *_), (high, best, part, whole) = ranked[0], ranked[-1]
    if len(ranked) == 1:
        return f"“{best}” passed {part:,} of {counted(whole, 'run')}"
    lowest, highest = format_value(low, Unit.RATE), format_value(high, Unit.RATE)
    on = "" if len(kept) == len(frame) else f" on the {counted(len(set(kept['task'])), 'task')} in common"
    if low == high:
        return f"Every {noun} passed {lowest} of its runs{on}"
    return f"Pass rates range from {lowest} ({worst}) to {highest} ({best}){on}"
