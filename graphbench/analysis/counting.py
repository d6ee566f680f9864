"""Which runs count: the one answer that tables, verdicts, checks and pages all use."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from graphbench.model.amendments import Amendment, Amendments
from graphbench.model.plan import UNKNOWN_CLASS, Plan
from graphbench.model.record import COUNTED, RunKey, Selection, is_graded
from graphbench.store.runs.records import StoredRun
from graphbench.store.stored_round import StoredRound


def counts(run: StoredRun) -> bool:
    """Of a run of the amended round. An error run says nothing about its arm, so it enters no metric."""
    return is_graded(run.record)


def counted_runs(stored: StoredRound) -> list[StoredRun]:
    return [run for run in stored.runs if counts(run)]


def counted_only(selection: Selection) -> Selection:
    """A link to these runs, narrowed to those that count."""
    return {**selection, "outcome": COUNTED}


def exclusion(as_stored: StoredRound, key: RunKey) -> Amendment | None:
    """The amendment that takes a run out of the round."""
    return as_stored.amendments.excluding(key)


@dataclass(frozen=True, eq=False)
class _Replanned(StoredRound):
    """A round whose plan does not follow from its files alone."""

    new_plan: Plan

    @cached_property
    def plan(self) -> Plan:
        return self.new_plan


def _replanned(stored: StoredRound, plan: Plan, **changes: Any) -> StoredRound:
    values = {field.name: getattr(stored, field.name) for field in fields(StoredRound)}
    return _Replanned(**values | changes, new_plan=plan)


def amended(stored: StoredRound) -> StoredRound:
    """Without the excluded tasks and runs, and with the new grades."""
    amendments, plan = stored.amendments, stored.plan
    if not amendments:
        return stored
    classes = {task: name for task, name in plan.classes.items() if task not in amendments.excluded_tasks}
    plan = replace(plan, tasks=tuple(sorted(classes)), classes=classes)
    runs = (run for run in stored.runs if not amendments.excluding(run.key))
    return _replanned(
        stored,
        replace(plan, left_out=frozenset(filter(amendments.excluding, plan.runs()))),
        runs=tuple(replace(run, record=amendments.regraded(run.record)) for run in runs),
        tasks={name: task for name, task in stored.tasks.items() if name in classes},
    )


def unamended(stored: StoredRound) -> StoredRound:
    """As if nothing had been amended. What was excluded is in the plan, even if its files are gone."""
    plan = stored.plan
    classes = dict.fromkeys(stored.amendments.excluded_tasks, UNKNOWN_CLASS) | dict(plan.classes)
    gone = [key for key in stored.journalled if key not in stored.by_key and exclusion(stored, key)]
    plan = replace(
        plan,
        providers=tuple(dict.fromkeys((*plan.providers, *(key.provider for key in gone)))),
        tasks=tuple(sorted(classes)),
        seeds=tuple(sorted({*plan.seeds, *(key.seed for key in gone)})),
        classes=classes,
    )
    return _replanned(stored, plan, amendments=Amendments(()))


def absent_runs(stored: StoredRound) -> tuple[RunKey, ...]:
    """The planned runs that have no record. An error run has one."""
    present = stored.by_key
    absent = [key for key in stored.plan.runs() if key not in present]
    if stored.config.seeds or not all(run.record.source for run in stored.runs):
        return tuple(absent)
    # An import has no planned number of seeds, so only a cell without any run lacks one.
    filled, first = {key.cell for key in present}, stored.plan.seeds[:1]
    return tuple(key for key in absent if not present or (key.cell not in filled and key.seed in first))
