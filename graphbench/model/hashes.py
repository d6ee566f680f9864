"""Every hash that is stored. Records, sweeps and seals hold them, so none may ever change.

A new key may enter a hash only when it is set.
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from graphbench.model.arms import Arm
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


def task_hash(task: Task) -> str:
    """Of what decides a run: the prompt, the oracle and the query."""
    oracle = task.oracle.model_dump(mode="json", exclude_defaults=True) if task.oracle else None
    return fingerprint({"prompt": (task.prompt or "").strip(), "oracle": oracle, "query": task.query})


def rule_hash(rule: Rule) -> str:
    """Layout, comments and `20%` for `0.20` do not change it."""
    return fingerprint(rule.model_dump(mode="json", exclude_defaults=True))


def launch_hash(provider: Provider) -> str:
    return fingerprint({"command": provider.command, "env": provider.env})


def setup_hash(provider: Provider, arm: Arm, server: Server | None) -> str:
    """Of what decides a run besides its task, model and corpus."""
    return fingerprint(
        {
            "tools": arm.tool_sets,
            "server": [server.name, server.command, server.env] if server and arm.has_server else None,
            "kind": provider.kind,
            "effort": provider.effort,
            **({"options": provider.options} if provider.options else {}),
        }
    )


def corpus_hash(files: Mapping[str, tuple[str, bytes]]) -> str:
    """Of each file's name, kind and content, in the order given."""
    total = hashlib.sha256()
    for name, (kind, data) in files.items():
        total.update(b"%s\0%s\0%d\0" % (os.fsencode(name), kind.encode(), len(data)))
        total.update(data)
    return total.hexdigest()
