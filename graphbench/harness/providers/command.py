"""Agents that speak our own protocol: one JSON object in, JSON Lines out."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from graphbench.harness.processes.programs import Program, own_module
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.model.arms import Arm
from graphbench.model.settings import Server
from graphbench.scripted.file_tools import FileTools

_CALL_ENTRY_POINT = "import pkgutil, sys; sys.exit(pkgutil.resolve_name(sys.argv.pop())())"
# The scripted agent counts this line among its tokens, as it did in every frozen round.
_SCRIPTED_OPENING = f"Run {'0' * 32} (an identifier, with no bearing on the task)."


class Command(Agent):
    kind = "command"
    reports_progress = False
    unused_keys: ClassVar[tuple[str, ...]] = ("base_url",)

    def launch(self, request: Request) -> Launch:
        return Launch(request.command, json.dumps(self._message(request)) + "\n", request.env)

    def _message(self, request: Request) -> dict[str, Any]:
        provider, judging = request.provider, request.judging
        skills = request.equipment.copy_skills(request.scratch / "skills")
        optional = {
            "effort": provider.effort,
            "options": provider.options,
            "instructions": request.equipment.instructions,
            "system_prompt": request.arm.system_prompt,
            "skills": list(map(str, skills)),
            "schema": judging and judging.schema,
        }
        # A judge's instructions go in the prompt, which every agent reads.
        parts = (judging.instructions if judging else None, request.prompt)
        return {
            "prompt": "\n\n".join(part for part in parts if part is not None),
            "workspace": str(request.workspace),
            "arm": request.key.arm,
            "tools": list(request.arm.tool_sets),
            "mcp_servers": {name: server.as_server() for name, server in request.servers.items()},
            "model": provider.model,
            "seed": request.key.seed,
            **{key: value for key, value in optional.items() if value},
        }

    def runs_commands(self, arm: Arm) -> bool:
        return arm.has_shell or arm.has_files or bool(arm.programs)


class PlugIn(Command):
    """Another package's function, run like a console script: it needs the protocol and no name of ours."""

    def __init__(self, target: str) -> None:
        self.program = (sys.executable, "-P", "-c", _CALL_ENTRY_POINT, target)


class Scripted(Command):
    kind = "scripted"
    program = own_module("graphbench.scripted")
    default_model = "scripted"
    unused_keys = ("effort", "options", "base_url")

    def _message(self, request: Request) -> dict[str, Any]:
        stdio = {name: one.as_server() for name, one in request.servers.items() if isinstance(one, Program)}
        return super()._message(request) | {
            "prompt": f"{_SCRIPTED_OPENING}\n\n{request.prompt}",
            "query": request.query,
            "probe": request.probe,
            "mcp_servers": stdio,
        }

    def own_tools(self, request: Request) -> tuple[str, ...]:
        tools = FileTools(request.workspace).tools() if request.arm.has_files else ()
        return tuple(tool.name for tool in tools)

    def runs_commands(self, arm: Arm) -> bool:
        return False

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        remedy = "It can use only file tools and stdio servers. Use a real agent."
        for key in ("programs", "instructions", "skills", "plugins", "system_prompt", "model", "effort"):
            if getattr(arm, key):
                yield key, remedy
        if any(servers[name].url for name in arm.servers if name in servers):
            yield "servers", remedy
