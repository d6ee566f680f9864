"""`graphbench import`."""

import shlex
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphbench.model.errors import WrongCallError, display_path
from graphbench.model.words import counted
from graphbench.report.text import one_line

if TYPE_CHECKING:
    from graphbench.importers.importing import Imported

# Spelled out here so that `--help` loads no importer.
FORMAT_NAMES = (
    "harbor",
    "inspect",
    "promptfoo",
    "swebench",
    "mcpbr",
    "skill-creator",
    "plugin-eval",
    "terminal-bench",
    "table",
)
_PLACES_SHOWN = 10
_CAVEATS = {
    "never-started": "no model ever answered, so they are errors, though the source graded them",
    "unanswered-calls": "they ended on a tool call that got no answer",
    "replayed": "they were replayed from a cache, so their time, tokens and cost are unknown",
    "source-mismatch": "their token counts do not add up. The agent's own count is used, or else none",
}


@click.command("import")
@click.argument("sources", metavar="[ARM=]PATH...", nargs=-1, required=True)
@click.option(
    "--into",
    metavar="ROUND",
    required=True,
    type=click.Path(path_type=Path),
    help="The round's folder, such as benchmarks/mine/v1.",
)
@click.option(
    "--from", "format", type=click.Choice(FORMAT_NAMES), help="Default: recognised from the content."
)
@click.option("--baseline", metavar="ARM", help="Default: an arm with a name like baseline, else the first.")
@click.option(
    "--column", "columns", metavar="FIELD=NAME", multiple=True, help="A table's column, as in task=id."
)
@click.option("--scorer", metavar="NAME", help="The score that decides pass or fail. Default: the first.")
@click.option(
    "--max-score",
    metavar="N",
    type=click.FloatRange(0, 1_000_000, min_open=True),
    help="A perfect score. Default: 1.",
)
@click.option("--provider", metavar="NAME", help="One provider for all runs. Default: each run's model.")
@click.option("--strip-task-prefix", is_flag=True, help="Pair tasks named like mcp/fix-a and plain/fix-a.")
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and write nothing.")
def command(
    sources: tuple[str, ...], into: Path, columns: tuple[str, ...], dry_run: bool, **options: Any
) -> None:
    """Make a round from another tool's results, or from a table.

    \b
    For example:
      graphbench import plain=jobs/a skill=jobs/b --into benchmarks/skill/v1

    PATH is a file or a folder. Importing the same files again changes nothing, and more files add runs.
    """
    from graphbench.importers.importing import import_runs
    from graphbench.importers.source import Options

    settings = Options(columns=_columns(columns), **options)
    done = import_runs(list(map(_given, sources)), into, settings, dry_run=dry_run, progress=_show_progress)
    for line in _remarks(done):
        click.echo(one_line(line), err=True)
    for line in _counts(done, dry_run):
        click.echo(one_line(line))
    if not dry_run:
        from graphbench.store.layout import STUDY_FOLDER, study_of

        study = study_of(done.path)
        place = "" if study == Path(STUDY_FOLDER).resolve() else f" {shlex.quote(display_path(study))}"
        click.echo(f"Next: graphbench serve{place}", err=True)


def _given(word: str) -> tuple[str | None, Path]:
    """A path that exists may hold an equals sign."""
    arm, named, path = word.partition("=")
    if not named or Path(word).exists():
        return None, Path(word)
    if not arm.strip() or not path:
        raise WrongCallError(f"'{word}' is not ARM=PATH", remedy="Write it as baseline=results/a.")
    return arm, Path(path).expanduser()  # the shell does not always, after an equals sign


def _columns(words: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for word in words:
        name, _, column = (part.strip() for part in word.partition("="))
        if not name or not column or columns.setdefault(name, column) != column:
            cause = f"--column {word}: " + (
                f"{name} is given twice" if name and column else "expected FIELD=NAME"
            )
            raise WrongCallError(cause, remedy="Write it as --column task=question_id.")
    return columns


def _show_progress(read: int) -> None:
    if read % 500 == 0 and sys.stderr.isatty():
        click.echo(f"Read {read:,} runs\r", nl=False, err=True)


def _remarks(done: "Imported") -> list[str]:
    remarks, lines = done.remarks, []
    by_reason = defaultdict(list)
    for one in remarks.left_out:
        by_reason[one["reason"]].append(one["file"])
    for reason, places in by_reason.items():
        more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
        lines.append(f"Left out {'; '.join(places[:_PLACES_SHOWN])}{more}: {reason}.")
    for one in remarks.mismatches:
        parts, used = ("checks", "score is") if one.get("stated_is_used") else ("runs", "runs are")
        lines.append(
            f"{one['file']}: its summary gives {one['what']} as {one['stated']:g}, and its {parts} give "
            f"{one['computed']:g}. The {used} used."
        )
    noted = Counter(
        (record.arm, code) for record in done.new if record.source for code in record.source.notes
    )
    lines += [f"{counted(runs, 'run')} of {arm}: {_CAVEATS[code]}." for (arm, code), runs in noted.items()]
    return lines + remarks.notes


def _counts(done: "Imported", dry_run: bool) -> list[str]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for record in (*done.new, *done.known):
        outcomes[record.arm][record.outcome] += 1
    known = f" ({len(done.known):,} already there)" if done.known else ""
    end = ":" if outcomes else "."
    verb = "Would import" if dry_run else "Imported"
    lines = [f"{verb} {counted(len(done.new), 'run')} into {display_path(done.path)}{known}{end}"]
    for arm, count in outcomes.items():
        role = " (the baseline)" if arm == done.baseline else ""
        tally = ", ".join(f"{count[outcome]:,} {outcome}" for outcome in ("pass", "fail", "error"))
        lines.append(f"  {arm}{role}: {counted(count.total(), 'run')}; {tally}")
    return lines
