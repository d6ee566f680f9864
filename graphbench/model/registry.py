"""Looking up an implementation by name."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from graphbench.model.errors import GraphbenchError, suggest

T = TypeVar("T")


class Registry(Generic[T]):
    """Names mapped to `module:attribute`, imported on first use."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind = kind
        self.built_in = built_in

    def names(self) -> list[str]:
        return list(self.built_in)

    def __getitem__(self, name: str) -> T:
        if name not in self.built_in:
            raise GraphbenchError(f"unknown {self.kind} '{name}'", remedy=suggest(name, self.names()))
        return cast(T, resolve_name(self.built_in[name]))
