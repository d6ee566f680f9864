"""From a command as round.yaml writes it to one that this machine can start."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.store.git import REPOSITORY_VARIABLES

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# They would tell an agent where the study is.
_WITHHELD = ("OLDPWD", "MAKEFLAGS", *REPOSITORY_VARIABLES)


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    env: Mapping[str, str]
    """What is added to the inherited environment."""

    def as_server(self) -> dict[str, object]:
        """An entry of `mcp_servers`, in the shape that MCP clients share."""
        return {"command": self.command[0], "args": list(self.command[1:]), "env": dict(self.env)}


def is_local(argument: str) -> bool:
    """Whether it is a path relative to round.yaml."""
    return argument.startswith(("./", "../"))


def own_module(name: str) -> tuple[str, ...]:
    """A module of this installation. -P keeps a `graphbench/` folder in the workspace from standing in."""
    return (sys.executable, "-P", "-m", name)


def inherited_environment(workspace: Path, withheld: Sequence[str] = ()) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in (*_WITHHELD, *withheld)}
    if "PYTHONPATH" in env:  # a relative entry would come to mean the workspace
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, env["PYTHONPATH"].split(os.pathsep)))
    return env | {"PWD": str(workspace), "GIT_CEILING_DIRECTORIES": str(workspace.parent)}


def resolve(
    command: Sequence[str], env: Mapping[str, str], *, workspace: Path, local_paths: Mapping[str, str]
) -> Program:
    """Fill in `{workspace}`, `./` paths and `${NAME}`, and find the program."""
    program, *arguments = (
        local_paths.get(argument) or argument.replace("{workspace}", str(workspace)) for argument in command
    )
    variables = {
        name: _VARIABLE.sub(_read_variable, value.replace("{workspace}", str(workspace)))
        for name, value in env.items()
    }
    start = own_module("graphbench") if program == "graphbench" else (_find(program, variables.get("PATH")),)
    return Program((*start, *arguments), variables)


def _read_variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise GraphbenchError(f"round.yaml reads {match[0]}, which is not set", remedy=f"Export {match[1]}.")
    return os.environ[match[1]]


def _find(program: str, path: str | None) -> str:
    found = None if "\0" in program else shutil.which(os.path.expanduser(program), path=path)
    if found is not None:
        return os.path.abspath(found)
    if os.path.isfile(program) and os.sep in program:
        raise GraphbenchError(
            f"{program} is not executable", remedy="Run `chmod +x` on it, or put its interpreter before it."
        )
    remedy = "Install it, or give its path as `command` in round.yaml."
    if " " in program:
        remedy = "Write the command as a list, with an item for each argument."
    raise GraphbenchError(
        f"'{program}' was not found{'' if os.sep in program else ' on PATH'}", remedy=remedy
    )
