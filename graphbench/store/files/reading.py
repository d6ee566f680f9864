"""Reading a file within a size limit, as bytes or as text."""

import os
import re
import stat
from pathlib import Path

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import content_hash
from graphbench.store.cache import file_cached
from graphbench.text import decode

_OPENS_AS_UTF8 = re.compile(rb"[\t-~]{2}")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S*\r?\n(?:ext-.*\n)*oid ")
_CONFLICT = re.compile(r"^<{7}(?: |$)", re.MULTILINE)


def read_bytes(path: Path, limit: int) -> bytes:
    """A regular file's content, refused unread when it is over `limit` bytes."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise GraphbenchError("this is not a regular file", path=path, remedy="Move it out of the study.")
        if status.st_size > limit:
            raise GraphbenchError(
                f"the file has {status.st_size:,} bytes, over the limit of {limit // limits.MIB} MiB",
                path=path,
                remedy="Check that it is the right file, or start its name with _ to leave it out.",
            )
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise GraphbenchError(
            f"the file cannot be read ({error.strerror})",
            path=path,
            remedy="Check that it exists and that you may read it.",
        ) from error
    if _LFS_POINTER.match(data):
        raise GraphbenchError(
            "this is a Git LFS pointer, not the file itself", path=path, remedy="Run `git lfs pull`."
        )
    return data


def as_utf8(data: bytes) -> bytes:
    """For the JSON parser. It takes most files as they are, and decoding them would treble its time."""
    return data if _OPENS_AS_UTF8.match(data) else decode(data).encode()


@file_cached
def file_hash(path: Path) -> str:
    return content_hash(read_bytes(path, limits.TRANSCRIPT_BYTES))


def hash_if_readable(path: Path) -> str | None:
    try:
        return file_hash(path)
    except GraphbenchError:
        return None


def read_text(path: Path, limit: int = limits.MARKDOWN_BYTES) -> str:
    return decode(read_bytes(path, limit))


def refuse_conflict(text: str, path: Path | None) -> None:
    """For a file that did not parse: name the cause if it is an unfinished merge."""
    if match := _CONFLICT.search(text):
        raise GraphbenchError(
            "the file has merge-conflict markers",
            path=path,
            line=text.count("\n", 0, match.start()) + 1,
            remedy="Finish the merge, keeping one side whole.",
        )
