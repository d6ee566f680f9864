"""Telling readers what amendments.yaml changed, and why."""

import itertools
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import as_sentence, record_check, run_names
from graphbench.model.amendments import Amendment, Exclusion
from graphbench.model.errors import WrongCallError, suggest
from graphbench.model.finding import Finding, Impact
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store.files.listing import normal_name
from graphbench.store.runs.matching import line_of, was_done_again
from graphbench.store.runs.records import key_of
from graphbench.store.stored_round import StoredRound

_MOST_FLAGS = 20


@record_check("caveat", "Runs or tasks were excluded, or graded again, through `amendments.yaml`.")
def amended(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored, source = analysis.stored, analysis.stored.amendments_source
    if not stored.amendments or source is None:
        return
    # Where the plan changed too, `plan-changed` gives the earlier verdict.
    both = (None, None) if analysis.plan_changes else (analysis.verdict, analysis.unamended)
    now, before = (one.verdict if one else None for one in both)
    touched = group_by(
        stored.all_runs, lambda run: id(run.excluded or (run.regraded and run.regraded.amendment))
    )
    tampered = _tampered(stored)
    why = "Changes made after seeing the results can favour one answer."
    if tampered:
        why += (
            f" The original result of {counted(tampered, 'excluded run')} was deleted or changed, so the "
            "verdict without amendments may not be the one that the round first had."
        )
    elif now and before == now:
        why += f" The verdict is {now} without them too."
    for index, amendment in enumerate(stored.amendments.root):
        yield Finding(
            headline="The round was amended after its runs"
            + (f": without that, the verdict is {before}" if before != now else ""),
            found=f"{as_sentence(what_changed(amendment))} Reason: “{amendment.reason.strip()}”",
            why=why,
            impact=Impact.LIMITING if now and before == now and not tampered else Impact.DECISIVE,
            path=source.path,
            line=source.line(index),
            runs=run_names(touched.get(id(amendment), ())),
        )
    if unknown := _unknown_names(stored):
        yield Finding(
            headline=f"{source.path.name} names something that the round does not have",
            found=f"There is no {joined(unknown, most=5)}, so nothing was changed for it.",
            advice="Fix the name. `graphbench exclude` checks names before it writes them.",
            impact=Impact.NONE,
            path=source.path,
            blocks_freeze=True,
        )


def what_changed(amendment: Amendment) -> str:
    tasks, runs = (amendment.exclude.tasks, amendment.exclude.runs) if amendment.exclude else ((), ())
    changed = sum(grade.outcome != grade.was for grade in amendment.regrade)
    parts = [
        tasks and f"excluded {counted(len(tasks), 'task')} ({joined(tasks, most=5)})",
        runs and f"excluded {counted(len(runs), 'run')} ({joined(runs, most=3)})",
        amendment.regrade
        and f"graded {counted(len(amendment.regrade), 'run')} again, changing {counted(changed, 'outcome')}",
    ]
    return joined([part for part in parts if part])


def exclude_command(stored: StoredRound, keys: Iterable[RunKey]) -> str:
    """Ready to paste. It names the round, since the default is the newest."""
    flags = dict.fromkeys(
        ("--task", key.task) if stored.tasks and key.task not in stored.tasks else ("--run", str(key))
        for key in sorted(keys)
    )
    words = itertools.chain(*flags) if 0 < len(flags) <= _MOST_FLAGS else ("--run", "PROVIDER/ARM/TASK/SEED")
    return shlex.join(
        ["graphbench", "exclude", f"{stored.benchmark}/{stored.name}", *words, "--reason", "TEXT"]
    )


def new_exclusion(stored: StoredRound, tasks: Sequence[str], runs: Sequence[str]) -> Exclusion:
    """Those that are not excluded yet. Raises WrongCallError for a name that the round does not have."""
    known_tasks, known_runs = _known(stored)
    # A run may be given by its record's path, as a shell completes it.
    files = {run: Path(run).resolve() for run in runs if os.path.isfile(run)}
    spelled = {run: str(key) for run, path in files.items() if (key := key_of(path, stored.runs_path))}
    tasks = list(dict.fromkeys(map(normal_name, tasks)))
    runs = list(dict.fromkeys(spelled.get(run) or normal_name(run) for run in runs))
    for noun, names, known in (("task", tasks, known_tasks), ("run", runs, known_runs)):
        for name in (name for name in names if name not in known):
            raise WrongCallError(f"{stored.name} has no {noun} '{name}'", remedy=suggest(name, sorted(known)))
    return Exclusion(
        tasks=tuple(task for task in tasks if task not in stored.amendments.excluded_tasks),
        runs=tuple(run for run in runs if not stored.amendments.excluding(known_runs[run])),
    )


def _known(stored: StoredRound) -> tuple[set[str], dict[str, RunKey]]:
    """The tasks and runs that are planned or stored, or once were."""
    keys = {*stored.full_plan.runs(), *stored.all_by_key, *stored.journalled, *ordered_runs(stored)}
    keys |= {key for one in stored.problems if one.path and (key := key_of(one.path, stored.runs_path))}
    return {*stored.full_plan.tasks, *(key.task for key in keys)}, {str(key): key for key in keys}


def ordered_runs(stored: StoredRound) -> Iterator[RunKey]:
    """Those that the sweeps set out to do."""
    for sweep in stored.sweeps:
        order = getattr(sweep.order, "order", None)
        for item in order if isinstance(order, list) else ():
            match item:
                case {"provider": str(provider), "arm": str(arm), "task_id": str(task), "seed": int(seed)}:
                    yield RunKey(provider, arm, task, seed)


def _tampered(stored: StoredRound) -> int:
    """Excluding a run clears its errors, but must not hide that it was tampered with."""
    runs = [stored.all_by_key.get(key) for key in stored.journalled if stored.amendments.excluding(key)]
    return sum(not run or not line_of(stored, run) or bool(was_done_again(stored, run)) for run in runs)


def _unknown_names(stored: StoredRound) -> list[str]:
    amendments, (tasks, runs) = stored.amendments, _known(stored)
    named = [*amendments.excluded_runs, *(grade.run for one in amendments.root for grade in one.regrade)]
    return [
        *(f"task {task}" for task in amendments.excluded_tasks if task not in tasks),
        *(f"run {run}" for run in dict.fromkeys(named) if run not in runs),
    ]
