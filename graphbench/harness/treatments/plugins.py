"""A Claude Code plugin's folder: what it holds, and the mistakes that the program would pass over."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from graphbench.harness.processes.programs import Program, fill_variables
from graphbench.harness.treatments.servers import Endpoint
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.reading import read_text
from graphbench.store.named_files import PLUGIN_MANIFEST, plugin_files
from graphbench.transcripts.events import mapping, text

_HOOK_FORM = 'Write {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "..."}]}]}}.'
_USUAL_EVENTS = (
    *("PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SessionEnd"),
    *("Stop", "SubagentStart", "SubagentStop", "PreCompact"),
)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SETTINGS = (PLUGIN_MANIFEST, "hooks/hooks.json", ".mcp.json")
_OTHER_PARTS = ("bin", "output-styles", ".lsp.json", "settings.json")


@dataclass(frozen=True)
class Plugin:
    name: str
    """Its manifest's, which its skills, subagents and servers go by."""
    folder: Path
    has_skills: bool
    has_subagents: bool
    hook_events: frozenset[str]
    servers: Mapping[str, Mapping[str, Any]]
    """As written, under the names that the program would give them."""

    def ready_servers(self, places: Mapping[str, str]) -> dict[str, Program | Endpoint]:
        """`places` are variables that come before the user's."""
        known = {**places, "CLAUDE_PLUGIN_ROOT": str(self.folder)}

        def fill(value: object) -> str:
            return _VARIABLE.sub(lambda found: _value(found, known), str(value))

        def filled(values: object) -> dict[str, str]:
            return {name: fill(value) for name, value in mapping(values).items()}

        return {
            name: Endpoint(fill(one["url"]), filled(one.get("headers")))
            if "url" in one
            else Program(
                tuple(map(fill, (one["command"], *one.get("args", ())))), known | filled(one.get("env"))
            )
            for name, one in self.servers.items()
        }

    @property
    def variables(self) -> list[str]:
        """The user's that its servers read."""
        names = (name for name, _ in _VARIABLE.findall(json.dumps(self.servers)))
        return [name for name in names if not name.startswith("CLAUDE_")]


def _value(found: re.Match[str], known: Mapping[str, str]) -> str:
    if found[1] in known:
        return known[found[1]]
    return fill_variables(found[0]) if found[2] is None else os.environ.get(found[1], found[2])


def copy_plugin(source: Path, target: Path) -> Plugin:
    for name in plugin_files(source, with_packages=True):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name in _SETTINGS or name.endswith("SKILL.md"):  # the program skips one in another encoding
            (target / name).write_text(read_text(source / name), encoding="utf-8")
        elif os.path.exists(source / name):  # else a broken link
            shutil.copy(source / name, target / name)
    return read_plugin(target)


def read_plugin(folder: Path) -> Plugin:
    if not (folder / PLUGIN_MANIFEST).is_file():
        raise GraphbenchError(f"there is no {PLUGIN_MANIFEST} in it", remedy='Add one: {"name": "NAME"}.')
    manifest = _read(folder, PLUGIN_MANIFEST)
    if not re.fullmatch(r"[\w-]+", name := text(manifest.get("name")) or "", re.ASCII):
        raise GraphbenchError(
            f"its {PLUGIN_MANIFEST} has no valid `name`", remedy="Use letters, digits and -."
        )

    def has(key: str) -> bool:
        return bool(manifest.get(key)) or any((folder / key).rglob("*.md"))

    hooks = _parts(folder, manifest, "hooks", "hooks/hooks.json")
    servers = dict(
        one for part in _parts(folder, manifest, "mcpServers", ".mcp.json") for one in part.items()
    )
    for server, entry in servers.items():
        if not mapping(entry).keys() & {"command", "url"} or entry.get("type") in ("sse", "ws"):
            cause = f"its server {server} has neither a `command` nor a streamable HTTP `url`"
            raise GraphbenchError(cause, remedy="Give it one.")
    plugin = Plugin(
        name,
        folder,
        has_skills=has("skills") or has("commands") or (folder / "SKILL.md").is_file(),
        has_subagents=has("agents"),
        hook_events=frozenset(event for part in hooks for event in _hook_events(part)),
        servers={re.sub(r"[^\w-]", "_", f"plugin_{name}_{key}"): one for key, one in servers.items()},
    )
    has_more = any((folder / part).exists() for part in _OTHER_PARTS)
    if not (plugin.has_skills or plugin.has_subagents or plugin.hook_events or plugin.servers or has_more):
        remedy = "Put skills/, agents/, hooks/hooks.json or .mcp.json beside .claude-plugin/, not in it."
        raise GraphbenchError("it has no skills, hooks, subagents or servers", remedy=remedy)
    return plugin


def _read(folder: Path, name: str) -> dict[str, Any]:
    if not (folder / name).is_file():
        raise GraphbenchError(f"there is no {name} in it", remedy=f"Correct its {PLUGIN_MANIFEST}.")
    try:
        return mapping(json.loads(read_text(folder / name)))
    except ValueError as error:
        raise GraphbenchError(f"its {name} is not valid JSON ({error})", remedy="Correct it.") from error


def _parts(folder: Path, manifest: Mapping[str, Any], key: str, default: str) -> Iterator[dict[str, Any]]:
    """From the usual file, and from the manifest, which may hold them or name more files."""
    written = manifest.get(key) or []
    for one in (
        *[default] * (folder / default).is_file(),
        *(written if isinstance(written, list) else [written]),
    ):
        part = _read(folder, one) if isinstance(one, str) else mapping(one)
        if key == "hooks" and isinstance(one, str) and key not in part:
            raise GraphbenchError(f'its {one} has no key "hooks"', remedy=_HOOK_FORM)
        yield mapping(part.get(key, part))


def _hook_events(hooks: Mapping[str, Any]) -> Iterator[str]:
    for event, groups in hooks.items():
        # The program has more events than these, so only a near miss is refused.
        if event not in _USUAL_EVENTS and (meant := get_close_matches(event, _USUAL_EVENTS, 1, 0.88)):
            raise GraphbenchError(
                f"its hooks for {event} would never run", remedy=f"Did you mean {meant[0]}?"
            )
        lists = [mapping(group).get("hooks") for group in groups] if isinstance(groups, list) else [None]
        is_sound = all(
            isinstance(one, list) and all("type" in mapping(hook) for hook in one) for one in lists
        )
        if not is_sound or not re.fullmatch(r"([A-Z][a-z]+)+", event):
            raise GraphbenchError(f"its hooks for {event} would never run", remedy=_HOOK_FORM)
        yield event
