"""Keeping this machine's paths, name and keys out of records, and its keys out of transcripts."""

import json
import os
import re
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path

from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PAT|PASS|DSN|COOKIE)$", re.IGNORECASE)
_SHORTEST_SECRET = 8
# A transcript is evidence, and a short word or number, such as `postgres`, may well be in the code too.
_PLAIN_VALUE = re.compile(r"\D{,15}|[\d.]{,15}")
_HOST = re.compile(r"(?<=://)[^\s/]+|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?!\.?\w)")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.>/~-])(/[\w.@+-]+)(?:/[\w.@+-]+)*")


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def with_keys(names: Iterable[str]) -> dict[str, str]:
    """This machine's variables, in which those of `names` count as keys whatever they are called."""
    keys = {name: os.environ[name].strip() for name in names if name in os.environ}
    return {**os.environ, **{name if is_secret(name) else f"{name}_SECRET": keys[name] for name in keys}}


def hide_keys(text: str, env: Mapping[str, str]) -> str:
    for name, value in _secrets(env):
        text = text.replace(value, f"${name}")
    return text


def scrub(text: str, *, workspace: Path, env: Mapping[str, str]) -> str:
    text = Redactor().text(hide_keys(text, env).replace(str(workspace), "<workspace>"))
    text = _ABSOLUTE_PATH.sub(_last_part, _HOST.sub("<host>", text))
    return re.sub(rf"(?<![\w./-]){re.escape(socket.gethostname())}(?![\w/-])", "<host>", text)


def without_keys(stream: bytes, env: Mapping[str, str]) -> bytes:
    """Only the harness knows these values. Later, a key of no known shape cannot be told from other text."""
    for name, value in _secrets(env):
        if _PLAIN_VALUE.fullmatch(value):
            continue
        for spelling in (json.dumps(value), json.dumps(value, ensure_ascii=False)):
            stream = stream.replace(os.fsencode(spelling[1:-1]), json.dumps(f"${name}")[1:-1].encode())
    return stream


def _secrets(env: Mapping[str, str]) -> list[tuple[str, str]]:
    """Longest first, since one may contain another."""
    found = [
        (name, value) for name, value in env.items() if len(value) >= _SHORTEST_SECRET and is_secret(name)
    ]
    return sorted(found, key=lambda secret: -len(secret[1]))


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]


diff_without_keys = without_keys
