"""From a command as round.yaml writes it to one that this machine can start."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphbench.model.errors import GraphbenchError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Places:
    """What the paths in a command stand for."""

    workspace: Path
    local_paths: Mapping[str, str]
    cache: Path | None = None

    def locate(self, written: str) -> str:
        return self.local_paths.get(written, written)

    def fill(self, text: str) -> str:
        text = text.replace("{workspace}", str(self.workspace))
        return text.replace("{cache}", str(self.cache)) if self.cache else text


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


def resolve(command: Sequence[str], env: Mapping[str, str], places: Places) -> Program:
    """Fill in `{workspace}`, `{cache}`, `./` paths and `${NAME}`, and find the program."""
    program, *arguments = (places.locate(word) if is_local(word) else places.fill(word) for word in command)
    variables = fill_env(env, places)
    own = program == "graphbench"
    start = own_module("graphbench") if own else (find_program(program, variables.get("PATH")),)
    return Program((*start, *arguments), variables)


def fill_env(env: Mapping[str, str], places: Places) -> dict[str, str]:
    return {name: fill_variables(places.fill(value)) for name, value in env.items()}


def fill_variables(text: str) -> str:
    return _VARIABLE.sub(_read_variable, text)


def variables_read(*texts: str) -> list[str]:
    return [name for text in texts for name in _VARIABLE.findall(text)]


def _read_variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise GraphbenchError(f"round.yaml reads {match[0]}, which is not set", remedy=f"Export {match[1]}.")
    return os.environ[match[1]]


def find_program(program: str, path: str | None = None) -> str:
    found = None if "\0" in program else shutil.which(os.path.expanduser(program), path=path)
    if found is not None:
        return os.path.abspath(found)
    if os.path.isfile(program) and os.sep in program:
        raise GraphbenchError(
            f"{program} is not executable", remedy="Run `chmod +x` on it, or put its interpreter before it."
        )
    remedy = "Install it, or give its path in round.yaml."
    if " " in program:
        remedy = "Write the command as a list, with an item for each argument."
    raise GraphbenchError(
        f"'{program}' was not found{'' if os.sep in program else ' on PATH'}", remedy=remedy
    )
