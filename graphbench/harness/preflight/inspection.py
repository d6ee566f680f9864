"""Trying a machine's agent programs, servers and arms, without calling a model."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from graphbench.harness.execution.confinement import confined
from graphbench.harness.execution.job import ServerSeen
from graphbench.harness.execution.requests import agent_program, find_login
from graphbench.harness.execution.workspace import sample_workspace
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.preflight.arm_trial import try_arm
from graphbench.harness.processes.environment import known_environment
from graphbench.harness.processes.programs import Places, Program, fill_env, own_module
from graphbench.harness.processes.scope import ProcessScope, ShouldStop
from graphbench.harness.processes.scrubbing import hide_keys, with_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import SERVER_START_SECONDS, Agent, ServerTool
from graphbench.harness.treatments.servers import cache_of, ready_server
from graphbench.model.arms import DEFAULT_SERVER, Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider, Server
from graphbench.model.words import counted, joined

_VERSION = re.compile(r"\d+\.\d+\.\d+\S*")
_VERSION_SECONDS = 60
_JUDGE = "judge"


@dataclass
class Inspection:
    versions: dict[str, str | None] = field(default_factory=dict)
    """For each provider whose program was found."""
    servers: dict[str, ServerSeen] = field(default_factory=dict)
    facts: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except GraphbenchError as error:
            self.errors.append(f"{what}: {error}")


def inspect_machine(
    providers: Mapping[str, Provider], inputs: SweepInputs, should_stop: ShouldStop
) -> Inspection:
    """This runs each `setup`, so that one that fails does so before any run."""
    found = Inspection()
    agents = {name: find_agent(one) for name, one in providers.items() if name != _JUDGE}
    with sample_workspace(inputs, should_stop) as (scope, workspace, state, problem):
        found.warnings += [problem] if problem else []
        for name, provider in providers.items():
            with found.trying(name):
                _try_agent(name, provider, inputs, scope, workspace, found)
        for name, server in inputs.servers.items():
            with found.trying(_label(name)):
                _try_server(server, agents, inputs, scope, workspace, state, found)
    for name, arm in inputs.arms.items():
        if arm.extras:
            with found.trying(f"arm {name}"):
                parts, warnings = try_arm(name, agents, inputs, should_stop)
                found.facts.append(f"arm {name}: {parts}")
                found.warnings += warnings
    return found


def _label(server: str) -> str:
    return "server" if server == DEFAULT_SERVER else f"server {server}"


def _try_agent(
    name: str,
    provider: Provider,
    inputs: SweepInputs,
    scope: ProcessScope,
    workspace: Path,
    found: Inspection,
) -> None:
    agent, home = (
        find_agent(provider),
        scope.folder / "homes" / str(len(found.versions) + len(found.errors)),
    )
    program = agent_program(provider, Arm(), Places(workspace, inputs.local_paths), home)
    version, warnings = None, list[str]()
    if agent.tested_version is not None:
        command = [*program.command, "--version"]
        output = scope.run(command, cwd=workspace, env=program.env, timeout=_VERSION_SECONDS)
        if output.exit_code:
            raise GraphbenchError(
                f"`{Path(command[0]).name} --version` failed: {output.stderr[-300:] or output.ending}",
                remedy="Reinstall it. If it needs a variable or your home folder, give that under `env`.",
            )
        match = _VERSION.search(output.stdout[:1000].decode(errors="replace"))
        version = match[0] if match else None
        if version != agent.tested_version:
            warnings.append(
                f"its version is {version or 'unknown'}, but the arms were verified on {agent.tested_version}"
            )
    arms = [Arm()] if name == _JUDGE else list(inputs.arms.values())
    agent.check_machine(arms, program.env, scope)
    places = Places(workspace, inputs.local_paths)
    # An arm's own model or variables may lead elsewhere.
    uses = {(arm.applied_to(name, provider).model, *arm.env.items()): arm for arm in arms}
    logins = [
        find_login(arm.applied_to(name, provider), arm, {**program.env, **fill_env(arm.env, places)})
        for arm in uses.values()
    ]
    for address, kind in dict.fromkeys((_shown(one.address), one.kind) for one in logins if one.address):
        found.facts.append(f"{name}: address {address}, login: {kind or 'none'}")
        warnings += [] if kind else ["no login was found; log in with its program, or export its API key"]
    warnings += dict.fromkeys(warning for one in logins for warning in one.warnings)
    found.versions[name] = version
    found.warnings += [f"{name}: {warning}" for warning in warnings]


def _shown(address: str) -> str:
    """Without the parts that may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", address)


def _try_server(
    server: Server,
    agents: Mapping[str, Agent],
    inputs: SweepInputs,
    scope: ProcessScope,
    workspace: Path,
    corpus_state: str,
    found: Inspection,
) -> None:
    ready, seconds = ready_server(server, inputs, scope, workspace, corpus_state)
    env = known_environment(workspace, ["PYTHONPATH"])
    keys = with_keys(inputs.key_names)
    arms = [arm for arm in inputs.arms.values() if server.name in arm.servers]
    remedy = "Check its `command` and `env`: it must speak MCP on standard input and output."
    if isinstance(ready, Program):
        keys |= ready.env
        ready = replace(ready, env={**env, **ready.env, **scope.mark})
        if inputs.sandbox and any(one.needs_sandbox(arm) for one in agents.values() for arm in arms):
            cache = cache_of(server, inputs, corpus_state)
            ready = confined(ready, inputs, scope, write=[workspace], read=[cache] if cache else [])
            remedy += " It runs in the agent's sandbox: list other files that it needs under `sandbox.read`."
    output = scope.run(
        own_module("graphbench.harness.preflight.tool_listing"),
        cwd=workspace,
        env=env,
        stdin=json.dumps(ready.as_server()).encode(),
        timeout=SERVER_START_SECONDS,
    )
    if server.url:
        remedy = "Check that it is running, speaks streamable HTTP at that `url`, and takes those `headers`."
    if output.exit_code:
        cause = "it did not connect" if output.ending == "exited" else "it listed no tools in time"
        raise GraphbenchError(
            f"{cause}: {hide_keys(output.stderr, keys)[-1000:]}".rstrip(": "), remedy=remedy
        )
    reply = json.loads(output.stdout)
    if not (tools := [ServerTool(*tool) for tool in reply["tools"]]):
        raise GraphbenchError("it has no tools", remedy=remedy)
    for name, agent in agents.items():
        if dropped := list(agent.dropped_tools(server.name, tools)):
            raise GraphbenchError(
                f"{name} would drop {joined(dropped, most=5)}", remedy="Rename that in the server."
            )
    seen = found.servers[server.name] = ServerSeen(reply["version"], tuple(tool.name for tool in tools))
    label = _label(server.name)
    found.facts.append(f"{label}: {counted(len(tools), 'tool')}: {', '.join(seen.tools)}")
    if seconds is not None:
        found.facts.append(f"{label}: its setup took {seconds:.1f} s, and is kept for later runs")
