"""Claude Code, with an allow-list of tools and none of the user's set-up but the login."""

import json
import os
import re
import shutil
import signal
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.processes.environment import SYSTEM_FOLDERS, without_hidden
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.providers.agent import (
    SERVER_CALL_SECONDS,
    SERVER_START_SECONDS,
    Agent,
    Launch,
    Login,
    Request,
    ServerTool,
)
from graphbench.harness.providers.claude.login import CREDENTIALS, cloud_folders, find_login, variables
from graphbench.harness.providers.config_files import write
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider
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
_SETTING_VARIABLES = {"ANTHROPIC_MODEL": "model", "CLAUDE_CODE_EFFORT_LEVEL": "effort"}
# Without these, five subagents of its own come along, and a run may end twice.
_ONLY_OUR_SUBAGENTS = {
    "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}
_ALIASES = {"Task": "Agent"}
_ATTACHMENT = re.compile(r"""(?<!\S)@"?(?:\./)?([^\s"#]+)""")
_ONLY_OUR_SKILLS = {
    "disableBundledSkills": True,
    "enabledPlugins": {"cc-plugin-plugin-authoring@builtin": False},
}
_SANDBOX_PROGRAMS = ("bwrap", "socat")
_LONGEST_TOOL_NAME = 128
_PARAMETER = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


class Claude(Agent):
    kind = dialect = "claude"
    program = ("claude",)
    default_model = "claude-sonnet-5-6"
    default_effort = "medium"
    model_variable = "GRAPH_CLAUDE_MODEL"
    tested_version = "2.1.358"
    unused_keys = ("options",)
    efforts = ("low", "medium", "high", "xhigh", "max")
    fixed_variables = _FIXED
    setting_variables = _SETTING_VARIABLES
    has_own_home = ignores_project_files = takes_plugins = True
    copied_files = (".claude.json",)
    project_files = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".mcp.json", ".claude")
    home_settings = (".claude", ".claude.json")
    settings_files = ("settings.json", "CLAUDE.md", "plugins/installed_plugins.json")
    tool_aliases = _ALIASES
    no_sandbox = re.compile(r"Sandbox is required but failed|(?:Exit code \d+\n)?bwrap: ")
    broken_reply = re.compile(r"empty or malformed response|stream ended|Failed to parse JSON", re.IGNORECASE)
    off_schema = "error_max_structured_output_retries"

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
        tools = self.own_tools(request)
        command += ["--tools", ",".join(tools)]
        approved = [f"mcp__{name}" for name in request.servers]
        approved += [tool for tool in tools if tool in ("Bash", "Skill", "Agent")]
        if request.may_edit and request.arm.has_files:
            approved.append("Edit(./**)")  # the rule for every tool that writes
        settings = dict(request.login.settings)
        # The file tools can read this folder, so it holds nothing else.
        given = request.scratch / "project"
        if request.equipment.instructions:
            write(given / "CLAUDE.md", request.equipment.instructions)
            env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
        if request.equipment.copy_skills(given / "skills"):
            write(given / ".claude-plugin" / "plugin.json", json.dumps({"name": "project"}))
            command += ["--plugin-dir", str(given)]
        if "Skill" in tools:
            settings |= _ONLY_OUR_SKILLS
        else:
            command.append("--disable-slash-commands")
        if given.exists():
            command += ["--add-dir", str(given)]
        plugins = [plugin.folder for plugin in request.equipment.plugins.values()]
        for folder in plugins:
            command += ["--plugin-dir", str(folder), "--add-dir", str(folder)]
        logins = []
        if plugins:
            command.append("--include-hook-events")
            env |= _ONLY_OUR_SUBAGENTS
            logins = _without_own_folder(env)
        if approved:
            command += ["--allowed-tools", ",".join(approved)]
        nested_by_root = request.arm.has_shell and request.is_confined and os.geteuid() == 0
        if request.arm.has_shell:
            tmp = request.scope.temporary_folder()
            # By default, the shells of all a user's runs would share one folder.
            env |= {"TMPDIR": str(tmp), "CLAUDE_CODE_TMPDIR": str(tmp)}
            settings["sandbox"] = self._sandbox(request, [given, *plugins], tmp)
            if nested_by_root:  # it cannot mount another /proc, so it keeps that of the outer sandbox
                settings["sandbox"]["enableWeakerNestedSandbox"] = True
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
                command += [f"--{flag}", write(request.scratch / f"{flag}.json", str(text))]
        # Or a task about `/usage` would be taken for the command of that name, and reach no model.
        prompt = f"\n{request.prompt}" if request.prompt.startswith("/") else request.prompt
        # Only on SIGINT does it say what it has spent.
        return Launch(
            command, prompt, env, writes=logins, as_nobody=nested_by_root, stop_signal=signal.SIGINT
        )

    def _sandbox(self, request: Request, given: Sequence[Path], tmp: Path) -> dict[str, Any]:
        """--restricted does not confine the shell."""
        helpers = (shutil.which(name, path=request.env.get("PATH")) for name in _SANDBOX_PROGRAMS)
        own = [os.path.realpath(program) for program in (request.command[0], *filter(None, helpers))]
        folders = map(str, (request.workspace, *given, tmp))
        system = without_hidden(SYSTEM_FOLDERS, request.hidden)
        kept = self.shell_environment(request)
        return {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {
                "denyRead": ["/"],
                "allowRead": [*system, *folders, *own, *self.toolchains(request)],
                "denyWrite": [*map(str, given), *([] if request.may_edit else [str(request.workspace)])],
            },
            "credentials": {
                "envVars": [{"name": name, "mode": "deny"} for name in request.env if name not in kept]
            },
        }

    def needs_sandbox(self, arm: Arm) -> bool:
        return bool(arm.plugins)  # nothing of its own confines a hook

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        return variables(provider)

    def settings_in(self, name: str, content: bytes) -> object:
        if name != ".claude.json":
            return content
        try:
            state = json.loads(content)
            projects = {path: one.get("mcpServers") for path, one in state.get("projects", {}).items()}
            servers = {path: one for path, one in (projects | {"": state.get("mcpServers")}).items() if one}
            return servers, state.get("userID") or content, "oauthAccount" in state
        except (ValueError, AttributeError):
            return content

    def login_files(self, provider: Provider, arm: Arm) -> Sequence[str]:
        # The whole folder lets runs share the lock on a token's renewal. But a hook could read old sessions
        # there, and a plugin would keep its data from one run to the next.
        own = f".claude/{CREDENTIALS}" if arm.plugins else ".claude"
        return (own, ".config/anthropic", "Library/Keychains", *cloud_folders(provider))

    def login(self, provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
        return find_login(provider, env, named)

    def own_tools(self, request: Request) -> tuple[str, ...]:
        arm, plugins = request.arm, request.equipment.plugins.values()
        files = ("Read", "Grep", "Glob", *("Edit", "Write") * request.may_edit) * arm.has_files
        others = {
            "Bash": arm.has_shell,
            "Skill": arm.skills or any(plugin.has_skills for plugin in plugins),
            "Agent": any(plugin.has_subagents for plugin in plugins),
        }
        return (*files, *filter(others.get, others))

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str:
        # Claude Code goes on without a server that failed, and exits 0.
        return transcript.servers.get(name, "absent")

    def refused_edit(self, request: Request, transcript: Transcript, stderr: str) -> str | None:
        edits = (call for call in transcript.denied if call.tool in ("Edit", "Write"))
        paths = (request.workspace / str(mapping(call.input).get("file_path", "/")) for call in edits)
        inside = (os.path.relpath(path, request.workspace) for path in paths)
        return next((path for path in inside if path.split(os.sep)[0] != ".."), None)

    def prompt_problem(self, prompt: str, corpus: Snapshot) -> tuple[str, str] | None:
        for name in (word.rstrip(".,;:?!)") for word in _ATTACHMENT.findall(prompt)):
            if name in corpus.files:
                return f"Claude Code would attach @{name} even in an arm without file tools", "Drop the @."
        return None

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

    def check_machine(self, arms: Collection[Arm], env: Mapping[str, str], scope: ProcessScope) -> None:
        if os.uname().sysname != "Linux" or not any(arm.has_shell for arm in arms):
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


def _offered_name(server: str, tool: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", f"mcp__{server}__{tool}")


def _servers(request: Request) -> dict[str, Any]:
    return {
        name: request.without_login(server).as_server()
        if isinstance(server, Program)
        else {"type": "http", **server.as_server()}
        for name, server in request.servers.items()
    }


def _without_own_folder(env: dict[str, str]) -> list[Path]:
    """Move from the user's CLAUDE_CONFIG_DIR to the run's home. Gives the login that is linked there."""
    folder = env.pop("CLAUDE_CONFIG_DIR", None)
    if not folder or not (login := Path(folder, CREDENTIALS)).exists():
        return []
    link = Path(env["HOME"], ".claude", CREDENTIALS)
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(login)
    return [login]
