"""What passes between the driver of a sweep and whichever machine does a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeVar

from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.arms import Arm
from graphbench.model.fields import FORMAT
from graphbench.model.record import RunKey, RunRecord, stored_form
from graphbench.model.settings import Provider
from graphbench.model.task import Task
from graphbench.store.runs.writer import NewRun
from graphbench.store.upgrade import with_authors_keys

NextStep = Literal["record", "retry", "stop", "drop"]
"""Record the outcome; try again later; stop the sweep; or drop an attempt that we cut short ourselves."""
Step = Literal["setup", "agent", "diff", "oracle"]


A = TypeVar("A")
R = TypeVar("R")
Work = Callable[[A, SweepInputs, ShouldStop], R]


@dataclass(frozen=True)
class ServerSeen:
    """What a server told `doctor` of itself."""

    version: str | None
    tools: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """One agent on one task."""

    key: RunKey
    task: Task
    provider: Provider
    """With its kind, model and effort filled in."""
    arm: Arm
    timeout_seconds: float
    servers_seen: Mapping[str, ServerSeen] = field(default_factory=dict)
    is_probe: ClassVar[bool] = False

    def first_record(self) -> RunRecord:
        """What is known beforehand. It is an error until something grades it."""
        return RunRecord(
            format=FORMAT,
            provider=self.key.provider,
            arm=self.key.arm,
            task_id=self.key.task,
            seed=self.key.seed,
            verdict="error",
            provider_kind=self.provider.kind,
            requested_model=self.provider.model,
            effort=self.provider.effort,
            task_class=self.task.task_class,
        )


@dataclass(frozen=True, kw_only=True)
class Attempt(NewRun):
    next_step: NextStep
    graded_only: bool = False
    """Whether only the grading was done again, so that the agent spent nothing."""
    reached: Mapping[str, bool] = field(default_factory=dict)
    """Of a probe: for each part of the arm that the agent tried, whether it worked."""
    failed_step: Step | None = None
    stop_reason: str | None = None
    """Why no more runs should start, once this one is recorded."""
    warnings: tuple[str, ...] = ()


def updated(record: RunRecord, **changes: object) -> RunRecord:
    assert changes.keys() <= RunRecord.model_fields.keys()
    return with_authors_keys(RunRecord, stored_form(record) | changes)
