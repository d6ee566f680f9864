"""Claude Code, with an allow-list of tools and none of the user's set-up but the login."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from graphbench.harness.processes.environment import SYSTEM_FOLDERS
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.processes.scrubbing import is_secret
from graphbench.harness.providers.agent import (
    SERVER_CALL_SECONDS,
    SERVER_START_SECONDS,
    Agent,
    Launch,
    Request,
    ServerTool,
)
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider, Server
from graphbench.transcripts.events import mapping
from graphbench.transcripts.neutral import Transcript

_FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    # --restricted drops CLAUDE.md, hooks and memory, and confines the file tools to the workspace.
    *("--restricted", "--strict-mcp-config", "--permission-mode", "dontAsk"),
)
_DEFAULTS = {
    "MCP_TIMEOUT": str(SERVER_START_SECONDS * 1000),
    "MCP_TOOL_TIMEOUT": str(SERVER_CALL_SECONDS * 1000),
}
_FIXED = {
    # Otherwise MCP tools sit behind a search while file tools are at hand.
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # The default is ten, even for a bad login, and the waits would count as the run's time.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
}
_LOGIN = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_*BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"),
    *("ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_IDENTITY_*", "ANTHROPIC_FEDERATION_*"),
    *("ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_WORKSPACE_ID", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_*TOKEN"),
    *(
        "CLAUDE_CODE_CLIENT_CERT",
        "CLAUDE_CODE_CLIENT_KEY*",
        "CLAUDE_CODE_CERT_STORE",
        "CLAUDE_CODE_SKIP_*_AUTH",
    ),
    # The user's choice to send nothing home.
    *("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
    "CLAUDE_CODE_USE_GATEWAY",
)
# The credentials of a cloud pass only when its switch is on.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*", "ANTHROPIC_BEDROCK_*"),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("AWS_*", "ANTHROPIC_AWS_*"),
    "CLAUDE_CODE_USE_VERTEX": (
        *("GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
        *("ANTHROPIC_VERTEX_*", "ANTHROPIC_GOOGLE_*"),
    ),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*", "IDENTITY_*", "MSI_*", "ANTHROPIC_FOUNDRY_*"),
}
_ONLY_OUR_SKILLS = {
    "disableBundledSkills": True,
    "enabledPlugins": {"cc-plugin-plugin-authoring@builtin": False},
}
_SANDBOX_PROGRAMS = ("bwrap", "socat")
_LONGEST_TOOL_NAME = 128
_PARAMETER = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


class Claude(Agent):
    dialect = "claude"
    program = ("claude",)
    default_model = "claude-sonnet-5-6"
    default_effort = "medium"
    model_variable = "GRAPH_CLAUDE_MODEL"
    tested_version = "2.1.358"
    unused_keys = ("options",)
    has_known_environment = True
    login_files = (
        *(".claude", ".config/anthropic", "Library/Keychains"),
        *(".aws", ".config/gcloud", ".azure"),
    )
    copied_files = (".claude.json",)

    def launch(self, request: Request) -> Launch:
        provider, env = request.provider, {**_DEFAULTS, **request.env, **_FIXED}
        command = [
            *request.command,
            *_FLAGS,
            "--model",
            str(provider.model),
            "--effort",
            str(provider.effort),
        ]
        command += ["--tools", ",".join(self.own_tools(request))]
        approved = [f"mcp__{name}" for name in request.servers] + ["Bash"] * request.arm.has_shell
        if request.may_edit and request.arm.has_files:
            approved.append("Edit(./**)")  # the rule for every tool that writes
        settings: dict[str, Any] = {}
        # The file tools can read this folder, so it holds nothing else.
        given = request.scratch / "project"
        if request.equipment.instructions:
            _write(given / "CLAUDE.md", request.equipment.instructions)
            env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
        if request.equipment.copy_skills(given / "skills"):
            _write(given / ".claude-plugin" / "plugin.json", json.dumps({"name": "project"}))
            command += ["--plugin-dir", str(given)]
            approved.append("Skill")
            settings |= _ONLY_OUR_SKILLS
        else:
            command.append("--disable-slash-commands")
        if given.exists():
            command += ["--add-dir", str(given)]
        if approved:
            command += ["--allowed-tools", ",".join(approved)]
        if request.arm.has_shell:
            tmp = request.scope.temporary_folder()
            # By default, the shells of all a user's runs would share one folder.
            env |= {"TMPDIR": str(tmp), "CLAUDE_CODE_TMPDIR": str(tmp)}
            settings["sandbox"] = self._sandbox(request, given, tmp)
        if request.judging:
            command += ["--json-schema", json.dumps(request.judging.schema)]
        # Files, since every user can see arguments, and a server's entry may hold a key.
        files = {
            "append-system-prompt-file": request.arm.system_prompt,
            "system-prompt-file": request.judging and request.judging.instructions,
            "mcp-config": request.servers and json.dumps({"mcpServers": _servers(request)}),
            "settings": settings and json.dumps(settings),
        }
        for flag, text in files.items():
            if text:
                command += [f"--{flag}", _write(request.scratch / f"{flag}.json", str(text))]
        # Or a task about `/usage` would be taken for the command of that name, and reach no model.
        prompt = f"\n{request.prompt}" if request.prompt.startswith("/") else request.prompt
        return Launch(command, prompt, env)

    def _sandbox(self, request: Request, given: Path, tmp: Path) -> dict[str, Any]:
        """--restricted does not confine the shell."""
        helpers = (shutil.which(name, path=request.env.get("PATH")) for name in _SANDBOX_PROGRAMS)
        own = [os.path.realpath(program) for program in (request.command[0], *filter(None, helpers))]
        folders = map(str, (request.workspace, given, tmp))
        kept = self.shell_environment(request)
        return {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {
                "denyRead": ["/"],
                "allowRead": [*SYSTEM_FOLDERS, *folders, *own, *self.toolchains(request)],
                "denyWrite": [str(given), *([] if request.may_edit else [str(request.workspace)])],
            },
            "credentials": {
                "envVars": [{"name": name, "mode": "deny"} for name in request.env if name not in kept]
            },
        }

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        chosen = (switch for switch in _CLOUDS if switch in os.environ or switch in provider.env)
        return (*_LOGIN, *(pattern for switch in chosen for pattern in (switch, *_CLOUDS[switch])))

    def own_tools(self, request: Request) -> tuple[str, ...]:
        arm = request.arm
        files = ("Read", "Grep", "Glob", *(("Edit", "Write") if request.may_edit else ()))
        return (*(files if arm.has_files else ()), *["Bash"] * arm.has_shell, *["Skill"] * bool(arm.skills))

    def server_status(self, request: Request, transcript: Transcript, name: str) -> str:
        # Claude Code goes on without a server that failed, and exits 0.
        return transcript.servers.get(name, "absent")

    def refused_edit(self, request: Request, transcript: Transcript, stderr: str) -> str | None:
        edits = (call for call in transcript.denied if call.tool in ("Edit", "Write"))
        paths = (request.workspace / str(mapping(call.input).get("file_path", "/")) for call in edits)
        inside = (os.path.relpath(path, request.workspace) for path in paths)
        return next((path for path in inside if path.split(os.sep)[0] != ".."), None)

    def cannot_give(self, arm: Arm, servers: Mapping[str, Server]) -> Iterator[tuple[str, str]]:
        if arm.programs and not arm.has_shell:
            yield "programs", "Add `shell` to the arm's tools, so that the agent can run them."
        if fixed := [name for name in arm.env if name in _FIXED]:
            yield "env", f"Remove {fixed[0]}: graphbench sets it, to keep the arms comparable."

    def dropped_tools(self, server: str, tools: Sequence[ServerTool]) -> Iterator[str]:
        seen: dict[str, str] = {}
        for tool in tools:
            name = _offered_name(server, tool.name)
            if len(name) > _LONGEST_TOOL_NAME:
                yield f"{tool.name!r} (with the server's name, it is over {_LONGEST_TOOL_NAME} characters)"
            elif name in seen:
                yield f"{tool.name!r} (it would get the same name as {seen[name]!r})"
            elif odd := [key for key in tool.parameters if not _PARAMETER.fullmatch(key)]:
                yield f"{tool.name!r} (its parameter {odd[0]!r} must be 1 to 64 letters, digits, _, . or -)"
            seen.setdefault(name, tool.name)

    def check_shell(self, env: Mapping[str, str], scope: ProcessScope) -> None:
        if os.uname().sysname != "Linux":
            return
        bwrap, socat = (shutil.which(name, path=env.get("PATH")) for name in _SANDBOX_PROGRAMS)
        if not bwrap or not socat:
            raise GraphbenchError(
                f"its shell needs a sandbox, and {'socat' if bwrap else 'bwrap'} was not found on PATH",
                remedy="Install the packages bubblewrap and socat.",
            )
        trial = [bwrap, "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "/bin/sh", "-c", ":"]
        output = scope.run(trial, cwd=scope.folder, env=env, timeout=60)
        if output.exit_code:
            raise GraphbenchError(
                f"its shell's sandbox cannot start ({output.stderr[-300:]})",
                remedy="Allow user namespaces on this machine.",
            )

    def warnings(self, env: Mapping[str, str]) -> list[str]:
        if env.get("ANTHROPIC_API_KEY"):
            return ["ANTHROPIC_API_KEY is set, so runs are billed to that key and not to a subscription"]
        return []


def _offered_name(server: str, tool: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", f"mcp__{server}__{tool}")


def _servers(request: Request) -> dict[str, Any]:
    # A stdio server inherits Claude Code's environment, login included.
    no_keys = dict.fromkeys(filter(is_secret, request.env), "")
    return {
        name: Program(server.command, {**no_keys, **server.env}).as_server()
        if isinstance(server, Program)
        else {"type": "http", **server.as_server()}
        for name, server in request.servers.items()
    }


def _write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
    return str(path)
