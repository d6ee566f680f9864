"""The files by which an agent could change what a test runner does, and undoing just that part of them."""

import configparser
import io
import json
import posixpath
import tomllib
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import tomli_w

from graphbench.transcripts.events import at

_OWN_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "nextest.toml"),
    *("vitest.config.*", "vitest.workspace.*", "jest.config.*", ".mocharc.*"),
)
"""By name, at any depth. All of such a file is the runner's."""
STAND_INS = tuple(
    f"{folder}{module}{suffix}"
    for folder in ("", "src/")
    for module in ("pytest", "_pytest", "pluggy", "sitecustomize", "usercustomize")
    for suffix in ("", ".py", ".pyc")
)
"""Python would import these in the runner's place, or before it."""


def _read_ini(text: str) -> dict[str, Any]:
    parser = _ini_parser()
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _write_ini(data: dict[str, Any]) -> str:
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(data)
    parser.write(text)
    return text.getvalue()


def _ini_parser() -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, default_section="")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    return parser


class _Shared(NamedTuple):
    read: Callable[[str], Any]
    write: Callable[[dict[str, Any]], str]
    sections: tuple[tuple[str, ...], ...]


_SCRIPTS = tuple(("scripts", name) for name in ("pretest", "test", "posttest"))
SHARED_FILES = {
    "pyproject.toml": _Shared(tomllib.loads, tomli_w.dumps, (("tool", "pytest"),)),
    "setup.cfg": _Shared(_read_ini, _write_ini, (("tool:pytest",),)),
    "tox.ini": _Shared(_read_ini, _write_ini, (("pytest",),)),
    "package.json": _Shared(
        json.loads, lambda data: json.dumps(data, indent=2), (("jest",), ("mocha",), ("ava",), *_SCRIPTS)
    ),
}
"""By name. The rest of such a file is the project's, and a fix may lie there."""


def is_own_file(path: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), pattern) for pattern in _OWN_FILES)


def with_settings_of(path: str, before: bytes, now: bytes) -> bytes:
    """`now`, with the runner's sections as they were. A file that no runner could read stays as it is."""
    read, write, sections = SHARED_FILES[posixpath.basename(path)]
    try:
        parsed: list[Any] = [read(data.decode("utf-8-sig")) if data else {} for data in (before, now)]
        old, new = parsed
        changed = [keys for keys in sections if at(old, *keys) != at(new, *keys)]
        for *parents, key in changed:
            holder = new
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder.pop(key, None)
            if (value := at(old, *parents, key)) is not None:
                holder[key] = value
        return write(new).encode() if changed else now
    except (ValueError, configparser.Error, AttributeError, RecursionError):
        return now
