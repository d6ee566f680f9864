"""What passes between the driver of a sweep and whichever machine does a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from graphbench.harness.planning.inputs import Submission as Submission
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.task_inputs import TaskInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.arms import Arm
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider
from graphbench.model.task import Task
from graphbench.store.runs.writer import NewRun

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
    key: RunKey
    task: Task
    provider: Provider
    """With its kind, model and effort filled in."""
    arm: Arm
    timeout_seconds: float
    servers_seen: Mapping[str, ServerSeen] = field(default_factory=dict)
    stamp: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the record that are known beforehand."""
    probe: bool = False
    task_inputs: TaskInputs = field(default_factory=TaskInputs)
    grades_timeouts: bool = False
    earlier: tuple[NewRun, str] | None = None
    """A run that lacks only its grade, and its answer. No agent is started for it."""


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
