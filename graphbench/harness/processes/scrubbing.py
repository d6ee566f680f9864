"""Keeping this machine's paths, name and keys out of records and messages."""

import os
import re
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path

from graphbench.harness.processes.spelling import PASSWORD, SHORTEST_PART, replaced, spellings
from graphbench.model.secrets import Redactor

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PAT|PASS|DSN|COOKIE)$", re.IGNORECASE)
SHORTEST_SECRET = 8
FLAG = re.compile(r".?.?|true|false|yes|off", re.IGNORECASE)
"""Too easy to guess to be a secret, and too common to replace without garbling a run's work."""
# Agents get these without being named in round.yaml.
_ADDRESS_NAME = re.compile(r"(?:_PROXY|BASE_URL)$", re.IGNORECASE)
_LOGIN_NAME = re.compile(r"AUTH(?!OR)|CRED|LOGIN(?!_KEY)|USER", re.IGNORECASE)
"""Only its name tells `admin:password` from `postgres:16-alpine`."""
_HEADERS_NAME = "_HEADERS"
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


def scrub(text: str, *, workspace: Path, env: Mapping[str, str]) -> str:
    text = Redactor().text(hide_keys(text, env).replace(str(workspace), "<workspace>"))
    text = _ABSOLUTE_PATH.sub(_last_part, _HOST.sub("<host>", text))
    return re.sub(rf"(?<![\w./-]){re.escape(socket.gethostname())}(?![\w/-])", "<host>", text)


def secrets_in(env: Mapping[str, str], *, is_evidence: bool = False) -> dict[str, str]:
    """Each spelling of each value to hide, with what stands for it."""
    found: dict[str, str] = {}
    for name, value in sorted(env.items(), reverse=True):  # those that round.yaml reads come last, and win
        looks_secret = len(value) >= SHORTEST_SECRET and (
            is_secret(name)
            or name.endswith(_HEADERS_NAME)
            or ("@" in value and _ADDRESS_NAME.search(name) and PASSWORD.search(value))
        )
        is_read = name.startswith("$") and not FLAG.fullmatch(value)
        if is_read or (looks_secret and not (is_evidence and PLAIN_VALUE.fullmatch(value))):
            forms = spellings(value)
            password = value.partition(":")[2] if _LOGIN_NAME.search(name) and "://" not in value else ""
            if len(password) >= SHORTEST_PART:
                forms |= spellings(password)
            found |= dict.fromkeys(forms, "$" + re.sub(r"\W", "_", name.removeprefix("$")))
    return found


def _last_part(path: re.Match[str]) -> str:
    # `/api/users` in an answer is no path of this machine.
    return f"…/{os.path.basename(path[0])}" if os.path.isdir(path[1]) else path[0]
