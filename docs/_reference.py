"""Writes the parts of the manual that come from the code: `make reference`.

Put `<!-- reference: NAME -->` on a line of a page. The text is committed, so that it can be read in the
repository, and a test fails when it is out of date.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import click
from pydantic import BaseModel

from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.checks.registry import CHECKS
from graphbench.cli import main
from graphbench.importers import archives, source
from graphbench.model import (
    amendments,
    arms,
    config,
    freeze,
    limits,
    prices,
    record,
    rule,
    settings,
    sweep,
    task,
)

_BLOCK = re.compile(
    r"^<!-- reference: ([\w-]+) -->$(?:(?:(?!<!-- reference:).)*?^<!-- /reference -->$)?",
    re.MULTILINE | re.DOTALL,
)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _keys(model: type[BaseModel]) -> Callable[[], str]:
    def table() -> str:
        rows = (
            (
                f"`{field.alias or name}`" + (" (required)" if field.is_required() else ""),
                field.description or "",
            )
            for name, field in model.model_fields.items()
        )
        return _table(("Key", "Meaning"), rows)

    return table


def _commands(parent: click.Context) -> Iterator[str]:
    group = parent.command
    for name in group.list_commands(parent) if isinstance(group, click.Group) else ():
        command = group.get_command(parent, name)
        context = click.Context(
            command, parent=parent, info_name=name, terminal_width=84, help_option_names=[]
        )
        heading = f"### {parent.info_name} {name}" if parent.parent else f"## {name}"
        yield f"{heading}\n\n```text\n{command.get_help(context)}\n```"
        yield from _commands(context)


def _tables() -> str:
    def names(columns: Iterable[str]) -> str:
        return ", ".join(f"`{column}`" for column in columns)

    rows = (
        (f"`{name}`", names(spec.keys), f"{spec.description}<br>{names(spec.values)}")
        for name, spec in TABLES.items()
    )
    return _table(("Table", "One row per", "Columns"), rows)


def _checks(severity: str) -> Callable[[], str]:
    def table() -> str:
        rows = (
            (f"`{code}`", check.description) for code, check in CHECKS.items() if check.severity == severity
        )
        return _table(("Code", "Reported when"), rows)

    return table


def _limits() -> str:
    sizes = {
        "A record": limits.RECORD_BYTES,
        "A transcript": limits.TRANSCRIPT_BYTES,
        "A line of a transcript": limits.TRANSCRIPT_LINE_BYTES,
        "A run's diff": limits.DIFF_BYTES,
        "A journal": limits.JOURNAL_BYTES,
        "A task's hidden file or solution": limits.TASK_FILE_BYTES,
        "A JUnit report": limits.REPORT_BYTES,
        "A JSON Lines file of tasks": limits.TASK_LIST_BYTES,
        "A file to import": source.FILE_BYTES,
        "An entry of an `.eval` or `.xlsx` file, unpacked": archives.MEMBER_BYTES,
        "All entries of one, unpacked": archives.UNPACKED_BYTES,
        "A Markdown file": limits.MARKDOWN_BYTES,
        "A YAML file": limits.YAML_BYTES,
    }
    rows = [(what, f"{size // limits.MIB:,} MiB") for what, size in sizes.items()]
    rows.append(("A YAML file with its aliases expanded", f"{limits.YAML_VALUES:,} values"))
    rows.append(("Nesting in JSON and YAML", f"{limits.NESTING} levels"))
    rows.append(("A study", f"{limits.RUNS:,} stored runs and {limits.ROUNDS:,} rounds"))
    rows.append(("A round's providers × arms × tasks × seeds", f"{limits.PLANNED_RUNS:,}"))
    return _table(("Input", "Limit"), rows)


_SECTIONS: dict[str, Callable[[], str]] = {
    "commands": lambda: "\n\n".join(_commands(click.Context(main, info_name="graphbench"))),
    "metrics": lambda: _table(
        ("Metric", "Meaning"), ((f"`{m.name}`", m.description) for m in METRICS.values())
    ),
    "tables": _tables,
    "errors": _checks("error"),
    "caveats": _checks("caveat"),
    "limits": _limits,
    "round": _keys(config.RoundConfig),
    "corpus": _keys(settings.Corpus),
    "server": _keys(settings.Server),
    "sandbox": _keys(settings.Sandbox),
    "provider": _keys(settings.Provider),
    "arm": _keys(arms.Arm),
    "price": _keys(prices.Price),
    "rule": _keys(rule.Rule),
    "criterion": _keys(rule.Criterion),
    "task": _keys(task.Task),
    "task-corpus": _keys(settings.TaskCorpus),
    "cmd": _keys(task.CmdOracle),
    "rubric": _keys(task.RubricOracle),
    "check": _keys(task.Check),
    "amendment": _keys(amendments.Amendment),
    "structured": _keys(task.StructuredOracle),
    "record": _keys(record.RunRecord),
    "order": _keys(sweep.SweepOrder),
    "freeze": _keys(freeze.Freeze),
}


def filled(markdown: str) -> str:
    def section(found: re.Match[str]) -> str:
        return f"<!-- reference: {found[1]} -->\n\n{_SECTIONS[found[1]]()}\n\n<!-- /reference -->"

    return _BLOCK.sub(section, markdown)


def pages() -> list[Path]:
    return sorted(Path(__file__).parent.rglob("*.md"))


if __name__ == "__main__":
    for page in pages():
        if (text := filled(before := page.read_text("utf-8"))) != before:
            page.write_text(text, "utf-8", newline="\n")
            print(page)
