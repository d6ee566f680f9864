"""Keeping this machine's paths, name and keys out of records, which are published."""

import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path

from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8
_HOST = re.compile(r"(?<=://)[^\s/]+|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?!\.?\w)")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.>/~-])(/[\w.@+-]+)(?:/[\w.@+-]+)*")


def scrub(text: str, *, workspace: Path, env: Mapping[str, str]) -> str:
    for name, value in env.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, f"${name}")
    text = Redactor().text(text.replace(str(workspace), "<workspace>"))
    text = _ABSOLUTE_PATH.sub(_last_part, _HOST.sub("<host>", text))
    return re.sub(rf"(?<![\w./-]){re.escape(socket.gethostname())}(?![\w/-])", "<host>", text)


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]
