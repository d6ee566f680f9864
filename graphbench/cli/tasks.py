"""`graphbench tasks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphbench.cli.output import exit_on_problems, format_option, note
from graphbench.cli.sweep import jobs_option, require_posix, timeout_option
from graphbench.model.errors import GraphbenchError, WrongCallError, display_path, suggest
from graphbench.model.words import counted, joined

if TYPE_CHECKING:
    from graphbench.store.stored_round import StoredRound


@click.group("tasks")
def command() -> None:
    """Make tasks from your git history or another tool's suite, and check that tasks are sound."""
    require_posix()


@command.command("verify")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--task", "tasks", metavar="ID", multiple=True, help="Only this task. Default: all.")
@jobs_option
@timeout_option
@format_option("text", "json")
def verify(round_: str | None, tasks: tuple[str, ...], jobs: int | None, timeout: float, style: str) -> None:
    """Check that each task fails when nothing is changed, and passes with its solution.

    It runs the setup and the command of each task that has a cmd oracle, twice each way, and calls no model.
    It exits 1 unless all are ok.
    """
    import json

    from graphbench.harness.preflight.verification import verify_round
    from graphbench.report.text import one_line
    from graphbench.store.rounds import read_given_round

    stored = read_given_round(round_)
    if stored.config_problem:
        raise stored.config_problem
    if not stored.tasks:
        exit_on_problems(stored.problems)
        raise GraphbenchError(
            "the round has no tasks", path=stored.path, remedy="See `graphbench tasks mine`."
        )
    for name in set(tasks) - stored.tasks.keys():
        raise WrongCallError(f"the round has no task '{name}'", remedy=suggest(name, stored.tasks))
    chosen = list(dict.fromkeys(tasks)) or [
        name for name in stored.tasks if name not in stored.amendments.excluded_tasks
    ]
    names = [name for name in chosen if (oracle := stored.tasks[name].oracle) and oracle.cmd]
    rows = []
    for number, one in enumerate(verify_round(stored, names, jobs=jobs, timeout=timeout), 1):
        row = {"task": one.task, "untouched": one.untouched, "solution": one.solution, "ok": not one.problem}
        rows.append(row | {"warnings": [{"code": each.code, "names": each.names} for each in one.warnings]})
        line = f"{one.task}: untouched {one.untouched}, solution {one.solution or 'not given'}"
        if style == "text":
            click.echo(one_line(f"{'not ok' if one.problem else 'ok'}: {line}"))
        elif len(names) > 1:
            note(f"[{number}/{len(names)}] {line}")
        for warning in one.warnings:
            note(f"warning: {one.task}: {warning}")
        if one.problem:
            note(f"error: {one.problem}")
    good = sum(bool(row["ok"]) for row in rows)
    click.echo(
        json.dumps(rows, indent=2, ensure_ascii=False)
        if style == "json"
        else f"{good:,} of {counted(len(rows), 'task')} ok."
    )
    if others := [name for name in chosen if name not in names]:
        note(f"Not tried, having no cmd oracle: {joined(others, most=5)}.")
    exit_on_problems(stored.problems)
    if good < len(rows):
        raise click.exceptions.Exit(1)


@command.command("mine")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option(
    "--test",
    metavar="COMMAND",
    required=True,
    help="Runs tests. {files} stands for the commit's test files, {folders} for their folders, and {junit} "
    "for the JUnit report to write. pytest needs no {junit}.",
)
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Stop once the round has this many mined tasks."
)
@click.option("--since", metavar="REV", help="Only the commits after this one. Default: the whole history.")
@click.option("--until", metavar="REV", help="The newest commit to try. Default: HEAD.")
@click.option(
    "--setup", metavar="COMMAND", help="Prepares a fresh checkout. Default: the round's corpus.setup."
)
@click.option(
    "--test-files",
    metavar="PATTERN",
    multiple=True,
    help="Which files are tests, if not the usual ones (tests/, test_*, *_test.*, *.spec.* and the like).",
)
@click.option(
    "--max-files",
    type=click.IntRange(2),
    metavar="N",
    default=20,
    show_default=True,
    help="Pass over commits that change more files.",
)
@click.option(
    "--rewrite-with",
    metavar="PROVIDER",
    help="Have this provider's model write each prompt as a bug report. You are asked before it is called.",
)
@click.option("--yes", is_flag=True, help="Pay for --rewrite-with without asking.")
@jobs_option
@timeout_option
def mine(
    round_: str | None,
    limit: int | None,
    since: str | None,
    until: str | None,
    rewrite_with: str | None,
    yes: bool,
    jobs: int | None,
    **options: Any,
) -> None:
    """Make a task from each commit or merged branch that changes both source and tests.

    \b
    Example: graphbench tasks mine --test "python -m pytest {files}" --limit 20

    The task starts at the commit's parent. Its changelog entry or message is the prompt, its tests are
    hidden, and its source change is the solution. A task is kept only if some test fails three times without
    the solution and passes three times with it. The newest commits come first, and the same command resumes.
    """
    from graphbench.cli.mining import choose_writer, run_miner
    from graphbench.harness.mining.candidates import MiningOptions
    from graphbench.harness.mining.miner import Miner
    from graphbench.store.rounds import read_given_round

    stored = read_given_round(round_)
    exit_on_problems(stored.problems)  # a task that cannot be read would be made again
    miner = Miner(stored, MiningOptions(**options), since, until)
    writer = choose_writer(stored, rewrite_with, limit, yes=yes) if rewrite_with else None
    try:
        run_miner(stored, miner, limit, jobs, writer)
    finally:
        _drop_example(stored)


@command.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.argument("round_", metavar="[ROUND]", required=False)
def import_(path: Path, round_: str | None) -> None:
    """Make tasks from skill-creator's evals.json, or from a folder of `claude plugin eval` cases.

    Nothing in the suite is run. A grader or input file that cannot be imported is named, here and in the
    task. It exits 1 if a case gives no task.
    """
    from graphbench.importers.suites.importing import import_suite
    from graphbench.store.rounds import read_given_round

    stored = read_given_round(round_)
    results = list(import_suite(stored, path))
    found = [one for one in results if not isinstance(one, GraphbenchError)]
    cases = [one.case for one in found if one.is_new]
    had = f" The round had {len(found) - len(cases):,} already." if len(cases) < len(found) else ""
    click.echo(f"Made {counted(len(cases), 'task')} in {display_path(stored.path / 'tasks')}.{had}")
    for case in cases:
        for what in case.left_out:
            note(f"warning: {case.task_id}: not imported: {what}")
        if case.setup:
            note(f"{case.task_id}: a sweep runs its setup.sh, a copy of {case.setup.name}. Read it first.")
    if keys := sorted({key for case in cases for key in case.notes}):
        note(f"Kept as notes, with no effect: {joined(keys)}. Models, tools and seeds are set in round.yaml.")
    if any("rubric" in check for case in cases for check in case.checks):
        add = "" if stored.config.judge else " Name it in round.yaml: `judge: {kind: claude, model: MODEL}`."
        note(f"A judge grades the rubrics from the final message and the diff, without the tool calls.{add}")
    _drop_example(stored)
    exit_on_problems([one for one in results if isinstance(one, GraphbenchError)])


def _drop_example(before: "StoredRound") -> None:
    """Beside real tasks, it would count in the verdict."""
    from graphbench.scaffold.study import unedited_example
    from graphbench.store.rounds import read_round

    name = unedited_example(before)
    if name is None or read_round(before.path).tasks.keys() == before.tasks.keys():
        return
    if any(run.key.task == name for run in before.all_runs):
        note(f"The example has runs. Leave it out with: graphbench exclude --task {name} --reason Example")
    else:
        before.task_paths[name].unlink()
        note(f"Removed the example task, {name}.")
