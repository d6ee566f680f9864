"""The tools over MCP, on standard input and output.

Plain JSON-RPC, since every run starts a server, and the official SDK takes a second to import.
"""

import json
import sys
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any

from graphbench.codegraph.facts import QueryError
from graphbench.codegraph.graph import Index
from graphbench.codegraph.queries import Queries
from graphbench.codegraph.tools import TOOLS

SERVER_NAME = "graphbench-codegraph"
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# From this version on there is no handshake, and every request and result says who sends it.
_LATER_VERSION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_CAPABILITIES = {"capabilities": {"tools": {"listChanged": False}}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


def serve(root: Path, *, pointers: bool) -> None:
    """Answer until the client hangs up. Nothing is parsed before the first call."""
    index = Index(root)
    for line in filter(bytes.strip, sys.stdin.buffer):
        request: Any = {}
        try:
            request = dict(json.loads(line))
            if not {"id", "method"} <= request.keys():  # notifications get no reply
                continue
            reply = _reply(request["method"], request.get("params") or {}, index, pointers)
        except Exception as error:  # one bad request must not end the run's server
            traceback.print_exc()
            reply = _error(-32603 if request else -32700, str(error))
        print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **reply}), flush=True)


def _reply(method: str, params: dict[str, Any], index: Index, pointers: bool) -> dict[str, Any]:
    about = {"name": SERVER_NAME, "version": version("mkdocs-graphbench")}
    later = (params.get("_meta") or {}).get(f"{_META}protocolVersion")
    if later not in (None, _LATER_VERSION):
        versions = {"supported": [_LATER_VERSION], "requested": later}
        return _error(-32022, "Unsupported protocol version", data=versions)
    result: dict[str, Any]
    match method, params.get("name"), params.get("arguments") or {}:
        case "initialize", *_:
            asked = params.get("protocolVersion")
            agreed = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            result = _CAPABILITIES | {"protocolVersion": agreed, "serverInfo": about}
        case "server/discover", *_:
            result = _CAPABILITIES | _UNCACHED | {"supportedVersions": [_LATER_VERSION]}
        case "ping", *_:
            result = {}
        case "tools/list", *_:
            result = {"tools": [_describe(name, pointers) for name in TOOLS]} | (_UNCACHED if later else {})
        case "tools/call", str(name), dict(arguments):
            result = _call(name, arguments, index, pointers)
        case "tools/call", *_:
            return _error(-32602, "Invalid request parameters")
        case _:
            return _error(-32601, "Method not found", data=method)
    signed = {"resultType": "complete", "_meta": {f"{_META}serverInfo": about}} if later else {}
    return {"result": result | signed}


def _error(code: int, message: str, **more: object) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, **more}}


def _describe(name: str, pointers: bool) -> dict[str, Any]:
    style = " Replies are pointers, without source text." if pointers and name in ("show", "pack") else ""
    return {
        "annotations": {"openWorldHint": False, "readOnlyHint": True},
        "description": TOOLS[name].description + style,
        "inputSchema": TOOLS[name].schema(),
        "name": name,
    }


def _call(name: str, arguments: dict[str, Any], index: Index, pointers: bool) -> dict[str, Any]:
    try:
        if name not in TOOLS:
            raise QueryError(f"No such tool. Choose from: {', '.join(TOOLS)}.")
        text, failed = TOOLS[name].answer(Queries(index.current(), pointers=pointers), arguments), False
    except QueryError as error:
        text, failed = str(error), True
    return {"content": [{"text": text, "type": "text"}], "isError": failed}
