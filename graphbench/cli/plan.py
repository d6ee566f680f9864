"""`graphbench plan`."""

import click

from graphbench.cli.output import exit_on_problems, format_option
from graphbench.cli.verdict import aim_options


@click.command("plan")
@click.argument("round_", metavar="[ROUND]", required=False)
@aim_options
@format_option("text", "json")
def command(round_: str | None, detect_ratio: float, detect_points: float, style: str) -> None:
    """Say what a round can detect, how many tasks it needs, and what it is likely to cost."""
    from graphbench.analysis.planning.outlook import Outlook
    from graphbench.analysis.round import RoundAnalysis
    from graphbench.report.planning import plan_data, plan_lines
    from graphbench.report.tables import json_text
    from graphbench.report.text import one_line
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    analysis = RoundAnalysis(read_round(find_round(round_)))
    exit_on_problems(analysis.loading_problems)
    outlook = Outlook(analysis, detect_ratio, detect_points / 100)
    if style == "json":
        click.echo(json_text(plan_data(outlook)), nl=False)
    else:
        click.echo("\n".join(map(one_line, plan_lines(outlook))))
