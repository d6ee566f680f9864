"""What a kind of provider is told, and what it must supply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from graphbench.harness.execution.processes import ProcessScope
from graphbench.harness.execution.programs import Program
from graphbench.model.arms import Arm
from graphbench.model.record import RunKey
from graphbench.transcripts.neutral import Transcript


@dataclass(frozen=True)
class Request:
    """One run as its agent may know it. The oracle is not here."""

    prompt: str
    nonce: str
    """A line that is new in every run. It goes as early in the context as the agent allows."""
    key: RunKey
    arm: Arm
    servers: Mapping[str, Program]
    """By name. Empty in an arm without `graph`."""
    model: str | None
    effort: str | None
    options: Mapping[str, Any]
    command: tuple[str, ...]
    """The agent's program, by its full path, and the arguments that round.yaml gives it."""
    env: Mapping[str, str]
    workspace: Path
    scratch: Path
    """An empty folder outside the workspace, removed after the run."""
    scope: ProcessScope
    """For running a helper program, which then ends with the run."""
    may_edit: bool
    """Whether the task is graded on the workspace."""
    probe: bool = False
    query: Any = None


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    stdin: str
    env: Mapping[str, str]
    """The whole environment."""


class Agent(ABC):
    """A kind of provider. Only `launch` has no default."""

    dialect: ClassVar[str] = "command"
    program: tuple[str, ...] = ()
    """Used when round.yaml gives no `command`."""
    default_model: ClassVar[str | None] = None
    default_effort: ClassVar[str | None] = None
    model_variable: ClassVar[str | None] = None
    """An environment variable that overrides the round's model."""
    tested_version: ClassVar[str | None] = None
    """With one, `doctor` asks the program for its `--version`."""
    never_reports_cost: ClassVar[bool] = False
    unused_keys: ClassVar[tuple[str, ...]] = ()
    """The keys of a provider in round.yaml that would have no effect on this kind."""
    withheld_variables: ClassVar[tuple[str, ...]] = ()
    """Not inherited from the user's shell. round.yaml may still set them."""

    @abstractmethod
    def launch(self, request: Request) -> Launch:
        """How to start the agent. It starts in the workspace."""

    def file_tools(self, request: Request) -> tuple[str, ...] | None:
        """The names of the `files` tools. None when they are the agent's own affair."""
        return None

    def server_status(self, request: Request, transcript: Transcript, name: str) -> str | None:
        """`connected`, or what became of the server instead. None when there is no telling."""
        return None

    def warnings(self, env: Mapping[str, str]) -> list[str]:
        """What a user should know about running it in this environment."""
        return []
