"""amendments.yaml: changes to which runs count and how they are graded, each with its reason."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, RootModel, model_validator

from graphbench.model.fields import Amount, Name, Number, Score, StrictValue, Text, as_list
from graphbench.model.record import CheckResult, CriterionGrade, Outcome, RunKey, RunRecord

_Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]


class Exclusion(StrictValue):
    tasks: _Names = Field((), description="Tasks that leave the round, with all their runs.")
    runs: _Names = Field((), description="Single runs, as `provider/arm/task/seed`.")


class NewGrade(StrictValue):
    """One run, graded again. The keys after `outcome` replace those of its record."""

    run: Name
    was: Outcome
    nonce: Text | None = None
    """With `was`, it tells this run from one that later takes its place."""
    outcome: Literal["pass", "fail"]
    score: Score | None = None
    oracle_reason: Text | None = None
    task_hash: Text | None = None
    """Of the task that it was graded against."""
    metrics: dict[str, Number] | None = None
    criteria: dict[str, CriterionGrade] | None = None
    checks: tuple[CheckResult, ...] | None = None
    grader_output: Text | None = None
    judge_model: Text | None = None
    judge_hash: Text | None = None
    judge_cost_usd: Amount | None = None

    def applied_to(self, record: RunRecord) -> RunRecord:
        """A copy with the new grade. A score that is not given follows the new outcome.

        What the first grader said goes, if it was evidence for another outcome.
        """
        kept = ("run", "was", "nonce", "outcome")
        changes = {key: value for key, value in self if key not in kept and value is not None}
        grade = {"verdict": self.outcome, "score": self.score, "diagnostic": self.oracle_reason}
        stale = dict.fromkeys(("grader_output", "criteria", "checks") * (self.outcome != record.outcome))
        return record.model_copy(
            update=stale | changes | grade | {"oracle_reason": self.oracle_reason, "grading_failed": None}
        )


class Amendment(StrictValue):
    date: Text | None = Field(None, description="The day that it was made.")
    reason: Name = Field(description="Why. Readers see it beside the verdict.")
    exclude: Exclusion | None = Field(None, description="`tasks` and `runs` that no longer count.")
    regrade: tuple[NewGrade, ...] = Field((), description="New grades, as `regrade --apply` writes them.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.regrade or (self.exclude and (self.exclude.tasks or self.exclude.runs))):
            raise ValueError("this amendment changes nothing. Name what it excludes, or remove it")
        return self


class Amendments(RootModel[tuple[Amendment, ...]]):
    """A round's amendments, oldest first, in `root`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def __bool__(self) -> bool:
        return bool(self.root)

    @cached_property
    def excluded_tasks(self) -> Mapping[str, Amendment]:
        return {task: one for one in self.root if one.exclude for task in one.exclude.tasks}

    @cached_property
    def excluded_runs(self) -> Mapping[str, Amendment]:
        """Those that are named one by one."""
        return {run: one for one in self.root if one.exclude for run in one.exclude.runs}

    @cached_property
    def _grades(self) -> Mapping[str, tuple[NewGrade, Amendment]]:
        return {grade.run: (grade, one) for one in self.root for grade in one.regrade}

    def excluding(self, key: RunKey) -> Amendment | None:
        return (self.excluded_tasks.get(key.task) or self.excluded_runs.get(str(key))) if self.root else None

    def regrading(self, record: RunRecord) -> tuple[NewGrade, Amendment] | None:
        """The latest new grade of a record as it is stored."""
        found = self._grades.get(record.name) if self.root else None
        return found if found and (found[0].was, found[0].nonce) == (record.outcome, record.nonce) else None
