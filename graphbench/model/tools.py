"""Telling graph tools from file tools, whatever an agent calls them."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from graphbench.model.config import RoundConfig

ToolKind = Literal["graph", "files", "other"]

_FORMAT_0_PATTERNS = ("*orbit_graph_*", "orbit.graph.*")
# Codex files its own resource tools under the server that they ask.
RESOURCE_TOOLS = frozenset({"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"})
_FILE_TOOLS = frozenset(
    {"bash", "sh", "shell", "localshell", "execcommand", "runcommand", "runshellcommand", "terminal"}
    | {"read", "readfile", "view", "viewfile", "cat", "ls", "listdir", "listdirectory", "listfiles"}
    | {"grep", "rg", "ripgrep", "searchfiles", "glob", "find", "findfiles"}
    | {"edit", "editfile", "multiedit", "write", "writefile", "applypatch", "notebookedit"}
)
_MCP_PREFIX = re.compile(r"mcp__.+?__|mcp:[^.]+\.")
_GRAPH_PREFIX = re.compile(r"(?:[a-z]+[._])?graph[._](?=.)")
# A tool that is run, as opposed to one that is described or searched for: `x tool run TOOL`, `TOOL ...`.
_SHELL_WORD = re.compile(r"""(?:^|\b(?:run|call)\s|-l?c\s|[;&|(\n])[ \t'"]{0,8}([\w.:-]{1,200})""")


@dataclass(frozen=True)
class ToolNames:
    """A round's way of naming tools."""

    patterns: tuple[str, ...]

    @classmethod
    def of(cls, config: RoundConfig) -> "ToolNames":
        server = config.server.name if config.server else "graph"
        return cls(config.graph_tools or (f"mcp__{server}__*", *_FORMAT_0_PATTERNS))

    def graph_tool(self, name: str) -> str | None:
        """A graph tool's short name (`search`), the same in every spelling; None for other tools."""
        return _graph_tool(self.patterns, name)

    def kind(self, name: str) -> ToolKind:
        if self.graph_tool(name) is not None:
            return "graph"
        return "files" if name.lower().replace("_", "").replace("-", "") in _FILE_TOOLS else "other"

    def unrecognised(self, called: Iterable[str]) -> list[str]:
        """The MCP tools called, if none of the calls is a graph call: the patterns may be at fault."""
        kinds = {name: self.kind(name) for name in called}
        if "graph" in kinds.values():
            return []
        return sorted(
            name
            for name in kinds
            if (prefix := _MCP_PREFIX.match(name)) and name[prefix.end() :] not in RESOURCE_TOOLS
        )

    def in_command(self, command: str) -> tuple[str, ...]:
        """The graph tools that a shell command runs."""
        found = (self.graph_tool(word.rstrip(".:-")) for word in _SHELL_WORD.findall(command))
        return tuple(tool for tool in found if tool is not None)


@lru_cache(maxsize=4096)
def _graph_tool(patterns: tuple[str, ...], name: str) -> str | None:
    prefix = _MCP_PREFIX.match(name)
    bare = name[prefix.end() :] if prefix else name
    if bare in RESOURCE_TOOLS:
        return None
    if not any(fnmatch.fnmatchcase(spelling, pattern) for pattern in patterns for spelling in (name, bare)):
        return None
    family = _GRAPH_PREFIX.match(bare)
    return bare[family.end() :] if family else bare
