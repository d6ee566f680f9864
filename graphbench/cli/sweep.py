"""`graphbench sweep`."""

from dataclasses import fields
from typing import Any

import click

from graphbench.cli.lists import TakesLists, names
from graphbench.model.errors import GraphbenchError

DEFAULT_TIMEOUT = 1200


class _Amount(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not number < 1e12:  # NaN passes a range
            self.fail(f"{value} is not a usable number.", param, ctx)
        return number


timeout_option = click.option(
    "--timeout",
    type=_Amount(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="S",
    help="Seconds that an agent, a setup or a grader may each take.",
)


jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many at once. Default: 1, or a cluster's threads.",
)


def require_posix() -> None:
    """Call it before importing the harness, which needs file locks, process groups and /bin/sh."""
    try:
        import fcntl  # noqa: F401
    except ImportError:
        cause = "running agents and tasks needs a POSIX system, such as Linux, macOS or WSL"
        raise GraphbenchError(cause, remedy="Reading a study and building its site work anywhere.") from None


@click.command("sweep", cls=TakesLists)
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option(
    "--provider", "providers", metavar="NAME", multiple=True, callback=names, help="Only this agent."
)
@click.option("--arms", metavar="NAME...", multiple=True, callback=names, help="Only these arms.")
@click.option("--tasks", metavar="ID...", multiple=True, callback=names, help="Only these tasks.")
@click.option(
    "--n",
    type=click.IntRange(1, 1000),
    metavar="SEEDS",
    help="Repeats of each task. Default: the round's seeds.",
)
@click.option(
    "--sweep-seed", type=int, metavar="N", help="Seeds the random order of runs. Default: the last sweep's."
)
@click.option("--dry-run", is_flag=True, help="Print the plan and an estimate, and run nothing.")
@click.option("--no-probe", is_flag=True, help="Skip the trial run of each provider and arm.")
@click.option("--no-verify", is_flag=True, help="Skip `tasks verify` for the tasks that have a solution.")
@jobs_option
@click.option(
    "--spacing", type=_Amount(0), default=0, metavar="S", help="Seconds between the starts of runs."
)
@timeout_option
@click.option("--budget-ceiling", type=_Amount(0), metavar="USD", help="Start no run after spending this.")
@click.option(
    "--token-ceiling",
    type=click.IntRange(0),
    metavar="N",
    help="Start no run after this many tokens, cached ones included.",
)
@click.option("--retry-errors", is_flag=True, help="Also do the runs whose outcome is an error.")
@click.option("--again", is_flag=True, help="Repeat the runs in a scratch folder, and compare them.")
@click.option("--scheduler", metavar="ADDRESS", help="Do the runs on this Dask cluster.")
def command(round_: str | None, n: int | None, dry_run: bool, **flags: Any) -> None:
    """Run the agents: do every planned run that is not done yet.

    The same command resumes after any interruption. `--provider scripted` tries any round for free.
    """
    require_posix()
    from graphbench.cli.sweeping import print_plan, sweep
    from graphbench.harness.sweep.choosing import Choice, open_round, plan_sweep
    from graphbench.harness.sweep.sequence import Options

    chosen = {field.name: flags.pop(field.name) for field in fields(Choice) if field.name in flags}
    plan = plan_sweep(open_round(round_), Choice(seeds=range(1, (n or 0) + 1), **chosen))
    (print_plan if dry_run else sweep)(plan, Options(**flags))
