"""Running one agent in a workspace, and reading what it did."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from graphbench.harness.execution.confinement import NOT_REACHED, confined_agent
from graphbench.harness.execution.faults import Fault, find_fault
from graphbench.harness.execution.job import Job, updated
from graphbench.harness.execution.reach import Reach, plugin_calls, reach_of
from graphbench.harness.execution.requests import keys_of, login_keys, make_request
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.environment import missing_variable
from graphbench.harness.processes.evidence import Keys
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import MAX_LINES, Output, ProcessScope
from graphbench.harness.processes.scrubbing import hide_keys, scrub, with_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.harness.providers.call_limit import CallLimit
from graphbench.harness.treatments.equipment import set_up_arm
from graphbench.harness.treatments.setup_commands import SetupError
from graphbench.model.blame import Cause
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord, Usage, timestamp
from graphbench.model.tools import RESOURCE_TOOLS, ToolNames
from graphbench.model.treatments import Treatment, treatments_of
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.transcripts.neutral import Transcript

_REPORTED = (
    *("resolved_model", "model_usage", "key_source", "cli_version", "server_versions"),
    *("tool_calls", "allowed_tools"),
)
"""The names that the agent and its servers gave."""
_IN_A_STUDYS_PATHS = ("tasks", "yaml", "yml", "runs", "transcript", "json")


@dataclass(frozen=True)
class AgentRun:
    fault: Fault | None
    """Why it cannot be graded."""
    record: RunRecord
    """Without its grade."""
    workspace: Path
    env: Mapping[str, str]
    """The variables that may hold its keys."""
    transcript: Transcript = field(default_factory=Transcript)
    last_words: str | None = None
    """The answer so far, when the agent was cut short."""
    stream: bytes = b""
    """The transcript as it is stored."""
    readable: bool = True
    reached: Reach = field(default_factory=dict)

    def scrub(self, text: str) -> str:
        """For a record: without this machine's paths and the run's keys."""
        return scrub(text, workspace=self.workspace, env=self.env)


def run_agent(
    job: Job,
    inputs: SweepInputs,
    scope: ProcessScope,
    workspace: Path,
    *,
    corpus_state: str,
    before_start: Callable[[], object] = bool,
) -> AgentRun:
    """`corpus_state` names what is in the workspace. `before_start` is called once every setup is done."""
    agent = find_agent(job.provider)
    facts: dict[str, Any] = {"nonce": secrets.token_hex(16), "dialect": agent.dialect}
    request = None
    try:
        request = make_request(job, inputs, scope, workspace, corpus_state=corpus_state)
        agent.clear_workspace(workspace)
        setup_seconds = set_up_arm(job.arm, request.equipment, inputs, workspace, scope)
    except SetupError as error:
        if request is None and not error.interrupted:  # a server's, which every later run needs too
            remedy = "Fix it or exclude the task, then run the same command to resume."
            raise GraphbenchError(f"{job.key.task}: {error.cause}", remedy=remedy) from error
        failed = Fault("interrupted", "drop") if error.interrupted else Fault(f"the arm's {error.cause}")
        return AgentRun(failed, updated(job.first_record(), **facts), workspace, with_keys(inputs.key_names))
    launch = agent.launch(request)
    program, logins = confined_agent(agent, launch, request, inputs), login_keys(agent, request)
    before_start()
    facts |= {"arm_setup_seconds": setup_seconds, "started_at": timestamp(), "env_names": sorted(launch.env)}
    output = start(agent, program, launch, request, job.timeout_seconds)
    facts["finished_at"] = timestamp()
    env = keys_of(request, inputs, logins | login_keys(agent, request))  # it may have renewed a token
    output = replace(output, stderr=hide_keys(output.stderr, env))  # before a cut can split a key
    try:
        transcript = in_time = parse_transcript(output.stdout, agent.dialect)
        if output.ending in ("timeout", "stopped", "limit") and output.bytes_in_time < len(output.stdout):
            in_time = parse_transcript(output.stdout[: output.bytes_in_time], agent.dialect)
        readable, fault = True, find_fault(agent, request, inputs.tool_names, output, in_time)
    except GraphbenchError as error:
        transcript = in_time = Transcript()
        readable, fault = (
            False,
            Fault(f"the agent's output cannot be read: {error.cause}", cause=Cause.MALFORMED),
        )
    if fault and not fault.is_the_agents and fault.next_step != "drop":
        fault = _with_hint(fault, launch, is_confined=program.command != tuple(launch.command))
    facts |= _measures(output, transcript, in_time) | _tools(
        agent, job, request, inputs.tool_names, transcript
    )
    facts["cli_version"] = transcript.cli_version or job.first_record().cli_version
    # These are on every page, and `check` looks for them: a borrowed treatment, or the study's own files.
    published = {*(one.name for one in inputs.tool_names.treatments), job.key.task, *_IN_A_STUDYS_PATHS}
    private = {name: value for name, value in env.items() if value not in published}
    keys = Keys(private, _public_names(agent, request, inputs.tool_names, transcript))
    facts |= {key: keys.in_names(facts[key]) for key in _REPORTED}
    stream = keys.in_stream(output.stdout, partial(_read, agent))
    if stream != output.stdout:
        stored = _read(agent, stream)
        facts["hidden_in"] = tuple(_changed_parts(transcript, stored)) or None
        if facts["tool_calls"]:  # `check` counts them in what is stored
            facts["tool_calls"] = stored.call_counts()
    record = updated(job.first_record(), **facts)
    reached = reach_of(request, inputs.tool_names, transcript) if job.is_probe else {}
    return AgentRun(fault, record, workspace, env, transcript, in_time.last_words, stream, readable, reached)


def start(agent: Agent, program: Program, launch: Launch, request: Request, timeout: float) -> Output:
    limit = CallLimit(agent.dialect, request.max_calls) if request.max_calls else None
    output = request.scope.run(
        program.command,
        cwd=request.workspace,
        env=program.env,
        stdin=launch.stdin.encode(errors="replace"),
        timeout=timeout,
        max_lines=MAX_LINES,
        listener=launch.listener or limit,
        stop_signal=launch.stop_signal,
    )
    return launch.finish(output) if launch.finish else output


def _with_hint(fault: Fault, launch: Launch, *, is_confined: bool) -> Fault:
    hint = missing_variable(fault.reason, launch.env, "to the provider")
    if is_confined and not hint and NOT_REACHED.search(fault.reason):
        hint = (
            "if it needs a file outside its workspace, list that under `sandbox: {read: [...], write: [...]}`"
        )
    return replace(fault, reason=f"{fault.reason} ({hint})") if hint else fault


def _tools(
    agent: Agent, job: Job, request: Request, names: ToolNames, transcript: Transcript
) -> dict[str, Any]:
    seen = {name: job.servers_seen[name] for name in request.servers if name in job.servers_seen}
    unenforced, offered = agent.unenforced(request, transcript), None
    if transcript.tools_offered is not None:
        offered = [agent.tool_aliases.get(tool, tool) for tool in transcript.tools_offered]
    elif (own := agent.own_tools(request)) is not None:
        proven = (name for name in seen if str(Treatment("server", name)) not in unenforced)
        offered = [*own, *(f"mcp__{name}__{tool}" for name in proven for tool in seen[name].tools)]
    given = [
        one for one in treatments_of(job.arm) if one.kind in ("program", "skill") and agent.reports_calls
    ]
    calls = transcript.calls if given else ()
    used = Counter(one for call in calls for one in names.uses(call.tool, call.input, call.command))
    return {
        "allowed_tools": None if offered is None else tuple(offered),
        "unenforced": unenforced or None,
        "tool_calls": transcript.call_counts() if agent.reports_calls and transcript.dialect else None,
        "plugin_calls": plugin_calls(request, transcript) or None,
        "server_versions": {name: server.version for name, server in seen.items() if server.version} or None,
        "server_setup_seconds": request.equipment.server_setup_seconds or None,
        "program_calls": {one.name: used[one] for one in given if one.kind == "program"} or None,
        "skill_calls": {one.name: used[one] for one in given if one.kind == "skill"} or None,
    }


def _read(agent: Agent, stream: bytes) -> Transcript:
    try:
        return parse_transcript(stream, agent.dialect)
    except GraphbenchError:
        return Transcript()


def _changed_parts(printed: Transcript, stored: Transcript) -> Iterator[str]:
    if (printed.answer or printed.last_words) != (stored.answer or stored.last_words):
        yield "answer"
    if [(one.tool, one.input) for one in printed.calls] != [(one.tool, one.input) for one in stored.calls]:
        yield "calls"


def _public_names(agent: Agent, request: Request, names: ToolNames, transcript: Transcript) -> str:
    """Those that round.yaml publishes or every agent has, by which a stored run's calls are told apart."""
    tools = (*(agent.own_tools(request) or ()), *RESOURCE_TOOLS, *names.patterns)
    file_tools = (tool for tool in transcript.call_counts() if names.kind(tool) == "files")
    treatments = (*request.servers, *(one.name for one in names.treatments))
    return "\n".join((request.provider.model or "", *tools, *file_tools, *treatments))


def _measures(output: Output, transcript: Transcript, in_time: Transcript) -> dict[str, Any]:
    usage = transcript.usage or Usage()
    if not in_time.finished and not any(usage.model_dump().values()):
        usage = Usage()  # an agent that is told to end may close with zeros, whatever it has spent
    # An agent may linger for seconds after its last event.
    seconds = output.seconds_to_last_output if in_time.finished else output.seconds
    return {
        **usage.model_dump(exclude={"cost_usd"}),
        "total_cost_usd": usage.cost_usd,
        "tokens_estimated": transcript.tokens_estimated,
        "model_usage": transcript.model_usage,
        "resolved_model": transcript.model,
        "key_source": transcript.key_source,
        "turns": transcript.turns,
        "wall_seconds": round(seconds, 3),
        "timed_out": (output.ending == "timeout" and in_time.answer is None) or None,
    }
