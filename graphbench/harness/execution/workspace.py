"""A run's own copy of the corpus: making it, and setting it up."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from graphbench.grading.oracles import last_lines
from graphbench.harness.execution.faults import Fault
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.task_inputs import TaskInputs
from graphbench.harness.processes.environment import known_environment, missing_variable
from graphbench.harness.processes.programs import Places, Program, fill_env, resolve
from graphbench.harness.processes.scope import Output, ProcessScope, ShouldStop, process_scope
from graphbench.harness.processes.scrubbing import hide_keys, scrub, with_keys
from graphbench.model.errors import GraphbenchError

_SHOWN_CHARS = 8000


class StepError(Exception):
    """A step before or after the agent went wrong, so there is no grade."""

    def __init__(self, fault: Fault, output: str = "") -> None:
        self.fault = fault
        self.output = output


class Sample(NamedTuple):
    scope: ProcessScope
    workspace: Path
    state: str
    problem: str | None


@contextmanager
def fresh_workspace(corpus: Snapshot, should_stop: ShouldStop) -> Iterator[tuple[ProcessScope, Path]]:
    try:
        with process_scope(should_stop) as scope:
            workspace = scope.folder / "workspace"
            corpus.write(workspace)
            yield scope, workspace
    except OSError as error:
        raise GraphbenchError(
            f"a run's temporary folder cannot be set up ({error.strerror})",
            remedy="Free some space, or set TMPDIR to a folder that has it.",
        ) from error


@contextmanager
def sample_workspace(inputs: SweepInputs, should_stop: ShouldStop) -> Iterator[Sample]:
    """As a run will find it, so that a server's index is built once. Only a run records a failed setup."""
    sample = inputs.sample
    task = sample.task_inputs if sample else TaskInputs()
    corpus = inputs.corpus.changed_by(task.corpus_changes)
    with fresh_workspace(corpus, should_stop) as (scope, workspace):
        state, problem = task.state or corpus.digest, None
        if sample and (inputs.servers or any(arm.setup for arm in inputs.arms.values())):
            try:
                run_setup(task, inputs, scope, workspace, sample.timeout_seconds)
            except StepError as error:
                reason = scrub(error.fault.reason, workspace=workspace, env=with_keys(inputs.key_names))
                state, problem = f"{state}-not-set-up", f"{sample.task.task_id}: {reason}"
        yield Sample(scope, workspace, state, problem)


def run_setup(
    task: TaskInputs, inputs: SweepInputs, scope: ProcessScope, workspace: Path, timeout: float
) -> float | None:
    """`corpus.setup`. Gives the seconds that it took, or None if there is none."""
    if not task.setup:
        return None
    words = task.setup
    if len(words) == 1 and " " in words[0] and words[0] not in task.files.setup:
        words = ("/bin/sh", "-c", words[0])
    elif "/" in words[0] and words[0][0] not in "/~{" and words[0] not in task.files.setup:
        words = (f"{{workspace}}/{words[0]}", *words[1:])
    paths = {}
    for number, (word, file) in enumerate(task.files.setup.items()):
        paths[word] = str(scope.folder / "setup" / str(number) / os.path.basename(word))
        os.makedirs(os.path.dirname(paths[word]))
        file.write(paths[word])
    try:
        command = resolve(words, {}, Places(workspace, paths)).command
    except GraphbenchError as error:
        raise StepError(Fault(f"corpus.setup did not run: {error.cause}")) from error
    program = Program(command, task_environment(inputs, workspace, workspace))
    output = run_step("corpus.setup", program, scope, workspace, timeout=timeout)
    if output.ending != "exited":
        raise step_error(f"corpus.setup {unfinished(output, timeout)}", output, inputs)
    if output.exit_code:
        hint = missing_variable(" ".join((printed(output), *words)), program.env)
        raise step_error(
            f"corpus.setup exited {output.exit_code}{f' ({hint})' if hint else ''}", output, inputs
        )
    return round(output.seconds, 3)


def task_environment(inputs: SweepInputs, workspace: Path, cwd: Path) -> dict[str, str]:
    """For a task's setup and oracle."""
    given = fill_env(inputs.env, Places(workspace, inputs.local_paths))
    return known_environment(workspace) | given | {"PWD": str(cwd), "GRAPHBENCH_WORKSPACE": str(workspace)}


def run_step(
    name: str, program: Program, scope: ProcessScope, cwd: Path, *, timeout: float, stdin: bytes = b""
) -> Output:
    """Run a task's own command to its end, or to the time limit."""
    try:
        output = scope.run(program.command, cwd=cwd, env=program.env, stdin=stdin, timeout=timeout)
    except GraphbenchError as error:
        raise StepError(Fault(f"{name} did not run: {error.cause}")) from error
    if output.ending == "stopped":
        raise StepError(Fault("interrupted", "drop"))
    return output


def unfinished(output: Output, timeout: float) -> str:
    why = f"in {timeout:g} s (--timeout)" if output.ending == "timeout" else "(it printed without end)"
    return f"did not finish {why}"


def step_error(reason: str, output: Output, inputs: SweepInputs) -> StepError:
    said = printed(output, inputs.key_names)
    return StepError(Fault(f"{reason}: {last_lines(said)}" if said else reason), said)


def printed(output: Output, hiding: Sequence[str] | None = None) -> str:
    """The end of each stream, from the start of a line. Results are usually on stdout, so that is last.

    Give `hiding`, the variables that round.yaml reads, for what is stored: a cut key is not recognised.
    """
    parts = []
    for whole in (output.stderr, output.stdout[-8 * _SHOWN_CHARS :].decode(errors="replace")):
        whole = whole if hiding is None else hide_keys(whole, with_keys(hiding))
        text = whole[-_SHOWN_CHARS:].strip()
        parts.append(f"…\n{text.partition(chr(10))[2] or text}" if len(whole) > _SHOWN_CHARS else text)
    return "\n".join(filter(None, parts))
