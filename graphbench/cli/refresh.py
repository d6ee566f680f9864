"""`graphbench refresh`."""

import click

from graphbench.cli.output import exit_on_problems, note


@click.command("refresh")
@click.argument("targets", metavar="[STUDY|ROUND|PAGE.md]...", nargs=-1)
@click.option("--check", "only_check", is_flag=True, help="Write nothing; exit 1 if a value is out of date.")
def command(targets: tuple[str, ...], only_check: bool) -> None:
    """Update the marked numbers and blocks in the write-up from the runs.

    Nothing else in a file changes, and frozen rounds are left alone.
    """
    from graphbench.checks.refreshing import refresh
    from graphbench.checks.targets import subjects_of
    from graphbench.model.errors import display_path
    from graphbench.model.words import counted
    from graphbench.report.findings_text import place_of
    from graphbench.report.text import one_line

    subjects = [subject for target in targets or (None,) for subject in subjects_of(target)]
    result = refresh(subjects, write=not only_check)
    for drift in result.drift:
        click.echo(one_line(f"{display_path(drift.path)}:{drift.line}: {drift.description}"))
    for finding in result.frozen:
        click.echo(one_line(f"{place_of(finding)}: frozen, so left as it is. {finding.found}"))
    if result.drift:
        amount = counted(len(result.drift), "marker")
        note(f"{amount} out of date. Run `graphbench refresh`." if only_check else f"Refreshed {amount}.")
    if result.frozen:
        note("The site shows an erratum in a frozen round. Explain it in that round's CORRECTIONS.md.")
    if not (result.drift or result.frozen or result.problems):
        note("Everything marked is up to date.")
    exit_on_problems(result.problems)
    if only_check and (result.frozen or any(drift.is_fault for drift in result.drift)):
        raise click.exceptions.Exit(1)
