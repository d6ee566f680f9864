"""Grading work in a workspace: straight after the agent, or later from a stored answer and diff."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from graphbench.grading.checks import Work, grade_checks, names_file
from graphbench.grading.junit import Report
from graphbench.grading.named_tests import grade_tests
from graphbench.grading.oracles import Grade, grade, grade_cmd, grade_rubric
from graphbench.grading.rubric import judge_prompt
from graphbench.harness.execution.confinement import confined, out_of_reach
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.execution.faults import Fault
from graphbench.harness.execution.job import Step
from graphbench.harness.execution.judging import Judge
from graphbench.harness.execution.reports import ReportFile
from graphbench.harness.execution.restoring import Restorer, names_in, put_files
from graphbench.harness.execution.workspace import (
    StepError,
    fresh_workspace,
    printed,
    run_setup,
    run_step,
    step_error,
    task_environment,
    unfinished,
)
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.processes.environment import missing_variable
from graphbench.harness.processes.evidence import Keys
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.sandbox import failed_to_start, require_sandbox
from graphbench.harness.processes.scope import Output, ProcessScope, ShouldStop, process_scope
from graphbench.harness.processes.scrubbing import scrub, with_keys
from graphbench.model import hashes, limits
from graphbench.model.blame import Cause
from graphbench.model.record import CheckResult, CriterionGrade, Outcome
from graphbench.model.task import CmdOracle
from graphbench.store.git import GitError
from graphbench.store.runs.work import MARK_IN_A_DIFF
from graphbench.text import decode
from graphbench.transcripts.neutral import Call

_NOT_RUN = {126: "a program is not executable", 127: "a program was not found"}
_FULL_DISK_BYTES = 1 << 16
_FULL_DISK = re.compile(rb"(?i)no space left on device|\bENOSPC\b|disk quota exceeded|disk is full")
_EVIDENCE_CHARS = 500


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
    checks: Sequence[CheckResult] | None = None
    judge_model: str | None = None
    judge_hash: str | None = None
    judge_cost_usd: float | None = None
    judge_tokens: int | None = None

    def scrubbed(self, scrub: Callable[[str], str]) -> "Grading":
        criteria = {
            name: CriterionGrade(met=one.met, reason=one.reason and scrub(one.reason))
            for name, one in (self.criteria or {}).items()
        }
        checks = tuple(
            one.model_copy(update={"evidence": one.evidence and scrub(one.evidence)[:_EVIDENCE_CHARS]})
            for one in self.checks or ()
        )
        return replace(
            self,
            checks=checks or None,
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
    report: Report = field(default_factory=dict)
    """Of a `cmd` oracle that wrote one."""
    has_hung: bool = False
    """Whether its command was ended by force."""

    @cached_property
    def passed_tests(self) -> frozenset[str]:
        return frozenset(name for name, result in self.report.items() if result.status == "passed")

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
        self._restorer = Restorer(workspace, oracle.cmd) if oracle and oracle.cmd else None
        self._files_before = set(self._checked_files())
        self._arm_files: dict[str, str] = {}
        self._report: Report = {}
        self._has_hung = False
        if oracle and oracle.cmd and inputs.sandbox:
            require_sandbox()  # now, before an agent is paid for
        self._noted = Grading()
        """What is kept even if no grade comes of it."""

    def note_arm_files(self) -> None:
        """Call it once the arm is set up. No check counts a file of the arm's until the agent changes it."""
        added = set(self._checked_files()) - self._files_before
        self._arm_files = {name: self._text_of(name) for name in added}

    @cached_property
    def _keys(self) -> Keys:
        judge = self._work.task_inputs.judge
        public = ((judge and judge.model) or "", *self._inputs.metric_names)
        return Keys(with_keys(self._inputs.key_names), public="\n".join(public))

    def grade(self, answer: str, diff: bytes | None, calls: Sequence[Call] | None) -> Graded:
        try:
            result = self._grade(answer, diff, calls)
        except StepError as error:
            return failed(error, self._workspace, self._inputs, "oracle", self._noted)
        grading = replace(
            self._noted,
            verdict="pass" if result.passed else "fail",
            diagnostic="the oracle accepted the answer" if result.passed else result.reason,
            oracle_reason=result.reason,
            score=result.score,
            metrics=self._keys.in_names(result.metrics) if result.metrics else None,
            checks=result.checks,
        )
        grading = grading.scrubbed(_scrubber(self._workspace, self._inputs))
        return Graded(grading, warning=result.warning, report=self._report, has_hung=self._has_hung)

    def _grade(self, answer: str, diff: bytes | None, calls: Sequence[Call] | None) -> Grade:
        oracle = self._work.task.oracle
        assert oracle is not None
        if oracle.cmd:
            return self._run(oracle.cmd, answer, is_edited=bool(diff))
        if calls is None and oracle.scores_calls:
            raise StepError(Fault("a check scores tool calls, and this agent does not report them"))
        judgements = self._judge(oracle.judged, answer, diff) if oracle.judged else {}
        if oracle.rubric:
            self._noted = replace(self._noted, criteria=judgements)
            return grade_rubric(oracle.rubric, judgements)
        if oracle.checks:
            untouched = {name for name, text in self._arm_files.items() if self._text_of(name) == text}
            names = (name for name in self._checked_files() if name not in untouched)
            files = {name: name not in self._files_before for name in names}
            return grade_checks(oracle.checks, Work(answer, calls, files, self._text_of, judgements))
        return grade(oracle, answer)

    def _checked_files(self) -> list[str]:
        oracle = self._work.task.oracle
        patterns = {check.file for check in (oracle.checks if oracle else None) or () if check.file}
        names = names_in(self._workspace) if patterns else ()
        return [name for name in names if any(names_file(pattern, name) for pattern in patterns)]

    def _text_of(self, name: str) -> str:
        """Nothing for a pipe, or a link out of the workspace: we are outside the sandbox."""
        path = Path(os.path.realpath(self._workspace / name))
        if not (path.is_relative_to(self._workspace) and os.path.isfile(path) and os.access(path, os.R_OK)):
            return ""
        with path.open("rb") as file:
            return decode(file.read(limits.TASK_FILE_BYTES))

    def _judge(
        self, criteria: Mapping[str, str], answer: str, diff: bytes | None
    ) -> dict[str, CriterionGrade]:
        work = self._work
        assert work.task_inputs.judge is not None
        judge = Judge(work.task_inputs.judge, self._inputs, self._scope.should_stop, work.timeout_seconds)
        task = (work.task.prompt or "").strip()
        # It is shown no value, unless the task asks for that very one.
        asked = "\n".join((task, *criteria.values()))
        keys = Keys(with_keys(self._inputs.key_names), public=asked)
        prompt = judge_prompt(criteria, task, keys.in_names(answer), diff and keys.filled_in(diff, asked))
        try:
            return judge.judge(criteria, prompt)
        finally:
            self._noted = replace(
                self._noted,
                judge_model=self._keys.in_names(judge.model),
                judge_hash=hashes.judge_hash(judge.provider),
                judge_cost_usd=judge.cost_usd,
                judge_tokens=judge.tokens,
            )

    def _run(self, oracle: CmdOracle, answer: str, *, is_edited: bool) -> Grade:
        workspace, timeout = self._workspace, self._work.timeout_seconds
        assert self._restorer
        try:
            self._restorer.restore()
            put_files(workspace, self._work.task_inputs.files.hidden)
        except OSError as error:
            raise StepError(Fault(f"the hidden files cannot be put in place ({error})")) from error
        # Format 0 calls the workspace `{sandbox}`.
        folder = workspace / (oracle.cwd or "").replace("{sandbox}", ".").replace("{workspace}", ".")
        if not os.path.isdir(folder):
            return grade_cmd(1, "", f"there is no folder {oracle.cwd} to run it in")
        env = task_environment(self._inputs, workspace, folder)
        # A scope of its own, so that nothing which the agent left in its temporary folder bears on the grade.
        with process_scope(self._scope.should_stop) as scope:
            (reports := scope.folder / "report").mkdir()
            file = ReportFile(reports)
            shell, named = file.program(oracle.shell, env), _programs_named(oracle.shell, env)
            program = confined(shell, self._inputs, scope, write=[workspace, reports], starts=named)
            stdin = answer.encode(errors="replace")
            output = run_step("the oracle's command", program, scope, folder, timeout=timeout, stdin=stdin)
            self._refuse_outage(output, is_edited=is_edited)
            report = file.read(workspace)
        self._report = {} if isinstance(report, str) else report
        scrubbed = _scrubber(workspace, self._inputs)
        said = scrubbed(printed(output, self._inputs.key_names))
        self._noted = replace(self._noted, grader_output=said or None)
        if output.ending != "exited":
            self._has_hung = True
            return Grade(
                passed=False, score=0.0, reason=f"the oracle's command {unfinished(output, timeout)}"
            )
        stdout = output.stdout[-65536:].decode(errors="replace")
        result = grade_tests(oracle, report, output.exit_code, stdout, said, scrubbed)
        if result.passed:
            return result
        hint = out_of_reach(printed(output), self._inputs, [self._scope.folder])
        hint = hint or missing_variable(f"{said} {oracle.shell}", env)
        return replace(result, warning=result.warning or hint)

    def _refuse_outage(self, output: Output, *, is_edited: bool) -> None:
        """Raise if the oracle failed for a reason that is not the agent's."""
        if not output.exit_code:
            return
        if self._met_full_disk(output):
            reason = "the disk filled up under the oracle; free some space, or set TMPDIR"
            raise StepError(Fault.of(Cause.DISK, reason), printed(output, self._inputs.key_names))
        if self._inputs.sandbox and not output.stdout and failed_to_start(output.stderr):
            raise step_error("the oracle's sandbox did not start", output, self._inputs)
        if why := _NOT_RUN.get(output.exit_code):
            # The agent may have removed that program, or its code may call one that there never was.
            untouched = replace(self._work, diff=None)
            if not is_edited or grade_again(untouched, self._inputs, self._scope.should_stop).fault:
                reason = f"the oracle's command exited {output.exit_code}, so {why}"
                raise step_error(reason, output, self._inputs)

    def _met_full_disk(self, output: Output) -> bool:
        if shutil.disk_usage(self._scope.folder).free < _FULL_DISK_BYTES:
            return True
        # A tool may have cleared up since. But words that the project itself can print are no sign.
        signs = set(_FULL_DISK.findall(printed(output).encode()))
        files = (*self._inputs.corpus.files.values(), *self._work.task_inputs.files.hidden.values())
        return any(all(sign not in file.data for file in files) for sign in signs)


def failed(
    error: StepError, workspace: Path, inputs: SweepInputs, step: Step, noted: Grading | None = None
) -> Graded:
    grading = replace(noted or Grading(), diagnostic=error.fault.reason, grader_output=error.output or None)
    return Graded(grading.scrubbed(_scrubber(workspace, inputs)), error.fault, step=step)


def grade_again(
    work: Submission, inputs: SweepInputs, should_stop: ShouldStop, *, is_stored: bool = False
) -> Graded:
    """Grade `work.answer` and `work.diff`. If the oracle reads files, the workspace is built again first."""
    needs_files = bool(work.task.oracle and work.task.oracle.reads_files)
    corpus = inputs.corpus.changed_by(work.task_inputs.corpus_changes) if needs_files else Snapshot({})
    with fresh_workspace(corpus, should_stop) as (scope, workspace):
        if (diff := work.diff) and needs_files and is_stored:
            diff = Keys(with_keys(inputs.key_names)).filled_in(diff)
            if left := MARK_IN_A_DIFF.search(diff):
                cause = (
                    f"the diff hides a value that cannot be filled in; export {left[1].decode()} as it was"
                )
                return failed(StepError(Fault(cause)), workspace, inputs, "diff")
        try:
            if needs_files:
                run_setup(work.task_inputs, inputs, scope, workspace, work.timeout_seconds)
            grader = Grader(work, inputs, scope, workspace)
            if needs_files and diff:
                Differ(scope.folder / "differ").apply(diff, workspace)
        except StepError as error:
            return failed(error, workspace, inputs, "setup")
        except GitError as error:
            cause = f"the diff does not apply ({str(error).removeprefix('error: ')})"
            return failed(StepError(Fault(cause)), workspace, inputs, "diff")
        return grader.grade(work.answer, work.diff, work.calls)


def _programs_named(shell: str, env: Mapping[str, str]) -> list[Program]:
    """Those given by their full path, such as a virtual environment's Python, which no PATH leads to."""
    paths = map(os.path.expanduser, re.findall(r"""(?<![^\s;&|('"])~?/[^\s;&|)'"]+""", shell))
    return [Program((path,), env) for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


def _scrubber(workspace: Path, inputs: SweepInputs) -> Callable[[str], str]:
    return partial(scrub, workspace=workspace, env=with_keys(inputs.key_names))
