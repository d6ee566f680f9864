"""`graphbench report`."""

import sys
from pathlib import Path
from urllib.parse import quote

import click

from graphbench.cli.output import exit_on_problems, format_option, note_missing_settings


@click.command("report")
@click.argument("round_", metavar="[ROUND]", required=False)
@format_option("md", "json", "svg", "png")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write it to this file.")
@click.option(
    "--site-url", envvar="SITE_URL", metavar="URL", help="The published site, to link to. Default: SITE_URL."
)
@click.option(
    "--redact", metavar="REGEX", multiple=True, help="Also hide text that matches, besides mkdocs.yml's."
)
def command(
    round_: str | None, style: str, out: Path | None, site_url: str | None, redact: tuple[str, ...]
) -> None:
    """Print a round's answer in brief, for a pull request or a README.

    The formats svg and png give the headline above the chart of the round's overview.
    """
    from graphbench.analysis.round import analyse_round
    from graphbench.checks.registry import main_caveats, round_findings
    from graphbench.report.round_report import report_of
    from graphbench.report.summary import report_data, report_markdown
    from graphbench.report.tables import json_text
    from graphbench.report.text import escape_markdown
    from graphbench.site.addresses import FOLDER, RoundAddresses
    from graphbench.site.redact_option import sites_patterns
    from graphbench.site.runs.withholding import study_redactor
    from graphbench.store.files.listing import normal_name
    from graphbench.store.files.writing import write_atomic
    from graphbench.store.layout import find_round

    if style == "png" and out is None and sys.stdout.isatty():
        raise click.UsageError("A terminal cannot show a PNG. Give --out FILE.")
    study, analysis = analyse_round(find_round(round_))
    report, findings = report_of(analysis), round_findings(study, analysis)
    # It is written to be published.
    redactor = study_redactor(study, (*redact, *sites_patterns(study.stored.path)))
    if style == "json":
        data = json_text(report_data(report, findings, redactor.text)).encode()
    elif style == "md":
        names = normal_name(analysis.stored.benchmark), analysis.stored.name
        folder = "/".join([FOLDER, *map(RoundAddresses(FOLDER, redactor=redactor).filter_value, names)])
        link = f"Computed by graphbench from the runs in {escape_markdown(folder)}."
        if site_url:
            address = quote(site_url.rstrip("/"), safe=":/%") + quote(f"/{folder}/")
            link = f"[See the whole round, and the runs behind each number]({address})."
        data = report_markdown(report, main_caveats(findings), link, redactor.text).encode()
    else:
        from graphbench.site.charts.picture import as_png
        from graphbench.site.pages.sharing import round_picture

        svg = round_picture(analysis, findings, redactor)
        data = as_png(svg) if style == "png" else svg.encode()
    if out:
        write_atomic(out.resolve(), data)
    else:
        click.echo(data, nl=False)
    note_missing_settings(analysis)
    exit_on_problems(analysis.problems)
