"""`graphbench exclude`."""

import click

from graphbench.cli.output import note


@click.command("exclude")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--task", "tasks", metavar="TASK", multiple=True, help="A task, with all its runs.")
@click.option("--run", "runs", metavar="PROVIDER/ARM/TASK/SEED", multiple=True, help="One run.")
@click.option("--reason", metavar="TEXT", required=True, help="Why. Readers see it beside the verdict.")
def command(round_: str | None, tasks: tuple[str, ...], runs: tuple[str, ...], reason: str) -> None:
    """Leave tasks or runs out of the tables and the verdict, and say why.

    Adds an entry to the round's amendments.yaml, and deletes nothing. The site shows
    the reason, and what the verdict would be without the change. Repeat --task and
    --run to name several.
    """
    from graphbench.analysis.round import RoundAnalysis
    from graphbench.checks.amended import new_exclusion, what_changed
    from graphbench.checks.check import as_sentence
    from graphbench.model.amendments import Amendment
    from graphbench.model.errors import display_path
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    if not (tasks or runs):
        raise click.UsageError("Name what to leave out, with --task or --run.")
    if not reason.strip():
        raise click.UsageError("--reason is empty. Tell readers why these runs should not count.")
    stored = read_round(find_round(round_))
    exclusion = new_exclusion(stored, tasks, runs)
    if not (exclusion.tasks or exclusion.runs):
        note("That is excluded already.")
        return
    amendment = Amendment(reason=reason.strip(), exclude=exclusion)
    click.echo(display_path(stored.amend(amendment)))
    note(as_sentence(what_changed(amendment)))
    analysis = RoundAnalysis(read_round(stored.path))
    if (now := analysis.verdict) and (before := analysis.unamended):
        note(f"The verdict is {now.verdict}. Without amendments it is {before.verdict}.")
    note("Run `graphbench refresh` to update the write-up.")
