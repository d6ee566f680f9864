"""Keeping this machine's paths, name and keys out of records, and its keys out of transcripts."""

import json
import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path

from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8
# A transcript is evidence, and a shorter value, such as `postgres`, may well be a word of the code.
_SHORTEST_SECRET_IN_STREAMS = 16
_HOST = re.compile(r"(?<=://)[^\s/]+|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?!\.?\w)")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.>/~-])(/[\w.@+-]+)(?:/[\w.@+-]+)*")


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def hide_keys(text: str, env: Mapping[str, str]) -> str:
    for name, value in _secrets(env, _SHORTEST_SECRET):
        text = text.replace(value, f"${name}")
    return text


def scrub(text: str, *, workspace: Path, env: Mapping[str, str]) -> str:
    text = Redactor().text(hide_keys(text, env).replace(str(workspace), "<workspace>"))
    text = _ABSOLUTE_PATH.sub(_last_part, _HOST.sub("<host>", text))
    return re.sub(rf"(?<![\w./-]){re.escape(socket.gethostname())}(?![\w/-])", "<host>", text)


def without_keys(stream: bytes, env: Mapping[str, str]) -> bytes:
    """Only the harness knows these values. Later, a key of no known shape cannot be told from other text."""
    for name, value in _secrets(env, _SHORTEST_SECRET_IN_STREAMS):
        for spelling in (json.dumps(value), json.dumps(value, ensure_ascii=False)):
            stream = stream.replace(os.fsencode(spelling[1:-1]), json.dumps(f"${name}")[1:-1].encode())
    return stream


def _secrets(env: Mapping[str, str], shortest: int) -> list[tuple[str, str]]:
    """Longest first, since one may contain another."""
    found = [(name, value) for name, value in env.items() if len(value) >= shortest and is_secret(name)]
    return sorted(found, key=lambda secret: -len(secret[1]))


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]
