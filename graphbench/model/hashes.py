"""Every hash that is stored. Records, sweeps and seals hold them, so none may ever change.

A new key may enter a hash only when it is set.
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from graphbench.model.arms import Arm
from graphbench.model.config import RoundConfig
from graphbench.model.rule import Rule
from graphbench.model.settings import Provider, Server
from graphbench.model.task import Task

_LINE_END = re.compile(rb"(?<!\r)\r++\n")


def fingerprint(data: Any) -> str:
    """Of plain data, whatever its key order and layout."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def content_hash(data: bytes) -> str:
    """Of a file. The same for a checkout with CRLF line ends."""
    return hashlib.sha256(_LINE_END.sub(b"\n", data) if b"\r" in data else data).hexdigest()


def task_hash(task: Task, files: Mapping[str, str] | None = None, setup: Sequence[str] = ()) -> str:
    """Of what decides a run. `files` are the hashes of those that it names; `setup` is its corpus's."""
    oracle = task.oracle.model_dump(mode="json", exclude_defaults=True) if task.oracle else None
    is_default = task.may_edit == bool(task.oracle and task.oracle.reads_files)
    later = {"edits": None if is_default else [task.edits], "files": files, "setup": setup}
    return fingerprint(_question(task) | {"oracle": oracle} | _set(later))


def prompt_hash(task: Task, setup: Sequence[str] = (), scripts: Mapping[str, str] | None = None) -> str:
    """Of what the agent is given. While it holds, old work can be graded by a corrected oracle."""
    return fingerprint(
        _question(task) | {"edits": task.may_edit} | _set({"setup": setup, "scripts": scripts})
    )


def _question(task: Task) -> dict[str, Any]:
    corpus = task.corpus and task.corpus.model_dump(mode="json", exclude_defaults=True)
    return {"prompt": (task.prompt or "").strip(), "query": task.query} | _set({"corpus": corpus})


def rule_hash(rule: Rule) -> str:
    """Layout, comments and `20%` for `0.20` do not change it."""
    return fingerprint(rule.model_dump(mode="json", exclude_defaults=True))


def launch_hash(provider: Provider) -> str:
    return fingerprint(
        {"command": provider.command, "env": provider.env} | _set({"base_url": provider.base_url})
    )


def setup_hash(provider: Provider, arm: Arm, config: RoundConfig, files: Mapping[str, str] | None) -> str:
    """Of what decides a run besides its task, model and corpus. `files` are those that the arm names."""
    servers = [_server(config.servers[name]) for name in sorted(arm.servers) if name in config.servers]
    later = {
        "options": provider.options,
        "other_servers": servers[1:],
        "arm": arm.extras,
        "files": files,
        "max_calls": config.max_calls,
    }
    first = {"tools": arm.tool_sets, "server": servers[0] if servers else None}
    return fingerprint(first | {"kind": provider.kind, "effort": provider.effort} | _set(later))


def _server(server: Server) -> list[Any]:
    # Headers by name: a key that was replaced is the same server.
    later = _set({"url": server.url, "headers": sorted(server.headers), "setup": server.setup})
    return [server.name, server.command, server.env, *([later] if later else [])]


def judge_hash(judge: Provider) -> str:
    return fingerprint(judge.model_dump(mode="json", include={"kind", "model", "effort", "options"}))


def _set(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def corpus_hash(files: Mapping[str, tuple[str, bytes]]) -> str:
    """Of each file's name, kind and content, in the order given."""
    total = hashlib.sha256()
    for name, (kind, data) in files.items():
        total.update(b"%s\0%s\0%d\0" % (os.fsencode(name), kind.encode(), len(data)))
        total.update(data)
    return total.hexdigest()
