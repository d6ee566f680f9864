"""`graphbench freeze`."""

import click

from graphbench.cli.output import note


@click.command("freeze")
@click.argument("round_", metavar="[ROUND]", required=False)
def command(round_: str | None) -> None:
    """Freeze a finished round, so that `check` reports any later change.

    Writes the hash of every file to freeze.json. Refuses a round that is incomplete,
    fails `check`, or lacks a section in METHOD.md or RESULTS.md.
    """
    from graphbench.analysis.round import analyse_round
    from graphbench.checks.refreshing import refresh
    from graphbench.checks.registry import round_findings, round_subject
    from graphbench.model.errors import GraphbenchError, display_path
    from graphbench.model.words import counted
    from graphbench.report.findings_text import findings_text
    from graphbench.store.files.writing import locked
    from graphbench.store.git import ignored
    from graphbench.store.layout import FREEZE_FILE, find_round
    from graphbench.store.lifecycle.freezing import freeze_round

    # From reading to sealing, no amendment, sweep or import may change what was checked.
    path, hold = find_round(round_), click.get_current_context().with_resource
    hold(locked(path.resolve().parent))
    hold(locked(path, wait=False))
    study, analysis = analyse_round(path)
    stored, findings = analysis.stored, round_findings(study, analysis)
    sealed = stored.freeze_path is not None
    obstacles = [one for one in findings if one.severity == "error" or (one.blocks_freeze and not sealed)]
    if obstacles:
        click.echo(findings_text(obstacles), nl=False, err=True)
        raise GraphbenchError(
            f"{stored.name} {'is frozen and has errors' if sealed else 'cannot be frozen yet'}",
            remedy="Fix what is listed above, or explain it in the round's CORRECTIONS.md.",
        )
    if sealed:
        note(f"{stored.name} is frozen already.")
        return
    if drift := [one for one in refresh([round_subject(study, analysis)], write=False).drift if one.is_fault]:
        cause = "this is not filled in, and cannot be once the round is frozen"
        raise GraphbenchError(
            cause, path=drift[0].path, line=drift[0].line, remedy="Run `graphbench refresh`."
        )
    freeze = freeze_round(stored)
    click.echo(display_path(stored.path / FREEZE_FILE))
    note(f"Froze {stored.name}: {counted(len(freeze.files), 'file')}. Commit the round with its runs.")
    if freeze.harness_commit is None:
        note(f"graphbench was not installed from git: the seal names version {freeze.harness_version}.")
    elif freeze.harness_dirty:
        note("graphbench's own source has changes that are not committed, and the seal says so.")
    if lost := ignored(stored.path, freeze.files):
        note(
            f"git ignores {counted(len(lost), 'sealed file')}, such as {lost[0]}. Commit them with "
            "`git add --force`, or they count as removed in every clone."
        )
