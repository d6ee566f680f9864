"""Grading a round's stored answers again."""

from dataclasses import dataclass

from graphbench.analysis.evidence import Evidence
from graphbench.grading.oracles import TEXT_ORACLES
from graphbench.model.record import Outcome
from graphbench.store.runs import StoredRun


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


def regrade(evidence: Evidence) -> list[Regrade]:
    """Every run, against its task as that stands now."""
    return [_regrade(evidence, run) for run in evidence.stored.runs]


def _regrade(evidence: Evidence, run: StoredRun) -> Regrade:
    stored = run.record.outcome
    grade = None if stored == "error" else evidence.grade(run)
    if grade is not None:
        return Regrade(str(run.key), stored, "pass" if grade.passed else "fail", grade.reason)
    task = evidence.stored.tasks.get(run.key.task)
    if stored == "error":
        why = "the run ended in an error"
    elif task is None or task.oracle is None:
        why = "the task or its oracle is absent"
    elif task.oracle.kind not in TEXT_ORACLES:
        why = f"a {task.oracle.kind} oracle needs more than the answer"
    else:
        why = "no transcript holds the answer"
    return Regrade(str(run.key), stored, None, why)
