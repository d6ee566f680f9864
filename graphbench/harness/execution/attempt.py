"""One try at one run, from a clean workspace to a graded record. Nothing here writes to the round."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from graphbench.grading.oracles import grade
from graphbench.harness.execution.agent_run import run_agent
from graphbench.harness.execution.environment import inherited_environment
from graphbench.harness.execution.faults import Fault
from graphbench.harness.execution.job import Attempt, Job, SweepInputs
from graphbench.harness.execution.processes import ProcessScope, ShouldStop, process_scope
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord
from graphbench.model.task import CmdOracle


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


def attempt(job: Job, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
    """A failed agent is a record. Only a machine that cannot run any agent raises."""
    with fresh_workspace(inputs, should_stop) as (scope, workspace):
        run = run_agent(job, inputs, scope, workspace, corpus_state=inputs.corpus.digest)
        fault = run.fault
        try:
            outcome = _error(fault) if fault else _grade(job, scope, workspace, run.transcript.answer or "")
        except _OracleCutShortError as error:
            fault = error.fault
            outcome = _error(fault)
    said = {key: text if key == "verdict" else run.scrub(text) for key, text in outcome.items()}
    return Attempt(
        record=RunRecord.model_validate({**job.stamp, **run.fields, **said}),
        next_step=fault.next_step if fault else "record",
        transcript=run.stream,
        readable=run.readable,
        reached=run.reached,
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
