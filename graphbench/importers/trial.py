"""One run of another tool, as a format's reader hands it over."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import orjson

from graphbench.model import limits
from graphbench.transcripts.neutral import Call, Message

N = TypeVar("N", int, float)

Fields = dict[str, Any]
"""Part of a record, under the record's own keys. None means that the source does not say."""

TOKEN_COUNTS = ("input_tokens", "cache_read_tokens", "cache_creation_tokens", "output_tokens")
REASON_CHARS = 2000
# Those that have a built-in mean or median.
_BUILT_IN = ("score", "total_tokens", "fresh_tokens", "all_tokens", "tool_calls", "cost_usd", "wall_seconds")


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    name: str
    """From the folder that the user named, so that no home folder is stored."""
    hash: str


@dataclass(slots=True, kw_only=True)
class Trial:
    file: SourceFile
    place: str | None = None
    """Where it is in a file that holds several runs: `row 5`."""
    identity: tuple[object, ...]
    """The same whenever this run is read, and for no other run."""

    arm: str
    arm_is_guess: bool = False
    """Whether neither the user nor the source named the arm."""
    setup: Any = None
    """What the agent was given. Runs that differ in it are not put in one guessed arm."""
    provider: str | None = None
    agent: str | None = None
    model: str | None = None
    task: str
    suite: str | None = None
    """The set of tasks within which `task` is unique."""
    task_class: str | None = None
    prompt: str | None = None
    seed: int | None = None
    """Without one, the repeats of a task are numbered by `order`."""
    order: tuple[str, int] = ("", 0)

    fields: Fields
    notes: list[str] = field(default_factory=list)
    """Codes of caveats about this run."""
    steps: list[Message | Call] | None = None
    answer: str | None = None
    diff: str | None = None

    @property
    def where(self) -> str:
        return f"{self.file.name}, {self.place}" if self.place else self.file.name


def error_run(reason: str) -> Fields:
    return {"verdict": "error", "diagnostic": shortened(reason)}


def graded_run(passed: bool, reason: str | None = None, *, score: float | None = None) -> Fields:
    return {
        "verdict": "pass" if passed else "fail",
        "score": float(passed) if score is None else score,
        "diagnostic": shortened(reason) if reason else None,
    }


def shortened(reason: str) -> str:
    reason = reason.strip()
    return reason if len(reason) <= REASON_CHARS else f"{reason[:REASON_CHARS]}…"


def split_input(gross: int | None, read: int | None, written: int | None, output: int | None) -> Fields:
    """Token counts from a source whose input count includes the cache."""
    if not gross and not output:
        return {}  # a count that was never filled in
    cached = (read or 0) + (written or 0)
    if gross is None or read is None or cached > gross:
        return {"gross_input_tokens": gross, "output_tokens": output}
    split = dict(zip(TOKEN_COUNTS, (gross - cached, read, written, output), strict=True))
    return split | {"gross_input_tokens": gross if written is None else None}


def total(values: Iterable[N | None]) -> N | None:
    """The sum of those that are known, if any is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def number(value: Any) -> float | None:
    """Any number of a size that we store, with true as 1. NaN is none."""
    is_number = isinstance(value, int | float) and abs(value) <= limits.COUNT
    return float(value) if is_number else None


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


def from_one_request(steps: list[Message | Call], input_tokens: int | None) -> None:
    """Note how much input the model had when it gave these steps, so that a page can show it growing."""
    for step in steps:
        step.context_tokens = input_tokens


def ends_unanswered(steps: list[Message | Call]) -> bool:
    """Whether the run stopped on a tool call that nothing answered."""
    return bool(steps) and isinstance(steps[-1], Call) and steps[-1].output is None


def last_said(steps: list[Message | Call]) -> str:
    said = (step.text for step in reversed(steps) if isinstance(step, Message) and step.kind == "agent")
    return next(said, "")


def call_counts(steps: list[Message | Call]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for step in steps:
        if isinstance(step, Call):
            counts[step.tool] = counts.get(step.tool, 0) + 1
    return counts


def transcript_bytes(trial: Trial) -> bytes | None:
    """The run in the `command` dialect."""
    if trial.steps is None:
        return None
    events: list[dict[str, Any]] = []
    for index, step in enumerate(trial.steps):
        context = {"context_tokens": step.context_tokens} if step.context_tokens else {}
        if isinstance(step, Message):
            kind = "notice" if step.kind == "raw" else step.kind
            events.append({"type": "message", "kind": kind, "text": step.text, **context})
            continue
        events.append({"type": "tool_call", "id": index, "tool": step.tool, "input": step.input, **context})
        if step.output is not None:
            events.append(
                {"type": "tool_result", "id": index, "output": step.output, "is_error": step.failed}
            )
    fields = trial.fields
    is_error = fields["verdict"] == "error"
    answer = last_said(trial.steps) if trial.answer is None else trial.answer
    result = {"type": "result", "text": fields["diagnostic"] if is_error else answer, "is_error": is_error}
    # The nulls are meant: a cache count that is left out would be read as zero.
    usage = {name: fields.get(name) for name in TOKEN_COUNTS}
    events.append(result | {"usage": usage, "cost_usd": fields.get("total_cost_usd"), "model": trial.model})
    return b"\n".join([*map(orjson.dumps, events), b""])
