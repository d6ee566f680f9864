"""Bytes to text, however the file was saved."""

import codecs
import os
import re
import stat
from pathlib import Path

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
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


def declared_encoding(data: bytes) -> tuple[bytes, str] | None:
    """The byte order mark and codec, where the first bytes tell them."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return mark, codec
    # Our files open with ASCII, so UTF-16 without a mark shows as alternating zeros.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros in ([False, True, False, True], [True, False, True, False]):
        return b"", "utf-16-be" if zeros[0] else "utf-16-le"
    return None


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte order mark (often empty) and the codec of what follows it."""
    if declared := declared_encoding(data):
        return declared
    try:
        # Not final: a file cut off inside a character is still UTF-8.
        codecs.getincrementaldecoder("utf-8")().decode(
            data, final=data.endswith(b"\n") or data[:-1].isascii()
        )
    except UnicodeDecodeError:
        return b"", "cp1252"
    return b"", "utf-8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    mark, codec = encoding_of(data)
    text = data[len(mark) :].decode(codec, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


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
