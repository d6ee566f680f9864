"""Trying a machine's agent programs and the server, without calling a model."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.harness.execution.agent_run import server_program
from graphbench.harness.execution.attempt import fresh_workspace
from graphbench.harness.execution.job import SweepInputs
from graphbench.harness.execution.processes import ProcessScope, ShouldStop
from graphbench.harness.execution.programs import inherited_environment, own_module, resolve
from graphbench.harness.providers import find_agent
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider

_VERSION = re.compile(r"\d+\.\d+\.\d+\S*")
_VERSION_SECONDS = 60
_SERVER_SECONDS = 120


@dataclass
class Inspection:
    versions: dict[str, str | None] = field(default_factory=dict)
    """For each provider whose program was found."""
    server_tools: tuple[str, ...] = ()
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def inspect_machine(
    providers: Mapping[str, Provider], inputs: SweepInputs, should_stop: ShouldStop
) -> Inspection:
    found = Inspection()
    with fresh_workspace(inputs, should_stop) as (scope, workspace):
        for name, provider in providers.items():
            try:
                found.versions[name], warnings = _try_agent(provider, inputs, scope, workspace)
                found.warnings += [f"{name}: {warning}" for warning in warnings]
            except GraphbenchError as error:
                found.errors.append(f"{name}: {error}")
        try:
            found.server_tools = _list_tools(inputs, scope, workspace)
        except GraphbenchError as error:
            found.errors.append(f"server: {error}")
    return found


def _try_agent(
    provider: Provider, inputs: SweepInputs, scope: ProcessScope, workspace: Path
) -> tuple[str | None, list[str]]:
    agent = find_agent(provider.kind)
    command = provider.command or agent.program
    program = resolve(command, provider.env, workspace=workspace, local_paths=inputs.local_paths)
    env = {**inherited_environment(workspace), **program.env}
    warnings = agent.warnings(env)
    if agent.tested_version is None:
        return None, warnings
    output = scope.run([*program.command, "--version"], cwd=workspace, env=env, timeout=_VERSION_SECONDS)
    if output.exit_code:
        raise GraphbenchError(
            f"`{command[0]} --version` failed: {output.stderr[-300:] or output.ending}",
            remedy="Reinstall it.",
        )
    match = _VERSION.search(output.stdout[:1000].decode(errors="replace"))
    version = match[0] if match else None
    if version != agent.tested_version:
        warnings.append(
            f"its version is {version or 'unknown'}, but the arms were verified on {agent.tested_version}"
        )
    return version, warnings


def _list_tools(inputs: SweepInputs, scope: ProcessScope, workspace: Path) -> tuple[str, ...]:
    if inputs.server is None:
        return ()
    output = scope.run(
        own_module("graphbench.harness.preflight.tool_listing"),
        cwd=workspace,
        env=inherited_environment(workspace),
        stdin=json.dumps(server_program(inputs, workspace).as_server()).encode(),
        timeout=_SERVER_SECONDS,
    )
    remedy = "Check `server.command`: it must speak MCP on standard input and output."
    if output.exit_code:
        cause = "it did not connect" if output.ending == "exited" else "it listed no tools in time"
        raise GraphbenchError(f"{cause}: {output.stderr[-1000:]}".rstrip(": "), remedy=remedy)
    if not (tools := json.loads(output.stdout)):
        raise GraphbenchError("it has no tools", remedy=remedy)
    return tuple(tools)
