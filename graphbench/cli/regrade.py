"""`graphbench regrade`."""

import sys
from typing import TYPE_CHECKING

import click

from graphbench.cli.output import exit_on_problems, format_option, note
from graphbench.cli.sweep import jobs_option, require_posix, timeout_option
from graphbench.model.errors import GraphbenchError, WrongCallError, display_path, suggest
from graphbench.model.words import counted

if TYPE_CHECKING:
    from graphbench.analysis.regrading import Regrade
    from graphbench.store.stored_round import StoredRound


@click.command("regrade")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--task", "tasks", metavar="ID", multiple=True, help="Only this task's runs. Default: all.")
@click.option("--apply", is_flag=True, help="Make the new grades count, by adding them to amendments.yaml.")
@click.option("--reason", metavar="TEXT", help="Why, for --apply. Readers see it beside the verdict.")
@click.option("--yes", is_flag=True, help="Pay for the judge's calls without asking.")
@jobs_option
@timeout_option
@format_option("md", "json")
def command(
    round_: str | None,
    tasks: tuple[str, ...],
    apply: bool,
    reason: str | None,
    yes: bool,
    jobs: int | None,
    timeout: float,
    style: str,
) -> None:
    """Grade the stored answers and diffs again, and list what differs.

    Use it after correcting an oracle. No agent runs, and no record is rewritten. A cmd oracle runs on the
    stored diff, and you are asked before a judge is called.
    """
    from graphbench.analysis.regrading import regrade
    from graphbench.report.regrading import regrade_markdown
    from graphbench.report.tables import json_text
    from graphbench.store.rounds import read_given_round

    if apply != bool(reason and reason.strip()):
        raise click.UsageError(
            '--apply and --reason go together: --apply --reason "The oracle missed a caller".'
        )
    stored = read_given_round(round_)
    for name in set(tasks) - set(stored.full_plan.tasks):
        raise WrongCallError(f"the round has no task '{name}'", remedy=suggest(name, stored.full_plan.tasks))
    if apply:  # before anything is spent
        exit_on_problems(stored.problems)
        stored.require_amendable()
    results = [one for one in regrade(stored) if not tasks or one.run.key.task in tasks]
    judged = [one for one in results if one.waits_for == "rubric"]
    kinds = {"cmd", "rubric"} if judged and (yes or _may_pay(stored, judged)) else {"cmd"}
    if waiting := [one for one in results if one.waits_for in kinds]:
        graded = _run_oracles(stored, waiting, jobs, timeout)
        results = [graded.get(one.run.record.name, one) for one in results]
    text = json_text([one.data() for one in results]) if style == "json" else regrade_markdown(results)
    click.echo(text, nl=False)
    if reason:
        _apply(stored, results, reason)
    exit_on_problems([*stored.problems, *(one.problem for one in results if one.problem)])


def _may_pay(stored: "StoredRound", judged: "list[Regrade]") -> bool:
    costs = [one.run.record.judge_cost_usd for one in judged if one.run.record.judge_cost_usd is not None]
    price = f"about ${sum(costs) / len(costs) * len(judged):,.2f}" if costs else "an unknown amount"
    try:
        if click.confirm(f"Ask the judge about {counted(len(judged), 'run')} again, for {price}?", err=True):
            return True
    except click.Abort:
        if sys.stdin.isatty():
            raise
        note("")
    note("The judge was not called. --yes calls it without asking.")
    return False


def _run_oracles(
    stored: "StoredRound", waiting: "list[Regrade]", jobs: int | None, timeout: float
) -> "dict[str, Regrade]":
    require_posix()
    from dataclasses import replace

    from graphbench.harness.regrading import grade_stored

    graded = {}
    results = grade_stored(stored, [one.run for one in waiting], jobs=jobs, timeout=timeout)
    for number, (one, result) in enumerate(zip(waiting, results, strict=True), 1):
        name = one.run.record.name
        if isinstance(result, GraphbenchError):
            graded[name] = replace(one, reason="its oracle gave no grade", problem=result)
        else:
            graded[name] = replace(one, reason=result.reason, grade=vars(result.grading))
        note(f"[{number}/{len(waiting)}] {name}: {graded[name].outcome or 'not graded'}")
    if costs := [cost for one in graded.values() if (cost := one.grade.get("judge_cost_usd")) is not None]:
        note(f"The judge's grades cost ${sum(costs):,.2f}.")
    return graded


def _apply(stored: "StoredRound", results: "list[Regrade]", reason: str) -> None:
    from graphbench.model.amendments import Amendment

    grades = tuple(filter(None, (one.new_grade(stored) for one in results)))
    if not grades:
        note("There is no new grade, so nothing was amended.")
        return
    path = stored.amend(Amendment(reason=reason, regrade=grades))
    note(f"Added {counted(len(grades), 'grade')} to {display_path(path)}. The verdict now follows it.")
