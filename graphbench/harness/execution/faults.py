"""Whether a run can be graded at all, and if not, what the sweep should do about it."""

import re
from dataclasses import dataclass

from graphbench.harness.execution.job import NextStep
from graphbench.harness.execution.reach import is_resource_tool, server_of
from graphbench.harness.processes.scope import MAX_LINES, Output
from graphbench.harness.providers.agent import Agent, Request
from graphbench.model import limits
from graphbench.model.blame import Cause, cause_of
from graphbench.model.cutting import head, tail
from graphbench.model.model_names import is_same_family, is_same_model
from graphbench.model.settings import Provider
from graphbench.model.tools import ToolNames
from graphbench.transcripts.neutral import Call, Failure, Transcript

# What a model's server says of a reply of the model's that it cannot parse, with status 500.
_UNPARSED = re.compile(r"Failed to parse (?:tool call|input at pos)|error parsing tool call", re.IGNORECASE)
_QUOTED_CHARS = 600
_BACKOFF_FACTOR = 4
_LONGEST_BACKOFF_SECONDS = 3600


@dataclass(frozen=True)
class Fault:
    """Why a run did not end with an answer."""

    reason: str
    next_step: NextStep = "record"
    cause: Cause | None = None

    @classmethod
    def of(cls, cause: Cause, detail: str) -> "Fault":
        step: NextStep = "stop" if cause.hits_every_run else "retry" if cause.passes_soon else "record"
        return cls(f"{cause.value}: {detail}", step, cause)

    @property
    def is_the_agents(self) -> bool:
        """Then what is there is graded. Any other fault makes the run an error."""
        return self.cause is not None and self.cause.blame == "agent"


def backoff_seconds(provider: Provider, retries: int) -> float:
    """The wait after a fault worth retrying, when `retries` have been made."""
    return float(min(provider.backoff_seconds * _BACKOFF_FACTOR**retries, _LONGEST_BACKOFF_SECONDS))


def find_fault(
    agent: Agent, request: Request, names: ToolNames, output: Output, transcript: Transcript
) -> Fault | None:
    """`transcript` holds what came in time: what an agent says on being told to end is no answer."""
    ending = ending_fault(agent, request, output, transcript)
    if ending and not ending.is_the_agents:
        return ending
    reason = (
        _server_fault(agent, request, names, transcript, output.stderr)
        or _plugin_fault(transcript)
        or _model_fault(request, transcript)
        or _denial(agent, request, names, transcript, output.stderr)
        or _arm_fault(agent, request, names, transcript)
    )
    if reason:
        return Fault(f"{ending.reason}; {reason}" if ending else reason)
    return ending


def ending_fault(agent: Agent, request: Request, output: Output, transcript: Transcript) -> Fault | None:
    if output.ending == "flooded":
        limit = f"{limits.TRANSCRIPT_BYTES // limits.MIB} MiB or {MAX_LINES:,} lines"
        return Fault(f"the agent printed more than {limit}; only the start is kept", cause=Cause.MALFORMED)
    if output.ending == "limit":
        return Fault.of(Cause.TURNS, f"`max_calls` is {request.max_calls}")
    # One that answered and then hung has done the work.
    if transcript.answer is not None and (output.ending != "exited" or output.exit_code == 0):
        return None
    if output.ending == "stopped":
        return Fault("interrupted", "drop")
    has_worked = bool(transcript.calls or transcript.last_words)
    if transcript.failure is not None:
        return _classify(agent, request, transcript.failure, has_worked=has_worked)
    if output.ending == "timeout":
        cause = Cause.NO_ANSWER if agent.reports_progress and not has_worked else Cause.TIME
        return Fault(f"timeout: no answer after {output.seconds:.0f} s", cause=cause)
    if has_worked and not output.exit_code:
        return Fault.of(Cause.MALFORMED, "the agent exited 0 without a result")
    how = (
        f"exited {output.exit_code}" if output.exit_code >= 0 else f"was ended by signal {-output.exit_code}"
    )
    said = f": {tail(output.stderr, _QUOTED_CHARS)}" if output.stderr else ""
    failure = Failure(f"the agent {how} {'after its' if transcript.finished else 'without a'} result{said}")
    return _classify(agent, request, failure, has_worked=has_worked)


def _classify(agent: Agent, request: Request, failure: Failure, *, has_worked: bool) -> Fault:
    message = head(failure.message, 2 * _QUOTED_CHARS)
    if agent.no_server.search(message):
        return Fault(f"the server did not connect: {message}")
    if agent.overflow.search(message):
        return Fault.of(Cause.CONTEXT, message)
    if _UNPARSED.search(message):
        return Fault.of(Cause.MALFORMED, message)
    if agent.broken_reply.search(message):
        # A distant server's stream breaks in an outage. A local one breaks off a reply that it cannot parse.
        nearby = Cause.MALFORMED if has_worked else Cause.NO_ANSWER
        return Fault.of(nearby if request.login.is_local else Cause.NETWORK, message)
    cause = cause_of(failure.message, failure.status, failure.codes)
    return Fault.of(cause, message) if cause else Fault(message)


def _server_fault(
    agent: Agent, request: Request, names: ToolNames, transcript: Transcript, stderr: str
) -> str | None:
    for name in request.servers:
        calls = [call for call in transcript.calls if server_of(request, names, call.tool) == name]
        status = agent.server_status(request, transcript, name, stderr)
        # One that was late has connected by the time that it answers.
        if status not in (None, "connected") and all(call.failed or call.output is None for call in calls):
            return f"the server did not connect: {name} ({status})"
        for call in calls:
            if call.failed and agent.lost_server.match(said := (call.output or "").strip()):
                return f"the server {name} was lost during the run: {' '.join(tail(said, 200).split())}"
    return None


def _plugin_fault(transcript: Transcript) -> str | None:
    if transcript.plugin_errors:
        return f"a plugin did not load: {head(transcript.plugin_errors[0], _QUOTED_CHARS)}"
    broken = next((hook for hook in transcript.hooks if hook.failed), None)
    if broken is None:
        return None
    return f"a {broken.tool} hook did not start: {head(broken.output or '', _QUOTED_CHARS)}"


def _model_fault(request: Request, transcript: Transcript) -> str | None:
    """A gateway may have names of its own, which matter only where the arms are meant to differ in them."""
    asked, is_treatment = request.provider.model, "model" in request.arm.overrides(request.key.provider)
    for used in filter(None, (transcript.model, *sorted(transcript.answered_by))):
        if asked and not is_same_model(asked, used) and (is_treatment or is_same_family(asked, used)):
            return f"it ran on the model {used}, not on {asked}"
    return None


def _denial(
    agent: Agent, request: Request, names: ToolNames, transcript: Transcript, stderr: str
) -> str | None:
    """The agent's program refused what the arm or the task allows, so a failure would not be the arm's."""
    given = {"Skill", "Agent"}.intersection(agent.own_tools(request) or ())
    for call in transcript.denied:
        if server_of(request, names, call.tool) in request.servers or call.tool in given:
            return f"the agent's program denied a call of {call.tool} for want of approval"
    for call in transcript.calls:
        if call.failed and call.command and agent.no_sandbox.match(call.output or ""):
            return f"the shell's sandbox did not start: {head(call.output or '', _QUOTED_CHARS)}"
    if request.can_edit and (path := agent.refused_edit(request, transcript, stderr)):
        return f"the agent's program denied an edit that the task allows: {path}"
    return None


def _arm_fault(agent: Agent, request: Request, names: ToolNames, transcript: Transcript) -> str | None:
    own, arm = agent.own_tools(request), request.key.arm

    def is_allowed(tool: str) -> bool:
        if server := server_of(request, names, tool):
            return server in request.servers
        return is_resource_tool(tool) if tool.startswith("mcp__") else own is None or tool in own

    def came_to_nothing(call: Call) -> bool:
        """A refused call of a tool that was never offered, unless it reached for another arm's tools."""
        if server_of(request, names, call.tool):
            return False
        return call.failed and (
            names.kind(call.tool) == "other" or request.arm.has_files or request.arm.has_shell
        )

    used = {call.tool for call in transcript.calls if not is_allowed(call.tool) and not came_to_nothing(call)}
    if used:
        return f"used a tool forbidden in {arm}: {', '.join(sorted(used))}"
    if transcript.tools_offered is None:
        return None
    offered = [agent.tool_aliases.get(tool, tool) for tool in transcript.tools_offered]
    if extra := [tool for tool in offered if not is_allowed(tool)]:
        return f"was offered a tool forbidden in {arm}: {', '.join(extra)}"
    missing = [tool for tool in own or () if tool not in offered]
    at_hand = {server_of(request, names, tool) for tool in (*offered, *transcript.call_counts())}
    missing += [f"the tools of the server {name}" for name in request.servers if name not in at_hand]
    if transcript.skills_offered is not None:
        listed = {name.rpartition(":")[2] for name in transcript.skills_offered}
        missing += [f"the skill {name}" for name in request.equipment.skills if name not in listed]
    return f"was not offered {', '.join(missing)}" if missing else None
