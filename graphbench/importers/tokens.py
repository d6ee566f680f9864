"""Token counts, whose meaning differs by provider and version, as our four separate counts."""

from collections.abc import Iterable
from itertools import product

from graphbench.importers.trial import ALL_COUNTS, Fields, total
from graphbench.model.record import TOKEN_COUNTS, Usage

MISMATCH = "source-mismatch"
"""As a key of the fields: the counts do not add up. It becomes a note of the run."""
_STREAM_TOLERANCE = 0.05  # a harness may leave out the small model that an agent uses for small jobs


def token_fields(
    given: int | None,
    output: int | None,
    *,
    read: int | None = None,
    written: int | None = None,
    reasoning: int | None = None,
    stated_total: int | None = None,
    cache_inside: bool = True,
) -> Fields:
    """`given` is the source's input count, and `cache_inside` whether it usually includes the cache.

    A stated total decides that, and whether the output includes the reasoning.
    """
    if not given and not output and not (read or written):
        return {"all_tokens": stated_total} if stated_total else {}  # never filled in
    cached = (read or 0) + (written or 0)
    if stated_total and given is not None and output is not None:
        for inside, apart in product((cache_inside, not cache_inside), (0, reasoning or 0)):
            if given + (0 if inside else cached) + output + apart == stated_total:
                cache_inside, output = inside, output + apart
                break
        else:
            return {MISMATCH: True}
    if given is not None and cache_inside and cached > given:
        if not stated_total:
            return {MISMATCH: True, "output_tokens": output}
        cache_inside = False  # and the total leaves it out too
    if cache_inside:
        if given is None or read is None:
            return {"gross_input_tokens": given, "output_tokens": output}
        split = dict(zip(TOKEN_COUNTS, (given - cached, read, written, output), strict=True))
        return split | {"gross_input_tokens": given if written is None else None}
    if stated_total and (read, written) != (None, None):  # the total leaves no room for the other
        read, written = read or 0, written or 0
    split = dict(zip(TOKEN_COUNTS, (given, read, written, output), strict=True))
    return split | {"gross_input_tokens": given if stated_total and read is None else None}


def summed(requests: Iterable[Fields]) -> Fields:
    """The counts of a run, from those of its model requests."""
    requests = list(filter(None, requests))
    if any(MISMATCH in one for one in requests):
        return {MISMATCH: True}
    if any("all_tokens" in one for one in requests):
        return {"all_tokens": total(one.get("all_tokens") or all_tokens(one) for one in requests)}
    fields = {name: total(one.get(name) for one in requests) for name in TOKEN_COUNTS}
    if fields["input_tokens"] is not None:  # a request that names no cache, beside others that do, used none
        fields["input_tokens"] = total(
            one.get("input_tokens", one.get("gross_input_tokens")) for one in requests
        )
    inputs = list(map(all_input, requests))
    if None in fields.values() and None not in inputs:
        fields["gross_input_tokens"] = total(inputs)
    return fields


def all_input(fields: Fields) -> int | None:
    parts = [fields.get(name) for name in TOKEN_COUNTS[:3]]
    return fields.get("gross_input_tokens") if None in parts else total(parts)


def all_tokens(fields: Fields) -> int | None:
    parts = (all_input(fields), fields.get("output_tokens"))
    return None if None in parts else total(parts)


def with_stream(fields: Fields, usage: Usage | None) -> Fields:
    """The agent's own closing count replaces the one that its harness pieced together."""
    own = usage.model_dump() if usage else {}
    cost, stated_cost = own.pop("cost_usd", None), fields.get("total_cost_usd")
    fields = fields | {"total_cost_usd": cost or stated_cost}
    pairs = [(fields.get("output_tokens"), own.get("output_tokens")), (all_input(fields), all_input(own))]
    differs = any(a and b and abs(a - b) > _STREAM_TOLERANCE * b for a, b in (*pairs, (stated_cost, cost)))
    adds = own.get("cache_creation_tokens") or not all(stated for stated, _ in pairs)
    if all_tokens(own) and (differs or adds):
        fields |= dict.fromkeys(ALL_COUNTS) | own
    return fields | {MISMATCH: True} if differs else fields


def without_false_zeros(fields: Fields) -> Fields:
    """A model that read something wrote something, and the reverse, and either took time."""
    inputs = [name for name in (*TOKEN_COUNTS[:3], "gross_input_tokens") if fields.get(name) is not None]
    has_input, output = any(fields[name] for name in inputs), fields.get("output_tokens")
    false = inputs if output and not has_input else []
    if has_input and output == 0 and fields["verdict"] != "error":
        false = ["output_tokens"]
    if fields.get("wall_seconds") == 0 and (has_input or output or fields.get("all_tokens")):
        false = [*false, "wall_seconds"]
    return fields | dict.fromkeys(false) if false else fields
