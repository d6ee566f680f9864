"""`graphbench regrade`."""

import click

from graphbench.cli.output import exit_on_problems, format_option


@click.command("regrade")
@click.argument("round_", metavar="[ROUND]", required=False)
@format_option("md", "json")
def command(round_: str | None, style: str) -> None:
    """Grade the stored answers again, and report any difference.

    Nothing is rewritten and nothing is run, so only grep and structured oracles take part.
    """
    from dataclasses import asdict

    from graphbench.analysis.regrading import regrade
    from graphbench.analysis.round import RoundAnalysis
    from graphbench.report.regrading import regrade_markdown
    from graphbench.report.tables import json_text
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    analysis = RoundAnalysis(read_round(find_round(round_)))
    results = regrade(analysis)
    click.echo(
        json_text(list(map(asdict, results))) if style == "json" else regrade_markdown(results), nl=False
    )
    exit_on_problems(analysis.problems)
