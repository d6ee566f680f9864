"""Grading a round's stored answers again."""

from dataclasses import dataclass

from graphbench.analysis.round_data import RoundData
from graphbench.grading.oracles import TEXT_ORACLES
from graphbench.model.record import Outcome
from graphbench.store.runs.records import StoredRun


@dataclass(frozen=True)
class Regrade:
    run: str
    stored: Outcome
    regraded: Outcome | None
    """None when it cannot be graded again; `reason` then says why."""
    reason: str

    @property
    def differs(self) -> bool:
        return self.regraded is not None and self.regraded != self.stored


def regrade(data: RoundData) -> list[Regrade]:
    """Every run, against its task as that stands now."""
    return [_regrade(data, run) for run in data.stored.runs]


def _regrade(data: RoundData, run: StoredRun) -> Regrade:
    stored = run.record.outcome
    grade = None if stored == "error" else data.grade(run)
    if grade is not None:
        return Regrade(str(run.key), stored, "pass" if grade.passed else "fail", grade.reason)
    task = data.stored.tasks.get(run.key.task)
    if stored == "error":
        why = "the run ended in an error"
    elif task is None or task.oracle is None:
        why = "the task or its oracle is absent"
    elif task.oracle.kind not in TEXT_ORACLES:
        why = f"a {task.oracle.kind} oracle needs more than the answer"
    else:
        why = "no transcript holds the answer"
    return Regrade(str(run.key), stored, None, why)
