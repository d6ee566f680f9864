"""Looking up an implementation by name."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from graphbench.model.errors import GraphbenchError, suggest

T = TypeVar("T")


class Registry(Generic[T]):
    """Names mapped to `module:attribute`, imported on first use.

    With a `group`, other packages add names through entry points of that group.
    """

    def __init__(self, kind: str, built_in: Mapping[str, str], *, group: str | None = None) -> None:
        self.kind = kind
        self.built_in = built_in
        self._group = group

    def names(self) -> list[str]:
        return list({**self.built_in, **self._installed()})

    def __getitem__(self, name: str) -> T:
        if name in self.built_in:
            return cast(T, resolve_name(self.built_in[name]))
        target = self._installed().get(name)
        if target is None:
            raise GraphbenchError(f"unknown {self.kind} '{name}'", remedy=suggest(name, self.names()))
        try:
            return cast(T, resolve_name(target))
        except (ImportError, AttributeError, ValueError) as error:
            raise GraphbenchError(
                f"the {self.kind} '{name}' cannot be loaded from {target}: {error}",
                remedy="Reinstall the package that provides it.",
            ) from error

    def _installed(self) -> dict[str, str]:
        if self._group is None:
            return {}
        from importlib.metadata import entry_points  # slow, and built-ins do not need it

        return {point.name: point.value for point in entry_points(group=self._group)}
