"""Taking values from events whose shape nobody promises."""

import json
import math
from collections.abc import Collection, Iterable
from typing import Any

from graphbench.model import limits
from graphbench.model.record import Usage

Event = dict[str, Any]


def at(value: Any, *keys: str) -> Any:
    """What lies under each key in turn, if anything does."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def amount(value: Any) -> float | None:
    """A finite number that is not negative, else unknown."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and 0 <= number <= limits.COUNT else None


def count(value: Any) -> int | None:
    number = amount(value)
    return None if number is None else int(number)


def usage(source: dict[str, Any], keys: tuple[str, str, str, str], cost: Any) -> Usage:
    """`keys` name the input, cache read, cache write and output counts in `source`."""
    fresh, read, written, output = (count(source.get(key)) for key in keys)
    return Usage(
        input_tokens=fresh,
        cache_read_tokens=read,
        cache_creation_tokens=written,
        output_tokens=output,
        cost_usd=amount(cost),
    )


def total(usages: Collection[Usage]) -> Usage:
    """A count is unknown if it is for any of them."""
    columns = {name: [getattr(usage, name) for usage in usages] for name in Usage.model_fields}
    sums = {name: sum(column) for name, column in columns.items() if column and None not in column}
    return Usage(**{name: value for name, value in sums.items() if value <= limits.COUNT})


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def as_lines(events: Iterable[Event]) -> bytes:
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def content_text(content: Any) -> str:
    """A tool result: a string, or a list of MCP content blocks."""
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(_block_text(block) for block in content)


def _block_text(block: Any) -> str:
    fields = mapping(block)
    if fields.get("type") in ("image", "audio"):
        return f"[{fields['type']}]"
    for key in ("text", "tool_name"):
        if isinstance(fields.get(key), str):
            return str(fields[key])
    return as_text(block)
