"""A program that starts the MCP server described on its standard input, and prints its tools as JSON.

It is a process of its own so that a server that hangs can be ended like any agent.
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters


async def _list_tools(server: dict[str, Any]) -> list[str]:
    async with Client(StdioServerParameters(**server | {"env": os.environ | server["env"]})) as client:
        pages = [await client.list_tools()]
        while (cursor := pages[-1].next_cursor) and cursor not in (page.next_cursor for page in pages[:-1]):
            pages.append(await client.list_tools(cursor=cursor))
    return [tool.name for page in pages for tool in page.tools]


if __name__ == "__main__":
    try:
        json.dump(anyio.run(_list_tools, json.load(sys.stdin)), sys.stdout)
    except Exception as error:  # whatever the server did, the user needs its words and no traceback
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        sys.exit(f"({error})")
