"""Finding things with the reference graph's tools: ask the one made for the question."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from graphbench.scripted.conversation import Conversation
from graphbench.scripted.policy import DEFINITION, MODULE, Link, Site, batches, split_name
from graphbench.scripted.query import Query

SERVER_IDENTITY = "graphbench-codegraph"

_DEFINITION = re.compile(r"(.+?):(\d+)-\d+ \w+ (\S+)")
_USE = re.compile(r"(.+?):(\d+) (\w+) ([\w?]+(?:\.|::))?(\w+) in (\S+)")
_LINK = re.compile(r"(.+?):\d+ imports (.+\.(?:py|rs))(?: \((.*)\))?")
_SOURCE = "|"


class GraphPolicy:
    def __init__(self, talk: Conversation, query: Query, dice: Random, server: str) -> None:
        self._talk = talk
        self._query = query
        self._dice = dice
        self._server = server
        self._gives_source = False

    def definitions(self, names: Sequence[str]) -> list[Site]:
        return [site for site in self._sites("search", names=list(names)) if site.name in names]

    def members(self, owner: str) -> list[Site]:
        return [site for site in self._sites("search", names=[f"{owner}.*"]) if site.owner == owner]

    def uses(self, names: Sequence[str], roles: Sequence[str]) -> list[Site]:
        tool = "implementors" if "implement" in roles else "callers" if "call" in roles else "refs"
        options = {"role": list(roles) if tool == "refs" else None, "under": list(self._query.under)}
        if list(names) == [self._query.name] and self._dice.random() < 0.3:
            self.definitions(names)  # some people make sure of the name first
        found = (self._sites(tool, names=batch, **options) for batch in batches(names, self._dice))
        return sorted({site for sites in found for site in sites})

    def importers(self, paths: Sequence[str]) -> list[Link]:
        return self._links(paths, "importers")

    def imports(self, paths: Sequence[str]) -> list[Link]:
        return self._links(paths, "imports")

    def declarations(self, use: Site) -> str:
        if not self._gives_source or use.qualname == MODULE:
            return ""
        source = self._source(f"{use.path}:{use.qualname}")
        if use.owner and f"self.{use.qualifier}" in source:
            return self._source(f"{use.path}:{use.owner}")
        return source

    def _ask(self, tool: str, **arguments: Any) -> list[str]:
        lines = list(self._talk.lines(f"mcp__{self._server}__{tool}", **arguments))
        self._gives_source |= any(line.startswith(_SOURCE) for line in lines)
        return lines

    def _source(self, symbol: str) -> str:
        return "\n".join(line[1:] for line in self._ask("show", names=[symbol]) if line.startswith(_SOURCE))

    def _pointers(self, tool: str, **arguments: Any) -> list[str]:
        return [line for line in self._ask(tool, **arguments) if not line.startswith(_SOURCE)]

    def _sites(self, tool: str, **arguments: Any) -> Iterator[Site]:
        for line in self._pointers(tool, **arguments):
            if found := _DEFINITION.fullmatch(line):
                yield Site(found[1], int(found[2]), DEFINITION, split_name(found[3])[1], "", found[3])
            elif found := _USE.fullmatch(line):
                yield Site(found[1], int(found[2]), found[3], found[5], found[4] or "", found[6])

    def _links(self, paths: Sequence[str], direction: str) -> list[Link]:
        return [
            Link(found[1], found[2], tuple(found[3].split(", ")) if found[3] else ())
            for batch in batches(paths, self._dice)
            for line in self._pointers("deps", paths=batch, direction=direction)
            if (found := _LINK.fullmatch(line))
        ]
