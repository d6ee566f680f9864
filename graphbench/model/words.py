"""Counts and lists in a sentence."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """`1 run`, `1,200 runs`."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def joined(items: Sequence[str], *, most: int | None = None) -> str:
    """`a, b and c`, or past `most` items, `a, b and 7 more`."""
    if most is not None and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def cut(text: str, most: int) -> str:
    """Redact it first: half a key is no longer recognised."""
    return text if len(text) <= most else f"{text[:most]}…"
