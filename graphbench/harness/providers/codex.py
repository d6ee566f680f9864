"""Codex, in a home of its own that holds our settings and a link to the user's login."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from graphbench.harness.execution.programs import Program
from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.model.errors import GraphbenchError
from graphbench.transcripts.events import mapping
from graphbench.transcripts.neutral import Transcript

_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--strict-config", "--ignore-rules")
_FEATURES_OFF = (
    *("view_image", "goals", "sleep_tool", "image_generation", "tool_suggest", "plugins", "apps", "hooks"),
    "unbounded_connection_retries",
)
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "check_for_update_on_startup": False,
    "agents": {"enabled": False},
    "skills": {"include_instructions": False},
    "tools": {"experimental_request_user_input": {"enabled": False}},
}
# With `omit_tools_from` below, the shell and the server's tools are all plain tools, described up front.
_PLAIN_SHELL = {"direct_only_tool_namespaces": ["functions"], "excluded_tool_namespaces": ["clock"]}
_START_SECONDS = 120
_LISTED_TOOLS = re.compile(rb'"tools"\s*:\s*\[')
_NO_SANDBOX = re.compile(r"^bwrap: .*", re.MULTILINE)
_INSTALLATIONS: dict[tuple[str, ...], list[str]] = {}


class Codex(Agent):
    dialect = "codex"
    program = ("codex",)
    default_model = "gpt-6.2-sol"
    default_effort = "medium"
    model_variable = "GRAPH_CODEX_MODEL"
    tested_version = "0.177.3"
    never_reports_cost = True

    def launch(self, request: Request) -> Launch:
        # No flag keeps the AGENTS.md in the user's own home from the model.
        home = request.scratch / "codex"
        home.mkdir()
        usual_home = request.env.get("CODEX_HOME") or Path(request.env.get("HOME") or Path.home(), ".codex")
        env = {**request.env, "CODEX_HOME": str(home)}
        settings = _merged(request.options, _config(request, _installation(request, env)))
        login = Path(usual_home, "auth.json").absolute()
        if login.exists():
            (home / "auth.json").symlink_to(login)  # a copy would go stale: refresh tokens work once
        (home / "config.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
        command = [*request.command, *_FLAGS, "-m", str(request.model), "-"]
        return Launch(command, request.prompt, env)

    def file_tools(self, request: Request) -> tuple[str, ...]:
        return ("exec_command", "write_stdin", *(("apply_patch",) if request.may_edit else ()))

    def server_status(self, request: Request, transcript: Transcript, name: str) -> str:
        replies = _replies(request, name)
        answered = any(call.tool.startswith(f"mcp__{name}__") for call in transcript.calls)
        listed = replies.exists() and _LISTED_TOOLS.search(replies.read_bytes())
        return "connected" if answered or listed else "it never listed its tools"


def _config(request: Request, installation: list[str]) -> dict[str, Any]:
    has_files = request.arm.has_files
    # The stock read-only sandbox lets the shell read the whole disk, answers included.
    readable = dict.fromkeys((":minimal", *installation), "read")
    readable[":workspace_roots"] = "write" if request.may_edit and has_files else "read"
    features = dict.fromkeys(_FEATURES_OFF, False) | {"shell_tool": has_files, "code_mode": _PLAIN_SHELL}
    return _SETTINGS | {
        "model_reasoning_effort": request.effort,
        "developer_instructions": request.nonce,
        "default_permissions": "bench",
        "permissions": {"bench": {"filesystem": readable}},
        "features": features,
        "mcp_servers": {name: _server(request, name, server) for name, server in request.servers.items()},
    }


def _server(request: Request, name: str, server: Program) -> dict[str, Any]:
    # Codex's stream says nothing of a server's state, so a copy of its replies proves that it connected.
    copying = ("/bin/sh", "-c", '"$@" | tee "$0"', str(_replies(request, name)))
    return Program((*copying, *server.command), server.env).as_server() | {
        "cwd": str(request.workspace),
        "required": True,
        "startup_timeout_sec": _START_SECONDS,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred", "code_mode"],
    }


def _replies(request: Request, name: str) -> Path:
    return request.scratch / f"{name}.replies"


def _installation(request: Request, env: dict[str, str]) -> list[str]:
    """What the sandbox must read to start Codex's own helpers.

    The program on PATH is often a shim, so we ask: Codex adds a folder of its installation to a shell's PATH.
    """
    if request.command in _INSTALLATIONS:
        return _INSTALLATIONS[request.command]
    command = [*request.command, "sandbox", "--", "/bin/sh", "-c", 'printf %s "$PATH"']
    output = request.scope.run(command, cwd=request.scratch, env=env, timeout=_START_SECONDS)
    folders = map(Path, os.fsdecode(output.stdout).split(os.pathsep))
    found = [str(folder.parent) for folder in folders if folder.name == "codex-path"]
    installation = [os.path.realpath(request.command[0]), *found[:1]]
    if not output.exit_code:
        _INSTALLATIONS[request.command] = installation
    elif request.arm.has_files and (refusal := _NO_SANDBOX.search(output.stderr)):
        # The model would answer without its shell, and that would count against the arm.
        raise GraphbenchError(
            f"Codex's sandbox cannot start, so its shell would not work ({refusal[0]})",
            remedy="Allow user namespaces on this machine, until `codex sandbox -- true` succeeds.",
        )
    return installation


def _merged(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Ours win, so that no option undoes an arm. TOML has no null, so such keys are left out."""
    return {
        key: _merged(mapping(theirs.get(key)), ours.get(key, {})) if isinstance(value, dict) else value
        for key, value in {**theirs, **ours}.items()
        if value is not None
    }
