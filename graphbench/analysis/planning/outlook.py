"""A round before its runs: what it can detect, whether its rule can be met, and what it will cost."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from graphbench.analysis.measuring.effects import EFFECT_COLUMNS, MEASURES, Measure
from graphbench.analysis.planning.costs import Costs, likely_costs
from graphbench.analysis.planning.sizing import Spread, assumed_spread, measured_spread
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.round_data import RoundData
from graphbench.model.prices import run_cost
from graphbench.model.record import RunKey
from graphbench.model.rule import Criterion
from graphbench.store import layout
from graphbench.store.cache import remembered
from graphbench.store.rounds import read_round


class Need(NamedTuple):
    """The tasks that a criterion takes, if the true effect is this one."""

    measure: Measure
    effect: float
    tasks: tuple[int, int]


class Outlook:
    """It goes by this round's runs, else by the latest earlier round's, else by assumptions."""

    def __init__(self, analysis: RoundAnalysis, ratio: float, difference: float) -> None:
        """`ratio` and `difference` are the effects that are wanted."""
        self.analysis, self.ratio, self.difference = analysis, ratio, difference
        self.stored = analysis.whole
        self.tasks, self.seeds = len(self.stored.plan.tasks), max(len(self.stored.plan.seeds), 1)
        self.runs = sum(1 for _ in self.stored.plan.runs())
        self.level = analysis.final_level

    def _sources(self) -> Iterator[RoundData]:
        paths = layout.round_paths(self.stored.path.parent)
        earlier = paths[: paths.index(self.stored.path)][::-1] if self.stored.path in paths else []
        return map(self._data, (None, *earlier))

    @remembered
    def _data(self, earlier: Path | None) -> RoundData:
        return RoundData(read_round(earlier) if earlier else self.stored)

    def _spread(self, *names: str) -> Spread:
        providers = self.stored.plan.providers
        for data in self._sources():
            # A scripted agent's runs say nothing about a model's.
            is_alike = bool(set(providers) & set(data.stored.plan.providers)) or not any(
                run.record.scripted for run in data.stored.runs
            )
            if is_alike and (found := measured_spread(data, names, providers)):
                return found
        return assumed_spread(MEASURES[names[0]])

    @cached_property
    def quality(self) -> Spread:
        return self._spread("pass_rate_difference")

    @cached_property
    def cost(self) -> Spread:
        return self._spread("cost_ratio", "all_token_ratio")

    @cached_property
    def detectable(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """A difference in pass rate, and a ratio."""
        points, ratio = (
            one.detectable(self.tasks, self.seeds, self.level) for one in (self.quality, self.cost)
        )
        return points, ratio

    def tasks_needed(self, spread: Spread, size: float | None = None) -> tuple[int, int]:
        wanted = self.ratio if spread.measure.is_ratio else self.difference
        return spread.tasks_needed(size or wanted, self.seeds, self.level)

    @cached_property
    def easiest_way(self) -> list[Need]:
        """Of meeting the rule. Empty unless it rests on intervals."""
        rule = self.stored.config.rule
        if rule is None or self.analysis.rule_problem:
            return []
        needs = {name: self._need(criterion) for name, criterion in rule.criteria.items()}
        return min(([need for name in way if (need := needs[name])] for way in rule.ways), key=_most_tasks)

    @property
    def tasks_for_rule(self) -> tuple[int, int] | None:
        return _most_tasks(self.easiest_way) if self.easiest_way else None

    def _need(self, criterion: Criterion) -> Need | None:
        column = EFFECT_COLUMNS.get(criterion.metric)
        threshold = {"low": criterion.at_least, "high": criterion.at_most}.get(column.part if column else "")
        if column is None or threshold is None or (column.measure.is_ratio and threshold <= 0):
            return None
        measure, way = column.measure, -1 if column.part == "high" else 1
        spread = self.cost if measure.is_ratio else self.quality
        # "No worse than" must be shown of an arm that is no different.
        if (measure.no_difference - threshold) * way > 0:
            return Need(measure, measure.no_difference, self.tasks_needed(spread, threshold))
        effect = threshold * self.ratio**way if measure.is_ratio else threshold + self.difference * way
        return Need(measure, effect, self.tasks_needed(spread))

    @property
    def is_too_small(self) -> bool:
        return self.tasks_for_rule is not None and self.tasks < self.tasks_for_rule[0]

    def costs(self, keys: Sequence[RunKey]) -> dict[str, Costs | None]:
        """By provider."""
        return likely_costs(self.stored, keys, lambda: (data.stored for data in self._sources()))

    @cached_property
    def cost_so_far(self) -> float | None:
        """Of the round's own runs. None when a graded one has none."""
        own = [run.record for run in self.stored.all_runs if not run.reused]
        costs = [(run_cost(record, self.stored.config.prices), record.outcome) for record in own]
        is_known = all(cost is not None or outcome == "error" for cost, outcome in costs)
        return sum(cost for cost, _ in costs if cost) if is_known else None


def _most_tasks(needs: Sequence[Need]) -> tuple[int, int]:
    low, high = (max((need.tasks[end] for need in needs), default=0) for end in (0, 1))
    return low, high
