"""Reading the user's settings of an agent, and writing a run's own."""

import json
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from graphbench.harness.processes.environment import matches
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.reading import read_text
from graphbench.transcripts.events import mapping

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*(?:"(.*?)"|'(.*?)'|([^\s#]*))""", re.MULTILINE)


def read_settings(path: Path) -> dict[str, Any]:
    """TOML, or JSON with comments. Empty if there is no such file."""
    text = read_text(path) if path.is_file() else ""
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        # Line breaks are kept, for the line of an error.
        text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return mapping(json.loads(_LAST_COMMA.sub(r"\1", text).rstrip() or "{}"))
    except ValueError as error:
        raise GraphbenchError(f"it cannot be read ({error})", path=path, remedy="Correct it.") from error


def read_variables(path: Path, patterns: Collection[str]) -> dict[str, str]:
    """Those of a .env file that match."""
    found = _ASSIGNMENT.findall(read_text(path)) if path.is_file() else ()
    return {name: "".join(value) for name, *value in found if matches(name, patterns)}


def write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
    return str(path)


def merged(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Ours win, so that no option undoes an arm. TOML has no null, so such keys are left out."""
    return {
        key: merged(mapping(theirs.get(key)), ours.get(key, {})) if isinstance(value, dict) else value
        for key, value in {**theirs, **ours}.items()
        if value is not None
    }
