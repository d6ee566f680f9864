"""Agents that speak our own protocol: one JSON object in, JSON Lines out."""

import json
import sys
from typing import Any

from graphbench.harness.execution.programs import own_module
from graphbench.harness.providers.agent import Agent, Launch, Request

_CALL_ENTRY_POINT = "import pkgutil, sys; sys.exit(pkgutil.resolve_name(sys.argv.pop())())"


class Command(Agent):
    def launch(self, request: Request) -> Launch:
        return Launch(request.command, json.dumps(self._message(request)) + "\n", request.env)

    def _message(self, request: Request) -> dict[str, Any]:
        return {
            "prompt": f"{request.nonce}\n\n{request.prompt}",
            "workspace": str(request.workspace),
            "arm": request.key.arm,
            "tools": list(request.arm.tool_sets),
            "mcp_servers": {name: server.as_server() for name, server in request.servers.items()},
            "model": request.model,
            "seed": request.key.seed,
            **({"effort": request.effort} if request.effort else {}),
            **({"options": request.options} if request.options else {}),
        }


class PlugIn(Command):
    """Another package's function, run like a console script: it needs the protocol and no name of ours."""

    def __init__(self, target: str) -> None:
        self.program = (sys.executable, "-P", "-c", _CALL_ENTRY_POINT, target)


class Scripted(Command):
    program = own_module("graphbench.scripted")
    default_model = "scripted"
    unused_keys = ("effort", "options")

    def _message(self, request: Request) -> dict[str, Any]:
        return super()._message(request) | {"query": request.query, "probe": request.probe}

    def file_tools(self, request: Request) -> tuple[str, ...]:
        from graphbench.scripted.file_tools import FileTools

        return tuple(tool.name for tool in FileTools(request.workspace).tools())
