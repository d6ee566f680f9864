"""Gemini CLI, over ACP, in a home of its own that holds our settings and links to the user's login."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

import tomli_w

from graphbench.harness.processes.programs import Program
from graphbench.harness.providers.acp import Preset
from graphbench.harness.providers.acp_session import Session, server_tool
from graphbench.harness.providers.agent import NO_KEY, Login, Request
from graphbench.harness.providers.config_files import merged, read_settings, read_variables, write
from graphbench.model.arms import Arm
from graphbench.model.record import Usage
from graphbench.model.settings import Provider
from graphbench.transcripts.events import Event, as_text, count, mapping, mappings, text, total
from graphbench.transcripts.neutral import Call, Message, Transcript

_FILES = ("read_file", "grep_search", "glob", "list_directory")
_EDITS = ("replace", "write_file")
_SHELL = ("run_shell_command", "list_background_processes", "read_background_output")
_SKILL = "activate_skill"
# An allow-list would hide the servers' tools too.
_OTHERS = (
    *("read_many_files", "web_fetch", "google_web_search", "write_todos", "ask_user", "update_topic"),
    *("enter_plan_mode", "exit_plan_mode", "invoke_agent", "get_internal_docs", "complete_task"),
    *("list_mcp_resources", "read_mcp_resource"),
)
_OUR_NAMES = {"grep_search": "grep", "replace": "edit", _SKILL: "skill"}
_BUNDLED_SKILLS = ("skill-creator", "antigravity-support")
_SETTINGS = {
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "topicUpdateNarration": False},
    "privacy": {"usageStatisticsEnabled": False},
    "hooksConfig": {"enabled": False},
    "experimental": {"enableAgents": False},
    "advanced": {"ignoreLocalEnv": True},
    "tools": {"shell": {"enableInteractiveShell": False}},
    "model": {"disableLoopDetection": True},  # it asks a second model, whose tokens are not reported
}
_LOGIN = (
    *("GEMINI_API_KEY", "GEMINI_API_KEY_AUTH_MECHANISM", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_API_KEY"),
    *("GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_*_BASE_URL"),
)
_LOGIN_FILES = {
    "oauth-personal": (".gemini/oauth_creds.json", ".gemini/google_accounts.json"),
    "vertex-ai": (".config/gcloud",),
}
_ADDRESS = "GOOGLE_GEMINI_BASE_URL"
_NO_SERVER = "MCP issues detected"
_RETRY = re.compile(r"\[Retry \d|_\[Stream interrupted")
_SHELL_FAILED = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)


class Gemini(Preset):
    kind = "gemini"
    program = ("gemini",)
    default_model = "gemini-3.8-flash"
    tested_version = "0.72.0"
    efforts = ("minimal", "low", "medium", "high")
    # In a workspace that it does not trust, it drops the servers without a word.
    fixed_variables = MappingProxyType(
        {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
    )
    setting_variables = MappingProxyType({"GEMINI_MODEL": "model"})
    project_files = ("**/GEMINI.md", ".gemini", ".agents")
    home_settings = (".gemini", ".agents")
    settings_files = ("settings.json", "GEMINI.md", "AGENTS.md")
    broken_reply = re.compile(r"Incomplete JSON|not valid JSON|in JSON at position|end of JSON input")
    lost_server = re.compile(
        r'(?s)MCP tool .* with response: .*"response":\{"error":\{"message":"'
        r"(?:MCP error -32000: Connection closed|Not connected|fetch failed|Streamable HTTP error)"
    )

    def configure(self, request: Request) -> Program:
        home, provider = Path(request.env["HOME"], ".gemini"), request.provider
        skills = request.equipment.copy_skills(home / "skills")
        # It has no way to add to its system prompt but this file, which ends up there.
        if notes := "\n\n".join(filter(None, (request.arm.system_prompt, request.equipment.instructions))):
            write(home / "GEMINI.md", notes)
        shown = self.shell_environment(request)
        allowed, blocked = list(shown), [name for name in request.env if name not in shown]
        settings: dict[str, Any] = {
            "security": {
                "auth": request.login.settings,
                "environmentVariableRedaction": {"enabled": True, "allowed": allowed, "blocked": blocked},
            },
            "skills": {
                "enabled": bool(skills),
                "disabled": [one for one in _BUNDLED_SKILLS if home / "skills" / one not in skills],
            },
            "context": {"includeDirectoryTree": request.arm.has_files or request.arm.has_shell},
            # It sends no update for a call of a tool that does not exist.
            "model": {"maxSessionTurns": request.max_calls + 1 if request.max_calls else -1},
        }
        if provider.effort:
            thinking = {
                "generateContentConfig": {"thinkingConfig": {"thinkingLevel": provider.effort.upper()}}
            }
            override = {"match": {"model": provider.model}, "modelConfig": thinking}
            settings["modelConfigs"] = {"customOverrides": [override]}
        write(home / "settings.json", json.dumps(merged(provider.options, merged(_SETTINGS, settings))))
        given = _tools(request)
        denied = [tool for tool in (*_FILES, *_EDITS, *_SHELL, _SKILL, *_OTHERS) if tool not in given]
        rule = {"toolName": denied, "decision": "deny", "priority": 100}
        policy = write(request.scratch / "policy.toml", tomli_w.dumps({"rule": [rule]}))
        return Program(("--acp", "-m", str(provider.model), "--policy", policy), {})

    def own_tools(self, request: Request) -> tuple[str, ...]:
        return tuple(_OUR_NAMES.get(tool, tool) for tool in _tools(request))

    def tool_name(self, update: Event) -> str:
        call_id = str(update.get("toolCallId"))
        # NAME__ID, where an id that the API left out is made from the name again.
        name = (re.match(r"(.+)__\1_\d", call_id) or re.match(r"(.+)__", call_id) or (None, call_id))[1]
        return _OUR_NAMES.get(str(name), str(name))

    def complete(self, request: Request, session: Session) -> None:
        """ACP has no arguments, no results of reads, and no tokens of a turn that failed."""
        replies = list(_replies(Path(request.env["HOME"])))
        spent = [_usage(counts) for reply in replies if (counts := mapping(reply.get("tokens")))]
        session.usage = total(spent) if spent else None
        # It may fall back on another model for a while, and it adds a suffix to some of its own accord.
        models = [str(reply["model"]).removesuffix("-customtools") for reply in replies if reply.get("model")]
        session.model = min(models, key=lambda model: model == request.provider.model, default=None)
        for reply in replies:
            for logged in mappings(reply.get("toolCalls")):
                if call := session.calls.get(str(logged.get("id"))):
                    _fill(call, logged)
                    name = str(logged.get("name"))
                    call.tool = server_tool(name, request.servers) or _OUR_NAMES.get(name, name)
                    call.context_tokens = count(mapping(reply.get("tokens")).get("input"))
        for step in session.steps:
            if isinstance(step, Message) and step.kind == "thinking" and _RETRY.match(step.text):
                step.kind = "notice"

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str | None:
        failed = not isinstance(request.servers[name], Program) and _NO_SERVER in stderr
        return "failed" if failed else super().server_status(request, transcript, name, stderr)

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        return _LOGIN

    def login_files(self, provider: Provider, arm: Arm) -> Sequence[str]:
        how = self.login(provider, {**os.environ, **provider.env}, provider.env).settings["selectedType"]
        return _LOGIN_FILES.get(how, ())

    def login(self, provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
        home = Path.home() / ".gemini"
        saved = read_variables(home / ".env", _LOGIN)
        if (provider.base_url or _ADDRESS in named) and _ADDRESS in saved:
            saved = {}  # that login is for another address
        added = {name: value for name, value in saved.items() if name not in env}
        env = {**env, **added}
        chosen = mapping(mapping(read_settings(home / "settings.json").get("security")).get("auth"))
        how = text(chosen.get("selectedType"))
        if provider.base_url:
            added[_ADDRESS] = re.sub(r"/v1(beta)?$", "", provider.base_url.rstrip("/"))
            added["GEMINI_API_KEY"] = env.get("GEMINI_API_KEY") or NO_KEY
        if provider.base_url or "GEMINI_API_KEY" in named:
            how = "gemini-api-key"
        elif not how and env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
            how = "vertex-ai"
        elif not how:
            has_account = (home / "oauth_creds.json").exists() and not env.get("GEMINI_API_KEY")
            how = "oauth-personal" if has_account else "gemini-api-key"
        address, kind = {
            "gemini-api-key": (
                added.get(_ADDRESS) or env.get(_ADDRESS) or "https://generativelanguage.googleapis.com",
                "GEMINI_API_KEY" if env.get("GEMINI_API_KEY") else "no key" if provider.base_url else None,
            ),
            "oauth-personal": ("https://cloudcode-pa.googleapis.com", "a Google account"),
            "vertex-ai": (env.get("GOOGLE_VERTEX_BASE_URL") or "Vertex AI", "Google Cloud's credentials"),
        }.get(how, ("its default address", how))
        return Login(address, kind, added, {"selectedType": how})


def _tools(request: Request) -> tuple[str, ...]:
    arm = request.arm
    files = (*_FILES, *_EDITS * request.may_edit) * arm.has_files
    return (*files, *_SHELL * arm.has_shell, *[_SKILL] * bool(arm.skills))


def _replies(home: Path) -> Iterator[Event]:
    """The model's replies in its chat log. Each is written again as its calls finish."""
    latest = {}
    for log in sorted(filter(Path.is_file, home.glob(".gemini/tmp/*/chats/**/*.jsonl"))):
        for line in log.read_bytes().splitlines():
            with suppress(ValueError, RecursionError):  # the last line of a run that was cut off
                if (entry := mapping(json.loads(line))).get("type") == "gemini":
                    latest[str(entry.get("id"))] = entry
    yield from latest.values()


def _usage(counts: Event) -> Usage:
    """Its input includes what was cached, and its output leaves out thoughts."""
    read, cached, said, thought, tool = (
        count(counts.get(key)) or 0 for key in ("input", "cached", "output", "thoughts", "tool")
    )
    return Usage(
        input_tokens=max(0, read + tool - cached),
        cache_read_tokens=cached,
        cache_creation_tokens=0,
        output_tokens=said + thought,
    )


def _fill(call: Call, logged: Event) -> None:
    call.input = logged.get("args")
    for part in mappings(logged.get("result")):
        if response := mapping(mapping(part.get("functionResponse")).get("response")):
            said = as_text(response.get("error") or response.get("output"))
            call.output = said.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
            call.failed |= "error" in response or bool(call.command and _SHELL_FAILED.search(said))
