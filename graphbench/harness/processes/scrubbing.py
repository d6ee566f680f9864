"""Keeping this machine's paths, name and keys out of records and messages."""

import html
import json
import os
import re
import socket
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from string import ascii_letters, digits
from urllib.parse import quote

from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PAT|PASS|DSN|COOKIE)$", re.IGNORECASE)
SHORTEST_SECRET = 8
SHORTEST_PART = 6
FLAG = re.compile(r".?.?|true|false|yes|off", re.IGNORECASE)
"""Too easy to guess to be a secret, and too common to replace without garbling a run's work."""
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_CREDENTIALS = re.compile(r"\b(?:Bearer|Basic|[Tt]oken) (\S+)")
# Agents get these without being named in round.yaml.
_ADDRESS_NAME = re.compile(r"(?:_PROXY|BASE_URL)$", re.IGNORECASE)
_HEADERS_NAME = "_HEADERS"
_KEY_CHARACTERS = f"{ascii_letters}{digits}+/=_.:@%~-"
_LONGEST_KEY = 200
# A transcript is evidence, and a short word or number, such as `postgres`, may well be in the code too.
PLAIN_VALUE = re.compile(r"\D{,15}|[\d.]{,15}")
_HOST = re.compile(r"(?<=://)[^\s/]+|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?!\.?\w)")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.>/~-])(/[\w.@+-]+)(?:/[\w.@+-]+)*")


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def with_keys(names: Iterable[str]) -> dict[str, str]:
    """This machine's variables, and those of `names` again as `$NAME`, to be hidden whatever they hold."""
    return {**os.environ, **{f"${name}": os.environ[name].strip() for name in names if name in os.environ}}


def hide_keys(text: str, env: Mapping[str, str]) -> str:
    return replaced(text, secrets_in(env))


def head(text: str, chars: int) -> str:
    """Cut between words, since half a key is no longer recognised."""
    if len(text) <= chars:
        return text
    return text[: max(len(text[:chars].rstrip(_KEY_CHARACTERS)), chars - _LONGEST_KEY)]


def tail(text: str, chars: int) -> str:
    return head(text[-chars - 1 :][::-1], chars)[::-1]


def scrub(text: str, *, workspace: Path, env: Mapping[str, str]) -> str:
    text = Redactor().text(hide_keys(text, env).replace(str(workspace), "<workspace>"))
    text = _ABSOLUTE_PATH.sub(_last_part, _HOST.sub("<host>", text))
    return re.sub(rf"(?<![\w./-]){re.escape(socket.gethostname())}(?![\w/-])", "<host>", text)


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
    is_exact = word == core or not SHORTEST_PART <= len(core) <= _LONGEST_KEY
    return word, None if is_exact else re.sub("[^A-Za-z0-9]", lambda match: _escapes(match[0]), core)


def _escapes(char: str) -> str:
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = char.encode(errors="surrogateescape").hex(" ").split()
    forms = [r"""'\\{0,15}(?:'|"'\\{0,15}")'"""] * (char == "'")
    forms += ["".join(rf"\\{{1,8}}u{unit}" for unit in units), re.escape(html.escape(char))]
    forms += ["".join(rf"(?:%|\\{{1,8}}x){octet}" for octet in octets), rf"\\{{0,15}}{re.escape(char)}"]
    return f"(?i:{'|'.join(forms)})"


def secrets_in(env: Mapping[str, str], *, is_evidence: bool = False) -> dict[str, str]:
    """Each spelling of each value to hide, with what stands for it."""
    found: dict[str, str] = {}
    for name, value in sorted(env.items(), reverse=True):  # those that round.yaml reads come last, and win
        looks_secret = len(value) >= SHORTEST_SECRET and (
            is_secret(name)
            or name.endswith(_HEADERS_NAME)
            or ("@" in value and _ADDRESS_NAME.search(name) and _PASSWORD.search(value))
        )
        is_read = name.startswith("$") and not FLAG.fullmatch(value)
        if is_read or (looks_secret and not (is_evidence and PLAIN_VALUE.fullmatch(value))):
            found |= dict.fromkeys(spellings(value), "$" + re.sub(r"\W", "_", name.removeprefix("$")))
    return found


def spellings(value: str) -> set[str]:
    """With a key file's lines, an address's password and a header's token, which get printed alone."""
    parts = [*value.splitlines(), *_PASSWORD.findall(value), *_CREDENTIALS.findall(value)]
    found = {
        value,
        quote(value, safe="", errors="surrogateescape"),
        *(part for part in parts if len(part) >= SHORTEST_PART),
    }
    for _ in range(2):  # a tool's output may be JSON itself
        found |= {json.dumps(one, ensure_ascii=only)[1:-1] for one in found for only in (True, False)}
    return found - {""}


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]
