"""The walk over a syntax tree that both languages share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

from tree_sitter import Language, Node, Parser

from graphbench.codegraph.facts import MODULE, Definition, Reference, Role, SourceFile


class Scope(NamedTuple):
    """Where a node stands, and the role that a name there plays."""

    names: tuple[str, ...] = ()
    owner: str = ""
    container: str = MODULE
    in_function: bool = False
    inline_modules: int = 0
    role: Role = "use"

    def playing(self, role: Role) -> "Scope":
        return self._replace(role=role)


Steps = Iterator[tuple[Node | None, Scope]]


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


class Walker:
    """Fills in a `SourceFile`. A method `on_<node type>` records a node and yields what to visit next."""

    language: ClassVar[Language]
    separator: ClassVar[str]
    own_type: ClassVar[str]
    """How a method names its own type: `cls` or `Self`."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file

    def walk(self) -> None:
        root = Parser(self.language).parse("\n".join(self.file.lines).encode()).root_node
        self.file.has_syntax_errors = root.has_error
        # A stack, since generated code nests deeper than Python recurses.
        stack = [(root, Scope())]
        while stack:
            node, scope = stack.pop()
            steps = getattr(self, f"on_{node.type}", self.descend)(node, scope) or ()
            stack.extend(reversed([(child, inner) for child, inner in steps if child is not None]))
        self._undo_aliases()
        self.file.references = sorted(dict.fromkeys(self.file.references), key=lambda found: found.line)

    def descend(self, node: Node, scope: Scope, **fields: Scope | None) -> Steps:
        """Visit the children in `scope`, except that a named field gets its own, or is left out by None."""
        for index, child in enumerate(node.named_children):
            inner = fields.get(node.field_name_for_named_child(index) or "", scope) if fields else scope
            if inner is not None:
                yield child, inner

    def define(self, node: Node, name: str, kind: str, scope: Scope) -> Scope:
        """Record a definition, and return the scope of its body."""
        inner = self.enter(name, scope, is_function=kind == "function")
        owner = "" if scope.in_function else scope.owner
        kind = "method" if kind == "function" and owner else kind
        qualname = self.separator.join(inner.names)
        if name:
            span = line_of(node), node.end_point[0] + 1
            self.file.definitions.append(Definition(self.file.path, *span, kind, name, owner, qualname))
        return inner

    def enter(self, name: str, scope: Scope, *, is_function: bool = False) -> Scope:
        names = (*scope.names, name)
        return scope._replace(
            names=names,
            owner=scope.owner if is_function else name,
            container=scope.container if scope.in_function else self.separator.join(names),
            in_function=scope.in_function or is_function,
            role="use",
        )

    def refer(self, node: Node | None, scope: Scope, prefix: str = "") -> None:
        name = text(node)
        if name == self.own_type and scope.role in ("call", "construct", "match"):
            name = scope.owner
        if node is None or not name or name in ("self", self.own_type):
            return
        # A class within a function is still the one that implements its bases.
        container = self.separator.join(scope.names) if scope.role == "implement" else scope.container
        self.file.references.append(
            Reference(self.file.path, line_of(node), scope.role, name, prefix, container)
        )

    def _undo_aliases(self) -> None:
        real = {found.alias: found.parts[-1] for found in self.file.imports if found.alias}
        for index, found in enumerate(self.file.references if real else ()):
            if found.qualifier in real:
                prefix = found.prefix.replace(found.qualifier, real[found.qualifier], 1)
                self.file.references[index] = replace(found, prefix=prefix)
            elif not found.prefix and found.name in real and found.role != "import":
                self.file.references[index] = replace(found, name=real[found.name])
