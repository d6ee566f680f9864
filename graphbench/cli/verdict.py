"""`graphbench verdict`."""

import click

from graphbench.cli.output import exit_on_problems, format_option, note, note_missing_settings

_EXIT_CODES = {"met": 0, "unmet": 3, "unknown": 4}


@click.command("verdict")
@click.argument("round_", metavar="[ROUND]", required=False)
@format_option("md", "json")
@click.option(
    "--exit-code",
    is_flag=True,
    help="For CI: exit 0 if the rule is met, 3 if it is not, and 4 if it is undetermined.",
)
@click.option(
    "--detect-ratio",
    type=click.FloatRange(1.001, 1000),
    default=1.3,
    show_default=True,
    help="Estimate the tasks needed to detect this ratio in tokens.",
)
@click.option(
    "--detect-points",
    type=click.FloatRange(0.1, 100),
    default=10,
    show_default=True,
    help="Estimate the tasks needed to detect this difference in pass rate, in points.",
)
def command(
    round_: str | None, style: str, exit_code: bool, detect_ratio: float, detect_points: float
) -> None:
    """Print the verdict of a round's rule, and each arm's effect against the baseline."""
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
    if exit_code:
        if analysis.verdict is None:
            note("There is no rule to meet, so --exit-code gives 4. Add `rule` to round.yaml.")
        raise click.exceptions.Exit(_EXIT_CODES[analysis.verdict.status if analysis.verdict else "unknown"])
