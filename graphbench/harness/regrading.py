"""Running a `cmd` oracle or a judge on the work that stored runs keep."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from graphbench.harness.execution.batches import grading_inputs, in_order
from graphbench.harness.execution.budget import Budget
from graphbench.harness.execution.grader import Graded, grade_again
from graphbench.harness.execution.pool import open_pool
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.planning.task_inputs import TaskInputs, TaskReader
from graphbench.harness.processes.scope import ShouldStop
from graphbench.harness.providers.settings import resolve_judge
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.work import stored_answer, stored_calls, stored_diff
from graphbench.store.stored_round import StoredRound


def grade_stored(
    stored: StoredRound, runs: Sequence[StoredRun], *, jobs: int | None, timeout: float
) -> Iterator[Graded | GraphbenchError]:
    """A grade for each run in turn, or why it has none."""
    tasks = list(dict.fromkeys(run.key.task for run in runs))
    judge = resolve_judge(stored, tasks)
    # A judge reads only the answer and the diff, so its runs need no corpus.
    built = [name for name in tasks if (oracle := stored.tasks[name].oracle) and oracle.reads_files]
    reader = TaskReader(stored, built, judge)
    stops: list[GraphbenchError] = []
    budget, asked = Budget(stored), set[RunKey]()

    def work(run: StoredRun) -> Submission | GraphbenchError:
        name = run.key.task
        try:
            if (oracle := stored.tasks[name].oracle) and oracle.judged:
                if stop := next(iter(stops), None) or budget.reason_to_stop(len(asked), "grading"):
                    return stop
                asked.add(run.key)
            inputs = reader.inputs(name) if name in built else TaskInputs(judge=judge)
            answer, diff = stored_answer(run) or "", stored_diff(run)
            return Submission(stored.tasks[name], inputs, timeout, answer, diff, stored_calls(run))
        except GraphbenchError as error:
            return error

    inputs = grading_inputs(stored, reader.corpus if built else Snapshot({}))
    with closing(open_pool(inputs, jobs=jobs)) as pool:
        for run, result in zip(runs, in_order(pool, _grade, map(work, runs)), strict=True):
            if run.key in asked and isinstance(result, Graded):
                budget.add("grading", result.grading.judge_cost_usd)
            asked.discard(run.key)
            if isinstance(result, GraphbenchError):
                yield result
                continue
            if result.fault is None:
                yield result
                continue
            yield (error := GraphbenchError(result.reason, path=run.path))
            if result.fault.next_step == "stop":
                stops.append(error)


def _grade(
    work: Submission | GraphbenchError, inputs: SweepInputs, should_stop: ShouldStop
) -> Graded | GraphbenchError:
    if isinstance(work, GraphbenchError):
        return work
    return grade_again(work, inputs, should_stop, is_stored=True)
