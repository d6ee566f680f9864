"""Finding a known value in a text, however a program has escaped it."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

from graphbench.model.named_secrets import named_secrets, random_words

SHORTEST_PART = 6
_SHORTEST_ESCAPED = 3
PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_IN_A_CONNECTION_STRING = re.compile(r"(?i)(?:password|pwd)=([^\s;&]+)|^[\w.-]+:(?!//)(\S+)@")
_COMMIT = re.compile(r"[@#][0-9a-f]{7,40}\b")
_CREDENTIALS = re.compile(r"\b(?:Bearer|Basic|[Tt]oken) (\S+)")
_IN_A_SHELL = r"""'\\{0,15}(?:'|"'\\{0,15}")'""".replace("'", r"(?:'|\\{1,8}u0027)")
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


def replaced(text: str, secrets: Mapping[str, str]) -> str:
    """Longest first, since one may contain another. A short value counts only as a whole word."""
    found = present(text, secrets)
    patterns = (
        re.escape(value)
        if len(value) >= SHORTEST_PART
        else rf"(?:(?<![^\W_])(?<!\\)|(?<=\\[nrt])){re.escape(value)}(?![^\W_])"
        for value in sorted(found, key=len, reverse=True)
    )
    return re.sub("|".join(patterns), lambda match: found[match[0]], text) if found else text


def present(text: str, secrets: Mapping[str, str]) -> dict[str, str]:
    """Those in the text, as it spells them: each JSON library and shell escapes other characters."""
    found: dict[str, str] = {}
    for value, mark in secrets.items():
        word, pattern = _however_escaped(value)
        if pattern and word in text:
            found |= dict.fromkeys(re.findall(pattern, text), mark)
    return found | {value: mark for value, mark in secrets.items() if value in text}


@lru_cache(maxsize=4096)
def _however_escaped(value: str) -> tuple[str, str | None]:
    """Its longest word, and a pattern. A quote or backslash at its ends could be the text's own."""
    core = re.sub(r"\\+", r"\\", value.strip('"\\'))
    word = max(re.split("[^A-Za-z0-9]", core), key=len)
    is_exact = word == core or len(core) < _SHORTEST_ESCAPED
    return word, None if is_exact else re.sub("[^A-Za-z0-9]", lambda match: _escapes(match[0]), core)


def _escapes(char: str) -> str:
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = char.encode(errors="surrogateescape").hex(" ").split()
    forms = [_IN_A_SHELL] * (char == "'")
    forms += [r"\+|\\{1,8}u002b"] * (char == " ")
    forms += ["".join(rf"\\{{1,8}}{int(octet, 16):03o}" for octet in octets)]
    forms += ["".join(rf"\\{{1,8}}u{unit}" for unit in units)]
    entity = f"#0*{ord(char)}|#x0*{ord(char):x}" + (f"|{_ENTITIES[char]}" if char in _ENTITIES else "")
    forms += [rf"(?:&|\\{{1,8}}u0026)(?:{entity});"]
    forms += ["".join(rf"(?:%|\\{{1,8}}x){octet}" for octet in octets), rf"\\{{0,15}}{re.escape(char)}"]
    return f"(?i:{'|'.join(forms)})"


@lru_cache(maxsize=4096)
def spellings(value: str) -> frozenset[str]:
    """With what gets printed alone: a key file's lines, and the secrets in an address, a header or JSON."""
    inner = [*PASSWORD.findall(value), *(value[start:end] for start, end in named_secrets(value))]
    inner += map("".join, _IN_A_CONNECTION_STRING.findall(value))
    parts = [
        *value.splitlines(),
        *_CREDENTIALS.findall(value),
        *random_words(_COMMIT.sub(" ", value)),
        *inner,
    ]
    parts += map(unquote, inner)
    found = {
        value,
        quote(value, safe="", errors="surrogateescape"),
        *(part for part in parts if len(part) >= SHORTEST_PART),
    }
    for _ in range(2):  # a tool's output may be JSON itself
        found |= {json.dumps(one, ensure_ascii=only)[1:-1] for one in found for only in (True, False)}
    return frozenset(found - {""})
