"""What the driver reads from a study once, for whichever machine does the work."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.task_inputs import TaskInputs
from graphbench.model.arms import Arm
from graphbench.model.prices import Price
from graphbench.model.settings import Sandbox, Server
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames
from graphbench.transcripts.neutral import Call


@dataclass(frozen=True)
class Submission:
    """A task and what is handed in for it: a stored run's work, the solution, or nothing at all."""

    task: Task
    task_inputs: TaskInputs
    timeout_seconds: float
    answer: str = ""
    diff: bytes | None = None
    calls: Sequence[Call] | None = None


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
    round_path: str = ""
    """Keeps one round's server caches from another's."""
    corpus_states: int = 1
    """How many different workspaces the round's tasks start from, each with its own such cache."""
    hidden: tuple[str, ...] = ()
    """The study's and the corpus's own folders, which hold answers and later history."""
    answers: tuple[str, ...] = ()
    """Each round's tasks and runs, and git's history: hidden even where a folder around them may be read."""
    sandbox: Sandbox | None = field(default_factory=Sandbox)
    env: Mapping[str, str] = field(default_factory=dict)
    """For setups and oracles, as written."""
    max_calls: int | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    key_names: tuple[str, ...] = ()
    """The variables that round.yaml reads. Any arm's agent or oracle could print them."""
    metric_names: tuple[str, ...] = ()
    """Those that round.yaml declares, and so publishes."""
    sample: Submission | None = None
    """The task in whose workspace servers and arms are tried before the runs."""

    def located(self, written: Iterable[str]) -> list[Path]:
        return [Path(os.path.expanduser(self.local_paths.get(word, word))) for word in written]
