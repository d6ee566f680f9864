"""One try at one run, from a clean workspace to a graded record. Nothing here writes to the round."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphbench.harness.execution.agent_run import AgentRun, identity, run_agent
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.execution.edits import Baseline, Edits
from graphbench.harness.execution.faults import Fault
from graphbench.harness.execution.grader import GRADE_KEYS, TEXT_KEYS, Graded, Grader, failed, grade_again
from graphbench.harness.execution.job import Attempt, Job
from graphbench.harness.execution.workspace import StepError, fresh_workspace, run_setup, sample_workspace
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.harness.processes.scrubbing import without_keys
from graphbench.model.record import RunRecord, stored_form
from graphbench.store.runs.writer import NewRun

_OMITTED_NAMES = 100


def attempt(job: Job, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
    """A failed agent is a record. Only a machine that cannot run any agent raises."""
    if job.probe:
        return _probe(job, inputs, should_stop)
    if job.earlier:
        return _only_grade(job, *job.earlier, inputs, should_stop)
    corpus = inputs.corpus.changed_by(job.task_inputs.corpus_changes)
    with fresh_workspace(corpus, should_stop) as (scope, workspace):
        try:
            setup_seconds = run_setup(job.task_inputs, scope, workspace, job.timeout_seconds)
        except StepError as error:
            return _attempt(
                {**job.stamp, **identity(job)}, failed(error, workspace, inputs, "setup"), transcript=None
            )
        grader = Grader(Submission(job.task, job.task_inputs, job.timeout_seconds), inputs, scope, workspace)
        baselines: list[Baseline] = []

        def note_baseline() -> None:
            if job.task.may_edit:
                baselines.append(Baseline(workspace, corpus, Differ(scope.folder / "differ")))

        state = job.task_inputs.state or corpus.digest
        run = run_agent(job, inputs, scope, workspace, corpus_state=state, before_start=note_baseline)
        edits = baselines[0].edits() if baselines else Edits()
        diff = edits.diff and without_keys(edits.diff, run.env)
        graded = _grade(job, inputs, run, grader, replace(edits, diff=diff))
    texts = {key: run.scrub(text) for key in TEXT_KEYS if (text := graded.fields.get(key))}
    fields = {**job.stamp, **run.fields, "corpus_setup_seconds": setup_seconds}
    fields["diff_omits"] = edits.omitted[:_OMITTED_NAMES] or None
    done = _attempt(
        fields,
        replace(graded, fields={**graded.fields, **texts}),
        keeps_work=edits.problem is None,
        transcript=run.stream,
        readable=run.readable,
        diff=diff,
    )
    return replace(done, warnings=(*done.warnings, *filter(None, [edits.problem])))


def _grade(job: Job, inputs: SweepInputs, run: AgentRun, grader: Grader, edits: Edits) -> Graded:
    fault = run.fault
    if fault and not (fault.timed_out and job.grades_timeouts):
        return failed(StepError(fault), run.workspace, inputs, "agent")
    diff = edits.diff
    if edits.problem and job.task.oracle and job.task.oracle.rubric:
        if diff is None:
            return failed(StepError(Fault(edits.problem)), run.workspace, inputs, "diff")
        diff = f"[{edits.problem}]\n".encode() + diff
    return grader.grade((run.last_words if fault else run.transcript.answer) or "", diff)


def _probe(job: Job, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt:
    """It has no oracle: the driver judges it by its calls."""
    with sample_workspace(inputs, should_stop) as (scope, workspace, state, _):
        run = run_agent(job, inputs, scope, workspace, corpus_state=state)
    said = run.fault.reason if run.fault else (run.transcript.answer or "")[:300]
    graded = Graded(
        {"verdict": "error" if run.fault else "pass", "diagnostic": run.scrub(said)}, run.fault, step="agent"
    )
    return _attempt(run.fields, graded, transcript=run.stream, readable=run.readable, reached=run.reached)


def _only_grade(
    job: Job, earlier: NewRun, answer: str, inputs: SweepInputs, should_stop: ShouldStop
) -> Attempt:
    work = Submission(job.task, job.task_inputs, job.timeout_seconds, answer, earlier.diff)
    kept = {key: value for key, value in stored_form(earlier.record).items() if key not in GRADE_KEYS}
    return _attempt(
        kept | {key: job.stamp[key] for key in ("sweep_id", "run_order_index", "task_hash")},
        grade_again(work, inputs, should_stop),
        keeps_work=True,
        transcript=earlier.transcript,
        diff=earlier.diff,
        graded_only=True,
    )


def _attempt(fields: Mapping[str, Any], graded: Graded, *, keeps_work: bool = False, **rest: Any) -> Attempt:
    """`keeps_work` tells whether the stored answer and diff are all that grading needs."""
    fault = graded.fault
    # A diff that does not apply never will, so a retry has to run the agent again.
    only_ungraded = fault is not None and keeps_work and graded.step in ("setup", "oracle")
    record = RunRecord.model_validate({**fields, **graded.fields, "grading_failed": only_ungraded or None})
    done = Attempt(
        record=record,
        next_step=fault.next_step if fault else "record",
        failed_step=graded.step if fault else None,
        warnings=(graded.warning,) if graded.warning else (),
        **rest,
    )
    # A judge's usage limit must not cost the agent's work.
    if done.next_step == "stop" and graded.step == "oracle":
        return replace(done, next_step="record", stop_reason=record.diagnostic)
    return done
