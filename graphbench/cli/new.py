"""`graphbench new`."""

import click

from graphbench.cli.output import note


@click.command("new")
@click.argument("benchmark", required=False)
def command(benchmark: str | None) -> None:
    """Start the next round from the last one.

    It gets the tasks and settings, and none of the runs or conclusions.
    """
    from graphbench.model.errors import display_path
    from graphbench.store.lifecycle.next_round import last_round, start_next_round
    from graphbench.store.rounds import read_round

    last = read_round(last_round(benchmark))
    path = start_next_round(last)
    click.echo(display_path(path))
    if not last.frozen:
        note(f"{last.name} is not frozen. Seal it with `graphbench freeze {display_path(last.path)}`.")
    note(f"Started {path.name} from {last.name}. Change one thing, commit the rule, then sweep it.")
