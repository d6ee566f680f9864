"""Bytes to text, however the file was saved."""

import contextlib

# Latin-1 stands in for Windows-1252 where that leaves a byte undefined.
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "latin-1",
]


def encoding_of(data: bytes) -> str:
    """A Python codec's name. Binary data has none, and is given UTF-8."""
    # chardet's first call loads its models of languages: 0.1 s and 23 MB, which few studies need.
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in data.decode():  # UTF-16 and UTF-32 can be valid UTF-8 too
            return "utf-8"
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False)
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends."""
    text = data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
