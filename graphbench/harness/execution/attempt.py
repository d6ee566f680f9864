"""One try at one run, from a clean workspace to a graded record. Nothing here writes to the round."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from graphbench.grading.oracles import grade
from graphbench.harness.execution.faults import Fault, find_fault, tool_set
from graphbench.harness.execution.job import Attempt, Job, SweepInputs
from graphbench.harness.execution.processes import Output, ProcessScope, ShouldStop, process_scope
from graphbench.harness.execution.programs import Program, inherited_environment, resolve
from graphbench.harness.execution.scrubbing import scrub, without_keys
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.agent import Agent, Request
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import FORMAT
from graphbench.model.record import RunRecord, Usage
from graphbench.model.task import CmdOracle
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.transcripts.neutral import Transcript


class _OracleCutShortError(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@contextmanager
def fresh_workspace(inputs: SweepInputs, should_stop: ShouldStop) -> Iterator[tuple[ProcessScope, Path]]:
    try:
        with process_scope(should_stop) as scope:
            workspace = scope.folder / "workspace"
            inputs.corpus.write(workspace)
            yield scope, workspace
    except OSError as error:
        raise GraphbenchError(
            f"a run's temporary folder cannot be set up ({error.strerror})",
            remedy="Free some space, or set TMPDIR to a folder that has it.",
        ) from error


def server_program(inputs: SweepInputs, workspace: Path) -> Program:
    server = inputs.server
    assert server is not None
    return resolve(server.command, server.env, workspace=workspace, local_paths=inputs.local_paths)


def attempt(job: Job, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
    """A failed agent is a record. Only a machine that cannot run any agent raises."""
    agent = find_agent(job.provider.kind)
    nonce = secrets.token_hex(16)
    with fresh_workspace(inputs, should_stop) as (scope, workspace):
        request = _request(agent, job, inputs, scope, workspace, nonce)
        launch = agent.launch(request)
        started_at = _now()
        output = scope.run(
            launch.command,
            cwd=workspace,
            env=launch.env,
            stdin=launch.stdin.encode(errors="replace"),
            timeout=job.timeout_seconds,
        )
        finished_at = _now()
        try:
            transcript, readable = parse_transcript(output.stdout, agent.dialect), True
            fault = find_fault(agent, request, inputs.tool_names, output, transcript)
        except GraphbenchError as error:
            transcript, readable = Transcript(), False
            fault = Fault(f"the agent's output cannot be read: {error.cause}")
        try:
            outcome = _error(fault) if fault else _grade(job, scope, workspace, transcript.answer or "")
        except _OracleCutShortError as error:
            fault = error.fault
            outcome = _error(fault)
        offered = _offered(agent, job, request, transcript)

    env = {**request.env, **{k: v for server in request.servers.values() for k, v in server.env.items()}}
    fields = {
        **job.stamp,
        **{
            key: scrub(text, workspace=workspace, env=env)
            for key, text in outcome.items()
            if key != "verdict"
        },
        **_identity(job),
        **_measures(output, transcript),
        "verdict": outcome["verdict"],
        "allowed_tools": offered,
        "dialect": agent.dialect,
        "nonce": nonce,
        "started_at": started_at,
        "finished_at": finished_at,
    }
    if transcript.cli_version:
        fields["cli_version"] = transcript.cli_version
    kinds = [(tool_set(request, inputs.tool_names, call.tool), call.failed) for call in transcript.calls]
    # A server that refuses a call was reached all the same. A shell that fails may have a broken sandbox.
    reached = {kind for kind, failed in kinds if kind == "graph" or (kind and not failed)}
    return Attempt(
        record=RunRecord.model_validate(fields),
        next_step=fault.next_step if fault else "record",
        transcript=without_keys(output.stdout, env),
        readable=readable,
        tool_sets_reached=frozenset(reached),
    )


def _request(
    agent: Agent, job: Job, inputs: SweepInputs, scope: ProcessScope, workspace: Path, nonce: str
) -> Request:
    provider = job.provider
    program = resolve(
        provider.command or agent.program,
        provider.env,
        workspace=workspace,
        local_paths=inputs.local_paths,
    )
    servers = {}
    if "graph" in job.tool_sets and inputs.server is not None:
        server = server_program(inputs, workspace)
        # Some agents give a server only the variables that are listed for it.
        servers[inputs.server.name] = Program(server.command, {**server.env, **scope.mark})
    scratch = scope.folder / "scratch"
    scratch.mkdir()
    return Request(
        prompt=(job.task.prompt or "").strip(),
        nonce=f"Run {nonce} (an identifier, with no bearing on the task).",
        arm=job.key.arm,
        seed=job.key.seed,
        tools=job.tool_sets,
        servers=servers,
        model=provider.model,
        effort=provider.effort,
        options=provider.options,
        command=program.command,
        env={**inherited_environment(workspace, agent.withheld_variables), **program.env},
        workspace=workspace,
        scratch=scratch,
        scope=scope,
        may_edit=job.task.oracle is not None and job.task.oracle.cmd is not None,
        probe=job.probe,
        query=job.task.query,
    )


def _error(fault: Fault) -> dict[str, str]:
    return {"verdict": "error", "diagnostic": fault.reason}


def _grade(job: Job, scope: ProcessScope, workspace: Path, answer: str) -> dict[str, str]:
    if job.task.oracle is None:  # a probe, which the driver judges by its calls
        return {"verdict": "pass", "diagnostic": answer[:300]}
    runner = partial(_run_oracle, scope, workspace, answer, job.timeout_seconds)
    result = grade(job.task.oracle, answer, run=runner)
    return {
        "verdict": "pass" if result.passed else "fail",
        "diagnostic": "the oracle accepted the answer" if result.passed else result.reason,
        "oracle_reason": result.reason,
    }


def _run_oracle(
    scope: ProcessScope, workspace: Path, answer: str, timeout: float, oracle: CmdOracle
) -> tuple[int, str]:
    # Format 0 calls the workspace `{sandbox}`.
    folder = workspace / (oracle.cwd or "").replace("{sandbox}", ".").replace("{workspace}", ".")
    if not os.path.isdir(folder):
        return 1, f"there is no folder {oracle.cwd} to run it in"
    env = inherited_environment(workspace) | {"PWD": str(folder), "GRAPHBENCH_WORKSPACE": str(workspace)}
    command = ["/bin/sh", "-c", f"exec 2>&1\n{oracle.shell}"]
    try:
        output = scope.run(
            command, cwd=folder, env=env, stdin=answer.encode(errors="replace"), timeout=timeout
        )
    except GraphbenchError as error:  # the run is paid for, so it is kept
        raise _OracleCutShortError(Fault(f"the oracle's command did not run: {error.cause}")) from error
    if output.ending == "stopped":
        raise _OracleCutShortError(Fault("interrupted", "drop"))
    if output.ending != "exited":
        raise _OracleCutShortError(Fault(f"the oracle's command did not finish ({output.ending})"))
    return output.exit_code, output.stdout[-4096:].decode(errors="replace")


def _offered(agent: Agent, job: Job, request: Request, transcript: Transcript) -> tuple[str, ...] | None:
    if transcript.tools_offered is not None:
        return transcript.tools_offered
    file_tools = agent.file_tools(request) if "files" in job.tool_sets else ()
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
        "turns": transcript.turns,
        "tool_calls": transcript.call_counts(),
        "wall_seconds": round(seconds, 3),
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
