"""`graphbench init`."""

import shlex
from pathlib import Path

import click


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--demo", is_flag=True, help="Bring a sample project and tasks that need no account.")
def command(folder: Path, demo: bool) -> None:
    """Add a study to a repository, or start one. Nothing is overwritten."""
    from graphbench.scaffold.study import ROUND, plan_study

    scaffold = plan_study(folder, demo=demo)
    scaffold.write()
    for path in sorted(scaffold.files):
        click.echo(folder / path)

    steps = [] if folder.resolve() == Path.cwd().resolve() else [f"cd {shlex.quote(str(folder))}"]
    if f"{ROUND}/round.yaml" in scaffold.files:
        steps.append("graphbench sweep --jobs 2    # the scripted agent: free, offline")
    steps.append("graphbench serve")
    paragraphs = [
        f"Added {len(scaffold.files)} files." if len(scaffold.files) != 1 else "Added 1 file.",
        *scaffold.notes,
        "\nNext:" + "".join(f"\n  {step}" for step in steps),
    ]
    if not demo and f"{ROUND}/round.yaml" in scaffold.files:
        paragraphs.append(
            f"\nYour own tasks go in {ROUND}/tasks/, and your server and agents in round.yaml."
            "\nName those before the sweep, or after it in the next round: graphbench new"
        )
    click.echo("\n" + "\n".join(paragraphs), err=True)
