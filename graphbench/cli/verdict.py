"""`graphbench verdict`."""

import math
from typing import TYPE_CHECKING

import click

from graphbench.cli.output import F, exit_on_problems, format_option, note, note_missing_settings

if TYPE_CHECKING:
    from graphbench.analysis.round import RoundAnalysis, StudyAnalysis

_EXIT_CODES = {"met": 0, "unmet": 3, "unknown": 4}


def _a_number(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if math.isnan(value):  # it passes a range
        raise click.BadParameter("The effect to detect must be a number.")
    return value


def aim_options(command: F) -> F:
    """The effects that a round should be able to detect."""
    for flag, low, high, default, what in (
        ("--detect-points", 0.1, 100, 10, "difference in pass rate, in points"),
        ("--detect-ratio", 1.001, 1000, 1.3, "ratio in cost or tokens"),
    ):
        command = click.option(
            flag,
            type=click.FloatRange(low, high),
            default=default,
            show_default=True,
            callback=_a_number,
            help=f"Estimate the tasks needed to detect this {what}.",
        )(command)
    return command


@click.command("verdict")
@click.argument("round_", metavar="[ROUND]", required=False)
@format_option("md", "json")
@click.option(
    "--exit-code",
    is_flag=True,
    help="For CI: exit 0 if the rule is met, 3 if it is not, 4 if it is undetermined or cannot be "
    "relied on, and 1 if `check` has an error about the runs, rule or seal.",
)
@aim_options
def command(
    round_: str | None, style: str, exit_code: bool, detect_ratio: float, detect_points: float
) -> None:
    """Print the verdict of a round's rule, and each arm's effect against the baseline."""
    from graphbench.analysis.round import RoundAnalysis, analyse_round
    from graphbench.report.effects import Aim, effects_markdown
    from graphbench.report.tables import json_text
    from graphbench.report.verdict import verdict_markdown
    from graphbench.report.verdict_data import verdict_data
    from graphbench.store.layout import find_round
    from graphbench.store.rounds import read_round

    path = find_round(round_)
    study, analysis = analyse_round(path) if exit_code else (None, RoundAnalysis(read_round(path)))
    aim = Aim(detect_ratio, detect_points / 100)
    if style == "json":
        click.echo(json_text(verdict_data(analysis, aim)), nl=False)
    else:
        parts = (verdict_markdown(analysis), effects_markdown(analysis, aim))
        click.echo("\n".join(filter(None, parts)), nl=False)
    note_missing_settings(analysis)
    exit_on_problems(analysis.problems)
    if study:
        raise click.exceptions.Exit(_exit_code(study, analysis))


def _exit_code(study: "StudyAnalysis", analysis: "RoundAnalysis") -> int:
    from graphbench.checks.registry import round_findings
    from graphbench.checks.trust import integrity_errors
    from graphbench.report.findings_text import findings_text
    from graphbench.report.round_report import report_of

    if errors := integrity_errors(analysis, round_findings(study, analysis)):
        click.echo(findings_text(errors), nl=False, err=True)
        note("The verdict cannot be trusted while these stand, so --exit-code gives 1.")
        return 1
    if analysis.verdict is None:
        note("There is no rule to meet, so --exit-code gives 4. Add `rule` to round.yaml.")
    elif analysis.verdict_moved:
        note("The registered plan does not give this verdict, so --exit-code gives 4.")
    elif warnings := report_of(analysis).warnings:
        note(f"The rule is met. {' '.join(warnings)} --exit-code gives 4.")
    else:
        return _EXIT_CODES[analysis.verdict.status]
    return _EXIT_CODES["unknown"]
