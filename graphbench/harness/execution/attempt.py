"""One try at one run, from a clean workspace to a graded record. Nothing here writes to the round."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from graphbench.harness.execution.agent_run import AgentRun, run_agent
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.execution.edits import Baseline, Edits
from graphbench.harness.execution.faults import Fault
from graphbench.harness.execution.grader import Graded, Grader, failed, grade_again
from graphbench.harness.execution.job import Attempt, Job, updated
from graphbench.harness.execution.workspace import StepError, fresh_workspace, run_setup
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.planning.task_inputs import TaskInputs
from graphbench.harness.processes.evidence import Keys
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.blame import Cause
from graphbench.model.record import RunRecord
from graphbench.store.runs.work import is_hidden_from
from graphbench.store.runs.writer import NewRun
from graphbench.transcripts.neutral import Call

_OMITTED_NAMES = 100


@dataclass(frozen=True, kw_only=True)
class Run(Job):
    task_inputs: TaskInputs = field(default_factory=TaskInputs)
    grades_timeouts: bool = True
    stamp: RunRecord | None = None
    """Its first record, with what the sweep knows of it."""

    def first_record(self) -> RunRecord:
        return self.stamp or super().first_record()

    def attempt(self, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
        """A failed agent is a record. Only a machine that cannot run any agent raises."""
        corpus = inputs.corpus.changed_by(self.task_inputs.corpus_changes)
        with fresh_workspace(corpus, should_stop) as (scope, workspace):
            try:
                setup_seconds = run_setup(self.task_inputs, inputs, scope, workspace, self.timeout_seconds)
            except StepError as error:
                unstarted = NewRun(record=self.first_record(), transcript=None)
                return concluded(unstarted, failed(error, workspace, inputs, "setup"))
            work = Submission(self.task, self.task_inputs, self.timeout_seconds)
            grader = Grader(work, inputs, scope, workspace)
            baselines: list[Baseline] = []

            def note_baseline() -> None:
                grader.note_arm_files()
                if self.task.may_edit:
                    baselines.append(Baseline(workspace, corpus, Differ(scope.folder / "differ")))

            state = self.task_inputs.state or corpus.digest
            run = run_agent(self, inputs, scope, workspace, corpus_state=state, before_start=note_baseline)
            edits = baselines[0].edits(Keys(run.env)) if baselines else Edits()
            graded = self._grade(inputs, run, grader, edits)
        cause = run.fault.cause if run.fault and self._is_graded(run.fault) else None
        is_hidden = is_hidden_from(self.task.oracle, run.record, edits.diff)
        done = concluded(
            NewRun(record=run.record, transcript=run.stream, readable=run.readable, diff=edits.diff),
            replace(graded, grading=graded.grading.scrubbed(run.scrub)),
            keeps_work=edits.problem is None and not is_hidden,
            corpus_setup_seconds=setup_seconds,
            diff_omits=edits.omitted[:_OMITTED_NAMES] or None,
            cut_short=cause and cause.value,
        )
        return replace(done, warnings=(*done.warnings, *filter(None, [edits.problem])))

    def _grade(self, inputs: SweepInputs, run: AgentRun, grader: Grader, edits: Edits) -> Graded:
        fault = run.fault
        if fault and not self._is_graded(fault):
            return failed(StepError(fault), run.workspace, inputs, "agent")
        diff = edits.diff
        if edits.problem and self.task.oracle and self.task.oracle.judged:
            if diff is None:
                return failed(StepError(Fault(edits.problem)), run.workspace, inputs, "diff")
            diff = f"[{edits.problem}]\n".encode() + diff
        calls = None if run.record.tool_calls is None else run.transcript.calls
        graded = grader.grade((run.last_words if fault else run.transcript.answer) or "", diff, calls)
        if fault and graded.outcome == "fail":
            diagnostic = f"{fault.reason}; {graded.reason}"
            return replace(graded, grading=replace(graded.grading, diagnostic=diagnostic))
        return graded

    def _is_graded(self, fault: Fault) -> bool:
        return fault.is_the_agents and (self.grades_timeouts or fault.cause is not Cause.TIME)


@dataclass(frozen=True, kw_only=True)
class UngradedRun(Run):
    """A run that lacks only its grade. No agent is started for it."""

    earlier: NewRun
    answer: str
    calls: Sequence[Call] | None = None

    def attempt(self, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
        now = self.first_record()
        facts = {"sweep_id": now.sweep_id, "run_order_index": now.run_order_index, "task_hash": now.task_hash}
        work = Submission(
            self.task, self.task_inputs, self.timeout_seconds, self.answer, self.earlier.diff, self.calls
        )
        graded = grade_again(work, inputs, should_stop, is_stored=True)
        return replace(concluded(self.earlier, graded, keeps_work=True, **facts), graded_only=True)


def concluded(run: NewRun, graded: Graded, *, keeps_work: bool = False, **facts: object) -> Attempt:
    """`keeps_work` tells whether the stored answer and diff are all that grading needs."""
    fault = graded.fault
    # A diff that does not apply never will, so a retry has to run the agent again.
    only_ungraded = fault is not None and keeps_work and graded.step in ("setup", "oracle")
    done = Attempt(
        record=updated(run.record, **facts, **vars(graded.grading), grading_failed=only_ungraded or None),
        transcript=run.transcript,
        readable=run.readable,
        diff=run.diff,
        next_step=fault.next_step if fault else "record",
        failed_step=graded.step if fault else None,
        warnings=(graded.warning,) if graded.warning else (),
    )
    # A judge's usage limit must not cost the agent's work.
    if done.next_step == "stop" and graded.step == "oracle":
        return replace(done, next_step="record", stop_reason=done.record.diagnostic)
    return done
