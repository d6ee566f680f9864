"""What a kind of provider is told, and what it must supply."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from graphbench.harness.processes.environment import NETWORK_VARIABLES, matches, toolchains
from graphbench.harness.processes.programs import Program, variables_read
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.processes.scrubbing import is_secret
from graphbench.harness.treatments.equipment import Equipment, interpreter
from graphbench.harness.treatments.servers import Endpoint
from graphbench.model.arms import Arm
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider, Server
from graphbench.transcripts.neutral import Transcript

SERVER_START_SECONDS = 120
SERVER_CALL_SECONDS = 300


@dataclass(frozen=True)
class Judging:
    instructions: str
    """In place of the agent's own system prompt."""
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """One run as its agent may know it. The oracle is not here."""

    prompt: str
    nonce: str
    """A line that is new in every run. It goes as early in the context as the agent allows."""
    key: RunKey
    arm: Arm
    equipment: Equipment
    provider: Provider
    command: tuple[str, ...]
    """The agent's program, by its full path, and the arguments that round.yaml gives it."""
    env: Mapping[str, str]
    """The agent's whole environment."""
    workspace: Path
    scratch: Path
    """A folder outside the workspace, removed after the run."""
    scope: ProcessScope
    """For running a helper program, which then ends with the run."""
    hidden: tuple[str, ...]
    """Folders that hold answers."""
    may_edit: bool
    probe: bool = False
    query: Any = None
    judging: Judging | None = None

    @property
    def servers(self) -> Mapping[str, Program | Endpoint]:
        return self.equipment.servers

    @property
    def can_edit(self) -> bool:
        return self.may_edit and (self.arm.has_files or self.arm.has_shell)


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    stdin: str
    env: Mapping[str, str]
    """The whole environment."""
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    """What it needs in a sandbox besides its installation, `login_files`, the workspace and `scratch`."""


@dataclass(frozen=True)
class ServerTool:
    name: str
    parameters: Sequence[str]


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
    has_known_environment: ClassVar[bool] = False
    """Whether it gets a home folder with only its login."""
    login_files: ClassVar[tuple[str, ...]] = ()
    """Linked into that home from the user's."""
    copied_files: ClassVar[tuple[str, ...]] = ()
    """Those that it would rewrite in every run."""

    @abstractmethod
    def launch(self, request: Request) -> Launch:
        """How to start the agent. It starts in the workspace."""

    def needs_sandbox(self, arm: Arm) -> bool:
        """False where the agent's own confinement covers all that the arm gives it."""
        return not self.has_known_environment

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        """Patterns of the user's variables that it needs to reach its model."""
        return ()

    def shell_environment(self, request: Request) -> dict[str, str]:
        """The variables that the model's commands may see: no login or key, unless the arm gives it."""
        written = request.provider.env
        filled_with_keys = (name for name in written if any(map(is_secret, variables_read(written[name]))))
        private = (*self.login_variables(request.provider), *NETWORK_VARIABLES, *filled_with_keys)
        return {
            name: value
            for name, value in request.env.items()
            if name in request.arm.env or not (matches(name, private) or is_secret(name))
        }

    def toolchains(self, request: Request) -> list[str]:
        """What its sandboxed shell must read to run the programs on PATH, and the paths that `env` gives."""
        programs = request.equipment.programs
        interpreters = (Path(word) for program in programs for word in interpreter(program)[:1])
        named = self.shell_environment(request).keys() & {*request.provider.env, *request.arm.env}
        return toolchains(request.env, request.hidden, [*programs, *interpreters], named)

    def own_tools(self, request: Request) -> tuple[str, ...] | None:
        """The built-in tools that the arm gives it. None when they are the agent's own affair."""
        arm = request.arm
        return None if arm.has_files or arm.has_shell or arm.programs or arm.skills else ()

    def runs_commands(self, arm: Arm) -> bool:
        return arm.has_shell

    def server_status(self, request: Request, transcript: Transcript, name: str) -> str | None:
        """`connected`, or what became of the server instead. None when there is no telling."""
        return None

    def refused_edit(self, request: Request, transcript: Transcript, stderr: str) -> str | None:
        """A file of the workspace that its program would not let the model change."""
        return None

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        """Each key of the arm that would have no effect, with what to do about it."""
        yield from ()

    def dropped_tools(self, server: str, tools: Sequence[ServerTool]) -> Iterator[str]:
        """Why it would not offer some of a server's tools to the model."""
        yield from ()

    def check_shell(self, env: Mapping[str, str], scope: ProcessScope) -> None:  # noqa: B027
        """Raise if its sandbox cannot start on this machine."""

    def warnings(self, env: Mapping[str, str]) -> list[str]:
        """What a user should know about running it in this environment."""
        return []
