"""A small stdio MCP server on the standard library: `mcp_server.py WORKSPACE [MODE]`.

Modes: `hang` starts a child and never answers a call; `no-tools` lists none; `crash` exits at the first
request; `crash-for-agents` does so for every client but the doctor; `modern` speaks only protocol
2026-07-28; `die` exits at the first call; `env` answers with its environment; `odd` adds tools that Claude
Code drops; `shapeless` lists a tool whose schema has no type.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TOOLS = [
    {
        "name": name,
        "description": f"Graph {name}: finds a word in the code.",
        "inputSchema": {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]},
    }
    for name in ("search", "callers")
]
ODD_TOOLS = [
    TOOLS[0] | {"name": "x" * 120},
    TOOLS[0] | {"name": "a.b"},
    TOOLS[0] | {"name": "a_b"},
    {"name": "spaced", "inputSchema": {"type": "object", "properties": {"two words": {"type": "string"}}}},
]
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def search(workspace, word):
    files = sorted(path for path in workspace.rglob("*.py") if word in path.read_text())
    return "graph found " + ", ".join(path.relative_to(workspace).as_posix() for path in files)


def reply(request, workspace, mode):
    match request["method"]:
        case "server/discover" if mode == "modern":
            return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}} | MODERN}
        case "initialize" if mode != "modern":
            version = request["params"]["protocolVersion"]
            info = {"name": "test-graph", "version": "1"}
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
        case "tools/list":
            tools = {"no-tools": [], "odd": TOOLS + ODD_TOOLS, "shapeless": [TOOLS[0] | {"inputSchema": {}}]}
            return {"result": {"tools": tools.get(mode, TOOLS)} | MODERN}
        case "tools/call":
            if mode == "hang":
                sleeper = [sys.executable, "-c", "import time; time.sleep(300)", str(workspace)]
                subprocess.Popen(sleeper, start_new_session=True)
                time.sleep(300)
            if mode == "die":
                sys.exit("out of memory")
            text = search(workspace, request["params"]["arguments"]["q"])
            text += f" {dict(os.environ)}" if mode == "env" else ""
            return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main(workspace, mode=""):
    for line in sys.stdin:
        request = json.loads(line)
        client = request.get("params", {}).get("clientInfo", {}).get("name", "")
        if mode == "crash" or (mode == "crash-for-agents" and client not in ("", "mcp", "graphbench-doctor")):
            sys.exit("the index is missing")
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], **reply(request, Path(workspace), mode)}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
