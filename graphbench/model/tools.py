"""Telling servers' tools from file tools, whatever an agent calls them."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from graphbench.model.record import RunRecord
from graphbench.model.treatments import Treatment, uses_plugin, uses_program, uses_skill

ToolKind = Literal["server", "files", "other"]

# Codex files its own resource tools under the server that they ask.
RESOURCE_TOOLS = frozenset({"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"})
_FILE_TOOLS = frozenset(
    {"bash", "sh", "shell", "localshell", "execcommand", "runcommand", "runshellcommand", "terminal"}
    | {"read", "readfile", "view", "viewfile", "cat", "ls", "listdir", "listdirectory", "listfiles"}
    | {"grep", "rg", "ripgrep", "searchfiles", "glob", "find", "findfiles"}
    | {"edit", "editfile", "multiedit", "write", "writefile", "applypatch", "notebookedit"}
)
_MCP_PREFIX = re.compile(r"mcp__.+?__|mcp:[^.]+\.")
_FAMILY_PREFIX = re.compile(r"(?:[a-z]+[._])?graph[._](?=.)")
# A tool that is run, as opposed to one that is described or searched for: `x tool run TOOL`, `TOOL ...`.
_SHELL_WORD = re.compile(r"""(?:^|\b(?:run|call)\s|-l?c\s|[;&|(\n])[ \t'"]{0,8}([\w.:-]{1,200})""")


@dataclass(frozen=True)
class ToolNames:
    """A round's way of naming tools."""

    patterns: tuple[str, ...]
    default_server: str
    """The server that a tool belongs to when only `patterns` says that it is a server's."""
    treatments: tuple[Treatment, ...] = ()
    """Those of all the round's arms."""

    def server_of(self, tool: str) -> str | None:
        """The round's server that a tool belongs to."""
        for kind, name in self.treatments:
            if kind == "server" and tool.startswith(prefix := f"mcp__{name}__"):
                return None if tool.removeprefix(prefix) in RESOURCE_TOOLS else name
        return None if self.server_tool(tool) is None else self.default_server

    def uses(self, tool: str, arguments: Any, command: str | None) -> tuple[Treatment, ...]:
        """The round's treatments that one call uses."""
        if server := self.server_of(tool):
            return (Treatment("server", server),)
        through_shell = (
            [Treatment("server", self.default_server)] if command and self.in_command(command) else []
        )
        return (
            *through_shell,
            *(
                one
                for one in self.treatments
                if (one.kind == "program" and command and uses_program(one.name, command))
                or (one.kind == "skill" and uses_skill(one.name, tool, arguments))
                or (one.kind == "plugin" and uses_plugin(one.name, tool, arguments))
            ),
        )

    def recorded_uses(self, record: RunRecord, treatment: Treatment) -> int | None:
        """How often a run used it, by its record. None when the record does not say."""
        if treatment.kind != "server":
            counts = getattr(record, f"{treatment.kind}_calls")
            return None if counts is None else counts.get(treatment.name, 0)
        if record.tool_calls is None:
            return None
        return sum(
            count for tool, count in record.tool_calls.items() if self.server_of(tool) == treatment.name
        )

    def server_tool(self, name: str) -> str | None:
        """A server tool's short name (`search`), the same in every spelling; None for other tools."""
        return _server_tool(self.patterns, name)

    def kind(self, name: str) -> ToolKind:
        if self.server_tool(name) is not None:
            return "server"
        return "files" if name.lower().replace("_", "").replace("-", "") in _FILE_TOOLS else "other"

    def unrecognised(self, called: Iterable[str]) -> list[str]:
        """The MCP tools called, if none of the calls is a server's: the patterns may be at fault."""
        kinds = {name: self.kind(name) for name in called}
        if "server" in kinds.values():
            return []
        has_plugins = any(one.kind == "plugin" for one in self.treatments)
        return sorted(
            name
            for name in kinds
            if (prefix := _MCP_PREFIX.match(name))
            and name[prefix.end() :] not in RESOURCE_TOOLS
            and not (has_plugins and name.startswith("mcp__plugin_"))
        )

    def in_command(self, command: str) -> tuple[str, ...]:
        """The servers' tools that a shell command runs."""
        found = (self.server_tool(word.rstrip(".:-")) for word in _SHELL_WORD.findall(command))
        return tuple(tool for tool in found if tool is not None)


@lru_cache(maxsize=4096)
def _server_tool(patterns: tuple[str, ...], name: str) -> str | None:
    prefix = _MCP_PREFIX.match(name)
    bare = name[prefix.end() :] if prefix else name
    if bare in RESOURCE_TOOLS:
        return None
    if not any(fnmatch.fnmatchcase(spelling, pattern) for pattern in patterns for spelling in (name, bare)):
        return None
    family = _FAMILY_PREFIX.match(bare)
    return bare[family.end() :] if family else bare
