"""A round's first graded run registers its plan. This tells what that was, and what has changed since."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphbench.model.amendments import Amendments
from graphbench.model.plan import UNKNOWN_CLASS
from graphbench.model.record import RunKey, is_graded
from graphbench.model.registration import RegisteredPlan
from graphbench.model.words import counted
from graphbench.store.cache import remembered
from graphbench.store.runs.journal import JournalLine
from graphbench.store.stored_round import StoredRound


def plan_data(stored: StoredRound) -> dict[str, Any]:
    """Today's plan, for order.json. Keys stay as they were typed, so any key of a rule is covered."""
    config, plan = stored.config, stored.full_plan
    typed = (stored.config_source and stored.config_source.data) or {}
    has_arms = config.arms or config.providers  # otherwise they follow from the runs
    return {key: typed.get(key) for key in ("rule", "prices", "reuse")} | {
        "baseline": plan.baseline if has_arms else config.baseline,
        "comparisons": config.comparisons,
        "seeds": len(plan.seeds) if config.seeds or config.providers else None,
        "providers": list(config.providers),
        "arms": plan.arms if has_arms else (),
        "tasks": {name: task.task_class or UNKNOWN_CLASS for name, task in stored.tasks.items()},
    }


def current_plan(stored: StoredRound) -> RegisteredPlan:
    return RegisteredPlan.model_validate(plan_data(stored))


def _graded_lines(stored: StoredRound) -> Iterator[JournalLine]:
    """Of the round's own sweeps. A line outlasts its run, so deleting the first runs changes nothing."""
    for journal in stored.journals:
        for number, entry in journal.entries.items():
            if entry.outcome != "error" and not entry.adopted:
                yield JournalLine(entry, journal.path, number)


def _stored_at(line: JournalLine) -> str:
    return line.entry.stored_at or ""


@remembered
def registered_plan(stored: StoredRound) -> RegisteredPlan | None:
    """None until a sweep that wrote down its plan has graded a run."""
    plans = {one.path.parent: one.order.plan for one in stored.sweeps if one.order.plan}
    journals = {one.path: plans[one.path.parent] for one in stored.journals if one.path.parent in plans}
    first = min(
        (line for line in _graded_lines(stored) if line.path in journals), key=_stored_at, default=None
    )
    return journals[first.path] if first else None


@remembered
def first_programs(stored: StoredRound) -> dict[str, str]:
    """The hash of each file that starts an agent or a server, at the first graded run that used it."""
    lines = sorted((line for line in _graded_lines(stored) if line.entry.programs), key=_stored_at)
    return {name: digest for line in lines[::-1] for name, digest in (line.entry.programs or {}).items()}


@remembered
def rewritten_programs(stored: StoredRound) -> dict[str, list[RunKey]]:
    """Each of those files, with the runs that had another version of it."""
    first, later = first_programs(stored), dict[str, list[RunKey]]()
    for line in _graded_lines(stored):
        for name, digest in (line.entry.programs or {}).items():
            if first[name] != digest:
                later.setdefault(name, []).append(line.entry.key)
    return later


@remembered
def plan_changes(stored: StoredRound) -> tuple[str, ...]:
    """A phrase for each way in which the round has left its registered plan."""
    registered = registered_plan(stored)
    if registered is None or stored.config_problem or stored.fixed_plan:
        return ()
    now, unread = current_plan(stored), registered.tasks if stored.problems else ()
    changes = list(registered.changes(now, {*stored.amendments.excluded_tasks, *unread}))
    most = max(registered.seeds or 0, now.seeds or 0)
    if extra := sum(not 0 < run.key.seed <= most and is_graded(run.record) for run in stored.runs if most):
        changes.append(f"{counted(extra, 'run')} went beyond the planned seeds")
    for name, keys in rewritten_programs(stored).items():
        if runs := len(stored.by_key.keys() & keys):
            changes.append(f"{name} was rewritten before {counted(runs, 'run')}")
    return tuple(changes)


def rule_stamps(stored: StoredRound) -> tuple[dict[RunKey, str | None], list[str | None]]:
    """The rule's hash for each graded run, and for each sweep that may have graded one."""
    idle = {one.path for one in stored.journals} - {line.path for line in _graded_lines(stored)}
    folders = {path.parent for path in idle}
    by_sweep = {one.order.sweep_id: one.order.rule_hash for one in stored.sweeps if one.order.sweep_id}
    records = (run.record for run in stored.all_runs if is_graded(run.record) and not run.reused)
    # A rule that judges a reused arm was written when that arm's results were known.
    judged = {one.where.arm for one in stored.config.rule.criteria.values()} if stored.config.rule else set()
    known = dict.fromkeys(run.key for run in stored.runs if run.reused and judged & {None, run.key.arm})
    return (
        known | {one.key: one.rule_hash or by_sweep.get(one.sweep_id or "") for one in records},
        [one.order.rule_hash for one in stored.sweeps if one.path.parent not in folders],
    )


def unamended(stored: StoredRound) -> StoredRound:
    """Under its registered plan, with no amendment. What was excluded is planned, even if it is gone."""
    plan, config, none = stored.full_plan, stored.config, Amendments(())
    runs = [run.amended(none) for run in stored.all_runs]
    gone = [
        key for key in stored.journalled if key not in stored.all_by_key and stored.amendments.excluding(key)
    ]
    plan = replace(
        plan,
        providers=tuple(dict.fromkeys((*plan.providers, *(key.provider for key in gone)))),
        seeds=tuple(sorted({*plan.seeds, *(key.seed for key in gone)})),
        classes=dict.fromkeys(stored.amendments.excluded_tasks, UNKNOWN_CLASS) | dict(plan.classes),
    )
    if plan_changes(stored) and (was := registered_plan(stored)):
        config = config.model_copy(
            update={key: getattr(was, key) for key in ("rule", "comparisons", "prices")}
        )
        plan = replace(
            plan,
            providers=was.providers or plan.providers,
            arms=was.arms or plan.arms,
            seeds=tuple(range(1, was.seeds + 1)) if was.seeds else plan.seeds,
            baseline=was.baseline or plan.baseline,
            classes=was.tasks,
            tasks=tuple(was.tasks),
        )
        kept = set(plan.runs()).difference(*rewritten_programs(stored).values())
        runs = [run for run in runs if run.key in kept]
    plan = replace(plan, tasks=tuple(sorted(plan.classes)))
    return replace(stored, config=config, all_runs=tuple(runs), amendments=none, fixed_plan=plan)
