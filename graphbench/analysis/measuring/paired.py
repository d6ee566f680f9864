"""One arm against another, paired by task, in each of the measures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.cell_values import CellValues
from graphbench.analysis.measuring.effects import MEASURES, TaskPair, Tasks
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import LEVEL, Estimate
from graphbench.analysis.measuring.metrics import METRICS, Groups
from graphbench.analysis.measuring.run_values import extreme_endings
from graphbench.model.record import Cell, Selection
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True, eq=False)
class Effect:
    """One provider's arm against another of its arms. Measures are named as in MEASURES."""

    provider: str
    arm: str
    against: str
    by_measure: Mapping[str, Mapping[str, TaskPair]]
    planned_tasks: int
    level: float
    final_level: float
    extremes: Mapping[str, list[Tasks]]
    """Of the measures that rest on outcomes, had the error runs ended at either extreme."""
    error_share: float
    """Of the arm that has more."""

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """Those with counted runs in both arms."""
        return tuple(self.by_measure["pass_rate_difference"])

    @cached_property
    def distinct_measures(self) -> tuple[str, ...]:
        """All but those that only repeat another, as scores do that are the outcomes."""
        pairs = self.by_measure
        return tuple(
            name
            for name, one in MEASURES.items()
            if one.repeats is None or pairs[name] not in ({}, pairs[one.repeats])
        )

    @cached_property
    def summaries(self) -> dict[str, Tasks]:
        """By measure."""
        return {name: Tasks.of(pairs.values()) for name, pairs in self.by_measure.items()}

    @cached_property
    def _estimates(self) -> dict[str, Estimate | None]:
        return {name: MEASURES[name].estimate(tasks, self.level) for name, tasks in self.summaries.items()}

    def estimate(self, measure: str) -> Estimate | None:
        """None when no task has the measure in both arms.

        Past one run in twenty, error runs can hide enough failures to move it, so its interval spans them.
        """
        found = self._estimates[measure]
        if found is None or found.low is None or self.error_share <= 0.05:
            return found
        others = (MEASURES[measure].estimate(one, self.level) for one in self.extremes.get(measure, ()))
        ends = [end for one in (found, *others) if one for end in (one.low, one.high) if end is not None]
        return replace(found, low=min(ends), high=max(ends))

    def is_conclusive(self, measure: str) -> bool:
        """Whether the runs that count rule out "no difference". It takes more to make a claim."""
        found = self._estimates[measure]
        return found is not None and found.has_width and found.excludes(MEASURES[measure].no_difference)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.provider, self.arm, self.against

    @property
    def selection(self) -> Selection:
        return self.selection_of("pass_rate_difference")

    def selection_of(self, measure: str) -> Selection:
        """The runs of both arms, on the tasks that have the measure."""
        tasks = tuple(self.by_measure[measure])
        some = {"task": tasks} if 0 < len(tasks) < self.planned_tasks else {}
        return counted_only({"provider": (self.provider,), "arm": (self.arm, self.against), **some})

    def tasks_needed(self, measure: str, size: float) -> int | None:
        return MEASURES[measure].tasks_needed(self.summaries[measure], size, self.final_level)


def paired_effects(
    frame: Frame, stored: StoredRound, level: float, final_level: float = LEVEL
) -> tuple[Effect, ...]:
    """Each arm against the baseline, then the pairs that round.yaml lists under `comparisons`."""
    cells, baseline = Groups(frame, Cell._fields), stored.plan.baseline
    values = {name: CellValues(cells, measure.metric) for name, measure in MEASURES.items()}
    arms = values["pass_rate_difference"].by_arm
    pairs: Iterable[tuple[str, str, str]] = (
        *((provider, arm, baseline) for provider, arm in arms if baseline not in (None, arm)),
        *(
            (provider, *pair)
            for provider, arm in arms
            for pair in stored.config.comparisons
            if pair[0] == arm
        ),
    )
    endings = [[Groups(side, cells.by) for side in sides] for sides in extreme_endings(frame)]
    extremes = {
        name: [tuple(CellValues(side, measure.metric) for side in sides) for sides in endings]
        for name, measure in MEASURES.items()
        if METRICS[measure.metric].rests_on_outcomes
    }
    by_arm = Groups(frame, ("provider", "arm"))
    errors = dict(zip(by_arm.keys, (1 - by_arm.mean("counted")).round(9).tolist(), strict=True))
    return tuple(
        Effect(
            *pair,
            {name: MEASURES[name].pairs((one, one), *pair) for name, one in values.items()},
            len(stored.plan.tasks),
            level,
            final_level,
            {
                name: [Tasks.of(MEASURES[name].pairs(sides, *pair).values()) for sides in both]
                for name, both in extremes.items()
            },
            max(errors.get((pair[0], arm), 0) for arm in pair[1:]),
        )
        for pair in dict.fromkeys(pairs)
    )
