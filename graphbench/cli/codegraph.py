"""`graphbench codegraph`: the reference MCP server, and its queries from a terminal."""

import contextlib
import importlib.util
from pathlib import Path
from typing import Any

import click

from graphbench.codegraph.facts import QueryError
from graphbench.codegraph.tools import TOOLS, Tool
from graphbench.model.errors import GraphbenchError

_EXTRA = ("pathspec", "tree-sitter", "tree-sitter-python", "tree-sitter-rust")
_folder = click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
_pointers = click.option("--pointers", is_flag=True, help="Answer with places only, never with source text.")


@click.group(name="codegraph")
def command() -> None:
    """Serve or query the reference code graph."""


@command.command("serve")
@_folder
@_pointers
def _serve(folder: Path, pointers: bool) -> None:
    """Serve the graph of DIR over MCP, on standard input and output."""
    _require_extra()
    from graphbench.codegraph.server import serve

    with contextlib.suppress(KeyboardInterrupt):
        serve(folder, pointers=pointers)


def _query(tool: Tool) -> click.Command:
    def run(folder: Path, pointers: bool, **arguments: Any) -> None:
        _require_extra()
        from graphbench.codegraph.graph import Index
        from graphbench.codegraph.queries import Queries

        try:
            click.echo(tool.answer(Queries(Index(folder).current(), pointers=pointers), arguments))
        except QueryError as error:
            raise click.UsageError(str(error)) from None

    subject, *options = tool.parameters
    query = _pointers(_folder(click.Command(tool.name, callback=run, help=tool.description)))
    query.params.append(click.Argument([subject.name], nargs=-1, required=subject.required))
    for option in options:
        kind = click.Choice(option.choices) if option.choices else int if option.type == "integer" else str
        query.params.append(
            click.Option(
                [f"--{option.name}"], type=kind, multiple=option.type == "array", help=option.description
            )
        )
    return query


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name.replace("-", "_"))]:
        raise GraphbenchError(
            "The code graph needs the extra mkdocs-graphbench[codegraph]",
            remedy=f"Install its packages with: pip install {' '.join(missing)}",
        )


for _tool in TOOLS.values():
    command.add_command(_query(_tool))
