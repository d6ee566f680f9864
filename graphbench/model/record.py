"""The record of one run."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from graphbench.model.fields import Amount, Count, Name, Number, Score, Text, Texts, Value
from graphbench.model.words import joined

Outcome = Literal["pass", "fail", "error"]

Selection = Mapping[str, tuple[str, ...]]
"""The runs that match every key in one of its values.

Keys: provider, arm, task, task_class, seed, outcome, model (the main one), used_model (any that it used),
tool (a server's tool called), finding (a code).
"""

COUNTED: tuple[str, ...] = ("pass", "fail")
"""The outcomes that enter aggregates."""

TOKEN_COUNTS = ("input_tokens", "cache_read_tokens", "cache_creation_tokens", "output_tokens")


UNNAMED_TOOL = "unnamed"
"""An imported run keeps under this name the calls that its source only counted. It is no tool."""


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
    """An agent that has no price for its model reports 0, so 0 is a price only when nothing was spent."""
    return None if cost_usd == 0 and (any(tokens) or all(count is None for count in tokens)) else cost_usd


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class Source(BaseModel):
    """Where an imported run came from."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    format: Text
    file: Text
    hash: Text
    id: Text | None = None
    """The source's own name for the run."""
    series: Text | None = None
    """What it shares with its retries and regrades, if that is not its `id`."""
    replaces: Texts = ()
    """The ids of its earlier attempts or grades."""
    place: Text | None = None
    """Where in the file, such as `row 5`."""
    setup: Text | None = None
    settings: dict[str, Text] | None = None
    """Limits and other settings that a fair comparison keeps equal."""
    notes: Texts = ()
    """Codes of what the importer noticed, such as `never-started`."""


class CriterionGrade(Value):
    met: bool
    reason: Text | None = None


class CheckResult(Value):
    """One thing that a grader looked for."""

    name: Text
    passed: bool
    evidence: Text | None = None
    weight: Amount = 1.0
    """0: shown, not scored."""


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

    provider_kind: Text | None = Field(None, description="The provider's `kind`.")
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
    nonce: Text | None = Field(None, description="A random name that tells this attempt from any other.")
    attempts: Count | None = Field(None, description="Tries so far. The earlier ones are in `_attempts/`.")
    run_order_index: Count | None = Field(None, description="Its place in the sweep's order, from 0.")
    sweep_id: Text | None = Field(None, description="The sweep that ran it.")
    started_at: Text | None = Field(None, description="ISO 8601, in UTC.")
    finished_at: Text | None = Field(None, description="ISO 8601, in UTC.")

    # The keys from here on are written only when they are set.
    score: Score | None = Field(None, description="From 0 to 1. Without it, 1 for a pass and 0 for a fail.")
    prompt_hash: Text | None = Field(None, description="Hash of what the task gave the agent: no oracle.")
    metrics: dict[str, Number] | None = Field(None, description="A grader's own numbers, by name.")
    grader_output: Text | None = Field(None, description="The end of what a `cmd` oracle printed.")
    criteria: dict[str, CriterionGrade] | None = Field(None, description="The judge's `met` and `reason`.")
    checks: tuple[CheckResult, ...] | None = Field(None, description="Each check's result and evidence.")
    judge_model: Text | None = Field(None, description="The model that graded a `rubric`.")
    judge_hash: Text | None = Field(None, description="Hash of the judge's kind, model, effort and options.")
    judge_cost_usd: Amount | None = Field(None, description="The judge's cost, apart from the run's.")
    judge_tokens: Count | None = Field(None, description="All the tokens that the judge spent.")
    timed_out: bool | None = Field(None, description="Whether the time limit ended the agent.")
    cut_short: Text | None = Field(
        None, description="Why it was graded unfinished, such as `ran out of time`."
    )
    unconfined: bool | None = Field(
        None, description="Whether `sandbox: false` left its agent or oracle free."
    )
    grading_failed: bool | None = Field(None, description="An error of the grader. The agent's work is kept.")
    diff_omits: Texts | None = Field(None, description="Changed files that the diff could not hold.")
    hidden_in: Texts | None = Field(None, description="Where a value was replaced: `answer` or `calls`.")
    program_calls: dict[str, Count] | None = Field(None, description="Calls of each of the arm's programs.")
    skill_calls: dict[str, Count] | None = Field(None, description="Uses of each of the arm's skills.")
    plugin_calls: dict[str, Count] | None = Field(
        None, description="Uses of each plugin's skills, subagents, servers and hooks."
    )
    unenforced: Texts | None = Field(None, description="What of its arm could not be enforced or proven.")
    server_versions: dict[str, Text] | None = Field(None, description="What each server said its version is.")
    server_setup_seconds: dict[str, Amount] | None = Field(
        None, description="How long each server's `setup` took, once, for this state of the corpus."
    )
    arm_setup_seconds: Amount | None = Field(None, description="How long the arm's `setup` took.")
    corpus_setup_seconds: Amount | None = Field(None, description="How long the corpus's `setup` took.")
    env_names: Texts | None = Field(None, description="The names of the agent's environment variables.")
    gross_input_tokens: Count | None = Field(
        None, description="All input, where it cannot be split by cache."
    )
    all_tokens: Count | None = Field(None, description="All tokens, where a source gives only their total.")
    source: Source | None = Field(None, description="For an imported run: its `format`, `file` and `hash`.")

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
    def named_calls(self) -> dict[str, int]:
        """`tool_calls` without those that an imported run's source only counted."""
        calls = self.tool_calls or {}
        return {tool: made for tool, made in calls.items() if not (self.source and tool == UNNAMED_TOOL)}

    @property
    def total_tokens(self) -> int | None:
        """Uncached input plus output."""
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    @property
    def cost_usd(self) -> float | None:
        """The cost, or None when it was not reported."""
        if self.verdict == "error" and not self.total_cost_usd:
            return None  # an agent that breaks off reports 0 for what it has not added up
        return reported_cost(
            self.total_cost_usd,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_creation_tokens,
            self.gross_input_tokens,
            self.all_tokens,
        )

    @property
    def model(self) -> str | None:
        """The model that did the work. Claude Code also bills a small one for small jobs."""
        if self.resolved_model or not self.model_usage:
            return self.resolved_model or self.requested_model
        if self.requested_model in self.model_usage:
            return self.requested_model
        if self.verdict == "error":  # perhaps only that one ran
            return self.requested_model
        return max(sorted(self.model_usage), key=lambda name: self.model_usage[name].output_tokens or 0)

    @property
    def scripted(self) -> bool:
        """Whether a fixed policy, and no language model, made this run."""
        return (self.provider_kind or self.provider) == "scripted"

    @property
    def day(self) -> date | None:
        """The day it started, or else the day with which its sweep's id begins."""
        for text in (self.started_at, None if self.source else self.sweep_id):  # an import's is its own day
            if match := re.match(r"(\d{4})-?(\d\d)-?(\d\d)(?!\d)", text or ""):
                try:
                    return date(*map(int, match.groups()))
                except ValueError:
                    continue
        return None


_KEYS = list(RunRecord.model_fields)
RunRecord.later_keys = frozenset(_KEYS[_KEYS.index("score") :])


def stored_form(record: RunRecord) -> dict[str, Any]:
    """The data of its JSON file."""
    data = record.model_dump(mode="json")
    return {key: value for key, value in data.items() if value is not None or key not in record.later_keys}


def score_of(record: RunRecord) -> float | None:
    """None for an error run."""
    if not is_graded(record):
        return None
    return float(record.outcome == "pass") if record.score is None else record.score


def is_graded(record: RunRecord) -> bool:
    """Whether it passed or failed. Whether it counts is for `analysis.counting` to say."""
    return record.outcome != "error"


def timestamp() -> str:
    """Now, as records and journals write it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
