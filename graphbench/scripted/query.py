"""A task's `query:`, the question in a form that a program can follow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from graphbench.scripted.policy import GiveUpError, split_name

FILE_KINDS = ("importers", "imports")
SYMBOL_KINDS = ("definitions", "members", "implementors", "callers", "references", "constructions", "matches")
_TRANSITIVE = ("implementors", "callers", *FILE_KINDS)
_FIELD = re.compile(r"\{(\w*)\}")
MAX_DEPTH = 10


@dataclass(frozen=True)
class Query:
    find: str
    name: str
    owner: str
    path: str
    """The subject of a file query; otherwise the file that defines the symbol, or empty."""
    depth: int
    under: tuple[str, ...]
    exclude: tuple[str, ...]
    answer: str

    def covers(self, path: str) -> bool:
        def within(folders: tuple[str, ...]) -> bool:
            return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)

        return (not self.under or within(self.under)) and not within(self.exclude)

    @property
    def needs_containers(self) -> bool:
        return self.depth > 1 or "name}" in self.answer

    def item(self, path: str, line: int, qualname: str) -> str:
        values = {"path": path, "line": str(line), "name": split_name(qualname)[1], "qualname": qualname}
        return _FIELD.sub(lambda field: values[field[1]], self.answer)


def parse_query(raw: object) -> Query:
    if not isinstance(raw, Mapping):
        raise _wrong("it must be a mapping, such as {find: callers, symbol: load}")
    find = raw.get("find")
    if find not in (*SYMBOL_KINDS, *FILE_KINDS):
        raise _wrong(f"'find' must be one of: {', '.join((*SYMBOL_KINDS, *FILE_KINDS))}")
    of_file = find in FILE_KINDS
    keys = ["find", *(["file"] if of_file else ["symbol", "defined_in"]), "under", "exclude", "answer"]
    keys += ["depth"] if find in _TRANSITIVE else []
    if unknown := [key for key in raw if key not in keys]:
        raise _wrong(f"'find: {find}' takes no '{unknown[0]}', only: {', '.join(keys)}")

    owner = name = ""
    if not of_file:
        symbol = _text(raw.get("symbol"), "symbol")
        if not re.fullmatch(r"\w+(?:(?:\.|::)\w+)*", symbol):
            raise _wrong("'symbol' must be a name, such as load, Cache.get or Event::Stop")
        owner, name = split_name(symbol)
    path_key = "file" if of_file else "defined_in"
    path = _path(raw.get(path_key), path_key) if of_file or raw.get(path_key) is not None else ""
    if path and not path.endswith((".py", ".rs")):
        raise _wrong(f"'{path_key}' must be a .py or .rs file")

    depth = str(raw.get("depth", 1))
    if depth not in map(str, range(1, MAX_DEPTH + 1)):
        raise _wrong(f"'depth' must be a whole number from 1 to {MAX_DEPTH}")
    answer = _text(raw.get("answer", "{path}" if of_file else "{path}:{name}"), "answer")
    fields, used = ["path"] if of_file else ["path", "line", "name", "qualname"], _FIELD.findall(answer)
    if not used or not set(used) <= set(fields):
        raise _wrong(f"'answer' must be made from: {', '.join(f'{{{field}}}' for field in fields)}")
    return Query(find, name, owner, path, int(depth), _paths(raw, "under"), _paths(raw, "exclude"), answer)


def _text(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _wrong(f"'{key}' must be given, as text in quotes")
    return value.strip()


def _path(value: object, key: str) -> str:
    path = PurePosixPath(_text(value, key).replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise _wrong(f"'{key}' must lie inside the workspace, and be relative to it")
    return str(path)


def _paths(raw: Mapping[str, object], key: str) -> tuple[str, ...]:
    value = raw.get(key) or []
    return tuple(_path(item, key) for item in (value if isinstance(value, list) else [value]))


def _wrong(cause: str) -> GiveUpError:
    return GiveUpError(f"The scripted agent does not understand the task's query: {cause}.")
