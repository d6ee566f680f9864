"""A program that starts the MCP server described on its standard input, and prints its tools as JSON.

It is a process of its own so that a server that hangs can be ended like any agent.
"""

import json
import sys
from contextlib import closing
from pathlib import Path

from graphbench.scripted.mcp_client import Server
from graphbench.scripted.policy import GiveUpError


def _list_tools() -> dict[str, object]:
    name, launch = json.load(sys.stdin)
    try:
        with closing(Server(name, launch, Path.cwd())) as server:
            server.connect()
    except GiveUpError as error:
        return {"error": str(error)}
    return {"tools": [tool.name.removeprefix(f"mcp__{name}__") for tool in server.tools]}


if __name__ == "__main__":
    json.dump(_list_tools(), sys.stdout)
