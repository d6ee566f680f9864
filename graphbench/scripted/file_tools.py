"""The agent's `grep`, `read` and `glob`. They see the text files of the workspace and nothing else."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from graphbench.scripted.conversation import Tool, ToolError
from graphbench.text import decode

# The same bounds as the reference graph has, so that neither side gains by them.
MAX_REPLY_CHARS = 16_000
MAX_LINE_CHARS = 240
MAX_FILE_BYTES = 2_000_000

_PARAMETERS: dict[str, dict[str, Any]] = {
    "pattern": {"type": "string", "description": "A regular expression."},
    "glob": {"type": "string", "description": "File names, such as *.{py,rs}."},
    "paths": {"type": "array", "items": {"type": "string"}, "description": "Only these files or folders."},
    "path": {"type": "string", "description": "The file."},
    "start": {"type": "integer", "description": "First line."},
    "end": {"type": "integer", "description": "Last line."},
    "offset": {"type": "integer", "description": "Entries to skip."},
}


class FileTools:
    def __init__(self, root: Path) -> None:
        self._root = root

    def tools(self) -> list[Tool]:
        return [
            self._tool(
                "grep", "List the lines that match, with path and number.", "pattern", "glob", "paths"
            ),
            self._tool("read", "Read a file, or some lines of it.", "path", "start", "end"),
            self._tool("glob", "List the files whose names match.", "glob", "paths"),
        ]

    def grep(self, pattern: str, glob: str = "*", paths: Sequence[str] = ()) -> Iterator[str]:
        search = re.compile(pattern).search
        for path in self.glob(glob, paths):
            for number, line in enumerate(self._lines(path), 1):
                if search(line):
                    yield f"{path}:{number}:{line[:MAX_LINE_CHARS]}"

    def read(self, path: str, start: int = 1, end: int | None = None) -> Iterator[str]:
        if path not in self._files:
            raise ToolError(f"No such file: {path}")
        for number, line in enumerate(self._lines(path)[start - 1 : end], start):
            yield f"{number}:{line[:MAX_LINE_CHARS]}"

    def glob(self, glob: str, paths: Sequence[str] = ()) -> Iterator[str]:
        patterns = _expand(glob)
        for path in self._files:
            is_inside = not paths or any(at == "." or f"{path}/".startswith(f"{at}/") for at in paths)
            if is_inside and any(fnmatchcase(PurePosixPath(path).name, pattern) for pattern in patterns):
                yield path

    def _tool(self, name: str, description: str, *parameters: str) -> Tool:
        def run(arguments: dict[str, Any]) -> str:
            others = {key: value for key, value in arguments.items() if key != "offset"}
            return _page(list(getattr(self, name)(**others)), arguments.get("offset", 0))

        properties = {parameter: _PARAMETERS[parameter] for parameter in (*parameters, "offset")}
        schema = {"type": "object", "properties": properties, "required": [parameters[0]]}
        return Tool(name, description, schema, run, {})

    @cached_property
    def _files(self) -> list[str]:
        found = []
        for folder, folders, names in os.walk(self._root):
            is_environment = "pyvenv.cfg" in names
            folders[:] = [name for name in folders if _is_shown(name) and not is_environment]
            for path in (Path(folder, name) for name in names if _is_shown(name) and not is_environment):
                if path.is_file() and not path.is_symlink():
                    found.append(path.relative_to(self._root).as_posix())
        return sorted(found)

    def _lines(self, path: str) -> list[str]:
        try:
            with (self._root / path).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            return []
        if len(data) > MAX_FILE_BYTES or "\0" in (text := decode(data)):
            return []
        return text.removesuffix("\n").split("\n")


def _is_shown(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and name != "__pycache__"


def _expand(glob: str) -> list[str]:
    choice = re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", glob)
    if not choice:
        return [glob]
    return [choice[1] + word + rest for word in choice[2].split(",") for rest in _expand(choice[3])]


def _page(lines: list[str], offset: int) -> str:
    end, size = offset, 0
    while end < len(lines) and (size := size + len(lines[end]) + 1) <= MAX_REPLY_CHARS:
        end += 1
    more = [f"({len(lines) - end} more: repeat with offset={end})"] if end < len(lines) else []
    return "\n".join(lines[offset:end] + more) or "Nothing found."
