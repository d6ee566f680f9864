"""What a set of tools can find out. The reasoning on top of it is the same in every arm."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from random import Random
from typing import Protocol

MODULE = "<module>"
DEFINITION = "definition"
PACKAGE_FILES = ("__init__.py", "mod.rs", "lib.rs", "main.rs")


class GiveUpError(Exception):
    """The run cannot go on. The message becomes the text of an error result."""


@dataclass(frozen=True, order=True)
class Site:
    """A place where a name is defined or used."""

    path: str
    line: int
    role: str
    """`DEFINITION`, or how the name is used: call, construct, match, implement, import, type or use."""
    name: str
    prefix: str
    """What stands before the name, such as `self.` or `Event::`."""
    qualname: str
    """Of the definition itself, or of the function or type around the use."""

    @property
    def owner(self) -> str:
        return split_name(self.qualname)[0]

    @property
    def qualifier(self) -> str:
        return self.prefix.rstrip(".:")


@dataclass(frozen=True, order=True)
class Link:
    """The file `path` imports `names` from the file `target`; no names when it imports the module."""

    path: str
    target: str
    names: tuple[str, ...]


class Policy(Protocol):
    def definitions(self, names: Sequence[str]) -> list[Site]: ...

    def members(self, owner: str) -> list[Site]: ...

    def uses(self, names: Sequence[str], roles: Sequence[str]) -> list[Site]:
        """Uses in these roles (any, when empty), together with the definitions of the names."""

    def importers(self, paths: Sequence[str]) -> list[Link]: ...

    def imports(self, paths: Sequence[str]) -> list[Link]: ...

    def declarations(self, use: Site) -> str:
        """Source that may give the type of the use's receiver, the most telling last. May be empty."""


def split_name(qualname: str) -> tuple[str, str]:
    """The owner, or nothing, and the name."""
    *_, owner, name = ["", *re.split(r"\.|::", qualname)]
    return owner, name


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.name in PACKAGE_FILES else file.stem


def batches(names: Sequence[str], dice: Random) -> list[list[str]]:
    """Some people ask about a few names one by one, and some all at once. Many always go together."""
    size = 1 if len(names) <= 3 and dice.random() < 0.5 else 50
    return [list(names[start : start + size]) for start in range(0, len(names), size)]
