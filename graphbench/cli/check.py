"""`graphbench check`."""

import click

from graphbench.cli.output import format_option, note


@click.command("check")
@click.argument("target", metavar="[STUDY|ROUND]", required=False)
@format_option("text", "json", "github")
def command(target: str | None, style: str) -> None:
    """Check that the runs are intact and the write-up matches them, and list caveats.

    Exits 1 if there is an error. Caveats do not fail the check.
    """
    from graphbench.checks.registry import subject_findings
    from graphbench.checks.targets import is_page, subjects_of
    from graphbench.report import findings_text
    from graphbench.report.tables import json_text
    from graphbench.store.layout import repository_root

    if is_page(target):
        raise click.UsageError("Give a study or a round. For one page's numbers, use `refresh --check`.")
    subjects = subjects_of(target)
    findings = [finding for subject in subjects for finding in subject_findings(subject)]
    if style == "json":
        text = json_text(findings_text.findings_data(findings))
    elif style == "github":
        text = findings_text.findings_github(findings, repository_root(subjects[0].study.stored.path))
    else:
        text = findings_text.findings_text(findings)
    click.echo(text, nl=False)
    note(findings_text.summary(findings))
    if any(finding.severity == "error" for finding in findings):
        raise click.exceptions.Exit(1)
