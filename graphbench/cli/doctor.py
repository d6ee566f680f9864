"""`graphbench doctor`."""

import click

from graphbench.cli.output import note
from graphbench.cli.sweep import DEFAULT_TIMEOUT, require_posix


@click.command("doctor")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--provider", "providers", metavar="NAME", multiple=True, help="Only this agent. Default: all.")
@click.option("--scheduler", metavar="ADDRESS", help="Check a Dask cluster's workers, not this machine.")
def command(round_: str | None, providers: tuple[str, ...], scheduler: str | None) -> None:
    """Check that a round can be run, without calling a model.

    It finds the agents' programs, starts the servers, and checks the tasks against the repository.
    """
    require_posix()
    from contextlib import closing

    from graphbench.cli.sweeping import examine
    from graphbench.harness.execution.pool import open_pool
    from graphbench.harness.preflight.doctor import inspect_machines
    from graphbench.harness.sweep.choosing import Choice, plan_sweep
    from graphbench.model.words import counted
    from graphbench.report.text import one_line
    from graphbench.store.rounds import read_given_round

    plan = plan_sweep(read_given_round(round_), Choice(providers))
    found = examine(plan, DEFAULT_TIMEOUT)
    if found.inputs:
        with closing(open_pool(found.inputs, scheduler=scheduler)) as pool:
            inspect_machines(plan, found, pool, note)
    for label, lines in (("ok", found.facts), ("warning", found.warnings), ("error", found.errors)):
        for line in lines:
            click.echo(one_line(f"{label}: {line}"))
    if found.errors:
        click.echo(f"{plan.stored.name} cannot be run: {counted(len(found.errors), 'error')}.")
        raise click.exceptions.Exit(1)
    click.echo(f"{plan.stored.name} is ready.")
