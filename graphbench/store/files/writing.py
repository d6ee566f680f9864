"""Writes that leave the old file or the new one, never a part of either."""

import contextlib
import json
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from graphbench.model.errors import GraphbenchError

if sys.platform != "win32":
    import fcntl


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


@contextlib.contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """One command at a time, around a read and the write that rests on it. A kill releases the lock."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            with writing(folder):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                except BlockingIOError:
                    cause = "another command is writing to this round"
                    raise GraphbenchError(cause, path=folder, remedy="Wait until it has finished.") from None
        yield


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
