"""Comparing a round's runs with what grading them again gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphbench.grading.oracles import TEXT_ORACLES, grade
from graphbench.model.amendments import NewGrade
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Outcome, score_of
from graphbench.model.secrets import Redactor
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.work import stored_answer, why_not_gradable
from graphbench.store.stored_round import StoredRound

_KEPT_OUTPUT = 1000


@dataclass(frozen=True)
class Regrade:
    run: StoredRun
    reason: str
    """For the new grade, or why there is none."""
    grade: Mapping[str, Any] = field(default_factory=dict)
    """The record's keys as grading gives them now. Empty when it was not graded."""
    waits_for: str | None = None
    """`rubric` when only a judge can grade it, and `cmd` when the harness can without one."""
    problem: GraphbenchError | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self.grade.get("verdict")

    @property
    def differs(self) -> bool:
        """A record without a score has none to differ from."""
        return bool(self.grade) and (
            self.outcome != self.run.record.outcome
            or self.run.record.score not in (None, self.grade["score"])
        )

    def data(self) -> dict[str, Any]:
        return {
            "run": str(self.run.key),
            "stored": self.run.record.outcome,
            "regraded": self.outcome,
            "reason": self.reason,
            "stored_score": score_of(self.run.record),
            "score": self.grade.get("score"),
        }

    def new_grade(self, stored: StoredRound) -> NewGrade | None:
        """For an amendment. A grade that is the same enters it too if its task or judge is not."""
        if not self.grade:
            return None
        record, task_hash = self.run.record, stored.task_hashes[self.run.key.task]
        is_new = record.task_hash not in (None, task_hash) or record.judge_hash != self.grade.get(
            "judge_hash"
        )
        if not (self.differs or is_new):
            return None
        keys = {key: value for key, value in self.grade.items() if key in NewGrade.model_fields}
        output = self.grade.get("grader_output")
        keys["checks"] = keys.get("checks") if self.differs else None  # a task may name hundreds of tests
        keys["grader_output"] = output[-_KEPT_OUTPUT:] if output and self.differs else None
        if record.metrics and "metrics" in keys:  # an oracle that was run, and no longer gives them
            keys["metrics"] = keys["metrics"] or {}
        first = self.run.original
        return NewGrade(
            run=first.name,
            was=first.outcome,
            nonce=first.nonce,
            outcome=self.grade["verdict"],
            task_hash=task_hash,
            **keys,
        )


def regrade(stored: StoredRound) -> list[Regrade]:
    """Every run, against its task as that is now. Nothing is run, so only text oracles give a grade here."""
    return [_regrade(stored, run) for run in stored.all_runs]


def _regrade(stored: StoredRound, run: StoredRun) -> Regrade:
    if run.excluded:
        return Regrade(run, "the run is excluded")
    if why := why_not_gradable(stored, run, run.record):
        return Regrade(run, why)
    oracle = stored.tasks[run.key.task].oracle
    assert oracle is not None
    if oracle.cmd or oracle.rubric or oracle.checks:
        kind = "rubric" if oracle.judged else "cmd"
        return Regrade(run, f"its {oracle.kind} oracle was not run", waits_for=kind)
    if oracle.kind not in TEXT_ORACLES:
        return Regrade(run, f"graphbench has no {oracle.kind} oracle")
    try:
        answer = stored_answer(run)
    except GraphbenchError as problem:
        return Regrade(run, "its transcript cannot be read", problem=problem)
    if answer is None:
        return Regrade(run, "no transcript holds the answer")
    result = grade(oracle, answer)
    reason = Redactor().text(result.reason)
    fields = {"verdict": "pass" if result.passed else "fail", "score": result.score, "oracle_reason": reason}
    return Regrade(run, reason, fields)
