"""The servers, programs, skills and plugins of an arm, and telling which of them a call uses."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from graphbench.model.arms import DEFAULT_SERVER, Arm

_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
# The word after one of these, and after its options, is run too.
_PREFIXES = frozenset(
    {"env", "time", "timeout", "nice", "nohup", "exec", "xargs", "sudo"}
    | {"if", "then", "elif", "else", "while", "until", "do", "!", "{"}
)
_OPTION = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?|\{\}", re.DOTALL)
_LONGEST_COMMAND = 20_000


class Treatment(NamedTuple):
    kind: Literal["server", "program", "skill", "plugin"]
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def phrase(self) -> str:
        """For a sentence: `the skill navigate`."""
        return f"the {self.name} tools" if self == UNNAMED_SERVER else f"the {self}"


UNNAMED_SERVER = Treatment("server", DEFAULT_SERVER)


def treatments_of(arm: Arm) -> tuple[Treatment, ...]:
    """A program, skill or plugin goes by the last part of its path."""
    return (
        *(Treatment("server", name) for name in arm.servers),
        *(Treatment("program", _last_part(path)) for path in arm.programs),
        *(Treatment("skill", _last_part(path.removesuffix("SKILL.md"))) for path in arm.skills),
        *(Treatment("plugin", _last_part(path).strip(".") or "plugin") for path in arm.plugins),
    )


def _last_part(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path))


def uses_program(name: str, command: str) -> bool:
    """Whether a shell command runs the program, as opposed to mentioning it."""
    return name in command and name in _programs(command[:_LONGEST_COMMAND], depth=3)


def _programs(command: str, depth: int) -> Iterator[str]:
    for words in _simple_commands(command):
        for word in words if depth else ():
            if "$(" in word:  # inside quotes, where the lexer does not look
                yield from _programs(word.partition("$(")[2], depth - 1)
        rest = [word for word in words if not _OPTION.fullmatch(word)]
        while rest and _last_part(rest[0]) in _PREFIXES:
            del rest[0]
        if not rest:
            continue
        yield _last_part(rest[0])
        if depth and rest[1:] and _last_part(rest[0]) in _SHELLS:  # `bash -lc '...'`, or `sh script`
            yield from _programs(rest[1], depth - 1)


def _simple_commands(command: str) -> Iterator[Sequence[str]]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|()`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip(lexer.punctuation_chars):
                words.append(word)
            else:
                yield words
                words = []
    except ValueError:  # an open quote, as in a here-document: what came before it still ran
        pass
    yield words


def uses_skill(name: str, tool: str, arguments: Any) -> bool:
    """Some agents have a tool for skills. Others read the skill's file."""
    if not isinstance(arguments, dict):
        return False
    if tool.lower() == "skill":
        return any(str(value).rpartition(":")[2] == name for value in arguments.values())
    return any(isinstance(value, str) and f"{name}/SKILL.md" in value for value in arguments.values())


def uses_plugin(name: str, tool: str, arguments: Any) -> bool:
    """Its skills and subagents are `PLUGIN:NAME`, and its servers `plugin_PLUGIN_NAME`."""
    if tool in ("Skill", "Agent") and isinstance(arguments, dict):
        return str(arguments.get("skill") or arguments.get("subagent_type")).startswith(f"{name}:")
    return tool.startswith(f"mcp__plugin_{name}_")
