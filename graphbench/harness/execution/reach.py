"""Which of an arm's tools, servers, programs and skills a transcript shows at work."""

import re
from collections.abc import Mapping

from graphbench.harness.providers.agent import Request
from graphbench.model.arms import Arm
from graphbench.model.tools import RESOURCE_TOOLS, ToolNames
from graphbench.model.treatments import Treatment, treatments_of, uses_plugin
from graphbench.transcripts.neutral import Call, Transcript

Reach = Mapping[str, bool]
"""For each part of an arm that the agent tried, whether it worked."""

FILES, SHELL = "file tools", "shell"
_RESOURCE_TOOLS = tuple(f"__{name}" for name in RESOURCE_TOOLS)  # not every agent can go without
_DID_NOT_START = (
    r"(?m)^.*\b{name}: (?:(?:line )?\d+: .*(?:not found|No such file)|(?:command )?not found"
    r"|Permission denied|cannot execute|.*bad interpreter)"
    r"|^(?:/usr/bin/)?env: .*No such file|error while loading shared libraries|\AExit code 12[67]\b"
)


def parts_of(arm: Arm) -> list[str]:
    return [*[FILES] * arm.has_files, *[SHELL] * arm.has_shell, *map(str, treatments_of(arm))]


def is_resource_tool(tool: str) -> bool:
    return tool.endswith(_RESOURCE_TOOLS)


def server_of(request: Request, names: ToolNames, tool: str) -> str | None:
    """The server that a tool belongs to, whether or not the arm has it."""
    if is_resource_tool(tool):
        return None
    own = (name for name in request.servers if tool.startswith(f"mcp__{name}__"))
    return next(own, None) or names.server_of(tool)


def plugin_calls(request: Request, transcript: Transcript) -> dict[str, int]:
    """A hook's event does not name its plugin, so it counts for the first that has hooks for that event."""
    plugins = request.equipment.plugins
    counts = {
        name: sum(uses_plugin(plugin.name, call.tool, call.input) for call in transcript.calls)
        for name, plugin in plugins.items()
    }
    for hook in transcript.hooks:
        if owner := next((name for name in plugins if hook.tool in plugins[name].hook_events), None):
            counts[owner] += 1
    return counts


def reach_of(request: Request, names: ToolNames, transcript: Transcript) -> Reach:
    reach: dict[str, bool] = {}

    def note(part: object, worked: bool) -> None:
        reach[str(part)] = reach.get(str(part), False) or worked

    for name, count in plugin_calls(request, transcript).items():
        if count:
            note(Treatment("plugin", name), True)
    for call in transcript.calls:
        if server := server_of(request, names, call.tool):
            note(Treatment("server", server), True)  # one that refuses a call was reached all the same
            continue
        used = [
            one for one in names.uses(call.tool, call.input, call.command) if one.kind in ("program", "skill")
        ]
        for one in used:
            note(one, _started(one.name, call) if one.kind == "program" else not call.failed)
        if (
            not call.failed
            and not call.tool.startswith("mcp__")
            and call.tool.lower() not in ("skill", "agent")
        ):
            note(FILES, True)
            if call.command:
                note(SHELL, True)
        elif call.command and not used:  # its sandbox may be broken
            note(SHELL, False)
    return {part: worked for part, worked in reach.items() if part in parts_of(request.arm)}


def _started(program: str, call: Call) -> bool:
    """Many programs exit 1 or 2 on `--help`, and `a; b` exits 0 without `a`, so only the words tell."""
    pattern = _DID_NOT_START.format(name=re.escape(program))
    return call.output is not None and not re.search(pattern, call.output[:4000])
