"""`graphbench init`."""

import shlex
from pathlib import Path

import click

from graphbench.model.words import counted


def _providers(
    context: click.Context, parameter: click.Parameter, words: tuple[str, ...]
) -> dict[str, str | None]:
    providers: dict[str, str | None] = {}
    for word in words:
        from graphbench.harness.providers import presets

        kind, _, model = word.partition("=")
        if kind not in presets() or kind in providers:
            raise click.BadParameter(
                f"give one of {', '.join(presets())}, each at most once, as in claude=MODEL."
            )
        providers[kind] = model.strip() or None
    return providers


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--demo", is_flag=True, help="Add a sample project and tasks that need no account.")
@click.option(
    "--benchmark",
    "name",
    metavar="NAME",
    default="graph",
    help="The benchmark's name. Without one, the study tests the reference MCP server; "
    "with one, it starts as a test of an AGENTS.md.",
)
@click.option(
    "--provider",
    "providers",
    metavar="AGENT[=MODEL]",
    multiple=True,
    callback=_providers,
    help="Such as claude or codex. May be repeated. Default: a free scripted agent.",
)
def command(folder: Path, demo: bool, name: str, providers: dict[str, str | None]) -> None:
    """Add a study to a repository, or start one. Nothing is overwritten."""
    from graphbench.scaffold.study import Choices, plan_study
    from graphbench.store.layout import STUDY_FOLDER, benchmark_paths

    choices = Choices(name=name, demo=demo, providers=providers)
    scaffold = plan_study(folder, choices)
    scaffold.write()
    for path in sorted(scaffold.files):
        click.echo(folder / path)

    is_new = f"{choices.round}/round.yaml" in scaffold.files
    which = f" {name}/v1" if len(benchmark_paths(folder / STUDY_FOLDER)) > 1 else ""
    steps = [] if folder.resolve() == Path.cwd().resolve() else [f"cd {shlex.quote(str(folder))}"]
    if scaffold.commit:
        steps.append(
            f'graphbench tasks mine{which} --test "python -m pytest {{files}}"    # or your test command'
        )
    if is_new and providers:
        steps.append(f"graphbench sweep{which} --dry-run    # what it would run and spend")
        steps.append(f"graphbench sweep{which} --jobs 2")
    elif is_new:
        steps.append(f"graphbench sweep{which} --jobs 2    # the scripted agent: free, offline")
    steps.append("graphbench serve")
    paragraphs = [
        f"Added {counted(len(scaffold.files), 'file')}.",
        *scaffold.notes,
        "\nNext:" + "".join(f"\n  {step}" for step in steps),
    ]
    if is_new and not demo:
        paragraphs.append(
            f"\nYour own tasks go in {choices.round}/tasks/. What you test, and the agents, go in round.yaml."
            "\nChange them before the sweep. After it, start the next round with: graphbench new"
        )
    click.echo("\n" + "\n".join(paragraphs), err=True)
