"""The arguments and errors of a run's calls, kept small until the site's search needs them."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from graphbench.model.secrets import Redactor
from graphbench.transcripts.neutral import Call

SEARCHED_CHARS = 2000
"""Of one argument or error."""
_KEPT_CHARS = 3 * SEARCHED_CHARS  # so that a key across the cut is still recognised


def pack_texts(calls: Sequence[Call]) -> bytes:
    texts = [(_short(call.input), _short(call.output) if call.failed else None) for call in calls]
    return zlib.compress(json.dumps(texts, default=str).encode(), 1) if texts else b""


def unpack_texts(packed: bytes, redactor: Redactor) -> Iterator[str]:
    """Redacted: a line for each call's arguments, and one for each error."""
    for arguments, error in json.loads(zlib.decompress(packed)) if packed else ():
        yield " ".join(_values(arguments, redactor.data(arguments)))
        yield from _values(error, redactor.data(error))


def _short(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _short(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_short, value))
    return value[:_KEPT_CHARS] if isinstance(value, str) else value


def _values(kept: Any, redacted: Any) -> Iterator[str]:
    if isinstance(kept, dict | list):
        pairs = zip(
            *(one.values() if isinstance(one, dict) else one for one in (kept, redacted)), strict=True
        )
        for pair in pairs:
            yield from _values(*pair)
    elif isinstance(kept, str):
        # Redaction shortens a text, which must not bring the place of the cut into view.
        yield (redacted[:-SEARCHED_CHARS] if len(kept) == _KEPT_CHARS else redacted)[:SEARCHED_CHARS]
