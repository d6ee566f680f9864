"""Which differences a round may state, in words or in colour.

They are tested as one family, by Holm's (1979) method with weights, so that equal arms give any claim at all
in at most 5% of rounds, however many agents, arms and measures there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from graphbench.analysis.measuring.effects import MEASURES, Measure, Tasks, Words, topics
from graphbench.analysis.measuring.metrics import METRICS, select
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.pairing import reporting_less
from graphbench.analysis.round_data import RoundData
from graphbench.store.cache import remembered

WhyUnclaimed = Literal["chance", "errors", "no-pass", "failing", "unreported", "alone"]
"""Why a difference is not claimed, though its own interval rules out "no difference"."""
_Key = tuple[str, str, str, str]
_SECONDARY_WEIGHT = 0.1
"""Of a measure such as tokens, where the one that it could stand in for is known."""


@dataclass(frozen=True, eq=False)
class Claim:
    effect: Effect
    measure: Measure

    @property
    def key(self) -> _Key:
        return *self.effect.key, self.measure.name

    @cached_property
    def change(self) -> float:
        """The difference, or the logarithm of the ratio."""
        return self.measure.change(self.effect.summaries[self.measure.name]).mean

    @property
    def better(self) -> bool:
        return (self.change > 0) == self.measure.higher_is_better

    @property
    def words(self) -> Words:
        return self.measure.better if self.better else self.measure.worse

    def holds(self, tasks: Tasks, level: float) -> bool:
        found, equal = self.measure.estimate(tasks, level), self.measure.no_difference
        return found is not None and found.excludes(equal) and (found.value > equal) == (self.change > 0)


class Claims:
    def __init__(self, data: RoundData) -> None:
        self._data = data
        self._unclaimed: dict[_Key, WhyUnclaimed] = {}
        weights = dict(pair for effect in data.effects for pair in _weighted(effect))
        self.comparisons = len(weights)
        made = self._tested(weights)
        leading = {claim.effect for claim in made if claim.measure.may_lead}
        self._unclaimed |= {claim.key: "alone" for claim in made if claim.effect not in leading}
        order = [measure.name for topic in topics() for measure in topic]
        self.made = sorted(
            (claim for claim in made if claim.effect in leading),
            key=lambda one: (
                not one.measure.may_lead,
                order.index(one.measure.name),
                one.effect.against != data.stored.plan.baseline,
                not one.better,
                -round(abs(one.change), 9),
                one.key,
            ),
        )
        """As a reader should meet them: by measure; against the baseline, gains and the largest first."""
        self._by_key = {claim.key: claim for claim in self.made}

    def of(self, effect: Effect, measure: str) -> Claim | None:
        return self._by_key.get((*effect.key, _tested_as(effect, measure)))

    def why_unclaimed(self, effect: Effect, measure: str) -> WhyUnclaimed | None:
        return self._unclaimed.get((*effect.key, _tested_as(effect, measure)))

    def errors_could_hide(self, effect: Effect) -> bool:
        """Whether it rests with the error runs if one arm does better than the other."""
        passes = Claim(effect, MEASURES["pass_rate_difference"])
        views = [] if effect.is_conclusive(passes.measure.name) else self._views(passes)
        ends = (passes.measure.estimate(view, effect.level) for view in views)
        return any(end and end.excludes(0) for end in ends) or any(
            self.why_unclaimed(effect, name) == "errors" for name in MEASURES
        )

    def _tested(self, weights: dict[Claim, float]) -> list[Claim]:
        candidates = {}
        for claim in weights:
            if claim.effect.is_conclusive(claim.measure.name):
                views = self._views(claim)
                self._unclaimed[claim.key] = why = self._obstacle(claim, views)
                if why == "chance":
                    candidates[claim] = views
        made: list[Claim] = []
        while candidates:
            risk = (1 - self._data.level) / sum(weights.values())
            held = [
                claim
                for claim, views in candidates.items()
                if all(claim.holds(view, 1 - risk * weights[claim]) for view in views)
            ]
            if not held:
                break
            made += held
            for claim in held:
                del candidates[claim], weights[claim], self._unclaimed[claim.key]
        return made

    def _obstacle(self, claim: Claim, views: list[Tasks]) -> WhyUnclaimed:
        effect = claim.effect
        if METRICS[claim.measure.metric].rests_on_outcomes:
            return "chance" if all(claim.holds(view, effect.level) for view in views) else "errors"
        # Giving up is cheap and fast.
        passes = effect.summaries["pass_rate_difference"]
        arm, rate = (effect.arm, passes.own) if claim.better else (effect.against, passes.other)
        if not rate.mean:
            return "no-pass"
        less, more = (
            select(self._data.frame, {"provider": effect.provider, "arm": one})
            for one in (arm, effect.against if claim.better else effect.arm)
        )
        if reporting_less(less, more, METRICS[claim.measure.metric].column):
            return "unreported"
        return "failing" if (effect.provider, arm) in self._data.failing_treatments else "chance"

    def _views(self, claim: Claim) -> list[Tasks]:
        """The claim must hold in each."""
        effect, measure = claim.effect, claim.measure
        if METRICS[measure.metric].quantile != 0.5:
            return [effect.summaries[measure.name], *effect.extremes.get(measure.name, ())]
        # The median of three runs wastes a quarter of them, about what the correction costs.
        values = self._data.cell_values(measure.metric, of_every_run=True)
        return [Tasks.of(measure.pairs((values, values), *effect.key).values())]


@remembered
def claims_of(data: RoundData) -> Claims:
    return Claims(data)


def _weighted(effect: Effect) -> Iterator[tuple[Claim, float]]:
    """Every claim that could be made of it, with its weight."""
    for topic in topics():
        known = [
            one
            for one in topic
            if _tested_as(effect, one.name) == one.name
            and (found := effect.estimate(one.name))
            and found.n > 1
        ]
        for measure in known:
            yield Claim(effect, measure), topic[0].weight if measure is known[0] else _SECONDARY_WEIGHT


def _tested_as(effect: Effect, name: str) -> str:
    """Of two measures with the same values, the first is tested for both."""
    twins = (
        one
        for one, measure in MEASURES.items()
        if name in (one, measure.repeats) or MEASURES[name].repeats == one
    )
    return next(one for one in twins if one == name or effect.by_measure[one] == effect.by_measure[name])
