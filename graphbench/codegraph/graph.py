"""The index of a workspace, and look-ups in it by name."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from graphbench.codegraph.facts import Definition, Reference, SourceFile
from graphbench.codegraph.files import list_files, read_lines
from graphbench.codegraph.modules import Modules
from graphbench.codegraph.python import PythonWalker
from graphbench.codegraph.rust import RustWalker

_WALKERS = {".py": PythonWalker, ".rs": RustWalker}
_CONSTRUCTED = {"class", "struct", "variant"}


@dataclass(frozen=True)
class Dependency:
    """What one import statement takes from one file, or from one package outside the workspace."""

    path: str
    line: int
    target: str
    is_external: bool
    names: tuple[str, ...]


class Graph:
    """A workspace as it stood at one moment. Everything is in order of path and line."""

    def __init__(self, root: Path, files: dict[str, SourceFile], unread: dict[str, str]) -> None:
        self.root = root
        self.files = {path: files[path] for path in sorted(files) if not path.endswith(".toml")}
        self.unread = unread
        """Why each file that could not be read was left out."""
        self._manifests = [files[path] for path in sorted(files) if path.endswith(".toml")]
        self.definitions = [found for file in self.files.values() for found in file.definitions]
        self._named: dict[str, list[Definition]] = defaultdict(list)
        for found in self.definitions:
            self._named[found.name].append(found)

    def named(self, name: str) -> list[Definition]:
        return self._named.get(name, [])

    def lookup(self, symbol: str) -> list[Definition]:
        """Definitions of `name`, `Owner.name`, `module::name` or `path/file.py:name`."""
        path, qualifier, name = split_symbol(symbol)
        return [
            found
            for found in self.named(name)
            if (not path or f"/{found.path}".endswith(f"/{path}"))
            and qualifier in ("", "crate", _outer_name(found.qualname), _module_name(found.path))
        ]

    def references(self, symbol: str) -> Iterator[Reference]:
        """All uses of the name, less those that plainly mean another owner's definition of it."""
        _, qualifier, name = split_symbol(symbol)
        rivals = {found.owner for found in self.named(name) if qualifier} - {qualifier, ""}
        for file in self.files.values():
            for found in file.references:
                if found.name == name:
                    is_own = found.qualifier in ("self", "Self", "cls")
                    if (_outer_name(found.container) if is_own else found.qualifier) not in rivals:
                        yield self._refine(found)

    def _refine(self, found: Reference) -> Reference:
        """Syntax alone cannot tell `Point(1, 2)` from a call, nor `Event::Stop` from a constant."""
        kinds = {definition.kind for definition in self.named(found.name)}
        is_variant = found.role == "use" and "variant" in kinds and (found.prefix or kinds == {"variant"})
        if is_variant or (found.role == "call" and kinds & _CONSTRUCTED and "function" not in kinds):
            return replace(found, role="construct")
        return found

    @cached_property
    def dependencies(self) -> list[Dependency]:
        modules = Modules(self.files, dict(self._crates()))
        names: dict[tuple[str, int, str, bool], list[str]] = {}
        for path, file in self.files.items():
            for found in file.imports:
                resolved = modules.resolve(path, found.parts)
                target, inside = resolved or (found.parts[0], found.parts[1:])
                if target != path:
                    taken = names.setdefault((path, found.line, target, resolved is None), [])
                    taken.extend(inside[:1] if resolved else inside[-1:])
        return [Dependency(*key, tuple(dict.fromkeys(taken))) for key, taken in names.items()]

    def _crates(self) -> Iterator[tuple[str, PurePosixPath]]:
        for manifest in self._manifests:
            try:
                table = tomllib.loads("\n".join(manifest.lines))
                name = table.get("lib", {}).get("name") or table["package"]["name"]
                yield name.replace("-", "_"), PurePosixPath(manifest.path).parent / "src"
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue  # a workspace's manifest names no crate


class Index:
    """Keeps a `Graph` up to date, since an agent may edit files between two questions."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._stamps: dict[str, tuple[int, int]] = {}
        self._files: dict[str, SourceFile] = {}

    def current(self) -> Graph:
        files, unread = {}, {}
        for path, entry in list_files(self._root):
            try:
                stamp = entry.stat().st_mtime_ns, entry.stat().st_size
                if path in self._files and self._stamps[path] == stamp:
                    files[path] = self._files[path]
                else:
                    files[path], self._stamps[path] = parse(path, read_lines(entry)), stamp
            except OSError as error:
                unread[path] = error.strerror or "unreadable"
        self._files = files
        return Graph(self._root, files, unread)


def parse(path: str, lines: list[str]) -> SourceFile:
    file = SourceFile(path, lines)
    if walker := _WALKERS.get(PurePosixPath(path).suffix):
        walker(file).walk()
    return file


def split_symbol(symbol: str) -> tuple[str, str, str]:
    """`a/b.py:pkg.Owner.name()` is the path `a/b.py`, the qualifier `Owner` and the name `name`."""
    path, dotted = "", symbol.strip().removesuffix("()").removesuffix("!")
    if located := re.fullmatch(r"(.+\.(?:py|rs))::?(.+)", dotted):
        path, dotted = located.groups()
    return path, _outer_name(dotted), re.split(r"\.|::", dotted)[-1]


def _outer_name(qualname: str) -> str:
    return ["", *re.split(r"\.|::", qualname)][-2]


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "mod") else file.stem
