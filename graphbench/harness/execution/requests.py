"""From a job to what its agent is told, and the environment that the agent starts in."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphbench.harness.execution.job import Job
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.environment import known_environment
from graphbench.harness.processes.programs import Places, Program, fill_variables, resolve
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.processes.scrubbing import with_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Agent, Login, Request
from graphbench.harness.treatments.equipment import equip
from graphbench.model.arms import Arm
from graphbench.model.named_secrets import named_secrets
from graphbench.model.settings import Provider

_LONG_WORD = re.compile(r"(?:\\n)?+([\w.+/~-]{20,})", re.ASCII)


def make_request(
    job: Job, inputs: SweepInputs, scope: ProcessScope, workspace: Path, *, corpus_state: str
) -> Request:
    """This runs the `setup` of each server that has had none for this state of the corpus."""
    provider, agent = job.provider, find_agent(job.provider)
    scratch = scope.folder / "scratch"
    scratch.mkdir()
    program = agent_program(provider, job.arm, Places(workspace, inputs.local_paths), scratch / "home")
    equipment = equip(job.arm, inputs, scope, workspace, corpus_state)
    env = {**program.env, **equipment.env}
    login = find_login(provider, job.arm, env)
    env |= {**login.env, **equipment.path_before(env)}
    shared = {**server_environment(agent, workspace), **equipment.env}
    servers = {
        # Some agents give a server only the variables that are listed for it.
        name: Program(one.command, {**shared, **one.env, **scope.mark}) if isinstance(one, Program) else one
        for name, one in equipment.servers.items()
    }
    return Request(
        prompt=(job.task.prompt or "").strip(),
        key=job.key,
        arm=job.arm,
        equipment=replace(equipment, servers=servers),
        provider=provider,
        command=program.command,
        env=env,
        workspace=workspace,
        scratch=scratch,
        scope=scope,
        hidden=inputs.hidden,
        may_edit=job.task.may_edit,
        login=login,
        is_confined=inputs.sandbox is not None and agent.needs_sandbox(job.arm),
        max_calls=None if job.is_probe else inputs.max_calls,
        probe=job.is_probe,
        query=job.task.query,
    )


def agent_program(provider: Provider, arm: Arm, places: Places, home: Path) -> Program:
    """With its whole environment. `home` becomes its home folder, if its kind gets one."""
    agent = find_agent(provider)
    program = resolve(provider.command or agent.program, provider.env, places)
    ours = ["PYTHONPATH"] * (not provider.command and program.command[0] == sys.executable)
    known = known_environment(places.workspace, (*agent.login_variables(provider), *ours))
    if not agent.has_own_home:
        return Program(program.command, {**known, **program.env})
    # The user's own home has shell start-up files and skills, which no flag turns off.
    home.mkdir(parents=True)
    for name in agent.login_files(provider, arm):
        if os.path.exists(Path.home() / name):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(Path.home() / name)
    for name in agent.copied_files:
        if os.path.isfile(Path.home() / name):
            shutil.copy(Path.home() / name, home / name)
    return Program(program.command, {**known, "HOME": str(home), **program.env})


def find_login(provider: Provider, arm: Arm, env: Mapping[str, str]) -> Login:
    address = provider.base_url and fill_variables(provider.base_url).strip()
    filled = provider.model_copy(update={"base_url": address})
    return find_agent(provider).login(filled, env, {*provider.env, *arm.env})


def server_environment(agent: Agent, workspace: Path) -> dict[str, str]:
    """What a stdio server is given besides its own `env`. Other agents pass on their environment."""
    return known_environment(workspace, ["PYTHONPATH"]) if agent.has_own_home else {}


def login_keys(agent: Agent, request: Request) -> set[str]:
    """The secrets in its login's files and settings, which a shell or a hook beside it could print."""
    settings = json.dumps(request.login.settings)
    found = {settings[start:end] for start, end in named_secrets(settings)}
    for name in agent.login_files(request.provider, request.arm):
        path = Path(request.env["HOME"], name)
        for file in filter(os.path.isfile, (path, *path.glob("*credentials*"))):
            with suppress(OSError):  # then the agent cannot read it either
                found.update(_LONG_WORD.findall(file.read_text(errors="replace")))
    return found


def keys_of(request: Request, inputs: SweepInputs, logins: Iterable[str] = ()) -> Mapping[str, str]:
    """The variables whose values may be keys."""
    read = [name for plugin in request.equipment.plugins.values() for name in plugin.variables]
    found = {**with_keys((*inputs.key_names, *read)), **request.env}
    for name, server in request.servers.items():
        for key, value in server.env.items() if isinstance(server, Program) else ():
            found[key if found.get(key, value) == value else f"{name}_{key}"] = value
    return {f"LOGIN_KEY_{number}": key for number, key in enumerate(sorted(logins), 1)} | found
