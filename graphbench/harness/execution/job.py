"""What passes between the driver of a sweep and whichever machine does a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from graphbench.harness.planning.corpus import Snapshot
from graphbench.model.arms import Arm
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider, Server
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames
from graphbench.store.runs.writer import NewRun

NextStep = Literal["record", "retry", "stop", "drop"]
"""Record the outcome; try again later; stop the sweep; or drop an attempt that we cut short ourselves."""


@dataclass(frozen=True)
class SweepInputs:
    """What every run of a sweep shares."""

    corpus: Snapshot
    server: Server | None
    tool_names: ToolNames
    local_paths: Mapping[str, str]
    """Where each `./` argument of round.yaml is on this machine."""


@dataclass(frozen=True)
class Job:
    key: RunKey
    task: Task
    provider: Provider
    """With its kind, model and effort filled in."""
    arm: Arm
    timeout_seconds: float
    server_tools: tuple[str, ...] = ()
    stamp: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the record that are known beforehand."""
    probe: bool = False

    @property
    def may_edit(self) -> bool:
        return self.task.oracle is not None and self.task.oracle.cmd is not None


@dataclass(frozen=True, kw_only=True)
class Attempt(NewRun):
    next_step: NextStep
    tool_sets_reached: frozenset[str] = frozenset()
