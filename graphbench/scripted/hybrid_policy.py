"""Choosing between both sets of tools. The odds are ours: they say nothing of what models do."""

from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

from graphbench.scripted.policy import DEFINITION, Link, Policy, Site

GRAPH_FOR_LOOKUPS = 0.5
GRAPH_FOR_RELATIONS = 0.75

Found = TypeVar("Found", Site, Link)


class HybridPolicy:
    """Tries one set of tools, and the other if that finds nothing."""

    def __init__(self, files: Policy, graph: Policy, dice: Random) -> None:
        self._files = files
        self._lookups = (graph, files) if dice.random() < GRAPH_FOR_LOOKUPS else (files, graph)
        self._relations = (graph, files) if dice.random() < GRAPH_FOR_RELATIONS else (files, graph)

    def definitions(self, names: Sequence[str]) -> list[Site]:
        return _first(self._lookups, lambda policy: policy.definitions(names))

    def members(self, owner: str) -> list[Site]:
        return _first(self._lookups, lambda policy: policy.members(owner))

    def uses(self, names: Sequence[str], roles: Sequence[str]) -> list[Site]:
        first, second = self._relations
        found = first.uses(names, roles)
        return found if any(site.role != DEFINITION for site in found) else second.uses(names, roles)

    def importers(self, paths: Sequence[str]) -> list[Link]:
        return _first(self._relations, lambda policy: policy.importers(paths))

    def imports(self, paths: Sequence[str]) -> list[Link]:
        return _first(self._relations, lambda policy: policy.imports(paths))

    def declarations(self, use: Site) -> str:
        return self._files.declarations(use)


def _first(order: tuple[Policy, Policy], ask: Callable[[Policy], list[Found]]) -> list[Found]:
    return ask(order[0]) or ask(order[1])
