"""Bytes to text, however the file was saved."""

from charset_normalizer import from_bytes

# Latin-1 stands in for Windows-1252 where that leaves a byte undefined.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
_PREFERRED = {"utf_8": 0, "cp1252": 1, "latin_1": 2}


def encoding_of(data: bytes) -> str:
    # The library's own ranking, or a threshold of 1, can take UTF-8 rich in symbols for another encoding.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=3, preemptive_behaviour=False)
    ranked = sorted(fitting, key=lambda one: (not one.bom, _PREFERRED.get(one.encoding, 3)))
    return ranked[0].encoding if ranked else "utf_8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends."""
    text = data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
