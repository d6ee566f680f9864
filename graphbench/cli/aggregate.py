"""`graphbench aggregate`."""

from contextlib import nullcontext
from pathlib import Path

import click

from graphbench.cli.output import exit_on_problems, format_option, note, note_missing_settings

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command("aggregate")
@click.argument("round_", metavar="[ROUND]", required=False)
@click.option("--runs", type=_FOLDER, help="A runs folder, in place of a round.")
@click.option("--tasks", type=_FOLDER, help="The tasks folder that goes with --runs.")
@click.option("--table", "name", metavar="NAME", help="One table, such as primary. Default: all.")
@format_option("md", "csv", "json")
def command(round_: str | None, runs: Path | None, tasks: Path | None, name: str | None, style: str) -> None:
    """Print a round's tables.

    A CSV file holds one table, so --format csv without --table prints the primary one.
    """
    from graphbench.analysis.counting import counts
    from graphbench.cli.reading_ahead import reading_ahead
    from graphbench.model.words import counted, joined
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    if round_ and runs:
        raise click.UsageError("Give ROUND or --runs, not both.")
    stored = read_round(runs.parent if runs else find_round(round_), runs=runs, tasks=tasks)
    if name is None and style == "csv":
        name = "primary"
        note("CSV holds one table, and this is primary. Choose another with --table.")
    with reading_ahead(stored) if name in (None, "tools", "anomalies") else nullcontext():
        # Importing numpy takes a good part of the time of reading the transcripts, so do both at once.
        from graphbench.analysis.round import RoundAnalysis
        from graphbench.report import tables

        analysis = RoundAnalysis(stored)
        if name is None:
            analysis.table("effects")  # which needs no transcript
    if name is not None:
        write = {"md": tables.to_markdown, "csv": tables.to_csv, "json": tables.to_json}[style]
        text = write(analysis.table(name))
    elif style == "json":
        text = tables.json_text({name: analysis.table(name).records() for name in analysis.exported_tables})
    else:
        text = "\n".join(tables.to_section(analysis.table(name)) for name in analysis.table_names)
    click.echo(text, nl=False)

    if not stored.runs:
        note(f"{stored.name} has no runs. Name another round, or run `graphbench sweep`.")
    if errors := [str(run.key) for run in stored.runs if not counts(run)]:
        note(f"Left out of the aggregates: {counted(len(errors), 'error run')}, {joined(errors, most=5)}.")
    if excluded := len(stored.all_runs) - len(stored.runs):
        note(f"Left out by amendments.yaml: {counted(excluded, 'run')}.")
    note_missing_settings(analysis, needs_baseline=name in (None, "ratios", "effects"))
    exit_on_problems(analysis.problems)
