"""Reading a file within a size limit, as bytes or as text."""

import os
import re
import stat
from pathlib import Path

from charset_normalizer import from_bytes

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError

# Latin-1 stands in for Windows-1252 where that leaves a byte undefined.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
_PREFERRED = {"utf_8": 0, "cp1252": 1, "latin_1": 2}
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


def encoding_of(data: bytes) -> str:
    # The library's own ranking, or a threshold of 1, can take UTF-8 rich in symbols for another encoding.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=3, preemptive_behaviour=False)
    ranked = sorted(fitting, key=lambda one: (not one.bom, _PREFERRED.get(one.encoding, 3)))
    return ranked[0].encoding if ranked else "utf_8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends."""
    text = data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
