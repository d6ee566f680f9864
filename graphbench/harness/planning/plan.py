"""Which runs a sweep has, in what order, and which of them are still to do."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from graphbench.model.arms import Arm
from graphbench.model.looks import stages
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.model.settings import Provider
from graphbench.store.stored_round import StoredRound

SCRIPTED = "scripted"
JUDGE = "judge"


@dataclass(frozen=True)
class SweepPlan:
    stored: StoredRound
    providers: Mapping[str, Provider]
    """With kind, model and effort filled in."""
    arms: tuple[str, ...]
    tasks: tuple[str, ...]
    seeds: tuple[int, ...]
    sweep_seed: int
    retry_errors: bool
    why_scratch: str | None
    """Why the runs may not go into the round, if they may not."""

    @cached_property
    def given(self) -> dict[str, Arm]:
        """What each of the sweep's arms gives an agent."""
        return {name: arm for name, arm in self.stored.plan.given.items() if name in self.arms}

    @cached_property
    def order(self) -> tuple[RunKey, ...]:
        """Providers meet the runs in one order and take turns, so that none gets the quiet hours."""
        slots = [
            (arm, task, seed)
            for arm in self.arms
            for task in self.tasks
            if self.stored.plan.is_eligible(task, arm)
            for seed in self.seeds
        ]
        # Sorting by a hash is a shuffle that holds for any subset, and in any version of Python.
        slots.sort(
            key=lambda slot: hashlib.sha256("/".join(map(str, (self.sweep_seed, *slot))).encode()).digest()
        )
        stage_of = {task: number for number, stage in enumerate(self.stages) for task in stage}
        slots.sort(key=lambda slot: stage_of[slot[1]])
        return tuple(RunKey(provider, *slot) for slot in slots for provider in self.providers)

    @cached_property
    def stages(self) -> list[frozenset[str]]:
        """The round's tasks up to each of its rule's looks. Without looks, there is one stage."""
        rule = self.stored.config.rule
        return list(map(frozenset, stages(self.stored.full_plan.tasks, (rule and rule.looks) or 1)))

    @cached_property
    def recorded(self) -> Mapping[RunKey, RunRecord]:
        """The round's runs that are not excluded, with their latest grades."""
        return {run.key: run.record for run in self.stored.runs}

    @cached_property
    def excluded(self) -> tuple[RunKey, ...]:
        return tuple(filter(self.stored.amendments.excluding, self.order))

    @cached_property
    def pending(self) -> tuple[RunKey, ...]:
        if self.why_scratch:
            return self.order
        done = {key for key, record in self.recorded.items() if is_graded(record) or not self.retry_errors}
        done.update(self.excluded)
        return tuple(key for key in self.order if key not in done)

    @cached_property
    def kept(self) -> tuple[RunRecord, ...]:
        """The runs that were asked for and are there already."""
        pending = set(self.pending)
        return tuple(self.recorded[key] for key in self.order if key in self.recorded and key not in pending)

    def spared(self, unreached: frozenset[str]) -> frozenset[str]:
        """Of the tasks that a stop left undone. A repeat ends there too, unless tasks are chosen."""
        is_chosen = set(self.tasks) < set(self.stored.full_plan.tasks)
        repeats_all = not is_chosen and any(key in self.recorded for key in self.pending)
        return unreached if repeats_all or not self.why_scratch else frozenset()

    @cached_property
    def tasks_in_use(self) -> tuple[str, ...]:
        """Without those that are excluded, which may well be broken."""
        excluded = () if self.why_scratch else self.stored.amendments.excluded_tasks
        return tuple(task for task in self.tasks if task not in excluded)
