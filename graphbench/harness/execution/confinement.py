"""The one way to start an agent, a judge or an oracle: in a sandbox, unless the round has none."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.plan import SCRIPTED
from graphbench.harness.processes.environment import SYSTEM_FOLDERS, is_within, toolchains
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.sandbox import Access, require_sandbox, sandboxed
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.harness.treatments.equipment import interpreter
from graphbench.model.arms import Arm
from graphbench.model.settings import Provider
from graphbench.model.task import Task

_PROGRAM = re.compile(r"(?<![\w./-])/[\w./@+-]*/\.?bin/[\w.+-]+")
"""In a shell command, as in `/opt/venv/bin/python -m pytest`."""
NOT_REACHED = re.compile(
    r"No such file|No module named|Cannot find module|ENOENT|Read-only|not permitted|: (?:command )?not found"
)
_MISSING_MODULE = re.compile(r"No module named '?(\w+)'?$", re.MULTILINE)
_FULL_PATH = re.compile(r"(?<![\w./-])(?:/[\w.@+-]+){2,}")
_NOT_PATHS_TO_READ = ("PATH", "HOME", "PWD", "TMPDIR", "GIT_CEILING_DIRECTORIES")


def needs_sandbox(provider: Provider, arm: Arm, task: Task) -> bool:
    runs_code = bool(task.oracle and task.oracle.cmd)
    return provider.kind != SCRIPTED and (runs_code or find_agent(provider).needs_sandbox(arm))


def confined(
    program: Program,
    inputs: SweepInputs,
    scope: ProcessScope,
    *,
    write: Sequence[Path],
    read: Sequence[Path] = (),
    starts: Iterable[Program] = (),
    as_nobody: bool = False,
) -> Program:
    """`program.env` is its whole environment. `starts` holds those that it will start, such as servers.

    It may read the toolchains on its PATH, the paths in its command and variables, and `sandbox.read`.
    """
    if inputs.sandbox is None:
        return program
    require_sandbox()
    tmp = scope.temporary_folder()
    # The folder around the scope's holds the other runs' workspaces.
    hidden = [*map(Path, (*inputs.hidden, *inputs.answers)), scope.folder.parent]
    needed = [path for one in (program, *starts) for path in _needed_by(one, inputs, hidden)]
    read = [*needed, *read, *inputs.located(inputs.sandbox.read)]
    write = [*write, tmp, *inputs.located(inputs.sandbox.write)]
    return Program(
        tuple(sandboxed(program.command, Access(read, write, hidden, as_nobody))),
        {**program.env, "TMPDIR": str(tmp)},
    )


def confined_agent(agent: Agent, launch: Launch, request: Request, inputs: SweepInputs) -> Program:
    """Its hooks and the stdio servers that it starts are in the sandbox with it."""
    if inputs.sandbox is None or request.provider.kind == SCRIPTED or not agent.needs_sandbox(request.arm):
        return Program(tuple(launch.command), launch.env)
    equipment = request.equipment
    # Only what round.yaml gives is searched for paths: the whole command may hold a task's prompt.
    own = Program(request.command, request.env)
    servers = [one for one in request.servers.values() if isinstance(one, Program)]
    programs = [Program((str(path),), {}) for path in equipment.programs]
    logins = [Path.home() / name for name in agent.login_files(request.provider, request.arm)]
    plugins = {plugin.folder.parent for plugin in equipment.plugins.values()}
    inside = confined(
        own,
        inputs,
        request.scope,
        write=[request.workspace, request.scratch, *plugins, *filter(os.path.isfile, logins), *launch.writes],
        read=[*equipment.caches, *logins, *launch.reads],
        starts=[*servers, *programs],
        as_nobody=launch.as_nobody,
    )
    command = (*inside.command[: -len(own.command)], *launch.command)
    return Program(command, {**launch.env, "TMPDIR": inside.env["TMPDIR"]})


def out_of_reach(said: str, inputs: SweepInputs, shown: Sequence[Path]) -> str | None:
    """What to do, if a confined command failed for want of something that is here, outside the sandbox.

    `shown` are the folders that it had of its own.
    """
    if inputs.sandbox is None:
        return None
    for module in _MISSING_MODULE.findall(said):
        ending = f"/{module}/__init__.py"
        if found := min((name for name in inputs.corpus.files if name.endswith(ending)), default=None):
            folder = found.removesuffix(ending)
            return (
                f"{module} cannot be imported, since the sandbox hides your checkout and an editable install "
                f'with it: add `env: {{PYTHONPATH: "{{workspace}}/{folder}"}}` to round.yaml'
            )
    own, home = [*map(str, shown), "/dev", "/proc", "/tmp"], str(Path.home())
    for line in filter(NOT_REACHED.search, said.splitlines()):
        # The program that complains comes first, as in `/opt/venv/bin/python: No module named x`.
        for path in _FULL_PATH.findall(re.sub(r"^/\S+: (?=No module|.*/)", "", line)):
            is_private = is_within(path, (*inputs.hidden, home))
            if os.path.exists(path) and (is_private or not is_within(path, (*SYSTEM_FOLDERS, *own))):
                return f"if it needs {path}, list that under `sandbox: {{read: [...], write: [...]}}`"
    return None


def _needed_by(program: Program, inputs: SweepInputs, hidden: Collection[Path]) -> list[Path]:
    first = Path(program.command[0])
    words = (word if word.startswith("/") else word.partition("=")[2] for word in program.command[1:])
    paths = (Path(word) for word in words if word.startswith("/") and os.path.exists(word))
    named = [path for path in paths if path.resolve() not in (*hidden, Path.home().resolve(), Path("/"))]
    programs = [first, *(Path(word) for word in interpreter(first)[:1] if word.startswith("/"))]
    named += programs
    programs += map(Path, filter(os.path.isfile, _PROGRAM.findall(" ".join(program.command[1:]))))
    if program.command[0] == sys.executable:  # it may be one of our modules, installed in editable mode
        named.append(Path(__file__).parents[2])
    installed = toolchains(program.env, inputs.hidden, programs, program.env.keys() - _NOT_PATHS_TO_READ)
    return [*named, *map(Path, installed)]
