"""The kinds of provider: how each agent is started with exactly one arm's tools."""

from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.model.registry import Registry

__all__ = ["AGENTS", "Agent", "Launch", "Request"]

AGENTS: Registry[type[Agent]] = Registry(
    "kind of provider",
    {
        "claude": f"{__name__}.claude:Claude",
        "codex": f"{__name__}.codex:Codex",
        "scripted": f"{__name__}.command:Scripted",
        "command": f"{__name__}.command:Command",
    },
    group="graphbench.providers",
)
