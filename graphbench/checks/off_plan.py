"""Runs that round.yaml and tasks/ do not describe."""

from collections.abc import Iterator

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import RunKey, listed_arms
from graphbench.model.words import counted, joined
from graphbench.store.settings import changed_since_run

_WORDS = {
    "model": "the model {}, not {}",
    "commit": "the corpus at {:.12}, not {:.12}",
    "setup": "different tools, or another server, effort or options",
}


@record_check(
    "caveat",
    "Runs lie outside the plan, have no task file, or were made with other settings than `round.yaml` gives.",
)
def off_plan(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    if stored.config_problem:
        return  # without the plan, everything would be outside it
    runs = counted_runs(stored)
    differing: dict[str, list[RunKey]] = {}
    for run in (run for run in runs if run.record.provider in stored.config.providers):
        for setting, had, planned in changed_since_run(stored, run.record):
            if setting in _WORDS:
                differing.setdefault(_WORDS[setting].format(had, planned), []).append(run.key)
    if differing:
        facts = (f"{counted(len(keys), 'run')} had {difference}" for difference, keys in differing.items())
        yield Finding(
            headline="Some runs used different settings from those in round.yaml",
            found=f"{joined(list(facts), most=4)}.",
            why="Anyone who repeats the round from that file will measure something else.",
            advice="Put back the settings that were used, and make the change in the next round.",
            path=stored.config_source.path if stored.config_source else None,
            runs=run_names(key for keys in differing.values() for key in keys),
        )

    keys = [run.key for run in runs]
    if extra := stored.plan.extra_runs(keys):
        yield Finding(
            headline=f"{counted(len(extra), 'run')} went beyond the planned seeds",
            found=f"The plan has {counted(len(stored.plan.seeds), 'seed')}, and there are more in "
            f"{listed_arms(extra)}.",
            why="They count, and adding runs until a result changes will bias it.",
            advice="If they were meant from the start, raise `seeds` in round.yaml and sweep again, so "
            "that every task has them.",
            runs=run_names(extra),
        )
    if outside := stored.plan.unplanned_runs(keys):
        yield Finding(
            headline=f"The plan does not include {counted(len(outside), 'stored run')}",
            found=f"They belong to {listed_arms(outside)}.",
            why="They are in the tables, but the verdict ignores them.",
            advice="Add them to round.yaml, or leave them out with `graphbench exclude`.",
            impact=Impact.LIMITING,
            runs=run_names(outside),
        )
    # A round may come without tasks, and a file that cannot be read is reported as that.
    has_tasks = bool(stored.tasks) and not stored.problems
    if has_tasks and (orphans := [key for key in keys if key.task not in stored.tasks]):
        names = sorted({key.task for key in orphans})
        yield Finding(
            headline=f"tasks/ has no file for {counted(len(names), 'task')} that ran",
            found=f"It lacks {joined(names, most=5)}.",
            why="Those runs count, but nobody can see what was asked or how it was graded.",
            advice="Restore the file, or leave the task out with `graphbench exclude --task TASK --reason "
            "TEXT`.",
            impact=Impact.LIMITING,
            runs=run_names(orphans),
        )
