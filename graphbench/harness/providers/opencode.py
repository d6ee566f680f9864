"""OpenCode, over ACP, with any model that it knows or that has an OpenAI-compatible address."""

import json
import re
import shlex
import shutil
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.providers.acp import Preset
from graphbench.harness.providers.acp_session import Session
from graphbench.harness.providers.agent import NO_KEY, SERVER_CALL_SECONDS, Login, Request
from graphbench.harness.providers.config_files import merged, read_settings, write
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Usage
from graphbench.model.settings import Provider
from graphbench.transcripts.events import Event, amount, count, mapping, text, total
from graphbench.transcripts.neutral import Transcript

_LOCAL = "local"
_DATA = ".local/share/opencode"
_SAVED = f"{_DATA}/auth.json"
_CLOUD_FOLDERS = {"amazon-bedrock": (".aws",), "google-vertex": (".config/gcloud",)}
_OFF = (
    *("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"),
    *("PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE"),
)
_FIXED = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF} | {"OPENCODE_PURE": "1"}
_SETTINGS = {
    "share": "disabled",
    "snapshot": False,
    "agent": {"title": {"disable": True}},  # a request of its own
    "experimental": {"mcp_timeout": SERVER_CALL_SECONDS * 1000},
}
_OTHER_VARIABLES = {
    "google": ("GEMINI_API_KEY",),
    "amazon-bedrock": ("AWS_*",),
    "google-vertex": ("GOOGLE_*",),
}


class OpenCode(Preset):
    kind = "opencode"
    program = ("opencode",)
    tested_version = "1.19.5"
    never_reports_cost = False
    fixed_variables = _FIXED
    log_delay = 2  # It writes once a second, and loses the rest when it is ended.
    project_files = (
        *("**/AGENTS.md", "**/CLAUDE.md", "**/CONTEXT.md", "opencode.json", "opencode.jsonc"),
        *(".opencode", ".agents", ".claude"),
    )
    home_settings = (".config/opencode", ".agents", ".claude")
    settings_files = ("opencode.json", "settings.json", "AGENTS.md", "CLAUDE.md")
    overflow = re.compile(r"too large to compact")
    broken_reply = re.compile(r"JSON parsing failed|Type validation failed|JSONParseError")

    def configure(self, request: Request) -> Program:
        provider, given = request.provider, request.scratch / "project"
        source, model = _source(provider), _model(provider)
        notes = {"AGENTS.md": request.equipment.instructions, "system.md": request.arm.system_prompt}
        request.equipment.copy_skills(given / "skills")
        variants = {provider.effort: {"reasoningEffort": provider.effort}} if provider.effort else {}
        known = {"models": {model: {"variants": variants}}} if provider.base_url else {}
        settings = {
            "model": f"{source}/{model}",
            # Or it would fall back on a free model of its makers'.
            "enabled_providers": [source],
            "provider": {source: merged(request.login.settings, known)},
            "instructions": [write(given / name, words) for name, words in notes.items() if words],
            "skills": {"paths": [str(given / "skills")] if request.arm.skills else []},
            "shell": self._shell(request) if request.arm.has_shell else None,
        }
        config = merged(provider.options, _SETTINGS | settings) | {"permission": _permissions(request, given)}
        path = write(request.scratch / "opencode.json", json.dumps(config))
        # Online, it would install packages at every start.
        return Program(("acp",), {"OPENCODE_CONFIG": path, "npm_config_offline": "true"})

    def _shell(self, request: Request) -> str:
        """It has no setting that keeps its login from the model's commands."""
        private = (*request.env.keys() - self.shell_environment(request).keys(), "npm_config_offline")
        shell = shlex.quote(shutil.which("bash", path=request.env.get("PATH")) or "/bin/sh")
        script = f'#!/bin/sh\nunset {shlex.join(filter(str.isidentifier, private))}\nexec {shell} "$@"\n'
        path = write(request.scratch / "shell" / "bash", script)
        Path(path).chmod(0o755)
        return path

    def choices(self, provider: Provider) -> dict[str, str]:
        return {"effort": provider.effort} if provider.effort else {}

    def own_tools(self, request: Request) -> tuple[str, ...]:
        arm, model = request.arm, _model(request.provider)
        patches = "gpt-" in model and "oss" not in model and "gpt-4" not in model
        edits = (("apply_patch",) if patches else ("edit", "write")) * request.may_edit
        files = ("read", "grep", "glob", *edits) * arm.has_files
        return (*files, *["bash"] * arm.has_shell, *["skill"] * bool(arm.skills))

    def tool_name(self, update: Event) -> str | None:
        return text(update.get("title"))

    def complete(self, request: Request, session: Session) -> None:
        """ACP has the tokens of the last request only, and no HTTP status."""
        replies = list(_replies(Path(request.env["HOME"], _DATA, "opencode.db")))
        # A request that failed, or whose server counts nothing, has zeros.
        spent = [usage for usage in map(_usage, replies) if usage.input_tokens or usage.output_tokens]
        if spent:
            usage = total(spent)
            session.usage = usage if usage.cost_usd else usage.model_copy(update={"cost_usd": None})
        session.model = text(replies[0].get("modelID")) if replies else None
        error = mapping(replies[-1].get("error")) if replies else {}
        if session.failure and (status := count(mapping(error.get("data")).get("statusCode"))):
            session.failure = replace(session.failure, status=status)
        for call in session.calls.values():
            call.failed |= call.tool == "invalid"  # its stand-in for a tool that does not exist

    def server_status(self, request: Request, transcript: Transcript, name: str, stderr: str) -> str | None:
        log = Path(request.env["HOME"], _DATA, "log/opencode.log")
        said = log.read_text(errors="replace") if log.is_file() else ""
        failed = re.search(rf"server unavailable.* key={re.escape(name)} ", said)
        return "unavailable" if failed else super().server_status(request, transcript, name, stderr)

    def without_effect(self, provider: Provider) -> Iterator[tuple[str, str, str]]:
        yield from super().without_effect(provider)
        if not provider.model or not (provider.base_url or "/" in provider.model):
            remedy = "Write it as PROVIDER/MODEL, as `opencode models` lists it, or give a `base_url` too."
            yield "model", "OpenCode needs to be told which model to use, and where", remedy

    def check_machine(self, arms: Collection[Arm], env: Mapping[str, str], scope: ProcessScope) -> None:
        if any(arm.has_files or arm.skills for arm in arms) and not shutil.which("rg", path=env.get("PATH")):
            raise GraphbenchError(
                "rg was not found on PATH, so it would download one in every run", remedy="Install ripgrep."
            )

    def login_variables(self, provider: Provider) -> tuple[str, ...]:
        if provider.base_url:
            return ("OPENAI_API_KEY",)
        source = _source(provider)
        named = re.findall(r"\{env:(\w+)\}", json.dumps(_users_provider(source)))
        return (f"{source.upper().replace('-', '_')}_*", *_OTHER_VARIABLES.get(source, ()), *named)

    def login_files(self, provider: Provider, arm: Arm) -> Sequence[str]:
        source = _source(provider)
        saved = [_SAVED] * (source in read_settings(Path.home() / _SAVED))
        return () if provider.base_url else (*saved, *_CLOUD_FOLDERS.get(source, ()))

    def login(self, provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
        if provider.base_url:
            has_key = bool(env.get("OPENAI_API_KEY"))
            options = {"baseURL": provider.base_url, "apiKey": "{env:OPENAI_API_KEY}" if has_key else NO_KEY}
            settings = {"npm": "@ai-sdk/openai-compatible", "options": options}
            return Login(
                provider.base_url,
                "OPENAI_API_KEY" if has_key else "no key",
                settings=settings,
            )
        source = _source(provider)
        theirs = _users_provider(source)
        options = mapping(
            merged(theirs, mapping(provider.options.get("provider")).get(source, {})).get("options")
        )
        saved = mapping(read_settings(Path.home() / _SAVED).get(source))
        kinds = [
            *["the key in opencode.json"] * ("apiKey" in options),
            *[f"`opencode auth login` ({saved.get('type')})"] * bool(saved),
            *(name for name in env if name.endswith("_API_KEY")),
        ]
        address = text(options.get("baseURL")) or f"the default address of {source}"
        return Login(address, next(iter(kinds), None), settings=theirs)


def _source(provider: Provider) -> str:
    return _LOCAL if provider.base_url else str(provider.model).partition("/")[0]


def _model(provider: Provider) -> str:
    return str(provider.model) if provider.base_url else str(provider.model).partition("/")[2]


def _users_provider(source: str) -> dict[str, Any]:
    """Where and how the user's own settings reach it."""
    files = (Path.home() / ".config/opencode" / name for name in ("opencode.json", "opencode.jsonc"))
    first, second = (mapping(mapping(read_settings(file).get("provider")).get(source)) for file in files)
    return merged(first, second)


def _permissions(request: Request, given: Path) -> dict[str, Any]:
    """A tool that is denied is not offered. The last rule that matches wins."""
    arm = request.arm
    files = ("read", "grep", "glob", *["edit"] * request.may_edit) * arm.has_files
    allowed = (*(f"{name}_*" for name in request.servers), *files, *["bash"] * arm.has_shell, "doom_loop")
    rules: dict[str, Any] = {"*": "deny"} | dict.fromkeys(allowed, "allow")
    outside = (given, Path(request.env["HOME"], _DATA, "tool-output"))
    # With a shell, the sandbox decides.
    readable = {"*": "allow" if arm.has_shell else "deny"} | {f"{folder}/*": "allow" for folder in outside}
    skills = {"*": "deny"} | dict.fromkeys(request.equipment.skills, "allow")
    return rules | {"external_directory": readable, "skill": skills}


def _replies(database: Path) -> Iterator[Event]:
    if not database.is_file():
        return
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("SELECT data FROM message ORDER BY time_created, id").fetchall()
        messages = [mapping(json.loads(data)) for (data,) in rows]
        yield from (message for message in messages if message.get("role") == "assistant")


def _usage(reply: Event) -> Usage:
    """Its output leaves out reasoning."""
    counts = mapping(reply.get("tokens"))
    cache = mapping(counts.get("cache"))
    return Usage(
        input_tokens=count(counts.get("input")),
        cache_read_tokens=count(cache.get("read")),
        cache_creation_tokens=count(cache.get("write")),
        output_tokens=sum(count(counts.get(key)) or 0 for key in ("output", "reasoning")),
        cost_usd=amount(reply.get("cost")),
    )
