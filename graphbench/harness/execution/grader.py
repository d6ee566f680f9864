"""Grading work in a workspace: straight after the agent, or later from a stored answer and diff."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from graphbench.grading.oracles import Grade, grade, grade_cmd, grade_rubric
from graphbench.grading.rubric import judge_prompt
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.execution.faults import Fault
from graphbench.harness.execution.job import Step
from graphbench.harness.execution.judging import Judge
from graphbench.harness.execution.workspace import (
    Restorer,
    StepError,
    fresh_workspace,
    printed,
    put_files,
    run_setup,
    run_step,
    step_error,
)
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.processes.scope import ProcessScope, ShouldStop
from graphbench.harness.processes.scrubbing import scrub, with_keys
from graphbench.model import hashes
from graphbench.model.record import CriterionGrade, Outcome
from graphbench.model.task import CmdOracle
from graphbench.store.git import GitError

_NOT_RUN = {126: "a program is not executable", 127: "a program was not found"}


@dataclass(frozen=True)
class Grading:
    """The keys of a record that grading decides."""

    verdict: Outcome = "error"
    diagnostic: str | None = None
    oracle_reason: str | None = None
    grader_output: str | None = None
    score: float | None = None
    metrics: Mapping[str, float] | None = None
    criteria: Mapping[str, CriterionGrade] | None = None
    judge_model: str | None = None
    judge_hash: str | None = None
    judge_cost_usd: float | None = None
    judge_tokens: int | None = None

    def scrubbed(self, scrub: Callable[[str], str]) -> "Grading":
        criteria = {
            name: CriterionGrade(met=one.met, reason=one.reason and scrub(one.reason))
            for name, one in (self.criteria or {}).items()
        }
        return replace(
            self,
            diagnostic=self.diagnostic and scrub(self.diagnostic),
            oracle_reason=self.oracle_reason and scrub(self.oracle_reason),
            grader_output=self.grader_output and scrub(self.grader_output),
            criteria=criteria or None,
        )


@dataclass(frozen=True)
class Graded:
    grading: Grading
    """With no path or key of this machine."""
    fault: Fault | None = None
    warning: str | None = None
    step: Step = "oracle"
    """How far it got."""

    @property
    def outcome(self) -> Outcome:
        return self.grading.verdict

    @property
    def reason(self) -> str:
        return str(self.grading.oracle_reason or self.grading.diagnostic)


class Grader:
    """Make it before anything in the workspace is changed."""

    def __init__(self, work: Submission, inputs: SweepInputs, scope: ProcessScope, workspace: Path) -> None:
        self._work, self._inputs, self._scope, self._workspace = work, inputs, scope, workspace
        oracle = work.task.oracle
        self._restorer = Restorer(workspace, oracle.cmd.restore if oracle and oracle.cmd else ())
        self._noted = Grading()
        """What is kept even if no grade comes of it."""

    def grade(self, answer: str, diff: bytes | None) -> Graded:
        try:
            result = self._grade(answer, diff)
        except StepError as error:
            return failed(error, self._workspace, self._inputs, "oracle", self._noted)
        grading = replace(
            self._noted,
            verdict="pass" if result.passed else "fail",
            diagnostic="the oracle accepted the answer" if result.passed else result.reason,
            oracle_reason=result.reason,
            score=result.score,
            metrics=dict(result.metrics) or None,
        )
        return Graded(grading.scrubbed(_scrubber(self._workspace, self._inputs)), warning=result.warning)

    def _grade(self, answer: str, diff: bytes | None) -> Grade:
        work, oracle = self._work, self._work.task.oracle
        assert oracle is not None
        if oracle.cmd:
            return self._run(oracle.cmd, answer)
        if oracle.rubric is None:
            return grade(oracle, answer)
        assert work.task_inputs.judge is not None
        judge = Judge(work.task_inputs.judge, self._inputs, self._scope.should_stop, work.timeout_seconds)
        prompt = judge_prompt(oracle.rubric, (work.task.prompt or "").strip(), answer, diff)
        try:
            criteria = judge.judge(oracle.rubric, prompt)
        finally:
            self._noted = replace(
                self._noted,
                judge_model=judge.model,
                judge_hash=hashes.judge_hash(judge.provider),
                judge_cost_usd=judge.cost_usd,
                judge_tokens=judge.tokens,
            )
        self._noted = replace(self._noted, criteria=criteria)
        return grade_rubric(oracle.rubric, criteria)

    def _run(self, oracle: CmdOracle, answer: str) -> Grade:
        workspace = self._workspace
        try:
            self._restorer.restore()
            put_files(workspace, self._work.task_inputs.files.hidden)
        except OSError as error:
            raise StepError(Fault(f"the hidden files cannot be put in place ({error})")) from error
        # Format 0 calls the workspace `{sandbox}`.
        folder = workspace / (oracle.cwd or "").replace("{sandbox}", ".").replace("{workspace}", ".")
        if not os.path.isdir(folder):
            return grade_cmd(1, "", f"there is no folder {oracle.cwd} to run it in")
        output = run_step(
            "the oracle's command",
            ("/bin/sh", "-c", oracle.shell),
            self._scope,
            workspace,
            timeout=self._work.timeout_seconds,
            cwd=folder,
            stdin=answer.encode(errors="replace"),
        )
        if why := _NOT_RUN.get(output.exit_code):
            raise step_error(f"the oracle's command exited {output.exit_code}, so {why}", output)
        said = _scrubber(workspace, self._inputs)(printed(output))  # before a cut can split a key
        self._noted = replace(self._noted, grader_output=said or None)
        return grade_cmd(output.exit_code, output.stdout[-65536:].decode(errors="replace"), said)


def failed(
    error: StepError, workspace: Path, inputs: SweepInputs, step: Step, noted: Grading | None = None
) -> Graded:
    grading = replace(noted or Grading(), diagnostic=error.fault.reason, grader_output=error.output or None)
    return Graded(grading.scrubbed(_scrubber(workspace, inputs)), error.fault, step=step)


def grade_again(work: Submission, inputs: SweepInputs, should_stop: ShouldStop) -> Graded:
    """Grade `work.answer` and `work.diff`. For a `cmd` oracle, the workspace is built again first."""
    needs_files = bool(work.task.oracle and work.task.oracle.cmd)
    corpus = inputs.corpus.changed_by(work.task_inputs.corpus_changes) if needs_files else Snapshot({})
    with fresh_workspace(corpus, should_stop) as (scope, workspace):
        try:
            if needs_files:
                run_setup(work.task_inputs, scope, workspace, work.timeout_seconds)
            grader = Grader(work, inputs, scope, workspace)
            if needs_files and work.diff:
                Differ(scope.folder / "differ").apply(work.diff, workspace)
        except StepError as error:
            return failed(error, workspace, inputs, "setup")
        except GitError as error:
            cause = f"the diff does not apply ({str(error).removeprefix('error: ')})"
            return failed(StepError(Fault(cause)), workspace, inputs, "diff")
        return grader.grade(work.answer, work.diff)


def _scrubber(workspace: Path, inputs: SweepInputs) -> Callable[[str], str]:
    return partial(scrub, workspace=workspace, env=with_keys(inputs.key_names))
