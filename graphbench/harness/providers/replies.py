"""Proof that a stdio server connected, for agents that do not say: a copy of what it replied."""

import re
from pathlib import Path

from graphbench.harness.processes.programs import Program
from graphbench.harness.providers.agent import Request

_LISTED_TOOLS = re.compile(rb'"tools"\s*:\s*\[')


def with_copied_replies(request: Request, name: str, server: Program) -> Program:
    copying = ("/bin/sh", "-c", '"$@" | tee "$0"', str(_copy(request, name)))
    return Program((*copying, *server.command), server.env)


def status_by_replies(request: Request, name: str) -> str | None:
    """None for an HTTP server."""
    if not isinstance(request.servers[name], Program):
        return None
    copy = _copy(request, name)
    listed = copy.is_file() and _LISTED_TOOLS.search(copy.read_bytes())
    return "connected" if listed else "it never listed its tools"


def _copy(request: Request, name: str) -> Path:
    return request.scratch / f"{name}.replies"
