"""What a kind of provider is told, and what it must supply."""

import json
import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.processes.environment import NETWORK_VARIABLES, matches, toolchains
from graphbench.harness.processes.programs import Program, variables_read
from graphbench.harness.processes.scope import Listener, Output, ProcessScope
from graphbench.harness.processes.scrubbing import is_secret
from graphbench.harness.treatments.equipment import Equipment, interpreter
from graphbench.harness.treatments.servers import Endpoint
from graphbench.model.arms import Arm
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider, Server
from graphbench.model.treatments import Treatment
from graphbench.model.words import joined
from graphbench.transcripts.neutral import Transcript

NO_KEY = "none"
"""For a program that wants a key, at an address that needs none."""
NEVER = re.compile(r"(?!)")
SERVER_START_SECONDS = 120
SERVER_CALL_SECONDS = 300


@dataclass(frozen=True)
class Judging:
    instructions: str
    """In place of the agent's own system prompt."""
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Login:
    """Where an agent reaches its model, and how. Doctor prints both."""

    address: str = ""
    """Empty where that is the agent's own affair."""
    kind: str | None = None
    """In words, never the key itself. None if there is no login."""
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """For the agent's own file of settings."""
    warnings: tuple[str, ...] = ()
    is_custom: bool = False
    """Set where it matters that the address is not the vendor's."""

    @property
    def is_local(self) -> bool:
        """Whether the address is on this machine or its private network."""
        try:
            host = urlsplit(self.address).hostname or ""
            return host == "localhost" or host.endswith(".local") or ip_address(host).is_private
        except ValueError:
            return False


@dataclass(frozen=True)
class Request:
    """One run as its agent may know it. The oracle is not here."""

    prompt: str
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
    login: Login = field(default_factory=Login)
    is_confined: bool = False
    max_calls: int | None = None
    probe: bool = False
    query: Any = None
    judging: Judging | None = None

    @property
    def servers(self) -> Mapping[str, Program | Endpoint]:
        return self.equipment.servers

    @property
    def can_edit(self) -> bool:
        return self.may_edit and (self.arm.has_files or self.arm.has_shell)

    @property
    def whole_prompt(self) -> str:
        """For an agent that has no other way to be told how to judge."""
        if not self.judging:
            return self.prompt
        form = f"Reply with only JSON that fits this schema: {json.dumps(self.judging.schema)}"
        return f"{self.judging.instructions}\n\n{self.prompt}\n\n{form}"

    def without_login(self, server: Program) -> Program:
        """For an agent that passes its own environment on to a server."""
        return Program(server.command, {**dict.fromkeys(filter(is_secret, self.env), ""), **server.env})

    def uncalled(self, servers: Iterable[str], transcript: Transcript) -> list[str]:
        tools = {call.tool for call in transcript.calls if not call.failed}
        idle = (name for name in servers if not any(tool.startswith(f"mcp__{name}__") for tool in tools))
        return [str(Treatment("server", name)) for name in idle]


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    stdin: str
    env: Mapping[str, str]
    """The whole environment."""
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    """What it needs in a sandbox besides its installation, `login_files`, the workspace and `scratch`."""
    as_nobody: bool = False
    """For root, where the agent starts a sandbox of its own inside ours."""
    listener: Listener | None = None
    """For an agent that must be answered while it runs. It also keeps to `max_calls`."""
    finish: Callable[[Output], Output] | None = None
    """Makes the transcript, where that is not just what the agent printed."""
    stop_signal: int = signal.SIGTERM


@dataclass(frozen=True)
class ServerTool:
    name: str
    parameters: Sequence[str]


class Agent(ABC):
    """A kind of provider. Only `launch` has no default."""

    kind: ClassVar[str]
    """Its name in round.yaml. A class that sets it in any module of this package is found."""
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
    reports_calls: ClassVar[bool] = True
    reports_progress: ClassVar[bool] = True
    """Whether silence until the time limit means that no model answered."""
    heeds_tools: ClassVar[bool] = True
    """Whether an arm's `tools` reach it in any way."""
    efforts: ClassVar[tuple[str, ...]] = ()
    """The only ones that it takes, if it would pass over another."""
    unused_keys: ClassVar[tuple[str, ...]] = ()
    """The keys of a provider in round.yaml that would have no effect on this kind."""
    fixed_variables: ClassVar[Mapping[str, str]] = {}
    """Set in every run, to keep the arms comparable."""
    setting_variables: ClassVar[Mapping[str, str]] = {}
    """Variables that compete with a key of round.yaml, with that key."""
    has_own_home: ClassVar[bool] = False
    """Whether it gets a home folder with only its login."""
    copied_files: ClassVar[tuple[str, ...]] = ()
    """Copied into that home, since it would rewrite them in every run."""
    project_files: ClassVar[tuple[str, ...]] = ()
    """Patterns of the instructions, hooks and settings that it would read in a project."""
    ignores_project_files: ClassVar[bool] = False
    home_settings: ClassVar[tuple[str, ...]] = ()
    """Where it keeps the same in the user's home folder, which no run reads."""
    settings_files: ClassVar[tuple[str, ...]] = ()
    """The files in those folders that an installer would add to."""
    takes_plugins: ClassVar[bool] = False
    tool_aliases: ClassVar[Mapping[str, str]] = {}
    """Tools that it lists under one name and calls by another."""

    # Its own words for what went wrong. Those that agents share are in `model.blame`.
    no_server: ClassVar[re.Pattern[str]] = re.compile(r"MCP servers? .{0,80}did not connect")
    lost_server: ClassVar[re.Pattern[str]] = re.compile(
        r"(?:Error: )?(?:MCP error -32000: )?(?:Connection closed|Not connected)\Z"
        r"|MCP server \S+ is not connected"
        r"|(?:\w+: )?(?:The socket connection was closed|Unable to connect\. Is the)"
        r"|(?:Streamable HTTP error: )?Error POSTing to endpoint"
    )
    """A call's whole result, by default from MCP's TypeScript client. A server that says so is alive."""
    no_sandbox: ClassVar[re.Pattern[str]] = NEVER
    overflow: ClassVar[re.Pattern[str]] = NEVER
    broken_reply: ClassVar[re.Pattern[str]] = NEVER
    """The model's reply was cut off, or could not be read."""
    off_schema: ClassVar[str | None] = None
    """The code of the failure of a judge that never kept to its schema."""

    @abstractmethod
    def launch(self, request: Request) -> Launch:
        """How to start the agent. It starts in the workspace."""

    def needs_sandbox(self, arm: Arm) -> bool:
        """False where the agent's own confinement covers all that the arm gives it."""
        return not self.has_own_home

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        """Patterns of the user's variables that it needs to reach its model."""
        return ()

    def login_files(self, provider: Provider, arm: Arm) -> Sequence[str]:
        """Linked into its home from the user's."""
        return ()

    def login(self, provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
        """`named` are the variables of `env` that round.yaml sets, which come before the user's settings."""
        return Login()

    def project_paths(self, workspace: Path) -> Iterator[Path]:
        return (path for pattern in self.project_files for path in workspace.glob(pattern))

    def settings_in(self, name: str, content: bytes) -> object:
        """Of a file in `home_settings`, without what the agent notes there as it works."""
        return content

    def clear_workspace(self, workspace: Path) -> None:  # noqa: B027
        """Remove what it would load from the corpus in every arm."""

    def shell_environment(self, request: Request) -> dict[str, str]:
        """The variables that the model's commands may see: no login or key, unless the arm gives it."""
        written = request.provider.env
        filled_with_keys = (name for name in written if any(map(is_secret, variables_read(written[name]))))
        private = (
            *self.login_variables(request.provider),
            *request.login.env,
            *NETWORK_VARIABLES,
            *filled_with_keys,
        )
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

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str | None:
        """`connected`, or what became of the server instead. None when there is no telling."""
        return None

    def refused_edit(self, request: Request, transcript: Transcript, stderr: str) -> str | None:
        """A file of the workspace that its program would not let the model change."""
        return None

    def unenforced(self, request: Request, transcript: Transcript) -> list[str]:
        """`tools`, or treatments, that this run does not show the model to have had as its arm says."""
        return []

    def without_effect(self, provider: Provider) -> Iterator[tuple[str, str, str]]:
        """Key, cause and remedy for each setting that would be passed over. An arm's own are filled in."""
        if self.efforts and provider.effort and provider.effort not in self.efforts:
            yield "effort", f"there is no effort '{provider.effort}'", f"It takes {joined(self.efforts)}."
        for name, value in provider.env.items():
            if self.fixed_variables.get(name, value) != value:
                yield "env", f"{name} would have no effect", "Remove it: graphbench sets it."
            if (key := self.setting_variables.get(name)) and value != getattr(provider, key):
                yield "env", f"{name} competes with `{key}`", f"Remove it, and set `{key}`."

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        """Each key of the arm that would have no effect, with what to do about it."""
        if arm.plugins and not self.takes_plugins:
            yield "plugins", "Plugins are Claude Code's. Give others its parts as `skills` and `servers`."
        if arm.programs and not self.runs_commands(arm):
            yield "programs", "Add `shell` to the arm's tools, so that the agent can run them."
        for name in arm.env:
            if name in self.fixed_variables:
                yield "env", f"Remove {name}: graphbench sets it, to keep the arms comparable."
            elif key := self.setting_variables.get(name):
                yield "env", f"Remove {name}, and give the arm its own `{key}`."

    def prompt_problem(self, prompt: str, corpus: Snapshot) -> tuple[str, str] | None:
        """Cause and remedy, if it would not pass this prompt on as it is."""
        return None

    def dropped_tools(self, server: str, tools: Sequence[ServerTool]) -> Iterator[str]:
        """Why it would not offer some of a server's tools to the model."""
        yield from ()

    def check_machine(self, arms: Collection[Arm], env: Mapping[str, str], scope: ProcessScope) -> None:  # noqa: B027
        """Raise if this machine lacks something that it needs for these arms."""
