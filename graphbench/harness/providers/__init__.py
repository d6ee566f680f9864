"""The kinds of provider: how each agent is started with exactly one arm's tools."""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import entry_points

from graphbench.harness.providers.agent import Agent
from graphbench.harness.providers.command import Command, PlugIn
from graphbench.harness.providers.plain import PROMPT, Plain
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.settings import Provider

_ENTRY_POINTS = "graphbench.providers"


@cache
def built_in() -> dict[str, Agent]:
    """Each class in this package's modules that names a `kind`."""
    modules = (importlib.import_module(f"{__name__}.{one.name}") for one in pkgutil.iter_modules(__path__))
    classes = {one for module in modules for one in vars(module).values() if isinstance(one, type)}
    agents = {one.kind: one() for one in classes if issubclass(one, Agent) and "kind" in vars(one)}
    return dict(sorted(agents.items()))


def presets() -> list[str]:
    """The kinds that know their agent's program."""
    return [kind for kind, agent in built_in().items() if agent.tested_version]


def find_agent(provider: Provider) -> Agent:
    if provider.kind == Command.kind and any(PROMPT in word for word in provider.command):
        return Plain(provider.command)
    if provider.kind in built_in():
        return built_in()[provider.kind]
    installed = {point.name: point.value for point in entry_points(group=_ENTRY_POINTS)}
    if provider.kind not in installed:
        remedy = suggest(str(provider.kind), [*built_in(), *installed])
        raise GraphbenchError(f"unknown kind of provider '{provider.kind}'", remedy=remedy)
    return PlugIn(installed[provider.kind])
