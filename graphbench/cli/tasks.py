"""`graphbench tasks`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from graphbench.cli.output import exit_on_problems, format_option, note
from graphbench.cli.sweep import jobs_option, require_posix, timeout_option
from graphbench.model.errors import GraphbenchError, WrongCallError, display_path, suggest
from graphbench.model.words import counted, joined

if TYPE_CHECKING:
    from graphbench.harness.mining.miner import Tried


@click.group("tasks")
def command() -> None:
    """Make tasks from your git history, and check that tasks are sound."""
    require_posix()


@command.command("verify")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--task", "tasks", metavar="ID", multiple=True, help="Only this task. Default: all.")
@jobs_option
@timeout_option
@format_option("text", "json")
def verify(round_: str | None, tasks: tuple[str, ...], jobs: int | None, timeout: float, style: str) -> None:
    """Check that each task fails when nothing is changed, and passes with its solution.

    It runs the setup and the command of each task that has a cmd oracle, and calls no model. It exits 1
    unless all are ok.
    """
    import json

    from graphbench.harness.preflight.verification import verify_round
    from graphbench.report.text import one_line
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    stored = read_round(find_round(round_))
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
        rows.append(
            {"task": one.task, "untouched": one.untouched, "solution": one.solution, "ok": not one.problem}
        )
        line = f"{one.task}: untouched {one.untouched}, solution {one.solution or 'not given'}"
        if style == "text":
            click.echo(one_line(f"{'not ok' if one.problem else 'ok'}: {line}"))
        elif len(names) > 1:
            note(f"[{number}/{len(names)}] {line}")
        for label, text in (("warning", one.warning), ("error", one.problem)):
            if text:
                note(f"{label}: {text}")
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
    help="Runs tests, and exits 0 if they pass. {files} stands for the commit's test files, and {folders} "
    "for their folders.",
)
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Stop once the round has this many mined tasks."
)
@click.option("--since", metavar="REV", help="Only the commits after this one. Default: the whole history.")
@click.option(
    "--setup", metavar="COMMAND", help="Prepares a fresh checkout. Default: the round's corpus.setup."
)
@click.option(
    "--test-files",
    metavar="PATTERN",
    multiple=True,
    help="Which files are tests, if not the usual ones (tests/, test_*, *_test.*, *.spec.* and the like).",
)
@jobs_option
@timeout_option
def mine(
    round_: str | None,
    test: str,
    limit: int | None,
    since: str | None,
    setup: str | None,
    test_files: tuple[str, ...],
    jobs: int | None,
    timeout: float,
) -> None:
    """Make a task from each commit that changes both source and tests.

    \b
    Example: graphbench tasks mine --test "python -m pytest {files}" --limit 20

    The task starts at the commit's parent. The commit's message is the prompt, its tests are hidden, and its
    source change is the solution. A task is kept only if its tests fail without the solution and pass with
    it. The newest commits come first, and the same command resumes.
    """
    import time

    from graphbench.cli.progress import duration
    from graphbench.harness.mining.miner import Miner, Recipe
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    stored, started = read_round(find_round(round_)), time.monotonic()
    exit_on_problems(stored.problems)  # a task that cannot be read would be made again
    miner = Miner(stored, Recipe(test, setup, test_files, timeout), since)
    seen: list[Tried] = []
    try:
        with closing(miner.mine(limit, jobs)) as commits:
            for tried in commits:
                seen.append(tried)
                _show_progress(seen, miner.total)
    except KeyboardInterrupt:
        note("Interrupted. The tasks made so far are kept, and the same command resumes.")
        raise click.exceptions.Exit(130) from None
    new = sum(tried.is_new for tried in seen)
    had = f" The round had {counted(len(miner.known), 'mined task')} already." if miner.known else ""
    click.echo(
        f"Made {counted(new, 'task')} in {display_path(stored.path / 'tasks')} from {len(seen):,} of "
        f"{counted(miner.total, 'commit')}, in {duration(time.monotonic() - started)}.{had}"
    )
    _explain_dropped(seen)
    if new:
        click.echo("Read the prompts before you sweep: a commit message may give the fix away.")
    elif not miner.known:
        raise GraphbenchError(
            "no commit gave a task", remedy="See the reasons above, and `graphbench tasks mine --help`."
        )


def _show_progress(seen: "Sequence[Tried]", total: int) -> None:
    """Of the latest commit, if its tests were run."""
    tried = seen[-1]
    if not tried.is_new and tried.detail is None:
        return
    result = f"dropped, as it {tried.dropped.value}" if tried.dropped else "kept"
    note(f"[{len(seen)}/{total}] {tried.commit.id[:7]} {tried.commit.subject[:60]}: {result}")
    # At once, since a wrong --test fails on every commit of a long history.
    if tried.detail and not any(one.dropped == tried.dropped for one in seen[:-1]):
        note(f"    {tried.detail}")


def _explain_dropped(seen: "Sequence[Tried]") -> None:
    from graphbench.harness.mining.miner import HINTS

    counts = Counter(tried.dropped for tried in seen if tried.dropped)
    if counts:
        click.echo(f"Dropped {counted(counts.total(), 'commit')}:")
    is_fruitless = not any(tried.task for tried in seen)
    for why, count in counts.most_common():
        click.echo(f"{count:>6,}  {why.value}")
        if is_fruitless and why in HINTS:
            click.echo(f"{'':8}{HINTS[why]}")
