"""Codex, in a home of its own that holds our settings and a link to the user's login."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from graphbench.harness.processes.environment import SYSTEM_FOLDERS, is_within, without_hidden
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import Output
from graphbench.harness.providers.agent import (
    SERVER_CALL_SECONDS,
    SERVER_START_SECONDS,
    Agent,
    Launch,
    Login,
    Request,
)
from graphbench.harness.providers.codex.login import find_login, users_home, variables
from graphbench.harness.providers.config_files import merged
from graphbench.harness.providers.replies import status_by_replies, with_copied_replies
from graphbench.harness.treatments.servers import Endpoint
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider, Server
from graphbench.store.cache import Cache
from graphbench.transcripts.events import as_lines, mapping
from graphbench.transcripts.neutral import Transcript

_FLAGS = ("exec", "--json", "--skip-git-repo-check", "--strict-config", "--ignore-rules")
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
    "project_root_markers": [],  # or skills above the workspace would be found
    "tools": {"experimental_request_user_input": {"enabled": False}},
}
# With `omit_tools_from` below, the shell and the server's tools are all plain tools, described up front.
_PLAIN_SHELL = {"direct_only_tool_namespaces": ["functions"], "excluded_tool_namespaces": ["clock"]}
_HELPER_SECONDS = 120
_NO_SANDBOX = re.compile(r"^bwrap: .*", re.MULTILINE)
# Codex would protect these folders, and words that refusal like one of a patch outside the workspace.
_WORKSPACE = (".", ".codex", ".agents", ".aws", ".git")
_REJECTED_PATCH = re.compile(r"patch rejected(?!: writing outside of the project).*")
_SETTING_VARIABLES = {"OPENAI_MODEL": "model", "CODEX_MODEL": "model"}
_SETTING_OPTIONS = {"model": "model", "model_reasoning_effort": "effort"}
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": "direct",
    "apply_patch_tool_type": None,
    "supports_search_tool": False,
    "experimental_supported_tools": [],
}
_INSTALLATIONS: Cache[tuple[list[str], str | None]] = Cache()


class Codex(Agent):
    kind = dialect = "codex"
    program = ("codex",)
    default_model = "gpt-6.2-sol"
    default_effort = "medium"
    model_variable = "GRAPH_CODEX_MODEL"
    tested_version = "0.177.3"
    never_reports_cost = True
    setting_variables = _SETTING_VARIABLES
    has_own_home = ignores_project_files = True
    project_files = ("AGENTS.md", "AGENTS.override.md", ".codex", ".agents")
    home_settings = (".codex", ".agents")
    settings_files = ("config.toml", "AGENTS.md")
    no_server = re.compile(r"MCP servers? .{0,80}failed to initialize")
    lost_server = re.compile(r"(?s)tool call (?:error|failed).*Caused by:\s+Transport (?:closed|send error)")
    no_sandbox = re.compile(r"bwrap: ")
    broken_reply = re.compile(r"stream closed before response\.completed")

    def launch(self, request: Request) -> Launch:
        # No flag keeps the AGENTS.md in the user's own home from the model.
        home = request.scratch / "codex"
        home.mkdir()
        saved = users_home(request.env) / "auth.json"
        env = {**request.env, "CODEX_HOME": str(home)}
        command = [*request.command, *_FLAGS, "-m", str(request.provider.model)]
        config = self._config(request, env) | {"skills": _skills(request, home / "skills")}
        if request.equipment.instructions:
            (home / "AGENTS.md").write_text(request.equipment.instructions, encoding="utf-8")
        if request.judging:
            config |= _as_judge(request, env, request.judging.instructions)
            (schema := request.scratch / "schema.json").write_text(json.dumps(request.judging.schema))
            command += ["--output-schema", str(schema)]
        if saved.exists():  # a copy would go stale: refresh tokens work once
            (home / "auth.json").symlink_to(saved.resolve())
        try:
            text = tomli_w.dumps(merged(request.provider.options, merged(request.login.settings, config)))
        except TypeError as error:
            raise GraphbenchError(f"`options` cannot be written as TOML ({error})") from error
        (home / "config.toml").write_text(text, encoding="utf-8", errors="replace")
        return Launch([*command, "-"], request.prompt, env, finish=partial(_with_tokens, home))

    def _config(self, request: Request, env: dict[str, str]) -> dict[str, Any]:
        has_shell, is_full = self.runs_commands(request.arm), request.can_edit or request.arm.has_shell
        installation, refusal = _INSTALLATIONS.get(request.command, (), lambda: _installation(request, env))
        if len(installation) == 1:  # it was interrupted or it failed, so the next run asks again
            _INSTALLATIONS.put(request.command, None, (installation, refusal))
        if has_shell and refusal:
            # The model would answer without its shell, and that would count against the arm.
            raise GraphbenchError(
                f"Codex's sandbox cannot start, so its shell would not work ({refusal})",
                remedy="Allow user namespaces on this machine, until `codex sandbox -- true` succeeds.",
            )
        # The stock read-only sandbox lets the shell read the whole disk, answers included.
        toolchains = self.toolchains(request) if is_full or request.arm.programs else ()
        skills = [f"{env['CODEX_HOME']}/skills"] if request.arm.skills else ()
        access = _readable([*installation, *toolchains, *skills], request.hidden)
        access[":workspace_roots"] = dict.fromkeys(_WORKSPACE, "write") if request.can_edit else "read"
        # Codex adds its own `rg` to PATH.
        shell_env = {name: value for name, value in self.shell_environment(request).items() if name != "PATH"}
        if is_full:
            tmp = request.scope.temporary_folder()
            access[str(tmp)] = "write"
            shell_env |= {"TMPDIR": str(tmp), "HOME": str(tmp)}
        features = dict.fromkeys(_FEATURES_OFF, False) | {"shell_tool": has_shell, "code_mode": _PLAIN_SHELL}
        return _SETTINGS | {
            "model_reasoning_effort": request.provider.effort,
            "developer_instructions": request.arm.system_prompt,
            "default_permissions": "bench",
            "permissions": {"bench": {"filesystem": access}},
            "shell_environment_policy": {"inherit": "core", "set": shell_env | request.scope.mark},
            "features": features | ({"omit_skill_descriptions": False} if skills else {}),
            "mcp_servers": {name: _server(request, name, server) for name, server in request.servers.items()},
        }

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        return variables(provider)

    def login_files(self, provider: Provider, arm: Arm) -> Sequence[str]:
        return [".aws"] * ("AWS_*" in variables(provider))

    def login(self, provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
        return find_login(provider, env, named)

    def own_tools(self, request: Request) -> tuple[str, ...]:
        shell = ("exec_command", "write_stdin") if self.runs_commands(request.arm) else ()
        return (*shell, *["apply_patch"] * request.can_edit)

    def runs_commands(self, arm: Arm) -> bool:
        return arm.has_files or arm.has_shell  # the shell is its only way to read files

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str | None:
        # Being `required`, an HTTP server that is down ends the run.
        answered = any(call.tool.startswith(f"mcp__{name}__") for call in transcript.calls)
        return "connected" if answered else status_by_replies(request, name)

    def unenforced(self, request: Request, transcript: Transcript) -> list[str]:
        # It sends a server's tools as a `namespace`, which llama-server and others drop without a word.
        return request.uncalled(request.servers, transcript) if request.login.is_custom else []

    def refused_edit(self, request: Request, transcript: Transcript, stderr: str) -> str | None:
        match = _REJECTED_PATCH.search(stderr)
        return match[0] if match else None

    def without_effect(self, provider: Provider) -> Iterator[tuple[str, str, str]]:
        yield from super().without_effect(provider)
        for option, key in _SETTING_OPTIONS.items():
            if provider.options.get(option) not in (None, getattr(provider, key)):
                yield "options", f"the option `{option}` would have no effect", f"Remove it, and set `{key}`."
        if provider.base_url and (both := provider.options.keys() & {"model_provider", "openai_base_url"}):
            yield "options", f"the option `{min(both)}` competes with `base_url`", "Keep one of them."

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        yield from super().cannot_give(arm, servers)
        if arm.skills and not self.runs_commands(arm):
            yield "skills", "Add `files` or `shell` to the arm's tools: Codex reaches them through its shell."


def _with_tokens(home: Path, output: Output) -> Output:
    """A turn that fails or is cut off prints no usage, but the session's log has the totals so far."""
    if b'"type":"turn.completed"' in output.stdout:
        return output
    totals = None
    for log in home.glob("sessions/**/*.jsonl"):
        for line in (line for line in log.read_bytes().splitlines() if b'"total_token_usage"' in line):
            with suppress(ValueError):
                info = mapping(mapping(mapping(json.loads(line)).get("payload")).get("info"))
                totals = info.get("total_token_usage") or totals
    if not totals:
        return output
    added = b"\n" * (not output.stdout.endswith(b"\n")) + as_lines([{"type": "turn.usage", "usage": totals}])
    return replace(output, stdout=output.stdout + added)


def _skills(request: Request, folder: Path) -> dict[str, Any]:
    # `$name` in a prompt sends a skill to the model even when none is listed, so the corpus's are turned off.
    theirs = (
        path for top in (".agents", ".codex") for path in _skill_files(request.workspace / top / "skills")
    )
    return {
        "include_instructions": bool(request.equipment.copy_skills(folder)),
        "bundled": {"enabled": False},
        "config": [{"path": path, "enabled": False} for path in theirs],
    }


def _skill_files(folder: Path) -> Iterator[str]:
    seen = set()
    for top, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(top)) in seen:
            folders.clear()
        elif "SKILL.md" in files:
            yield os.path.realpath(f"{top}/SKILL.md")
        seen.add(real)


def _readable(needed: Sequence[str], hidden: Collection[str]) -> dict[str, Any]:
    """`:minimal` has the system's folders, and with them a checkout in /usr/src.

    Nothing in a denied folder can be opened again, so its parts are denied, and no link there can be mounted.
    """
    exposed = [one for one in hidden if is_within(one, SYSTEM_FOLDERS)]
    outermost = (one for one in exposed if not is_within(os.path.dirname(one), exposed))
    denied = (one for one in without_hidden(outermost, needed) if not os.path.islink(one))
    read = (one for one in needed if not (is_within(one, exposed) and os.path.islink(one)))
    return dict.fromkeys((":minimal", *read), "read") | dict.fromkeys(denied, "deny")


def _server(request: Request, name: str, server: Program | Endpoint) -> dict[str, Any]:
    if isinstance(server, Endpoint):
        entry: dict[str, Any] = {"url": server.url, "http_headers": server.headers}
    else:
        entry = with_copied_replies(request, name, server).as_server() | {"cwd": str(request.workspace)}
    return entry | {
        "required": True,
        "startup_timeout_sec": SERVER_START_SECONDS,
        "tool_timeout_sec": SERVER_CALL_SECONDS,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred", "code_mode"],
    }


def _as_judge(request: Request, env: dict[str, str], instructions: str) -> dict[str, str]:
    """Only an edited catalogue of models takes away the last of Codex's tools."""
    command = [*request.command, "debug", "models", "--bundled"]
    output = request.scope.run(command, cwd=request.scratch, env=env, timeout=_HELPER_SECONDS)
    (prompt := request.scratch / "judge.md").write_text(instructions, encoding="utf-8")
    try:
        models = [model | _NO_TOOLS for model in json.loads(output.stdout)["models"]]
    except (ValueError, LookupError, TypeError):
        raise GraphbenchError(f"Codex did not list its models: {output.stderr[-300:]}") from None
    if all(model.get("slug") != request.provider.model for model in models):
        models.append(models[0] | {"slug": request.provider.model})
    (catalogue := request.scratch / "models.json").write_text(json.dumps({"models": models}))
    return {"model_instructions_file": str(prompt), "model_catalog_json": str(catalogue)}


def _installation(request: Request, env: dict[str, str]) -> tuple[list[str], str | None]:
    """What the sandbox must read to start Codex's own helpers, and why it cannot start, if so.

    The program on PATH is often a shim, so we ask: Codex adds a folder of its installation to a shell's PATH.
    """
    command = [*request.command, "sandbox", "--", "/bin/sh", "-c", 'printf %s "$PATH"']
    output = request.scope.run(command, cwd=request.scratch, env=env, timeout=_HELPER_SECONDS)
    folders = map(Path, os.fsdecode(output.stdout).split(os.pathsep))
    found = [str(folder.parent) for folder in folders if folder.name == "codex-path"]
    refusal = _NO_SANDBOX.search(output.stderr) if output.exit_code else None
    return [os.path.realpath(request.command[0]), *found[:1]], refusal[0] if refusal else None
