"""What passes between the driver of a sweep and whichever machine does a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from graphbench.harness.execution.processes import ShouldStop
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.task_inputs import TaskInputs
from graphbench.model.arms import Arm
from graphbench.model.prices import Price
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider, Server
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames
from graphbench.store.runs.writer import NewRun

NextStep = Literal["record", "retry", "stop", "drop"]
"""Record the outcome; try again later; stop the sweep; or drop an attempt that we cut short ourselves."""
Step = Literal["setup", "agent", "diff", "oracle"]


@dataclass(frozen=True)
class Submission:
    """A task and what is handed in for it: a stored run's work, the solution, or nothing at all."""

    task: Task
    task_inputs: TaskInputs
    timeout_seconds: float
    answer: str = ""
    diff: bytes | None = None


@dataclass(frozen=True)
class SweepInputs:
    """What every run of a sweep shares."""

    corpus: Snapshot
    servers: Mapping[str, Server]
    """Those of the sweep's arms."""
    tool_names: ToolNames
    local_paths: Mapping[str, str]
    """Where each file that round.yaml names by a relative path is on this machine."""
    arms: Mapping[str, Arm] = field(default_factory=dict)
    round_id: str = ""
    """Keeps one round's server caches from another's."""
    hidden: tuple[str, ...] = ()
    """The study's and the corpus's own folders, which hold answers and later history."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    key_names: tuple[str, ...] = ()
    """The variables that round.yaml reads as keys. Any arm's agent or oracle could print them."""
    sample: Submission | None = None
    """The task in whose workspace servers and arms are tried before the runs."""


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
