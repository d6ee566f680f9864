"""`graphbench run`."""

from typing import Any

import click

from graphbench.cli.sweep import require_posix, timeout_option

_SEED: Any = click.IntRange(1, 10**6)


@click.command("run")
@click.argument("words", metavar="[ROUND] [ARM TASK SEED]", nargs=-1)
@click.option("--provider", metavar="NAME", help="Default: the round's only provider, else claude.")
@click.option("--arm", metavar="NAME", help="The arm, by its name in round.yaml.")
@click.option("--task", metavar="ID", help="The task, by its id.")
@click.option("--seed", type=_SEED, metavar="N", help="Which repeat this is. Default: 1.")
@click.option("--no-verify", is_flag=True, help="Skip `tasks verify` for a task that has a solution.")
@timeout_option
def command(
    words: tuple[str, ...],
    provider: str | None,
    arm: str | None,
    task: str | None,
    seed: int | None,
    no_verify: bool,
    timeout: float,
) -> None:
    """Do one run and record it.

    A run that passed or failed is not done again; an error is. A frozen round's run goes to a scratch
    folder and is compared with the recorded one.
    """
    require_posix()
    from graphbench.cli.progress import describe
    from graphbench.cli.sweeping import sweep
    from graphbench.harness.sweep.choosing import Choice, default_provider, open_round, plan_sweep
    from graphbench.harness.sweep.sequence import Options
    from graphbench.report.text import one_line

    if len(words) in (3, 4) and (arm, task, seed) == (None, None, None):
        arm, task, seed = words[-3], words[-2], _SEED.convert(words[-1], None, None)
        words = words[:-3]
    if len(words) > 1 or arm is None or task is None:
        raise click.UsageError("Give --arm, --task and --seed, or ARM TASK SEED.")
    stored = open_round(words[0] if words else None)
    choice = Choice([provider or default_provider(stored)], [arm], [task], [seed or 1], retry_errors=True)
    plan = plan_sweep(stored, choice)
    sweep(plan, Options(timeout, no_probe=True, no_verify=no_verify))
    if not plan.pending and not plan.excluded:
        click.echo(one_line(f"{plan.order[0]}: {describe(plan.recorded[plan.order[0]])}"))
