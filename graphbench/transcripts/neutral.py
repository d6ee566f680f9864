"""What happened in a run, in no vendor's terms."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from graphbench.model.record import Usage


@dataclass(slots=True)
class Message:
    text: str
    kind: Literal["agent", "thinking", "user", "notice", "raw"] = "agent"
    """`user` was said to the agent, a notice comes from its program, and raw is a line that is no event."""
    context_tokens: int | None = None
    """All the input, cached or not, of the model request that gave this step."""


@dataclass(slots=True)
class Call:
    tool: str
    """MCP tools are `mcp__<server>__<tool>` in every dialect, and Codex's shell is `exec_command`."""
    input: Any = None
    output: str | None = None
    """None when no result came."""
    failed: bool = False
    context_tokens: int | None = None
    """All the input, cached or not, of the model request that gave this step."""

    @property
    def command(self) -> str | None:
        """The command line, for a shell call."""
        if isinstance(self.input, dict) and not self.tool.startswith("mcp__"):
            command = self.input.get("command")
            return command if isinstance(command, str) else None
        return None

    @property
    def input_text(self) -> str:
        if self.input is None or isinstance(self.input, str):
            return self.input or ""
        return self.command or json.dumps(self.input, ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why the agent ended without an answer, as it reported it."""

    message: str
    status: int | None = None
    """The HTTP status, where the stream gives it as a field."""
    codes: tuple[str, ...] = ()
    """The stream's own names for it, such as `usage_limit_reached`."""


@dataclass(slots=True)
class Transcript:
    """One run's stream. None always means that the stream does not say."""

    dialect: str | None = None
    steps: list[Message | Call] = field(default_factory=list)
    finished: bool = False
    """Whether the closing event came. False for a stream that was cut off."""
    answer: str | None = None
    last_words: str | None = None
    """What the agent said after its last call: the answer so far, in a stream that was cut off."""
    failure: Failure | None = None
    usage: Usage | None = None
    tokens_estimated: bool = False
    model_usage: dict[str, Usage] = field(default_factory=dict)
    turns: int | None = None
    model: str | None = None
    answered_by: set[str] = field(default_factory=set)
    """The models that the replies themselves name, without subagents'."""
    cli_version: str | None = None
    key_source: str | None = None
    tools_offered: tuple[str, ...] | None = None
    skills_offered: tuple[str, ...] | None = None
    servers: dict[str, str] = field(default_factory=dict)
    """Each MCP server's status at the start."""
    denied: list[Call] = field(default_factory=list)
    """Calls that the agent's program refused to make. A hook's block is not among them."""
    hooks: list[Call] = field(default_factory=list)
    """Each run of a hook, under the name of its event. It has failed if it could not start."""
    plugin_errors: list[str] = field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    def call_counts(self) -> dict[str, int]:
        return dict(Counter(call.tool for call in self.calls))
