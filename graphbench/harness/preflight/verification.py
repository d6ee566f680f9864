"""Trying a task without an agent: doing nothing must fail, and its solution must pass."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from graphbench.harness.execution.batches import grading_inputs, in_order
from graphbench.harness.execution.grader import Graded, grade_again
from graphbench.harness.execution.pool import Pool, open_pool
from graphbench.harness.planning.corpora import corpus_error
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.harness.preflight.task_checks import task_errors
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Outcome
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True)
class Trial:
    untouched: Graded
    solution: Graded | None
    """None for a task that has none."""

    @property
    def ok(self) -> bool:
        return self.untouched.outcome == "fail" and (not self.solution or self.solution.outcome == "pass")


@dataclass(frozen=True)
class Verification:
    task: str
    untouched: Outcome
    solution: Outcome | None
    problem: GraphbenchError | None
    """None when it is ok."""
    warning: str | None = None


def try_task(work: Submission, inputs: SweepInputs, should_stop: ShouldStop) -> Trial:
    """`work.diff` is the solution."""
    untouched = grade_again(replace(work, diff=None), inputs, should_stop)
    if work.diff is None or untouched.step == "setup":
        return Trial(untouched, None if work.diff is None else untouched)
    return Trial(untouched, grade_again(work, inputs, should_stop))


def verify_tasks(
    stored: StoredRound, names: Sequence[str], reader: TaskReader, pool: Pool, timeout: float
) -> Iterator[Verification]:
    """Their files and corpora have been checked."""
    works = (
        Submission(stored.tasks[name], reader.inputs(name), timeout, diff=reader.files(name).solution)
        for name in names
    )
    for name, trial in zip(names, in_order(pool, try_task, works), strict=True):
        solution = trial.solution
        warning = trial.untouched.warning or (solution.warning if solution else None)
        problem = None if trial.ok else _problem(stored, name, trial)
        yield Verification(
            name, trial.untouched.outcome, solution.outcome if solution else None, problem, warning
        )


def verify_round(
    stored: StoredRound, names: Sequence[str], *, jobs: int | None, timeout: float
) -> Iterator[Verification]:
    """On this machine. A task that cannot be tried is named, and the others are tried all the same."""
    checker, sound = TaskReader(stored, names), []
    for name in names:
        if errors := task_errors(stored, name, checker, ()):
            yield Verification(name, "error", "error" if stored.tasks[name].solution else None, errors[0])
        else:
            sound.append(name)
    del checker
    if sound:
        reader = TaskReader(stored, sound)
        with closing(open_pool(grading_inputs(stored, reader.corpus), jobs=jobs)) as pool:
            yield from verify_tasks(stored, sound, reader, pool, timeout)


def _problem(stored: StoredRound, name: str, trial: Trial) -> GraphbenchError:
    """At the line to look at."""
    error, untouched = stored.task_sources[name].error, trial.untouched
    if untouched.outcome == "pass":
        remedy = "Start it from a commit before the fix, and test the workspace, not an installed copy."
        return error(f"{name} passes although nothing was changed", "oracle", remedy=remedy)
    if untouched.outcome == "error":
        cause, remedy = (
            f"{name} cannot be graded: {untouched.reason}",
            "Try that command in a fresh checkout.",
        )
        if untouched.step == "setup":
            return corpus_error(stored, name, "setup", cause, remedy)
        return error(cause, "oracle", remedy=remedy)
    assert trial.solution is not None
    remedy = "Fix the solution or the oracle."
    if trial.solution.step == "diff":
        remedy = "Make it with `git diff --binary --relative` in the corpus, at the task's commit."
    return error(f"the solution of {name} does not pass: {trial.solution.reason}", "solution", remedy=remedy)
