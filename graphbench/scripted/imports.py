"""Import statements, read as text, and the files that they name."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from graphbench.scripted.policy import PACKAGE_FILES

STATEMENT = r"^\s*(from \S+ import|import|(pub\S* )?use) "

Parts = tuple[str, ...]


def is_complete(statement: str, *, is_rust: bool) -> bool:
    if is_rust:
        return ";" in statement
    return statement.count("(") <= statement.count(")") and not statement.rstrip().endswith("\\")


def imported(statement: str, *, is_rust: bool) -> list[Parts]:
    """The full name of each thing imported. Leading dots become one `super` each after the first."""
    statement = re.sub(r"\s+as\s+\w+", "", statement).partition(";")[0]
    if is_rust:
        return list(_use_tree(statement.partition("use ")[2]))
    found = re.match(r"\s*(?:from (\.*)(\S*) )?import (.*)", statement, re.DOTALL)
    if not found:
        return []
    dots, module = found[1] or "", found[2] or ""
    base = ("self", *["super"] * (len(dots) - 1)) if dots else ()
    names = re.findall(r"[\w.]+|\*", found[3])
    return [(*base, *filter(None, f"{module}.{name}".split("."))) for name in names]


def _use_tree(text: str) -> Iterator[Parts]:
    groups: list[Parts] = [()]
    path: Parts = ()
    for token in [*re.findall(r"\w+|[*{},]", text), ","]:
        if token == "{":
            groups.append(groups[-1] + path)
        elif token in ",}":
            if path:
                yield groups[-1] + (() if path == ("self",) else path)
            if token == "}" and len(groups) > 1:
                groups.pop()
        path = () if token in "{,}" else (*path, token)


def locate(importer: str, parts: Parts, known: Collection[str]) -> tuple[str, Parts] | None:
    """The file among `known` that holds an imported name, and what is left of the name within it."""
    suffix = PurePosixPath(importer).suffix
    for folder, rest, fewest in _starting_points(PurePosixPath(importer), parts, known):
        for length in range(len(rest), fewest - 1, -1):
            module = folder.joinpath(*rest[:length])
            for path in (f"{module}{suffix}", *(str(module / name) for name in PACKAGE_FILES)):
                if path in known and path.endswith(suffix):
                    return path, rest[length:]
    return None


def _starting_points(
    file: PurePosixPath, parts: Parts, known: Collection[str]
) -> Iterator[tuple[PurePosixPath, Parts, int]]:
    """Folders where a name may start, what to look for there, and how much of it must be a module."""
    is_rust = file.suffix == ".rs"
    here = file.with_suffix("") if is_rust and file.name not in PACKAGE_FILES else file.parent
    sources = sorted({up for path in known for up in PurePosixPath(path).parents if up.name == "src"})
    if parts[0] in ("self", "super"):
        rest = tuple(part for part in parts if part not in ("self", "super"))
        for _ in range(parts.count("super")):
            here = here.parent
        yield here, rest, 0
    elif not is_rust:
        for folder in (*file.parents, *sources):
            if str(folder / "__init__.py") not in known or not folder.name:
                yield folder, parts, 1
    elif parts[0] == "crate":
        yield next((up for up in file.parents if up.name == "src"), file.parent), parts[1:], 0
    elif parts[0] not in ("std", "core", "alloc"):
        yield here, parts, 1
        for source in sources:
            if source.parent.name.replace("-", "_") == parts[0]:
                yield source, parts[1:], 0
            elif not source.parent.name:
                # A crate at the top has no folder to name it, so go by the module that follows.
                yield source, parts[1:], 1
