"""`graphbench verdict`."""

import click

from graphbench.cli.output import exit_on_problems, format_option, note_missing_settings


@click.command("verdict")
@click.argument("round_", metavar="[ROUND]", required=False)
@format_option("md", "json")
@click.option(
    "--detect-ratio",
    type=click.FloatRange(1.001, 1000),
    default=1.3,
    show_default=True,
    help="Size the next round to detect tokens differing by this factor.",
)
@click.option(
    "--detect-points",
    type=click.FloatRange(0.1, 100),
    default=10,
    show_default=True,
    help="Size the next round to detect pass rates differing by this many points.",
)
def command(round_: str | None, style: str, detect_ratio: float, detect_points: float) -> None:
    """Print what a round's rule says, and how firmly."""
    from graphbench.analysis.round import RoundAnalysis
    from graphbench.report.effects import Aim, effects_markdown
    from graphbench.report.tables import json_text
    from graphbench.report.verdict import verdict_markdown
    from graphbench.report.verdict_data import verdict_data
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    if "nan" in (str(detect_ratio), str(detect_points)):
        raise click.UsageError("The effect to detect must be a number.")
    analysis = RoundAnalysis(read_round(find_round(round_)))
    aim = Aim(detect_ratio, detect_points / 100)
    if style == "json":
        click.echo(json_text(verdict_data(analysis, aim)), nl=False)
    else:
        parts = (verdict_markdown(analysis), effects_markdown(analysis.effects, aim))
        click.echo("\n".join(filter(None, parts)), nl=False)
    note_missing_settings(analysis)
    exit_on_problems(analysis.problems)
