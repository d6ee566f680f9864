"""A MkDocs hook that fills `<!-- reference: NAME -->` from the code, so that the reference cannot drift."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click
from mkdocs.structure.pages import Page
from pydantic import BaseModel

from graphbench.analysis.metrics import METRICS
from graphbench.analysis.tables import TABLES
from graphbench.checks.registry import CHECKS
from graphbench.cli import main
from graphbench.model import config, freeze, limits, record, rule, settings, sweep, task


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


def _commands() -> Iterator[str]:
    root = click.Context(main, info_name="graphbench")
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        assert command is not None
        context = click.Context(command, parent=root, info_name=name, terminal_width=84, help_option_names=[])
        yield f"## {name}\n\n```text\n{command.get_help(context)}\n```"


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
        "A Markdown file": limits.MARKDOWN_BYTES,
        "A YAML file": limits.YAML_BYTES,
    }
    rows = [(what, f"{size // limits.MIB} MiB") for what, size in sizes.items()]
    rows.append(("A YAML file with its aliases expanded", f"{limits.YAML_VALUES:,} values"))
    rows.append(("Nesting in JSON and YAML", f"{limits.NESTING} levels"))
    return _table(("Input", "Limit"), rows)


_SECTIONS: dict[str, Callable[[], str]] = {
    "commands": lambda: "\n\n".join(_commands()),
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
    "provider": _keys(settings.Provider),
    "rule": _keys(rule.Rule),
    "criterion": _keys(rule.Criterion),
    "task": _keys(task.Task),
    "structured": _keys(task.StructuredOracle),
    "record": _keys(record.RunRecord),
    "order": _keys(sweep.SweepOrder),
    "freeze": _keys(freeze.Freeze),
}


def on_page_markdown(markdown: str, *, page: Page, **_: Any) -> str:
    if not page.file.src_uri.startswith("reference/"):
        return markdown
    return re.sub(r"^<!-- reference: (\w+) -->$", lambda match: _SECTIONS[match[1]](), markdown, flags=re.M)
