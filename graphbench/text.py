"""Bytes to text, however the file was saved."""

# Latin-1 stands in for Windows-1252 where that leaves a byte undefined.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "iso8859-1"]


def encoding_of(data: bytes) -> str:
    """A Python codec's name."""
    if data.isascii() and b"\0" not in data:  # fits any of them, and `refresh` may add a × to it
        return "utf-8"
    # Nearly every file. Loading the detector would add 0.2 s and 24 MB to each command.
    if b"\0" not in data and "\ufffd" not in data.decode(errors="replace"):
        return "utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False)
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends."""
    text = data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
