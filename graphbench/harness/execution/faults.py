"""Whether a run can be graded at all, and if not, what the sweep should do about it."""

import re
from dataclasses import dataclass

from graphbench.harness.execution.job import NextStep
from graphbench.harness.execution.processes import Output
from graphbench.harness.providers.agent import Agent, Request
from graphbench.model import limits
from graphbench.model.tools import RESOURCE_TOOLS, ToolNames
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.transcripts.neutral import Call, Failure, Transcript

# Codex gives only prose, and Claude Code gives a usage limit the status of a rate limit.
_USAGE_LIMIT = re.compile(
    r"usage.limit|hit your .{0,30}limit|billing_error|credit balance"
    r"|quota.{0,30}(exceeded|exhausted|reached)|(exceeded|exhausted|reached|insufficient|out of).{0,30}quota",
    re.I,
)
_BAD_LOGIN = re.compile(
    r"authentication_|unauthori[sz]ed|invalid api key|not logged in|(log|sign) in again", re.I
)
_PASSING = re.compile(
    r"overloaded|rate.limit|too many requests|high demand|at capacity|server_error"
    r"|stream disconnected|connection error|error sending request|request timed out",
    re.I,
)
_STACK_FRAME = re.compile(r"^[ \t]+(?:File \".*(?:\n {4}.*)*|at .*)", re.MULTILINE)  # Python's and Node's
_STATUS = re.compile(r"\bstatus:? (\d{3})\b")
_NO_SERVER = re.compile(r"MCP servers? .{0,80}(failed to initialize|did not connect)")
_RESOURCE_TOOLS = tuple(f"__{name}" for name in RESOURCE_TOOLS)  # Codex offers these in every arm
_QUOTED_CHARS = 600


@dataclass(frozen=True)
class Fault:
    """Why a run is an error."""

    reason: str
    next_step: NextStep = "record"


def find_fault(
    agent: Agent, request: Request, names: ToolNames, output: Output, transcript: Transcript
) -> Fault | None:
    if fault := _ending_fault(agent, output, transcript):
        return fault
    reason = _server_fault(agent, request, names, transcript) or _arm_fault(agent, request, names, transcript)
    return Fault(reason) if reason else None


def tool_set(request: Request, names: ToolNames, tool: str) -> str | None:
    """`graph`, `files`, or None for a tool of neither. An agent's own tools count as file tools."""
    if tool.endswith(_RESOURCE_TOOLS):
        return None
    if names.kind(tool) == "graph" or any(tool.startswith(f"mcp__{name}__") for name in request.servers):
        return "graph"
    return None if tool.startswith("mcp__") else "files"


def _has_answered(agent: Agent, output: Output) -> bool:
    if output.ending == "exited":
        return output.exit_code == 0
    # One that answered and then hung has done the work. What it says on being told to end is no answer.
    return parse_transcript(output.stdout[: output.bytes_in_time], agent.dialect).answer is not None


def _ending_fault(agent: Agent, output: Output, transcript: Transcript) -> Fault | None:
    if transcript.answer is not None and _has_answered(agent, output):
        return None
    if output.ending == "stopped":
        return Fault("interrupted", "drop")
    if transcript.failure is not None:
        return _classify(transcript.failure)
    if output.ending == "timeout":
        return Fault(f"timeout: no answer after {output.seconds:.0f} s")
    if output.ending == "flooded":
        return Fault(f"the agent printed more than {limits.TRANSCRIPT_BYTES // limits.MIB} MiB")
    how = (
        f"exited {output.exit_code}" if output.exit_code >= 0 else f"was ended by signal {-output.exit_code}"
    )
    said = f": {output.stderr[-_QUOTED_CHARS:]}" if output.stderr else ""
    return _classify(
        Failure(f"the agent {how} {'after its' if transcript.finished else 'without a'} result{said}")
    )


def _classify(failure: Failure) -> Fault:
    message = failure.message[: 2 * _QUOTED_CHARS]
    signs = " ".join((*failure.codes, _STACK_FRAME.sub("", message)))
    status = failure.status or (int(match[1]) if (match := _STATUS.search(message)) else 0)
    if _NO_SERVER.search(message):
        return Fault(f"the server did not connect: {message}")
    if status == 402 or _USAGE_LIMIT.search(signs):
        return Fault(f"usage limit: {message}", "stop")
    if status in (401, 403) or _BAD_LOGIN.search(signs):
        return Fault(f"bad login: {message}", "stop")
    if status in (408, 429) or status >= 500 or _PASSING.search(signs):
        return Fault(f"overload or rate limit: {message}", "retry")
    return Fault(message)


def _server_fault(agent: Agent, request: Request, names: ToolNames, transcript: Transcript) -> str | None:
    for name in request.servers:
        status = agent.server_status(request, transcript, name)
        if status not in (None, "connected"):
            return f"the server did not connect: {name} ({status})"
    denied = [call.tool for call in transcript.denied if tool_set(request, names, call.tool) == "graph"]
    if denied and request.servers:
        return f"the agent's program denied a call of {denied[0]} for want of approval"
    return None


def _arm_fault(agent: Agent, request: Request, names: ToolNames, transcript: Transcript) -> str | None:
    file_tools = agent.file_tools(request) if request.arm.has_files else ()

    def is_allowed(tool: str) -> bool:
        match tool_set(request, names, tool):
            case "graph":
                return request.arm.has_server
            case "files":
                return file_tools is None or tool in file_tools
        return tool.endswith(_RESOURCE_TOOLS)

    def came_to_nothing(call: Call) -> bool:
        """A refused call of a tool that was never offered, unless it reached for the other arm's tools."""
        return call.failed and names.kind(call.tool) in ("other", *request.arm.tools)

    used = {call.tool for call in transcript.calls if not is_allowed(call.tool) and not came_to_nothing(call)}
    if used:
        return f"used a tool forbidden in {request.key.arm}: {', '.join(sorted(used))}"
    if transcript.tools_offered is None:
        return None
    if extra := [tool for tool in transcript.tools_offered if not is_allowed(tool)]:
        return f"was offered a tool forbidden in {request.key.arm}: {', '.join(extra)}"
    missing = [tool for tool in file_tools or () if tool not in transcript.tools_offered]
    if request.servers and not any(tool.startswith("mcp__") for tool in transcript.tools_offered):
        missing.append("the server's tools")
    return f"was not offered {', '.join(missing)}" if missing else None
