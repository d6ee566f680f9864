"""What the graph knows of one source file. Paths are relative to the workspace; lines count from 1."""

from dataclasses import dataclass, field
from typing import Literal

MODULE = "<module>"

Role = Literal["call", "construct", "match", "implement", "import", "type", "use"]


class QueryError(Exception):
    """A question the graph cannot answer as it was asked. The message says how to fix it."""


@dataclass(frozen=True, slots=True)
class Definition:
    path: str
    line: int
    end_line: int
    kind: str
    name: str
    owner: str
    """The class, type or trait that holds it; empty at the top of a module."""
    qualname: str


@dataclass(frozen=True, slots=True)
class Reference:
    path: str
    line: int
    role: Role
    name: str
    prefix: str
    """What stands before the name, such as `self.` or `Event::`; `?.` after any other expression."""
    container: str
    """The outermost function around it, else the class or type, else `MODULE`."""

    @property
    def qualifier(self) -> str:
        return self.prefix.rstrip(".:")


@dataclass(frozen=True, slots=True)
class Import:
    """One imported name. `from ..a import b as c` has the parts `("..", "a", "b")` and the alias `c`."""

    line: int
    parts: tuple[str, ...]
    alias: str = ""


@dataclass
class SourceFile:
    path: str
    lines: list[str]
    has_syntax_errors: bool = False
    definitions: list[Definition] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
