"""Searching megabytes of agents' output for a few patterns, quickly."""

from collections.abc import Callable
from functools import cache

from pydantic_core import SchemaValidator, core_schema

# A word also starts after an escape: JSON's `\n` and `\u0022`, a URL's `%3D`, a terminal's colour code.
ESCAPES = (r"\\[nrtbf]", r"\\u[0-9a-fA-F]{4}", "%[0-9a-fA-F]{2}", r"[\[;]\dm", r"[\[;]\d\dm", r"\[[mK]")
AFTER_ESCAPE = "|".join(f"(?<={escape})" for escape in ESCAPES)


@cache
def searcher(pattern: str) -> Callable[[str | bytes], bool]:
    """Whether a text holds the pattern, which may have no look-arounds.

    Pydantic's engine, Rust's, looks for all the literals of a pattern in one vectorised pass. On clean
    text that is about twenty times as fast as a search for each from Python.
    """
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


def searchable(text: str) -> str | bytes:
    # Half a surrogate pair would fail validation, and so look like a clean text.
    # Asking costs less than encoding, since a string keeps its UTF-8 form for the next search.
    return text if text.isascii() or searcher("")(text) else text.encode(errors="replace")
