"""Any agent that speaks the Agent Client Protocol. A preset is a subclass in a module of its own."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path
from typing import ClassVar

from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import Output
from graphbench.harness.providers.acp_session import Session
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.harness.providers.replies import status_by_replies, with_copied_replies
from graphbench.model.arms import Arm
from graphbench.model.settings import Provider, Server
from graphbench.transcripts.command import step_events
from graphbench.transcripts.events import Event, as_lines
from graphbench.transcripts.neutral import Failure, Transcript

_KEPT_OF_A_FLOOD = 256 * 1024


class Acp(Agent):
    """Without a preset, nothing sets the agent's own tools, and its counts of tokens cannot be trusted."""

    kind = "acp"
    never_reports_cost = True
    log_delay: ClassVar[float] = 0
    """The seconds until its log file says that a server did not connect."""
    unused_keys: ClassVar[tuple[str, ...]] = ("options", "base_url")
    project_files: ClassVar[tuple[str, ...]] = (
        *("**/AGENTS.md", "**/CLAUDE.md", "**/GEMINI.md", "**/QWEN.md", "opencode.json", "opencode.jsonc"),
        *(".agents", ".claude", ".gemini", ".opencode", ".qwen"),
    )

    def configure(self, request: Request) -> Program:
        """Write its settings for the arm. Gives the arguments and variables to add."""
        return Program((), {})

    def choices(self, provider: Provider) -> dict[str, str]:
        """What to choose once the session is open."""
        return {key: value for key in ("model", "effort") if (value := getattr(provider, key))}

    def tool_name(self, update: Event) -> str | None:
        """From the first update about a call. With None, it goes by its kind."""
        return None

    def complete(self, request: Request, session: Session) -> None:
        """Add what the agent wrote down and did not send, such as its tokens."""

    def launch(self, request: Request) -> Launch:
        added, prompt = self.configure(request), request.whole_prompt
        if prompt.startswith(("/", "$")):  # it would be taken for a command, even after white space
            prompt = f"\N{WORD JOINER}{prompt}"
        choices = self.choices(request.provider)
        delay = self.log_delay if request.servers else 0
        session = Session(request, prompt, list(_servers(request)), choices, self.tool_name, delay)
        return Launch(
            (*request.command, *added.command),
            session.opening(),
            {**request.env, **added.env, **self.fixed_variables},
            listener=session,
            finish=partial(self._as_events, request, session),
        )

    def _as_events(self, request: Request, session: Session, output: Output) -> Output:
        session.close()
        self.complete(request, session)
        is_over = session.ending == "exited"
        if is_over and not session.failure and not session.has_answered:
            session.failure = Failure("the agent ended its turn with no reply from the model")
        events = list(step_events(session.steps))
        if output.ending == "flooded":
            sizes = accumulate(len(as_lines([event])) for event in events)
            events = events[: sum(1 for _ in takewhile(lambda size: size <= _KEPT_OF_A_FLOOD, sizes))]
        usage = session.usage.model_dump() if session.usage else {}
        totals = {"cost_usd": usage.pop("cost_usd", None), "usage": usage, "model": session.model}
        events.append({"type": "usage", **totals, "version": session.version})
        if failure := session.failure:
            events.append(
                {"type": "result", "is_error": True, "text": failure.message, "status": failure.status}
            )
        elif is_over:
            events.append({"type": "result", "text": session.answer})
        stream = as_lines(events)
        # It was we who ended it.
        return replace(
            output, stdout=stream, bytes_in_time=len(stream), exit_code=output.exit_code * (not is_over)
        )

    def clear_workspace(self, workspace: Path) -> None:
        """No setting keeps every one of the corpus's instructions and hooks from these agents."""
        for path in list(self.project_paths(workspace)):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif os.path.lexists(path):
                path.unlink()

    def needs_sandbox(self, arm: Arm) -> bool:
        return True

    def runs_commands(self, arm: Arm) -> bool:
        return True

    def own_tools(self, request: Request) -> tuple[str, ...] | None:
        return None

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str | None:
        return status_by_replies(request, name)

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        yield from super().cannot_give(arm, servers)
        for key in ("instructions", "skills", "system_prompt"):
            if getattr(arm, key):
                yield (
                    key,
                    "ACP cannot pass this on. Let the arm's `setup` write the file that the agent reads.",
                )

    def unenforced(self, request: Request, transcript: Transcript) -> list[str]:
        hosted = (name for name, server in request.servers.items() if not isinstance(server, Program))
        return ["tools", *request.uncalled(hosted, transcript)]


class Preset(Acp):
    """An ACP agent whose settings we know, so that it gets exactly its arm."""

    has_own_home = True
    ignores_project_files = True
    unused_keys = ()

    def choices(self, provider: Provider) -> dict[str, str]:
        return {}

    def runs_commands(self, arm: Arm) -> bool:
        return arm.has_shell

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        yield from Agent.cannot_give(self, arm, servers)

    def unenforced(self, request: Request, transcript: Transcript) -> list[str]:
        return []


def _servers(request: Request) -> Iterator[Event]:
    def pairs(values: Mapping[str, str]) -> list[Event]:
        return [{"name": name, "value": value} for name, value in values.items()]

    for name, server in request.servers.items():
        if isinstance(server, Program):
            program = with_copied_replies(request, name, request.without_login(server))
            yield {"name": name, **program.as_server(), "env": pairs(program.env)}
        else:
            yield {"type": "http", "name": name, "url": server.url, "headers": pairs(server.headers)}
