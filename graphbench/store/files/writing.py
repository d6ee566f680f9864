"""Writes that leave the old file or the new one, never a part of either."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from graphbench.model.errors import GraphbenchError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's refusal into a message."""
    try:
        yield
    except OSError as error:
        raise GraphbenchError(
            f"this cannot be written ({error.strerror})",
            path=path,
            remedy="Free some space or check the folder's permissions, then run the command again.",
        ) from error


def write_atomic(path: Path, data: bytes) -> None:
    # The leading dot keeps what a killed process leaves behind from being read.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                partial.chmod(path.stat().st_mode)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def json_bytes(data: Any) -> bytes:
    try:
        return orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # half a surrogate pair, or a number past 64 bits
        return f"{json.dumps(data, indent=2, ensure_ascii=False)}\n".encode(errors="replace")


def write_json(path: Path, data: Any) -> None:
    write_atomic(path, json_bytes(data))
