"""The kinds of provider: how each agent is started with exactly one arm's tools."""

from importlib.metadata import entry_points

from graphbench.harness.providers.agent import Agent
from graphbench.harness.providers.claude import Claude
from graphbench.harness.providers.codex import Codex
from graphbench.harness.providers.command import Command, PlugIn, Scripted
from graphbench.model.errors import GraphbenchError, suggest

BUILT_IN: dict[str, Agent] = {
    "claude": Claude(),
    "codex": Codex(),
    "scripted": Scripted(),
    "command": Command(),
}
_ENTRY_POINTS = "graphbench.providers"


def find_agent(kind: str | None) -> Agent:
    if kind in BUILT_IN:
        return BUILT_IN[kind]
    installed = {point.name: point.value for point in entry_points(group=_ENTRY_POINTS)}
    if kind not in installed:
        remedy = suggest(str(kind), [*BUILT_IN, *installed])
        raise GraphbenchError(f"unknown kind of provider '{kind}'", remedy=remedy)
    return PlugIn(installed[kind])
