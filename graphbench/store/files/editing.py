"""Changing part of a text file and no other byte: its encoding, mark and line ends stay as they are."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.reading import read_bytes
from graphbench.store.files.writing import write_atomic
from graphbench.text import decode, encoding_of

_LINE_END = re.compile(r"\r\n?|\n")


class Edit(NamedTuple):
    """Lines count from 1 and columns from 0, in the text as `read_text` gives it. The end is not included."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


def edit_lines(path: Path, edits: Iterable[Edit], *, expected: str | None = None) -> None:
    """Apply edits that do not overlap. `expected` is the text that they were worked out from."""
    data = read_bytes(path, limits.MARKDOWN_BYTES)
    if expected is not None and decode(data) != expected:
        raise GraphbenchError("the file changed meanwhile", path=path, remedy="Run the command again.")
    try:
        changed = edited(data, edits)
    except UnicodeError:
        raise GraphbenchError(
            "the file's encoding is damaged", path=path, remedy="Save it as UTF-8."
        ) from None
    write_atomic(path.resolve(), changed)


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    codec = encoding_of(data).removesuffix("-sig")  # the mark stays in the text, so it is written back
    if codec == "ascii":  # `refresh` may add a × to it
        codec = "utf-8"
    elif codec in ("utf-16", "utf-32"):  # these would write this machine's byte order
        codec += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    # Either way, bytes that the codec does not know come back as they were.
    errors = "surrogatepass" if codec.startswith(("utf-16", "utf-32")) else "surrogateescape"
    text = data.decode(codec, errors)
    breaks = list(_LINE_END.finditer(text))
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in breaks)]
    pieces, position = [], 0
    for edit in sorted(edits):
        line_end = breaks[max(edit.line - 2, 0)][0] if breaks else "\n"
        # Markdown reads an entity where Windows-1252 has no character.
        new = edit.text.replace("\n", line_end).encode(codec, "xmlcharrefreplace").decode(codec)
        pieces += [text[position : starts[edit.line - 1] + edit.column], new]
        position = starts[edit.end_line - 1] + edit.end_column
    return "".join([*pieces, text[position:]]).encode(codec, errors)
