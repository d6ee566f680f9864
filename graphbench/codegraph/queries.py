"""The eight queries. Each yields the entries of a reply: a pointer, and under it any source text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from graphbench.codegraph.facts import MODULE, Definition, QueryError, Reference
from graphbench.codegraph.graph import Graph, split_symbol

MAX_LINE_CHARS = 240
MAX_PACKED_LINES = 60
_CALLS = ("call", "construct")

Names = Sequence[str]


class Queries:
    def __init__(self, graph: Graph, *, pointers: bool) -> None:
        self._graph = graph
        self._pointers = pointers

    def search(self, names: Names, kind: Names = (), under: Names = ()) -> Iterator[str]:
        paths = self._paths(under)
        pool = [d for d in self._graph.definitions if d.path in paths and (not kind or d.kind in kind)]
        for name in names:
            if "*" in name:
                pattern = name.replace("::", ".")
                dotted = {d: d.qualname.replace("::", ".") if "." in pattern else d.name for d in pool}
                found = [d for d in pool if fnmatchcase(dotted[d], pattern)]
            else:
                exact = set(self._graph.lookup(name))
                found = [d for d in pool if d in exact]
                found = found or [d for d in pool if name.casefold() in d.qualname.casefold()]
            yield from map(self._definition, found) if found else [_nothing("definition", name)]

    def show(self, names: Names) -> Iterator[str]:
        for name in names:
            found = self._graph.lookup(name)
            for definition in found:
                yield from self._body(definition, definition.end_line)
            if not found:
                yield _nothing("definition", name)

    def callers(self, names: Names, depth: int = 1, under: Names = ()) -> Iterator[str]:
        return self._follow(names, _CALLS, "caller", depth, under)

    def implementors(self, names: Names, depth: int = 1, under: Names = ()) -> Iterator[str]:
        return self._follow(names, ("implement",), "implementor", depth, under)

    def refs(self, names: Names, role: Names = (), under: Names = ()) -> Iterator[str]:
        return self._follow(names, role, "reference", 1, under)

    def overview(self, paths: Names = ()) -> Iterator[str]:
        chosen = self._paths(paths)
        for path, file in self._graph.files.items():
            if path in chosen:
                top = [d.name for d in file.definitions if d.name == d.qualname and d.kind != "variable"]
                errors = ", syntax errors" if file.has_syntax_errors else ""
                summary = f"{path} ({len(file.lines)} line{'' if len(file.lines) == 1 else 's'}{errors})"
                if len(chosen) == 1:
                    yield summary
                    yield from map(self._definition, file.definitions)
                else:
                    yield _clip(f"{summary} {' '.join(top)}")
        for path, reason in sorted(self._graph.unread.items()):
            if path in chosen:
                yield f"{path} (not read: {reason})"

    def deps(self, paths: Names, direction: str = "both") -> Iterator[str]:
        chosen = self._paths(paths)
        for found in self._graph.dependencies:
            is_out = direction != "importers" and found.path in chosen
            is_in = direction != "imports" and found.target in chosen and not found.is_external
            if is_out or is_in:
                verb = "imports-external" if found.is_external else "imports"
                names = f" ({', '.join(found.names)})" if found.names else ""
                pointer = f"{found.path}:{found.line} {verb} {found.target}{names}"
                yield self._with_source(pointer, found.path, found.line)

    def pack(self, names: Names) -> Iterator[str]:
        for name in names:
            found = self._graph.lookup(name)
            for definition in found:
                yield from self._body(definition, definition.line + MAX_PACKED_LINES - 1)
                if callees := self._callees(definition):
                    yield f"{definition.qualname} calls names defined at:"
                    yield from map(self._definition, callees)
            users = [use for use in self._graph.references(name) if use.role in (*_CALLS, "implement")]
            if users:
                yield f"{name} is used at:"
                yield from map(self._reference, users)
            if not found:
                yield _nothing("definition", name)

    def _follow(
        self, names: Names, roles: Collection[str], noun: str, depth: int, under: Names
    ) -> Iterator[str]:
        """Each name's namesakes first, so that the reader sees when the references may mean several."""
        paths, seen, frontier = self._paths(under), set(names), list(dict.fromkeys(names))
        for hop in range(1, depth + 1):
            reached: list[str] = []
            if hop > 1 and frontier:
                yield f"Hop {hop}:"
            for name in frontier:
                yield from map(self._definition, self._graph.named(split_symbol(name)[2]))
                uses = self._graph.references(name)
                found = [use for use in uses if use.path in paths and (not roles or use.role in roles)]
                yield from map(self._reference, found) if found else [_nothing(noun, name)]
                reached += (use.container for use in found if use.container != MODULE)
            frontier = [name for name in dict.fromkeys(reached) if name not in seen]
            seen.update(frontier)

    def _callees(self, caller: Definition) -> list[Definition]:
        inside = (
            use
            for use in self._graph.files[caller.path].references
            if use.role in _CALLS and caller.line <= use.line <= caller.end_line
        )
        return list(dict.fromkeys(found for use in inside for found in self._graph.named(use.name)))

    def _body(self, found: Definition, last_line: int) -> Iterator[str]:
        yield _pointer(found)
        file = self._graph.files[found.path]
        if self._pointers:
            inside = (d for d in file.definitions if found.line < d.line <= found.end_line)
            yield from map(_pointer, inside)
            return
        for line in file.lines[found.line - 1 : min(last_line, found.end_line)]:
            yield f"| {_clip(line)}"
        if last_line < found.end_line:
            yield f"({found.end_line - last_line} more lines: use show)"

    def _definition(self, found: Definition) -> str:
        return self._with_source(_pointer(found), found.path, found.line)

    def _reference(self, use: Reference) -> str:
        pointer = f"{use.path}:{use.line} {use.role} {use.prefix}{use.name} in {use.container}"
        return self._with_source(pointer, use.path, use.line)

    def _with_source(self, pointer: str, path: str, line: int) -> str:
        if self._pointers:
            return pointer
        return f"{pointer}\n| {_clip(self._graph.files[path].lines[line - 1].strip())}"

    def _paths(self, given: Iterable[str]) -> set[str]:
        """The files at or under the given paths; all of them when none is given."""
        known = {*self._graph.files, *self._graph.unread}
        chosen: set[str] = set()
        for name in given:
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_relative_to(self._graph.root):
                path = path.relative_to(self._graph.root)
            inside = {file for file in known if not path.parts or f"{file}/".startswith(f"{path}/")}
            if not inside:
                raise QueryError(
                    f"No Python or Rust file is at or under '{_clip(name)}'. "
                    "Paths are relative to the workspace; overview lists them."
                )
            chosen |= inside
        return chosen or known


def _pointer(found: Definition) -> str:
    return f"{found.path}:{found.line}-{found.end_line} {found.kind} {found.qualname}"


def _nothing(noun: str, name: str) -> str:
    return f"No {noun} of {_clip(name)}."


def _clip(line: str) -> str:
    return line.rstrip() if len(line) <= MAX_LINE_CHARS else f"{line[:MAX_LINE_CHARS]}…"
