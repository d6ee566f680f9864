"""The parts of one Inspect sample: its scores, its usage and its messages."""

from contextlib import suppress
from statistics import fmean
from typing import Any

from graphbench.importers.tokens import all_input, summed, token_fields
from graphbench.importers.trial import Fields, number, said_by, total
from graphbench.transcripts.events import amount, as_text, at, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

_SCORING = ("scorer", "scorers")
_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def flattened(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A scorer that gives several values has each under `scorer.key`."""
    values: dict[str, Any] = {}
    for name, score in scores.items():
        if isinstance(value := score.get("value"), dict):
            values |= {f"{name}.{key}": part for key, part in value.items()}
        else:
            values[name] = value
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


def _events(sample: dict[str, Any]) -> list[dict[str, Any]]:
    return mappings(sample.get("events") or at(sample, "transcript", "events"))


def solver_calls(sample: dict[str, Any]) -> list[dict[str, Any]]:
    """The usage of each model call, with its `cache`. Not a model grader's, which `model_usage` includes."""
    events = _events(sample)
    if not events:
        return mappings(list(mapping(sample.get("model_usage")).values()))
    calls, scoring_spans, in_scoring_step = [], set(), False
    for event in events:
        kind, is_scorer = event.get("event"), event.get("type") in _SCORING
        if kind == "span_begin" and (is_scorer or str(event.get("parent_id")) in scoring_spans):
            scoring_spans.add(str(event.get("id")))
        elif kind == "step" and is_scorer:
            in_scoring_step = event.get("action") == "begin"
        elif kind == "model" and not in_scoring_step and str(event.get("span_id")) not in scoring_spans:
            calls.append(mapping(at(event, "output", "usage")) | {"cache": event.get("cache")})
    return calls


def failed_in_scoring(sample: dict[str, Any]) -> bool:
    """Whether its error came from a scorer, be it Inspect's or the task's own."""
    if "/scorer/" in as_text(at(sample, "error", "traceback")).replace("\\", "/"):
        return True
    # With `score_on_error`, scoring follows the solver's error.
    for event in _events(sample) if sample.get("error") else ():
        if event.get("event") == "error":
            return False
        if event.get("event") in ("span_begin", "step") and event.get("type") in _SCORING:
            return True
    return False


def usage_of(calls: list[dict[str, Any]]) -> Fields:
    costs = (amount(usage.get("total_cost")) for usage in calls)
    return summed(map(_tokens, calls)) | {"total_cost_usd": total(costs)}


def _tokens(usage: dict[str, Any]) -> Fields:
    # vitals spells the cache as Anthropic does, and its total may leave the cache out.
    read, written = (count(usage.get(f"cache_{kind}_input_tokens")) for kind in ("read", "creation"))
    return token_fields(
        count(usage.get("input_tokens")),
        count(usage.get("output_tokens")),
        read=count(usage.get("input_tokens_cache_read", read)),
        written=count(usage.get("input_tokens_cache_write", written)),
        reasoning=count(usage.get("reasoning_tokens")),
        stated_total=None if read or written else count(usage.get("total_tokens")),
        cache_inside=False,
    )


def resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """Long text is stored once, and referred to by its key."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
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
        role, content = message.get("role"), message.get("content")
        if role == "tool" and (call := waiting.pop(str(message.get("tool_call_id")), None)):
            call.failed = bool(message.get("error"))
            call.output = content_text(content) or as_text(at(message, "error", "message"))
            continue
        counts = _tokens(next(usages, {}) if role == "assistant" else {})
        context = all_input(counts) or counts.get("input_tokens")
        if isinstance(content, list):
            thoughts = [part for part in mappings(content) if part.get("type") == "reasoning"]
            shown = (part.get("summary" if part.get("redacted") else "reasoning") for part in thoughts)
            steps += [Message(as_text(thought), "thinking", context) for thought in shown if thought]
            content = [part for part in content if at(part, "type") != "reasoning"]
        if said := content_text(content):
            steps.append(said_by(role, said, context))
        for item in mappings(message.get("tool_calls")):
            call = Call(str(item.get("function")), item.get("arguments"), context_tokens=context)
            waiting[str(item.get("id"))] = call
            steps.append(call)
    return steps
