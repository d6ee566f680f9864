"""The tools over MCP, on standard input and output."""

from importlib.metadata import version
from pathlib import Path

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from graphbench.codegraph.facts import QueryError
from graphbench.codegraph.graph import Index
from graphbench.codegraph.queries import Queries
from graphbench.codegraph.tools import TOOLS

SERVER_NAME = "graphbench-codegraph"


def serve(root: Path, *, pointers: bool) -> None:
    """Answer until the client hangs up. Nothing is parsed before the first call."""
    index = Index(root)
    read_only = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    style = " Replies are pointers, without source text." if pointers else ""

    # The low-level server, because generated schemas are longer and change with pydantic's version.
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description + (style if tool.name in ("show", "pack") else ""),
                    input_schema=tool.schema(),
                    annotations=read_only,
                )
                for tool in TOOLS.values()
            ]
        )

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in TOOLS:
                raise QueryError(f"No such tool. Choose from: {', '.join(TOOLS)}.")
            queries = Queries(index.current(), pointers=pointers)
            text, failed = TOOLS[params.name].answer(queries, params.arguments or {}), False
        except QueryError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    server = Server(
        SERVER_NAME, version=version("mkdocs-graphbench"), on_list_tools=list_tools, on_call_tool=call_tool
    )

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
