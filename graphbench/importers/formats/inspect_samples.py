"""The parts of one Inspect sample: its scores, its usage and its messages."""

import re
from contextlib import suppress
from statistics import fmean
from typing import Any

from graphbench.importers.trial import (
    TOKEN_COUNTS,
    Fields,
    from_one_request,
    last_said,
    number,
    total,
)
from graphbench.transcripts.events import amount, as_text, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_COUNTS = {
    "input_tokens": ("input_tokens",),
    "cache_read_tokens": ("input_tokens_cache_read", "cache_read_input_tokens"),
    "cache_creation_tokens": ("input_tokens_cache_write", "cache_creation_input_tokens"),
    "output_tokens": ("output_tokens",),
}
_LAUNCH_FAILURE = re.compile(
    r"no such file|command not found|not (found in|installed|set)|no module named|permission denied|enoent"
    r"|cannot find|(failed|unable) to (start|launch|spawn)|traceback \(most|invalid api key|not logged in",
    re.IGNORECASE,
)


def flattened(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A scorer that gives several values has each under `scorer.key`."""
    values: dict[str, Any] = {}
    for name, score in scores.items():
        value = score.get("value")
        values |= (
            {f"{name}.{key}": part for key, part in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    return values


def as_score(value: Any) -> float | None:
    if isinstance(value, list):
        parts = [part for part in map(as_score, value) if part is not None]
        return fmean(parts) if parts and len(parts) == len(value) else None
    if isinstance(value, str):
        with suppress(ValueError):
            return number(float(value))
        return _WORDS.get(value, _WORDS.get(value.lower()))
    return number(value)


def solver_calls(sample: dict[str, Any]) -> list[dict[str, Any]]:
    """The usage of each model call, without a model grader's, which `model_usage` includes."""
    events = mappings(sample.get("events") or mapping(sample.get("transcript")).get("events"))
    if not events:
        return mappings(list(mapping(sample.get("model_usage")).values()))
    calls, scoring_spans, in_scoring_step = [], set(), False
    for event in events:
        kind, is_scorer = event.get("event"), event.get("type") in ("scorer", "scorers")
        if kind == "span_begin" and (is_scorer or str(event.get("parent_id")) in scoring_spans):
            scoring_spans.add(str(event.get("id")))
        elif kind == "step" and is_scorer:
            in_scoring_step = event.get("action") == "begin"
        elif kind == "model" and not in_scoring_step and str(event.get("span_id")) not in scoring_spans:
            calls.append(mapping(mapping(event.get("output")).get("usage")))
    return calls


def usage_of(calls: list[dict[str, Any]]) -> Fields:
    fields: Fields = {
        name: total(total(count(usage.get(key)) for key in keys) for usage in calls)
        for name, keys in _COUNTS.items()
    }
    if None in fields.values():  # it leaves out a cache count that the model does not report
        spent = total(count(usage.get("total_tokens")) for usage in calls)
        fields["gross_input_tokens"] = count(spent and spent - (fields["output_tokens"] or 0))
    return fields | {"total_cost_usd": total(amount(usage.get("total_cost")) for usage in calls)}


def resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """Long text is stored once, and referred to by its key."""
    if isinstance(value, str):
        return (
            attachments.get(value[len("attachment://") :], value)
            if value.startswith("attachment://")
            else value
        )
    if isinstance(value, list) and attachments:
        return [resolved(item, attachments) for item in value]
    if isinstance(value, dict) and attachments:
        return {key: resolved(item, attachments) for key, item in value.items()}
    return value


def prompt_of(given: Any) -> str | None:
    messages = [message for message in mappings(given) if message.get("role") == "user"]
    return text(given) or "\n\n".join(content_text(message.get("content")) for message in messages) or None


def steps_of(messages: list[dict[str, Any]], model_calls: list[dict[str, Any]]) -> list[Message | Call]:
    # With subagents or retries there are more calls than replies, and no telling which gave which.
    replies = sum(message.get("role") == "assistant" for message in messages)
    usages = iter(model_calls if len(model_calls) == replies else ())
    steps: list[Message | Call] = []
    waiting: dict[str, Call] = {}
    for message in messages:
        role, content, start = message.get("role"), message.get("content"), len(steps)
        if role == "tool" and (call := waiting.pop(str(message.get("tool_call_id")), None)):
            call.failed = bool(message.get("error"))
            call.output = content_text(content) or as_text(mapping(message.get("error")).get("message"))
            continue
        if isinstance(content, list):
            thoughts = [part for part in mappings(content) if part.get("type") == "reasoning"]
            shown = (
                part.get("summary") if part.get("redacted") else part.get("reasoning") for part in thoughts
            )
            steps += [Message(as_text(thought), "thinking") for thought in shown if thought]
            content = [part for part in content if mapping(part).get("type") != "reasoning"]
        if said := content_text(content):
            steps.append(
                Message(said, "agent" if role == "assistant" else "user" if role == "user" else "notice")
            )
        for item in mappings(message.get("tool_calls")):
            waiting[str(item.get("id"))] = call = Call(str(item.get("function")), item.get("arguments"))
            steps.append(call)
        if role == "assistant":
            counts = usage_of([next(usages, {})])
            from_one_request(steps[start:], total(counts[name] for name in TOKEN_COUNTS[:3]))
    return steps


def never_started(steps: list[Message | Call], answer: str | None) -> bool:
    """For a run that called no model and no tool: whether its answer is nothing, or a program's error."""
    said = (answer or last_said(steps)).strip()
    return not said or (len(said) < 1000 and bool(_LAUNCH_FAILURE.search(said)))
