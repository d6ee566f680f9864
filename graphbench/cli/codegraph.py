"""`graphbench codegraph`: the reference MCP server, and its queries from a terminal."""

import contextlib
import gc
import importlib.util
from pathlib import Path
from typing import Any

import click

_EXTRA = {
    "pathspec": "pathspec",
    "tree_sitter": "tree-sitter",
    "tree_sitter_python": "tree-sitter-python",
    "tree_sitter_rust": "tree-sitter-rust",
}
_folder = click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
_pointers = click.option("--pointers", is_flag=True, help="Answer with places only, never with source text.")


class _Tools(click.Group):
    """Makes a subcommand of each of the server's tools."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from graphbench.codegraph.tools import TOOLS

        return ["serve", *TOOLS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "serve":
            return _serve
        return _query(cmd_name) if cmd_name in self.list_commands(ctx) else None


@click.group(cls=_Tools, name="codegraph")
def command() -> None:
    """Serve or query the reference code graph."""


@click.command("serve")
@_folder
@_pointers
def _serve(folder: Path, pointers: bool) -> None:
    """Serve the graph of DIR over MCP, on standard input and output."""
    _require_extra()
    # Every run starts a server, and collecting while the SDK builds its models only slows that down.
    gc.disable()
    from graphbench.codegraph.server import serve

    gc.freeze()
    gc.enable()
    with contextlib.suppress(KeyboardInterrupt):
        serve(folder, pointers=pointers)


def _query(name: str) -> click.Command:
    from graphbench.codegraph.tools import TOOLS

    tool = TOOLS[name]

    def run(folder: Path, pointers: bool, **arguments: Any) -> None:
        _require_extra()
        from graphbench.codegraph.facts import QueryError
        from graphbench.codegraph.graph import Index
        from graphbench.codegraph.queries import Queries

        try:
            click.echo(tool.answer(Queries(Index(folder).current(), pointers=pointers), arguments))
        except QueryError as error:
            raise click.UsageError(str(error)) from None

    subject, *options = tool.parameters
    query = _pointers(_folder(click.Command(name, callback=run, help=tool.description)))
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
    from graphbench.model.errors import GraphbenchError

    if missing := [package for module, package in _EXTRA.items() if not importlib.util.find_spec(module)]:
        raise GraphbenchError(
            "The code graph needs the extra mkdocs-graphbench[codegraph]",
            remedy=f"Install its packages with: pip install {' '.join(missing)}",
        )
