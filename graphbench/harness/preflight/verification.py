"""Trying a task without an agent: doing nothing must fail, and its solution must pass."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import permutations

from graphbench.grading.junit import Result, find
from graphbench.harness.execution.batches import grading_inputs, in_order
from graphbench.harness.execution.grader import Graded, grade_again
from graphbench.harness.execution.pool import Pool, open_pool
from graphbench.harness.planning.corpora import corpus_error
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.harness.preflight.fairness import TaskWarning, unnamed_in
from graphbench.harness.preflight.task_checks import task_errors
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Outcome
from graphbench.model.task import Task
from graphbench.store.stored_round import StoredRound

_IN_SANDBOX = (
    "An oracle cannot see your checkout or home folder, or what a setup put there: "
    "list what it needs under `sandbox: {read: [...], write: [...]}`."
)


@dataclass(frozen=True)
class Trial:
    untouched: tuple[Graded, ...] = ()
    solved: tuple[Graded, ...] = ()
    """Empty for a task that has no solution."""

    @property
    def worst_untouched(self) -> Graded:
        return next((one for one in self.untouched if one.outcome != "fail"), self.untouched[0])

    @property
    def worst_solved(self) -> Graded | None:
        return min(self.solved, key=lambda one: one.outcome == "pass", default=None)

    @property
    def ok(self) -> bool:
        return self.worst_untouched.outcome == "fail" and all(one.outcome == "pass" for one in self.solved)

    @property
    def flaky_tests(self) -> set[str]:
        """Those that passed in one try, and not in another of the same code."""
        return {
            name
            for tries in (self.untouched, self.solved)
            for one, other in permutations(tries, 2)
            for name in one.passed_tests - other.passed_tests
        }

    @property
    def has_flaky_outcome(self) -> bool:
        return any(
            {"pass", "fail"} <= {one.outcome for one in tries} for tries in (self.untouched, self.solved)
        )


@dataclass(frozen=True)
class Verification:
    task: str
    untouched: Outcome
    solution: Outcome | None
    problem: GraphbenchError | None
    """None when it is ok."""
    warnings: tuple[TaskWarning, ...] = ()


def try_task(work: Submission, inputs: SweepInputs, should_stop: ShouldStop) -> Trial:
    """Twice each way, with `work.diff` as the solution. Not by turns, which an alternating test fits."""
    untouched: list[Graded] = []
    solved: list[Graded] = []
    sides = [(untouched, replace(work, diff=None)), *([] if work.diff is None else [(solved, work)])]
    for order in (sides, sides[::-1]):
        for results, one in order:
            is_unready = untouched and untouched[0].step == "setup"
            results.append(untouched[0] if is_unready else grade_again(one, inputs, should_stop))
        if any(one.outcome == "error" for one in (*untouched, *solved)):
            break
    return Trial(tuple(untouched), tuple(solved))


def verify_tasks(
    stored: StoredRound, names: Sequence[str], reader: TaskReader, pool: Pool, timeout: float
) -> Iterator[Verification]:
    """Their files and corpora have been checked."""
    needs: dict[str, list[str]] = {}

    def work(name: str) -> Submission:
        task, files = stored.tasks[name], reader.files(name)
        needs[name] = unnamed_in(task, reader.corpora.of(name), files)  # while its corpus is at hand
        return Submission(task, reader.inputs(name), timeout, diff=files.solution)

    for name, trial in zip(names, in_order(pool, try_task, map(work, names)), strict=True):
        solved, problem = trial.worst_solved, None if trial.ok else _problem(stored, name, trial)
        warnings = tuple(_warnings(stored.tasks[name], trial, needs.pop(name)))
        yield Verification(
            name, trial.worst_untouched.outcome, solved.outcome if solved else None, problem, warnings
        )


def _warnings(task: Task, trial: Trial, unnamed: list[str]) -> Iterator[TaskWarning]:
    assert task.oracle and task.oracle.cmd
    oracle, untouched = task.oracle.cmd, trial.untouched

    def among(names: Sequence[str], tests: Collection[str]) -> list[str]:
        report = dict.fromkeys(tests, Result("passed"))
        return [name for name in names if find(report, name)]

    if unnamed:
        yield TaskWarning("unnamed-interface", unnamed)
    flaky = among(oracle.named_tests, trial.flaky_tests) if oracle.named_tests else sorted(trial.flaky_tests)
    if flaky or trial.has_flaky_outcome:
        yield TaskWarning("flaky", flaky)
    if not oracle.named_tests:
        yield TaskWarning("exit-code-only")
    if early := among(oracle.must_pass, frozenset.intersection(*(one.passed_tests for one in untouched))):
        yield TaskWarning("already-passing", early)
    if oracle.named_tests and not any(one.report for one in (*untouched, *trial.solved)):
        yield TaskWarning("no-report")
    if said := next((one.warning for one in (*untouched, *trial.solved) if one.warning), None):
        yield TaskWarning("score-line", text=said)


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
    error, untouched = stored.task_sources[name].error, trial.worst_untouched
    if trial.has_flaky_outcome:
        remedy = "Name only its steady tests in `must_pass`, or remove the task."
        return error(f"{name} is flaky: the same code passed once and failed once", "oracle", remedy=remedy)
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
        return error(cause, "oracle", remedy=f"{remedy} {_IN_SANDBOX}" if stored.config.sandbox else remedy)
    solved = trial.worst_solved
    assert solved is not None
    remedy = "Fix the solution or the oracle."
    if solved.warning:
        remedy += f" Note: {solved.warning}."
    elif stored.config.sandbox:
        remedy += f" {_IN_SANDBOX}"
    if solved.step == "diff":
        remedy = "Make it with `git diff --binary --relative` in the corpus, at the task's commit."
    return error(f"the solution of {name} does not pass: {solved.reason}", "solution", remedy=remedy)
