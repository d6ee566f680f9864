"""Small made-up studies, written to disk for tests."""

import json
import shutil
import stat
from collections import Counter
from pathlib import Path

import yaml

from support.forking import run_module

ARM_TOOLS = {
    "no-graph": ["grep"],
    "graph-only": ["mcp__graph__search"],
    "hybrid": ["grep", "mcp__graph__search"],
}
TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")
ANY_USAGE = {"input_tokens": 9, "output_tokens": 9}
"""`RoundFiles.run` replaces this by the record's counts, so that the two agree."""


class RoundFiles:
    """Writes one round, `<root>/benchmarks/<benchmark>/<name>`."""

    def __init__(self, root, name="v1", benchmark="graph"):
        self.study = Path(root) / "benchmarks"
        self.path = self.study / benchmark / name
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def config(self, **keys):
        return self.write("round.yaml", yaml.safe_dump({"format": 1, **keys}, sort_keys=False))

    def task(self, task="t1", task_class="locate", **keys):
        data = {
            "task_id": task,
            "class": task_class,
            "prompt": f"Where is {task}?",
            "oracle": {"grep": {"must_include": ["right.py"], "must_not_include": ["wrong.py"]}},
        }
        return self.write(f"tasks/{task}.yaml", yaml.safe_dump(data | keys, sort_keys=False))

    def run(self, provider="alpha", arm="no-graph", task="t1", seed=1, *, tokens=100, events=None, **keys):
        """A record and its transcript, in which each offered tool is called once. `events=False`: none."""
        tools = ARM_TOOLS.get(arm, ["grep"])
        record = {
            "provider": provider,
            "arm": arm,
            "task_id": task,
            "seed": seed,
            "verdict": "pass",
            "requested_model": f"{provider}-model",
            "sweep_id": "20260102-030405-abcdef",
            "input_tokens": tokens - tokens // 10,
            "output_tokens": tokens // 10,
            "cache_read_tokens": 0,
            "cache_creation_tokens": 0,
            "total_cost_usd": tokens / 10_000,
            "wall_seconds": 2.0,
            "allowed_tools": tools,
            "tool_calls": dict.fromkeys(tools, 1),
        } | keys
        if events and "tool_calls" not in keys:
            tools = [event["tool"] for event in events if event.get("type") == "tool_call"]
            record["tool_calls"] = dict(Counter(tools)) or record["tool_calls"]
        stem = f"runs/{provider}/{arm}/{task}/{seed}"
        if events is None:
            answer = "It is in right.py" if record["verdict"] == "pass" else "It is in wrong.py"
            calls = [tool for tool, count in (record["tool_calls"] or {}).items() for _ in range(count)]
            events = conversation([(tool, "right.py:1") for tool in calls], answer)
        if events is not False:
            usage = {key: record[key] for key in TOKEN_KEYS if record[key] is not None}
            events = [
                event | {"usage": usage} if event.get("usage") == ANY_USAGE else event for event in events
            ]
            self.write(f"{stem}.transcript.json", "".join(json.dumps(event) + "\n" for event in events))
        return self.write(f"{stem}.json", json.dumps(record, indent=2) + "\n")

    def fill(self, providers=("alpha",), arms=tuple(ARM_TOOLS), tasks=("t1", "t2"), seeds=2, tokens=None):
        """Every task and run of a grid. `tokens(provider, arm, task, seed)` gives each run's tokens."""
        for task in tasks:
            self.task(task)
        for provider in providers:
            for arm in arms:
                for task in tasks:
                    for seed in range(1, seeds + 1):
                        spent = tokens(provider, arm, task, seed) if tokens else 100
                        self.run(provider, arm, task, seed, tokens=spent)
        return self


def conversation(calls, answer):
    """Events of the command dialect. Each call is (tool, output) or (tool, output, failed)."""
    events = []
    for number, (tool, output, *failed) in enumerate(calls):
        events.append({"type": "tool_call", "id": str(number), "tool": tool, "input": {"query": "x"}})
        events.append({"type": "tool_result", "id": str(number), "output": output, "is_error": any(failed)})
    return [*events, {"type": "result", "text": answer, "usage": ANY_USAGE}]


def cost_rule(**changes):
    """Keep the tools if graph-only is within 1.3× of no-graph on every provider and task."""
    criterion = {
        "metric": "median_total_tokens",
        "where": {"arm": "graph-only"},
        "relative_to": {"arm": "no-graph"},
        "at_most": 1.3,
        "require": [{"all": "provider"}, {"all": "task"}],
    } | changes
    criterion = {key: value for key, value in criterion.items() if value is not None}
    return {
        "question": "Keep them?",
        "if_met": "retain",
        "otherwise": "cull",
        "criteria": {"cost": criterion},
    }


def writable_copy(source, target, ignore=()):
    """Copy a read-only folder so that a test can change it."""
    shutil.copytree(source, target, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(*ignore))
    for folder in (target, *(path for path in Path(target).rglob("*") if path.is_dir())):
        Path(folder).chmod(stat.S_IRWXU)
    return Path(target)


def graphbench(*arguments, **options):
    """Run the real command in a subprocess."""
    return run_module("graphbench", *arguments, **options)
