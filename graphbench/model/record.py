"""The record of one run."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from graphbench.model.fields import Amount, Count, Name, Text, Texts, Value
from graphbench.model.words import joined

Outcome = Literal["pass", "fail", "error"]

Selection = Mapping[str, tuple[str, ...]]
"""The runs that match every key in one of its values.

Keys: provider, arm, task, task_class, seed, outcome, model (the main one), used_model (any that it used),
tool (a graph tool called), finding (a code).
"""

COUNTED: tuple[str, ...] = ("pass", "fail")
"""The outcomes that enter aggregates."""


class Cell(NamedTuple):
    provider: str
    arm: str
    task: str

    def __str__(self) -> str:
        return "/".join(self)


class RunKey(NamedTuple):
    provider: str
    arm: str
    task: str
    seed: int

    @property
    def cell(self) -> Cell:
        return Cell(self.provider, self.arm, self.task)

    def __str__(self) -> str:
        return f"{self.cell}/{self.seed}"


def listed_arms(keys: Iterable[RunKey]) -> str:
    """The first few providers and arms that these runs belong to, for a message."""
    return joined(sorted({f"{key.provider}/{key.arm}" for key in keys}), most=3)


class Usage(Value):
    """Tokens and cost. The four counts are disjoint, and None means not reported."""

    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: Amount | None = None


def reported_cost(cost_usd: float | None, *tokens: int | None) -> float | None:
    """Format 0 writes 0 for "no billing feed", so 0 is a price only when nothing was spent."""
    return None if cost_usd == 0 and (any(tokens) or all(count is None for count in tokens)) else cost_usd


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class RunRecord(Value):
    """One run, under the keys of its JSON file. Keys that we do not know are kept in `model_extra`."""

    format: Count = Field(0, description="1 from this harness; absent in format 0.")
    provider: Name = Field(description="The provider's name in the round.")
    arm: Name = Field(description="The arm's name.")
    task_id: Name = Field(description="The task's id.")
    seed: Count = Field(description="The replicate number.")
    verdict: Annotated[Outcome, BeforeValidator(_lowered)] = Field(
        description="The outcome: `pass`, `fail` or `error`."
    )
    diagnostic: Text | None = Field(None, description="Why the run has this outcome.")
    oracle_reason: Text | None = Field(None, description="What the oracle found missing, forbidden or extra.")

    input_tokens: Count | None = Field(None, description="Input neither read from nor written to a cache.")
    cache_read_tokens: Count | None = Field(None, description="Input read from the cache.")
    cache_creation_tokens: Count | None = Field(None, description="Input written to the cache.")
    output_tokens: Count | None = Field(None, description="Output, reasoning included.")
    tokens_estimated: bool = Field(False, description="Whether the counts are estimates, not reports.")
    total_cost_usd: Amount | None = Field(None, description="The cost that the agent reported.")
    model_usage: dict[str, Usage] = Field({}, description="Tokens and cost for each model that ran.")
    wall_seconds: Amount | None = Field(None, description="Time from the start to the agent's last event.")
    turns: Count | None = Field(None, description="Turns, as the agent counts them.")
    tool_calls: dict[str, Count] | None = Field(None, description="Calls made, by tool name.")
    allowed_tools: Texts | None = Field(None, description="The tools offered.")

    provider_kind: Text | None = Field(None, description="`claude`, `codex`, `scripted`, `command` or other.")
    dialect: Text | None = Field(None, description="The transcript's dialect; detected when absent.")
    cli_version: Text | None = Field(None, description="The agent program's version.")
    requested_model: Text | None = Field(None, description="The model asked for.")
    resolved_model: Text | None = Field(None, description="The model that the agent said it used.")
    task_class: Name | None = Field(None, description="The task's class, for a round without task files.")
    task_hash: Text | None = Field(None, description="Hash of the task's prompt, oracle and query.")
    rule_hash: Text | None = Field(None, description="Hash of the round's rule when the run started.")
    harness_commit: Text | None = Field(None, description="The commit of graphbench that ran it.")
    corpus_commit: Text | None = Field(None, description="The commit of the code that the agent saw.")
    corpus_hash: Text | None = Field(None, description="Hash of the files in the agent's workspace.")
    setup_hash: Text | None = Field(None, description="Hash of the arm's tools, server, effort and options.")
    launch_hash: Text | None = Field(
        None, description="Hash of the provider's `command` and `env`, as written."
    )
    harness_version: Text | None = Field(None, description="The version of graphbench that ran it.")
    harness_modified: bool | None = Field(None, description="Whether graphbench differed from its commit.")
    effort: Text | None = Field(None, description="The reasoning effort asked for.")
    key_source: Text | None = Field(None, description="Where the agent found its API key, if it says.")
    nonce: Text | None = Field(None, description="The random text that kept earlier runs' caches cold.")
    attempts: Count | None = Field(None, description="Tries so far. The earlier ones are in `_attempts/`.")
    run_order_index: Count | None = Field(None, description="Its place in the sweep's order, from 0.")
    sweep_id: Text | None = Field(None, description="The sweep that ran it.")
    started_at: Text | None = Field(None, description="ISO 8601, in UTC.")
    finished_at: Text | None = Field(None, description="ISO 8601, in UTC.")

    @property
    def key(self) -> RunKey:
        return RunKey(self.provider, self.arm, self.task_id, self.seed)

    @property
    def name(self) -> str:
        """`provider/arm/task/seed`."""
        return str(self.key)

    @property
    def outcome(self) -> Outcome:
        return self.verdict

    @property
    def total_tokens(self) -> int | None:
        """Uncached input plus output."""
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    @property
    def cost_usd(self) -> float | None:
        """The cost, or None when it was not reported."""
        return reported_cost(
            self.total_cost_usd,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_creation_tokens,
        )

    @property
    def model(self) -> str | None:
        """The model that did the work. Claude Code also bills a small one for chores."""
        if self.resolved_model or not self.model_usage:
            return self.resolved_model or self.requested_model
        if self.requested_model in self.model_usage:
            return self.requested_model
        if self.verdict == "error":  # perhaps only the chores ran
            return self.requested_model
        return max(sorted(self.model_usage), key=lambda name: self.model_usage[name].output_tokens or 0)

    @property
    def scripted(self) -> bool:
        """Whether a fixed policy, and no language model, made this run."""
        return (self.provider_kind or self.provider) == "scripted"

    @property
    def day(self) -> date | None:
        """The day it started. Format 0 has no timestamps, but its sweep ids begin with the date."""
        for text in (self.started_at, self.sweep_id):
            if match := re.match(r"(\d{4})-?(\d\d)-?(\d\d)(?!\d)", text or ""):
                try:
                    return date(*map(int, match.groups()))
                except ValueError:
                    continue
        return None


def is_graded(record: RunRecord) -> bool:
    """Whether it passed or failed. Whether it counts is for `analysis.counting` to say."""
    return record.outcome != "error"
