"""From a query to an answer, by way of whatever the arm's policy can find."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphbench.scripted.namesakes import Namesakes
from graphbench.scripted.policy import DEFINITION, Policy, Site, module_name, split_name
from graphbench.scripted.query import FILE_KINDS, Query

_ROLES = {
    "callers": ("call", "construct"),
    "constructions": ("construct",),
    "matches": ("match",),
    "implementors": ("implement",),
    "references": (),
}


class Symbol(NamedTuple):
    """An empty owner or path stands for any."""

    owner: str
    name: str
    path: str

    def is_defined_by(self, site: Site) -> bool:
        is_owned = self.owner in ("", site.owner or module_name(site.path))
        return site.name == self.name and is_owned and self.path in ("", site.path)


def answer(query: Query, policy: Policy) -> list[str]:
    if query.find in FILE_KINDS:
        return [query.item(path, 0, "") for path in sorted(_linked_files(query, policy))]
    symbol = Symbol(query.owner, query.name, query.path)
    if query.find == "definitions":
        sites = [site for site in policy.definitions([query.name]) if symbol.is_defined_by(site)]
    elif query.find == "members":
        sites = [site for site in policy.members(query.name) if query.path in ("", site.path)]
    else:
        sites = list(_uses_within_depth(symbol, query, policy))
    items = (
        query.item(site.path, site.line, site.qualname) for site in sorted(sites) if query.covers(site.path)
    )
    return list(dict.fromkeys(items))


def _linked_files(query: Query, policy: Policy) -> set[str]:
    seen, frontier = {query.path}, [query.path]
    for _ in range(query.depth):
        if query.find == "importers":
            reached = {link.path for link in policy.importers(frontier)}
        else:
            reached = {link.target for link in policy.imports(frontier)}
        frontier = sorted(filter(query.covers, reached - seen))
        seen.update(frontier)
        if not frontier:
            break
    return seen - {query.path}


def _uses_within_depth(symbol: Symbol, query: Query, policy: Policy) -> Iterator[Site]:
    namesakes, seen, frontier = Namesakes(policy), {symbol}, [symbol]
    for _ in range(query.depth):
        sites = policy.uses(sorted({symbol.name for symbol in frontier}), _ROLES[query.find])
        found = [use for symbol in frontier for use in _uses_of(symbol, sites, query, namesakes)]
        yield from found
        containers = {_container(use, query) for use in found}
        frontier = sorted(symbol for symbol in containers - seen if symbol.name.isidentifier())
        seen.update(frontier)
        if not frontier:
            break


def _container(use: Site, query: Query) -> Symbol:
    owner, name = split_name(use.qualname)
    if name == "__init__" and owner:
        return Symbol("", owner, use.path)  # it is called by the name of its class
    # An impl may stand in another file than its type.
    return Symbol(owner, name, "" if query.find == "implementors" and use.path.endswith(".rs") else use.path)


def _uses_of(symbol: Symbol, sites: Sequence[Site], query: Query, namesakes: Namesakes) -> Iterator[Site]:
    defined = [site for site in sites if site.role == DEFINITION and site.name == symbol.name]
    wanted = [site for site in defined if symbol.is_defined_by(site)]
    if symbol.path and not symbol.owner:
        wanted = [site for site in wanted if not site.owner] or wanted
    rivals = [site for site in defined if site not in wanted]
    careful = symbol.name == query.name and bool(query.path)
    for use in sites:
        if use.role == DEFINITION or use.name != symbol.name or not query.covers(use.path):
            continue
        if not wanted:  # defined outside the workspace, as `json.loads` is
            if not symbol.path and symbol.owner in ("", use.qualifier):
                yield use
        elif any(namesakes.means(use, site, rivals, careful=careful) for site in wanted):
            yield use
