"""How much each tool call added to the model's input."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from graphbench.model.record import RunRecord
from graphbench.transcripts.neutral import Call, Transcript

CHARS_PER_TOKEN = 4
_LONGEST_REPLY = {"codex": 50_000}
"""Characters. Codex's stream holds a reply whole, but its model is given only about this much."""


class Added(NamedTuple):
    tokens: int
    is_measured: bool


def request_sizes(transcript: Transcript) -> list[int]:
    """All the input of each request to the model, cached or not. Empty where the stream does not say."""
    sizes = (step.context_tokens for step in transcript.steps if step.context_tokens)
    return [size for size, _ in itertools.groupby(sizes)]


def tokens_added(transcript: Transcript) -> list[Added]:
    """For each call, how much it and its result grew the input.

    Calls of one request share its growth by their length. Without counts, the length gives an estimate.
    """
    longest, added = _LONGEST_REPLY.get(transcript.dialect or ""), list[Added]()
    known = (step for step in transcript.steps if isinstance(step, Call) or step.context_tokens)
    requests = [(size, list(own)) for size, own in itertools.groupby(known, lambda step: step.context_tokens)]
    for (size, own), (following, _) in itertools.pairwise([*requests, (None, [])]):
        calls = (step for step in own if isinstance(step, Call))
        lengths = [len(call.input_text) + len((call.output or "")[:longest]) + 1 for call in calls]
        growth = following - size if size and following else 0  # negative after a compaction
        per_char = growth / sum(lengths) if growth > 0 and lengths else 1 / CHARS_PER_TOKEN
        added += (Added(round(length * per_char), growth > 0) for length in lengths)
    return added


def new_input(record: RunRecord) -> int | None:
    """The most that a run can have sent for the first time: whatever was not read from a cache."""
    if record.input_tokens is not None:
        return record.input_tokens + (record.cache_creation_tokens or 0)
    return record.all_tokens if record.gross_input_tokens is None else record.gross_input_tokens


def within(added: Sequence[Added], room: int | None) -> Sequence[Added]:
    """No more than `room` in all. Agents cut long replies, so the largest give way, estimates first."""
    if room is None or sum(one.tokens for one in added) <= room:
        return added
    measured = sum(one.tokens for one in added if one.is_measured)
    stays = [one.is_measured and measured <= room for one in added]
    left = room - measured * any(stays)
    sizes = sorted(one.tokens for one, stay in zip(added, stays, strict=True) if not stay)
    for number, size in enumerate(sizes):
        if size > (most := left // (len(sizes) - number)):
            break
        left -= size
    return [
        one if stay or one.tokens <= most else Added(most, False)
        for one, stay in zip(added, stays, strict=True)
    ]
