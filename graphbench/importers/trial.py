"""One run of another tool, as a format's reader hands it over."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import orjson

from graphbench.model import limits
from graphbench.model.record import TOKEN_COUNTS, UNNAMED_TOOL, Cell
from graphbench.store.runs.staging import Parked
from graphbench.transcripts.command import step_events
from graphbench.transcripts.events import amount, as_text, count, mapping
from graphbench.transcripts.neutral import Call, Message, Transcript

N = TypeVar("N", int, float)

Fields = dict[str, Any]
"""Part of a record, under the record's own keys. None means that the source does not say."""

ALL_COUNTS = (*TOKEN_COUNTS, "gross_input_tokens", "all_tokens")
SPENDING = (*ALL_COUNTS, "total_cost_usd")
_SETTING = re.compile(
    r"^max(?!.*(retries|connections|concurren|samples|tasks|sandboxes|subprocesses))|(?<!^rate)_limit$"
    r"|timeout|budget|temperature|top_[pk]|effort|verbosity|(reasoning|thinking)_tokens"
    r"|^override_(cpus|memory|gpus)",
    re.IGNORECASE,
)
# Those that have a built-in mean or median.
_BUILT_IN = ("score", "total_tokens", "fresh_tokens", "all_tokens", "tool_calls", "cost_usd", "wall_seconds")


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    name: str
    """From the folder that the user named, so that no home folder is stored."""
    hash: str


@dataclass(slots=True, kw_only=True, eq=False)
class Trial:
    file: SourceFile
    place: str | None = None
    """Where it is in a file that holds several runs: `row 5`."""
    identity: tuple[object, ...]
    """The same whenever this run is read, and for no other run."""
    series: tuple[object, ...] | None = None
    """What a run shares with its retries and regrades: the first one's identity, or a name of its own."""
    may_be_replaced: bool = True
    """Whether a later run of its series takes its place."""
    is_regrade: bool = False
    is_replay: bool = False
    """Whether all of it came from a cache."""
    experiment: str | None = None
    """The job that made it, if that is more than its file."""

    arm: str
    arm_is_guess: bool = False
    """Whether neither the user nor the source named the arm."""
    setup: Any = None
    """What the agent was given. Runs that differ in it are not put in one guessed arm."""
    settings: dict[str, str] | None = None
    """Its limits and the like, from `settings_among`."""
    splits_by_settings: bool = True
    """Whether they keep guessed arms apart too. Not where each task has its own, or a run may lack them."""
    provider: str | None = None
    agent: str | None = None
    model: str | None = None
    task: str
    suite: str | None = None
    """The set of tasks within which `task` is unique."""
    task_class: str | None = None
    prompt: str | None = None
    target: str | None = None
    """A hash of the right answer."""
    seed: int | None = None
    """Without one, the repeats of a task are numbered by `order`."""
    order: tuple[str, int] = ("", 0)

    fields: Fields
    notes: list[str] = field(default_factory=list)
    """Codes of caveats about this run."""
    steps: list[Message | Call] | None = None
    shows_every_reply: bool = False
    """Whether `steps` without a reply mean that the model gave none."""
    answer: str | None = None
    diff: str | None = None

    # A reader leaves the rest to `read_sources`.
    format: str = ""
    id: str = ""
    series_id: str | None = None
    replaced: tuple[str, ...] = ()
    """The ids of its earlier attempts or grades."""
    parked: tuple[Parked | None, Parked | None] = (None, None)
    """Its transcript and its diff, which wait on disk."""

    @property
    def cell(self) -> Cell:
        return Cell(str(self.provider), self.arm, self.task)

    @property
    def where(self) -> str:
        return f"{self.file.name}, {self.place}" if self.place else self.file.name

    @property
    def has_grade(self) -> bool:
        return self.fields["verdict"] in ("pass", "fail")


def settings_among(*configs: Any) -> dict[str, str]:
    """The limits and sampling settings among a source's options. Later ones override."""
    return {
        name: f"{value:g}" if isinstance(value, float) else as_text(value)[:100]
        for config in configs
        for name, value in mapping(config).items()
        if value is not None and _SETTING.search(name) and not (name.endswith("multiplier") and value == 1)
    }


def moment(value: Any) -> datetime | None:
    try:
        found = datetime.fromisoformat(value)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def seconds_between(start: Any, end: Any) -> float | None:
    started, finished = moment(start), moment(end)
    return amount((finished - started).total_seconds()) if started and finished else None


def total(values: Iterable[N | None]) -> N | None:
    """The sum of those that are known, if any is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def number(value: Any) -> float | None:
    """Any number of a size that we store, with true as 1. NaN is none."""
    is_number = isinstance(value, int | float) and abs(value) <= limits.COUNT
    return float(value) if is_number else None


def numbers(values: Any) -> dict[str, float]:
    return {name: found for name, value in mapping(values).items() if (found := number(value)) is not None}


def metrics(values: dict[str, Any]) -> dict[str, float]:
    """The numbers among `values`, under names that a rule or a marker can spell."""
    found: dict[str, float] = {}
    for name, value in values.items():
        spelled = re.sub(r"[\W_]+", "_", name).strip("_").lower()[:60] or "metric"
        if spelled in _BUILT_IN:
            spelled = f"source_{spelled}"
        while spelled in found:
            spelled += "_2"
        if (amount := number(value)) is not None:
            found[spelled] = amount
    return found


def said_by(speaker: Any, text: str, context_tokens: int | None = None) -> Message:
    """`speaker` is a chat message's role. Any but the model and the user is a program."""
    is_agent = speaker in ("agent", "assistant")
    return Message(text, "agent" if is_agent else "user" if speaker == "user" else "notice", context_tokens)


def is_reply(step: Message | Call) -> bool:
    return isinstance(step, Call) or step.kind in ("agent", "thinking")


def last_said(steps: list[Message | Call], kind: str = "agent") -> str:
    said = (step.text for step in reversed(steps) if isinstance(step, Message) and step.kind == kind)
    return next(said, "")


def call_counts(steps: list[Message | Call]) -> dict[str, int]:
    return Transcript(steps=steps).call_counts()


def counted_calls(made: int | None, by_tool: Any = None) -> dict[str, int] | None:
    """From a source that counts calls, and names only some of them or none."""
    named = {name: calls for name, value in mapping(by_tool).items() if (calls := count(value))}
    rest = (made or 0) - sum(named.values())
    return named | {UNNAMED_TOOL: rest} if rest > 0 else named or (None if made is None else {})


def transcript_bytes(trial: Trial) -> bytes:
    """The run in the `command` dialect. Empty if its source shows no steps."""
    if trial.steps is None:
        return b""
    events = list(step_events(trial.steps))
    fields = trial.fields
    is_error = fields["verdict"] == "error"
    answer = last_said(trial.steps) if trial.answer is None else trial.answer
    result = {"type": "result", "text": fields["diagnostic"] if is_error else answer, "is_error": is_error}
    # The nulls are meant: a cache count that is left out would be read as zero.
    usage = {name: fields.get(name) for name in TOKEN_COUNTS}
    events.append(result | {"usage": usage, "cost_usd": fields.get("total_cost_usd"), "model": trial.model})
    return b"\n".join([*map(orjson.dumps, events), b""])
