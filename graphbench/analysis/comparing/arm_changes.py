"""What an arm is given in one round and not in another."""

from collections.abc import Iterator, Mapping
from typing import Any

from graphbench.model.words import joined
from graphbench.store.stored_round import StoredRound

# Their values may be keys or whole paragraphs, so a change is named and not quoted.
_NOT_QUOTED = ("env", "headers", "url", "system_prompt")


def server_changes(old: StoredRound, new: StoredRound) -> dict[str, list[str]]:
    """For each server that both rounds have under one name, and that differs."""
    before, after = old.config.servers, new.config.servers
    found = {
        name: list(setting_changes(dict(before[name]), dict(after[name]))) for name in after if name in before
    }
    for name, lines in found.items():
        was, now = (_versions(stored, name) for stored in (old, new))
        lines += [f"version: {was} → {now}"] if was and now and was != now else []
    return {name: lines for name, lines in found.items() if lines}


def _versions(stored: StoredRound, server: str) -> str:
    seen = stored.recorded(lambda _: server, lambda record: (record.server_versions or {}).get(server))
    return ", ".join(sorted(seen.get(server, ())))


def arm_changes(old: StoredRound, new: StoredRound) -> dict[str, list[str]]:
    """For each arm that round.yaml describes in both rounds, and that differs."""
    found = {}
    for name in new.plan.given.keys() & old.plan.given.keys():
        was, now = _arm(old, name), _arm(new, name)
        if was["servers"] and now["servers"] and not (old.config.servers and new.config.servers):
            was["servers"] = now["servers"]  # one of the rounds does not say what its server is
        old_files, new_files = (stored.arm_file_hashes.get(name) or {} for stored in (old, new))
        edited = [path for path in new_files if old_files.get(path, new_files[path]) != new_files[path]]
        if was.get("skills") == now.get("skills") and old_files and new_files:
            folders = tuple(skill.removesuffix("SKILL.md") for skill in now["skills"])
            edited += sorted(path for path in old_files.keys() ^ new_files.keys() if path.startswith(folders))
        found[name] = [*setting_changes(was, now), *([f"edited {joined(edited, most=5)}"] if edited else [])]
    return {name: lines for name, lines in sorted(found.items()) if lines}


def _arm(stored: StoredRound, name: str) -> dict[str, Any]:
    arm = stored.plan.given[name]
    lists = {"tools": tuple(sorted(arm.tools)), "servers": tuple(sorted(arm.servers))}
    return arm.model_dump(exclude={"about"}) | lists


def setting_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key, now in new.items():
        if (was := old[key]) == now:
            continue
        if key not in _NOT_QUOTED:
            yield f"{key}: {_text(was)} → {_text(now)}"
        elif isinstance(now, dict):
            yield f"{key} differs in {', '.join(sorted({name for name, _ in was.items() ^ now.items()}))}"
        else:
            yield f"{key} {'added' if not was else 'changed' if now else 'removed'}"


def _text(value: Any) -> str:
    return (" ".join(value) if isinstance(value, tuple) else value) or "none"
