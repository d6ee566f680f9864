"""Keeping this machine's paths, name and keys out of records, and its keys out of transcripts."""

import json
import os
import re
import socket
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from string import ascii_letters, digits
from typing import Any
from urllib.parse import quote

from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PAT|PASS|DSN|COOKIE)$", re.IGNORECASE)
SHORTEST_SECRET = 8
_SHORTEST_PART = 6
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_CREDENTIALS = re.compile(r"\b(?:Bearer|Basic|[Tt]oken) (\S+)")
# Agents get these without being named in round.yaml.
_ADDRESS_NAME = re.compile(r"(?:_PROXY|BASE_URL)$", re.IGNORECASE)
_HEADERS_NAME = "_HEADERS"
_KEY_CHARACTERS = f"{ascii_letters}{digits}+/=_.:@%~-"
_LONGEST_KEY = 200
_ADDED_LINE = re.compile(r"(?<=^\+)(?!\+\+ ).*", re.MULTILINE)
_JSON_STRING = re.compile(
    r'(?P<start>(?:"(?P<key>\w+)"\s*:\s*)?")(?P<text>(?:[^"\\]++|\\.)*+)(?P<end>"?)(?P<colon>\s*:)?'
)
_SHAPE_KEYS = (
    "type",
    "subtype",
    "role",
    "kind",
    "status",
    "method",
    "sessionUpdate",
    "tool",
    "name",
    "server",
)
# A transcript is evidence, and a short word or number, such as `postgres`, may well be in the code too.
_PLAIN_VALUE = re.compile(r"\D{,15}|[\d.]{,15}")
_HOST = re.compile(r"(?<=://)[^\s/]+|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?!\.?\w)")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.>/~-])(/[\w.@+-]+)(?:/[\w.@+-]+)*")


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def with_keys(names: Iterable[str]) -> dict[str, str]:
    """This machine's variables, and those of `names` again as `$NAME`, to be hidden whatever they hold."""
    return {**os.environ, **{f"${name}": os.environ[name].strip() for name in names if name in os.environ}}


def hide_keys(text: str, env: Mapping[str, str]) -> str:
    return _replaced(text, _secrets(env))


class Names:
    """Hides values in the names of models, tools, metrics and files, by the rules of a transcript.

    A short value is left: `1` is a part of too many names. So is one that `public` holds anyway.
    """

    def __init__(self, env: Mapping[str, str], public: str = "") -> None:
        self._all = {
            value: mark
            for value, mark in _secrets(env, is_evidence=True).items()
            if len(value) >= _SHORTEST_PART and value not in public
        }
        self._distinct = {value: mark for value, mark in self._all.items() if not _is_plain(value)}

    def hidden(self, names: Any, *, are_tools: bool = False) -> Any:
        """In a text, or in the items and keys of a collection. A tool may well be called `postgres`."""
        if isinstance(names, str):
            return _replaced(names, self._distinct if are_tools else self._all)
        each = partial(self.hidden, are_tools=are_tools)
        if isinstance(names, Mapping):
            return {each(key): each(value) for key, value in names.items()}
        return tuple(map(each, names)) if isinstance(names, tuple) else names

    def are_in(self, data: bytes) -> bool:
        return any(_encoded(value) in data for value in self._distinct)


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


def without_keys(stream: bytes, env: Mapping[str, str]) -> bytes:
    """Only the harness knows these values. Later, a key of no known shape cannot be told from other text."""
    distinct, plain = _by_kind(env)
    text = _replaced(_decoded(stream), distinct)
    if plain := {value: name for value, name in plain.items() if value in text}:
        text = "\n".join(_in_event(line, plain) for line in text.split("\n"))
    return _encoded(text)


def diff_without_keys(diff: bytes, env: Mapping[str, str]) -> bytes:
    distinct, plain = _by_kind(env)
    return _encoded(
        _ADDED_LINE.sub(lambda line: _replaced(line[0], plain), _replaced(_decoded(diff), distinct))
    )


def diff_with_keys(diff: bytes, names: Iterable[str]) -> bytes:
    """For grading a stored diff again: the agent's code as it was written."""
    values = {
        f"${name}": os.environ[name].strip()
        for name in sorted(names, key=len, reverse=True)
        if name in os.environ
    }
    marks = re.compile(
        "|".join(re.escape(mark) for mark, value in values.items() if "\n" not in value) or "(?!)"
    )
    return _encoded(
        _ADDED_LINE.sub(lambda line: marks.sub(lambda mark: values[mark[0]], line[0]), _decoded(diff))
    )


def _in_event(line: str, secrets: Mapping[str, str]) -> str:
    """A value such as `1` or `text` is hidden in what is said, not in what gives the event its shape."""
    if not any(value in line for value in secrets):
        return line
    if not line.lstrip().startswith("{"):
        return _replaced(line, secrets)

    def hidden(match: re.Match[str]) -> str:
        if match["colon"] or match["key"] in _SHAPE_KEYS:
            return match[0]
        long = {value: mark for value, mark in secrets.items() if len(value) >= _SHORTEST_PART}
        text = _replaced(match["text"], long if match["key"] == "model" else secrets)
        return f"{match['start']}{text}{match['end']}"

    return _JSON_STRING.sub(hidden, line)


def _replaced(text: str, secrets: Mapping[str, str]) -> str:
    """Longest first, since one may contain another. A short value counts only as a whole word."""
    present = sorted((value for value in secrets if value in text), key=len, reverse=True)
    patterns = (
        re.escape(value)
        if len(value) >= _SHORTEST_PART
        else rf"(?:(?<![^\W_])(?<!\\)|(?<=\\[nrt])){re.escape(value)}(?![^\W_])"
        for value in present
    )
    return re.sub("|".join(patterns), lambda match: secrets[match[0]], text) if present else text


def _secrets(env: Mapping[str, str], *, is_evidence: bool = False) -> dict[str, str]:
    """Each spelling of each value to hide, with what stands for it."""
    found: dict[str, str] = {}
    for name, value in sorted(
        env.items(), reverse=True
    ):  # the names that round.yaml reads come last, and win
        looks_secret = len(value) >= SHORTEST_SECRET and (
            is_secret(name)
            or name.endswith(_HEADERS_NAME)
            or ("@" in value and _ADDRESS_NAME.search(name) and _PASSWORD.search(value))
        )
        if name.startswith("$") or (looks_secret and not (is_evidence and _PLAIN_VALUE.fullmatch(value))):
            found |= dict.fromkeys(_spellings(value), "$" + re.sub(r"\W", "_", name.removeprefix("$")))
    return found


def _by_kind(env: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """For a transcript or a diff: the values that nothing else can be, and those that could be any word."""
    secrets = _secrets(env, is_evidence=True)
    plain = {value: name for value, name in secrets.items() if _is_plain(value)}
    return {value: name for value, name in secrets.items() if value not in plain}, plain


def _is_plain(value: str) -> bool:
    return len(value) < SHORTEST_SECRET or _PLAIN_VALUE.fullmatch(value) is not None


def _spellings(value: str) -> set[str]:
    """With a key file's lines, an address's password and a header's token, which get printed alone."""
    parts = [*value.splitlines(), *_PASSWORD.findall(value), *_CREDENTIALS.findall(value)]
    found = {
        value,
        quote(value, safe="", errors="surrogateescape"),
        *(part for part in parts if len(part) >= _SHORTEST_PART),
    }
    for _ in range(2):  # a tool's output may be JSON itself
        found |= {json.dumps(one, ensure_ascii=only)[1:-1] for one in found for only in (True, False)}
    return found - {""}


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]
