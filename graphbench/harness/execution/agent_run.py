"""Running one agent in a workspace, and reading what it did."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphbench.harness.execution.faults import Fault, find_fault, tool_set
from graphbench.harness.execution.job import Job, SweepInputs
from graphbench.harness.execution.processes import Output, ProcessScope
from graphbench.harness.execution.programs import Program, inherited_environment, resolve
from graphbench.harness.execution.scrubbing import scrub, without_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Agent, Request
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import FORMAT
from graphbench.model.record import Usage
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.transcripts.neutral import Transcript


@dataclass(frozen=True)
class AgentRun:
    transcript: Transcript
    fault: Fault | None
    """Why it cannot be graded."""
    fields: dict[str, Any]
    """The record, but for the outcome and the job's stamp."""
    stream: bytes
    """The transcript as it is stored."""
    readable: bool
    reached: frozenset[str]
    """The tool sets that answered a call."""
    workspace: Path
    env: dict[str, str]

    def scrub(self, text: str) -> str:
        """For a record: without this machine's paths and the run's keys."""
        return scrub(text, workspace=self.workspace, env=self.env)


def run_agent(job: Job, inputs: SweepInputs, scope: ProcessScope, workspace: Path) -> AgentRun:
    agent = find_agent(job.provider.kind)
    nonce = secrets.token_hex(16)
    request = _request(agent, job, inputs, scope, workspace, nonce)
    launch = agent.launch(request)
    stdin, started_at = launch.stdin.encode(errors="replace"), _now()
    output = scope.run(
        launch.command, cwd=workspace, env=launch.env, stdin=stdin, timeout=job.timeout_seconds
    )
    fields = {"nonce": nonce, "started_at": started_at, "finished_at": _now(), "dialect": agent.dialect}
    try:
        transcript, readable = parse_transcript(output.stdout, agent.dialect), True
        fault = find_fault(agent, request, inputs.tool_names, output, transcript)
    except GraphbenchError as error:
        transcript, readable = Transcript(), False
        fault = Fault(f"the agent's output cannot be read: {error.cause}")
    measures = _measures(output, transcript) | {"allowed_tools": _offered(agent, job, request, transcript)}
    kinds = [(tool_set(request, inputs.tool_names, call.tool), call.failed) for call in transcript.calls]
    # A server that refuses a call was reached all the same. A shell that fails may have a broken sandbox.
    reached = frozenset(kind for kind, failed in kinds if kind == "graph" or (kind and not failed))
    env = {**request.env, **{k: v for server in request.servers.values() for k, v in server.env.items()}}
    stream = without_keys(output.stdout, env)
    return AgentRun(
        transcript, fault, _identity(job) | measures | fields, stream, readable, reached, workspace, env
    )


def server_program(inputs: SweepInputs, workspace: Path) -> Program:
    server = inputs.server
    assert server is not None
    return resolve(server.command, server.env, workspace=workspace, local_paths=inputs.local_paths)


def _request(
    agent: Agent, job: Job, inputs: SweepInputs, scope: ProcessScope, workspace: Path, nonce: str
) -> Request:
    provider, paths = job.provider, inputs.local_paths
    program = resolve(provider.command or agent.program, provider.env, workspace=workspace, local_paths=paths)
    servers = {}
    if job.arm.has_server and inputs.server is not None:
        server = server_program(inputs, workspace)
        # Some agents give a server only the variables that are listed for it.
        servers[inputs.server.name] = Program(server.command, {**server.env, **scope.mark})
    scratch = scope.folder / "scratch"
    scratch.mkdir()
    return Request(
        prompt=(job.task.prompt or "").strip(),
        nonce=f"Run {nonce} (an identifier, with no bearing on the task).",
        key=job.key,
        arm=job.arm,
        servers=servers,
        model=provider.model,
        effort=provider.effort,
        options=provider.options,
        command=program.command,
        env={**inherited_environment(workspace, agent.withheld_variables), **program.env},
        workspace=workspace,
        scratch=scratch,
        scope=scope,
        may_edit=job.may_edit,
        probe=job.probe,
        query=job.task.query,
    )


def _offered(agent: Agent, job: Job, request: Request, transcript: Transcript) -> tuple[str, ...] | None:
    if transcript.tools_offered is not None:
        return transcript.tools_offered
    file_tools = agent.file_tools(request) if job.arm.has_files else ()
    graph_tools = (f"mcp__{server}__{tool}" for server in request.servers for tool in job.server_tools)
    return None if file_tools is None else (*file_tools, *graph_tools)


def _identity(job: Job) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "provider": job.key.provider,
        "arm": job.key.arm,
        "task_id": job.key.task,
        "seed": job.key.seed,
        "provider_kind": job.provider.kind,
        "requested_model": job.provider.model,
        "effort": job.provider.effort,
        "task_class": job.task.task_class,
    }


def _measures(output: Output, transcript: Transcript) -> dict[str, Any]:
    usage = transcript.usage or Usage()
    # With a server attached, Codex lingers for seconds after its last event.
    seconds = output.seconds_to_last_output if transcript.finished else output.seconds
    return {
        **usage.model_dump(exclude={"cost_usd"}),
        "total_cost_usd": usage.cost_usd,
        "tokens_estimated": transcript.tokens_estimated,
        "model_usage": transcript.model_usage,
        "resolved_model": transcript.model,
        "key_source": transcript.key_source,
        **({"cli_version": transcript.cli_version} if transcript.cli_version else {}),
        "turns": transcript.turns,
        "tool_calls": transcript.call_counts(),
        "wall_seconds": round(seconds, 3),
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
