"""`graphbench new`."""

import click

from graphbench.cli.lists import TakesLists, names
from graphbench.cli.output import note


@click.command("new", cls=TakesLists)
@click.argument("benchmark", required=False)
@click.option(
    "--reuse",
    metavar="ARM...",
    multiple=True,
    callback=names,
    help="Count these arms' runs in the new round too, so that they are not paid for again.",
)
def command(benchmark: str | None, reuse: list[str]) -> None:
    """Start the next round from the last one.

    It gets the tasks and settings, and no excluded task, run or conclusion.
    """
    from graphbench.model.errors import display_path
    from graphbench.model.words import joined
    from graphbench.store.lifecycle.next_round import last_round, start_next_round
    from graphbench.store.rounds import read_round

    last = read_round(last_round(benchmark))
    path = start_next_round(last, reuse)
    click.echo(display_path(path))
    if dropped := sorted(last.tasks.keys() & last.amendments.excluded_tasks):
        note(f"Left out the tasks that {last.name} excluded: {joined(dropped, most=8)}.")
    if reuse:
        note(f"The runs of {joined(reuse)} count in {path.name} too, while their settings stay.")
    if not last.frozen:
        note(f"{last.name} is not frozen. Seal it with `graphbench freeze {display_path(last.path)}`.")
    note(f"Started {path.name} from {last.name}. Change one thing, commit the rule, then sweep it.")
