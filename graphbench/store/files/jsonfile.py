"""JSON files."""

import json
from pathlib import Path
from typing import Any

import orjson

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.reading import read_bytes, refuse_conflict
from graphbench.text import decode

RESTORE = "Restore the file from version control, or leave the run out with `graphbench exclude --run`."


class TooDeepError(GraphbenchError):
    def __init__(self, path: Path | None, line: int | None = None) -> None:
        cause = f"the JSON nests more than {limits.NESTING} levels deep"
        super().__init__(cause, path=path, line=line, remedy=RESTORE)

    def named(self, _: None) -> "TooDeepError":
        return self


def parse_json(data: bytes, path: Path | None = None, line: int | None = None) -> Any:
    """Raises ValueError for what is not JSON, and TooDeepError at this place."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        # Accepts NaN, so that its field can be named, and half a surrogate pair, which cut-off emoji leave.
        try:
            lenient = json.dumps(json.loads(decode(data)), ensure_ascii=False)
            value = json.loads(lenient.encode(errors="replace"))
        except RecursionError:
            raise TooDeepError(path, line) from None
    if limits.too_deep(value):
        raise TooDeepError(path, line)
    return value


def read_json(path: Path) -> Any:
    data = read_bytes(path, limits.RECORD_BYTES)
    try:
        return parse_json(data, path)
    except ValueError as error:
        text = decode(data)
        refuse_conflict(text, path)
        if not text.strip():
            raise GraphbenchError("the file is empty", path=path, remedy=RESTORE) from None
        cause, line = (error.msg, error.lineno) if isinstance(error, json.JSONDecodeError) else (error, None)
        raise GraphbenchError(
            f"this is not valid JSON ({cause})", path=path, line=line, remedy=RESTORE
        ) from None


def line_of_key(path: Path, key: str) -> int | None:
    """The first line that holds a JSON key, for messages."""
    before, found, _ = decode(read_bytes(path, limits.RECORD_BYTES)).partition(json.dumps(key))
    return before.count("\n") + 1 if found else None
