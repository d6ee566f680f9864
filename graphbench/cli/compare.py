"""`graphbench compare`."""

import click

from graphbench.cli.output import exit_on_problems, format_option


@click.command("compare")
@click.argument("before", metavar="ROUND")
@click.argument("after", metavar="ROUND")
@format_option("md", "json")
def command(before: str, after: str, style: str) -> None:
    """Show what changed between two rounds, and how the results differ."""
    from graphbench.analysis.comparing.comparison import compare
    from graphbench.analysis.round import RoundAnalysis
    from graphbench.report.comparison import comparison_data, comparison_markdown
    from graphbench.report.tables import json_text
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    old, new = (RoundAnalysis(read_round(find_round(given))) for given in (before, after))
    comparison = compare(old, new)
    text = json_text(comparison_data(comparison)) if style == "json" else comparison_markdown(comparison)
    click.echo(text, nl=False)
    exit_on_problems([*old.problems, *new.problems])
