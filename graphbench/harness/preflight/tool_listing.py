"""A program that connects to the MCP server named on its standard input, and prints its version and tools.

It is a process of its own so that a server that hangs can be ended like any agent.
"""

import asyncio
import gc
import json
import sys
from contextlib import AsyncExitStack
from typing import Any


async def _name_refusal(response: Any) -> None:
    if response.status_code in (401, 403, 404) and response.request.method == "POST":  # the SDK does not say
        print(f"HTTP {response.status_code} {response.reason_phrase}", file=sys.stderr)


async def _describe(server: dict[str, Any]) -> dict[str, Any]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        if "url" in server:
            http = httpx2.AsyncClient(
                headers=server["headers"], timeout=60, event_hooks={"response": [_name_refusal]}
            )
            client = Client(
                streamable_http_client(server["url"], http_client=await stack.enter_async_context(http))
            )
        else:
            client = Client(StdioServerParameters(**server))
        await stack.enter_async_context(client)
        pages = [await client.list_tools()]
        while (cursor := pages[-1].next_cursor) and cursor not in (page.next_cursor for page in pages[:-1]):
            pages.append(await client.list_tools(cursor=cursor))
        version = client.server_info.version if client.server_info else None
    tools = [
        (tool.name, list(tool.input_schema.get("properties") or ())) for page in pages for tool in page.tools
    ]
    return {"version": version, "tools": tools}


if __name__ == "__main__":
    gc.disable()  # collecting while the SDK is imported would take a third of this short life
    try:
        json.dump(asyncio.run(_describe(json.load(sys.stdin))), sys.stdout)
    except Exception as error:  # whatever the server did, the user needs its words and no traceback
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        sys.exit(f"({str(error) or type(error).__name__})")
    gc.freeze()  # nor at the exit
