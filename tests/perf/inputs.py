"""Made-up studies for the benchmark, with the size and shape of a real one."""

import json
import os
import random
import shutil
from collections import Counter
from pathlib import Path

from graphbench.model.record import RunRecord
from graphbench.store.layout import sweep_path
from graphbench.store.rounds import read_round
from graphbench.store.runs.writer import NewRun, open_writer

from support.studies import ARM_TOOLS, TOKEN_KEYS, RoundFiles, conversation, cost_rule, writable_copy

# The shape of the Orbit study: 450 runs and 50 MB, of which the last round has 180 runs and 32 MB.
ROUNDS = {
    "v1": (("streamed", "itemised"), 6, 5, 0),
    "v2": (("itemised",), 10, 3, 0),
    "v3": (("streamed", "itemised"), 10, 3, 20),
}
ARMS = ("no-graph", "graph-only", "hybrid")
GRAPH_TOOLS = [f"mcp__graph__{name}" for name in ("search", "show", "refs", "pack")]
WORDS = ("the", "round", "run", "task", "graph", "tool", "search", "token", "cost", "agent", "of", "and")


def make_study(root: Path) -> Path:
    chance = random.Random(0)
    source = "".join(
        f'src/part{n % 40}/file.rs:{n}:    let task_{n} = run::<Key>("{chance.choice(WORDS)}", &state)?;\n'
        for n in range(16_000)
    )
    for name, (providers, tasks, seeds, floods) in ROUNDS.items():
        files = RoundFiles(root, name)
        for document in ("README", "METHOD", "RESULTS", "NOTES"):
            files.write(f"{document}.md", _document(chance, f"{name} {document.lower()}"))
        keys = [
            (p, a, f"task-{t}", s + 1)
            for p in providers
            for a in ARMS
            for t in range(tasks)
            for s in range(seeds)
        ]
        flooded = set(chance.sample(keys, floods))
        for number in range(tasks):
            files.task(f"task-{number}", ("locate", "trace", "impact", "deps")[number % 4])
        for key in keys:
            _run(files, chance, source, key, flooded=key in flooded)
    files.config(rule=cost_rule())
    return files.study


def make_large(root: Path, *, tasks: int, seeds: int = 3, providers: int = 1, rounds: int = 1) -> Path:
    """Journalled rounds of three arms, with a rule and short transcripts."""
    chance = random.Random(0)
    names = [f"agent-{number}" for number in range(providers)]
    rule = cost_rule(require=[{"all": "provider"}, {"at_least": "80%", "of": "task"}])
    rule["criteria"]["quality"] = {"metric": "pass_rate", "at_least": 0.5, "require": [{"all": "provider"}]}
    oracle = {"grep": {"must_include": ["right.py"]}}
    listed = [
        {"task_id": f"task-{n}", "class": f"class-{n % 5}", "prompt": f"Where is part {n}?", "oracle": oracle}
        for n in range(tasks)
    ]
    for number in range(1, rounds + 1):
        files = RoundFiles(root, f"v{number}")
        files.config(providers={name: {"kind": "command"} for name in names}, seeds=seeds, rule=rule)
        files.write("tasks/all.jsonl", "".join(json.dumps(task) + "\n" for task in listed))
        files.write("METHOD.md", _document(chance, f"v{number} method"))
        stored = read_round(files.path)
        folder = sweep_path(stored.runs_path, "all", "20260102-030405-abcdef")
        with open_writer(stored.path, stored.runs_path, alone=True) as writer, writer.batch() as batch:
            for key in stored.plan.runs():
                batch.add(_short_run(chance, stored, key, folder.name))
            writer.begin(stored, folder, {"sweep_id": folder.name, "rule_hash": stored.rule_hash})
            batch.commit(folder)
    return files.study


def _short_run(chance, stored, key, sweep_id):
    offered = ARM_TOOLS[key.arm]
    tools = chance.choices(offered, k=chance.randint(3, 6))
    passed = chance.random() < 0.8
    usage = dict(zip(TOKEN_KEYS, (int(chance.lognormvariate(mean, 1)) for mean in (8, 6, 9, 7)), strict=True))
    calls = [(tool, " ".join(chance.choices(WORDS, k=40))) for tool in tools]
    *events, result = conversation(calls, "It is in right.py" if passed else "It is in wrong.py")
    cost = sum(usage.values()) / 1e6
    record = RunRecord(
        **dict(zip(("provider", "arm", "task_id", "seed"), key, strict=True)),
        **usage,
        format=1,
        verdict="pass" if passed else "fail",
        total_cost_usd=cost,
        wall_seconds=round(chance.lognormvariate(3, 0.5), 3),
        tool_calls=Counter(tools),
        allowed_tools=offered,
        dialect="command",
        provider_kind="command",
        task_hash=stored.task_hashes[key.task],
        rule_hash=stored.rule_hash,
        sweep_id=sweep_id,
        nonce=chance.randbytes(16).hex(),
    )
    lines = (json.dumps(event) + "\n" for event in (*events, result | {"usage": usage, "cost_usd": cost}))
    return NewRun(record=record, transcript="".join(lines).encode())


def repeat_runs(source: Path, target: Path, times: int) -> Path:
    """A copy of a study or round in which each run also stands under `times - 1` further seeds."""
    writable_copy(source, target)
    for path in list(target.glob("**/runs/[!_]*/*/*/[0-9]*.json")):
        if not path.stem.isdigit():
            continue
        record = json.loads(path.read_text())
        transcript = path.with_name(f"{path.stem}.transcript.json")
        for copy in range(1, times):
            seed = int(path.stem) + 1000 * copy
            path.with_name(f"{seed}.json").write_text(json.dumps(record | {"seed": seed}, indent=2))
            if transcript.exists():
                os.link(transcript, path.with_name(f"{seed}.transcript.json"))
    return target


def markdown_only(study: Path, target: Path) -> Path:
    """A plain Material project that holds the study's Markdown and nothing else."""
    for path in study.rglob("*.md"):
        copy = target / "docs" / path.relative_to(study)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    (target / "mkdocs.yml").write_text("site_name: Plain\ntheme: {name: material, font: false}\n")
    return target / "mkdocs.yml"


def _document(chance, title):
    def sentence():
        return " ".join(chance.choices(WORDS, k=14)).capitalize() + f" in `{chance.choice(WORDS)}.rs`."

    sections = []
    for number in range(8):
        rows = "".join(f"| {chance.choice(WORDS)} | {chance.randrange(9999)} | **{n}** |\n" for n in range(5))
        items = "".join(f"- {sentence()}\n" for _ in range(4))
        sections.append(
            f"## Part {number}\n\n{sentence() * 6}\n\n{items}\n| a | b | c |\n|---|---|---|\n{rows}"
        )
    return f"# {title}\n\n" + "\n".join(sections)


def _run(files, chance, source, key, *, flooded):
    provider, arm, _, _ = key
    shell = "Grep" if provider == "streamed" else "exec_command"
    offered = {"no-graph": [shell], "graph-only": GRAPH_TOOLS, "hybrid": [shell, *GRAPH_TOOLS]}[arm]
    calls = []
    for _ in range(chance.randint(3, 26) if arm == "graph-only" else chance.randint(2, 10)):
        start = chance.randrange(500_000)
        calls.append((chance.choice(offered), source[start : start + int(chance.lognormvariate(7.3, 1.2))]))
    if flooded:
        calls.append((offered[0], source[: 1_000_000 if provider == "itemised" else 500_000]))
    passed = chance.random() < 0.94
    write = _streamed if provider == "streamed" else _itemised
    tools = [tool for tool, _ in calls]
    files.run(
        *key,
        tokens=int(chance.lognormvariate(9, 1)),
        verdict="pass" if passed else "fail",
        allowed_tools=offered,
        tool_calls={tool: tools.count(tool) for tool in tools},
        events=list(write(calls, "It is in right.py" if passed else "It is in wrong.py")),
    )


def _streamed(calls, answer):
    yield {"type": "system", "subtype": "init"}
    for number, (tool, output) in enumerate(calls):
        use = {"type": "tool_use", "id": str(number), "name": tool, "input": {"query": "task"}}
        for block in ({"type": "text", "text": "Looking further."}, use):
            yield {"type": "assistant", "message": {"content": [block], "usage": {"input_tokens": 1}}}
        result = {"type": "tool_result", "tool_use_id": str(number), "content": output}
        yield {"type": "user", "message": {"content": [result]}, "tool_use_result": output}
    yield {"type": "result", "subtype": "success", "result": answer}


def _itemised(calls, answer):
    yield {"type": "thread.started"}
    for number, (tool, output) in enumerate(calls):
        if tool == "exec_command":
            item, result = (
                {"type": "command_execution", "command": "rg -n task"},
                {"aggregated_output": output},
            )
        else:
            item = {"type": "mcp_tool_call", "server": "graph", "tool": tool.split("__")[2], "arguments": {}}
            result = {"result": {"content": [{"type": "text", "text": output}]}}
        yield {"type": "item.started", "item": {"id": str(number), **item}}
        yield {"type": "item.completed", "item": {"id": str(number), **item, **result}}
    yield {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": answer}}
    yield {"type": "turn.completed", "usage": {"input_tokens": 1}}
