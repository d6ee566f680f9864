"""Sweeps of an agent that speaks the `command` protocol."""

import json
import os
import pty
import subprocess
import sys

import pytest

from graphbench.store.rounds import read_round

from support.studies import cost_rule
from support.sweeps import Project


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("swept"), tasks=("t1", "t2"))
    project.round.task("t2", hybrid_eligible=False, oracle={"grep": {"must_include": ["ORACLE-ONLY"]}})
    project.pinned = project.commit()
    does = {"result": {"cost_usd": 0.25, "model": "m1-2026"}, "write": {"litter.txt": "x"}}
    project.configure(
        providers={"mine": project.agent(does), "other": project.agent()},
        corpus={"path": "../../..", "commit": project.pinned[:8]},
        seeds=2,
        rule=cost_rule(),
    )
    project.write("src/later.py", "")
    project.output = project.call("sweep", "--jobs", 3, "--sweep-seed", 7)
    return project


def test_every_planned_run_is_recorded_and_readable(swept):
    stored = read_round(swept.round.path)
    assert not stored.problems and len(stored.runs) == 20
    assert set(stored.by_key) == set(stored.plan.runs())
    assert {(run.key.task, run.record.outcome) for run in stored.runs} == {("t1", "pass"), ("t2", "fail")}
    assert swept.output.stdout.startswith("20 runs in benchmarks/graph/v1/runs: 12 pass, 8 fail, 0 error")
    assert "[19/20]" in swept.output.stderr and " left" in swept.output.stderr


def test_a_record_says_what_made_it(swept):
    stored, records = read_round(swept.round.path), swept.records()
    expected = {
        "format": 1,
        "provider_kind": "command",
        "dialect": "command",
        "requested_model": "m1",
        "resolved_model": "m1-2026",
        "total_cost_usd": 0.25,
        "input_tokens": 90,
        "tokens_estimated": False,
        "tool_calls": {"mcp__graph__search": 1},
        "allowed_tools": ["mcp__graph__search", "mcp__graph__callers"],
        "oracle_reason": "missing: ORACLE-ONLY",
        "corpus_commit": swept.pinned,
        "task_hash": stored.task_hashes["t2"],
        "rule_hash": stored.rule_hash,
        "attempts": 1,
    }
    assert {key: records["mine/graph-only/t2/1"][key] for key in expected} == expected
    assert records["other/graph-only/t2/1"]["total_cost_usd"] is None


def test_the_order_is_shuffled_paired_and_stamped(swept):
    orders = swept.orders()
    mine, other = ([(run["arm"], run["task_id"], run["seed"]) for run in each["order"]] for each in orders)
    # A stored seed must give this order in every later version.
    assert mine[:3] == [("hybrid", "t1", 1), ("graph-only", "t2", 1), ("no-graph", "t2", 1)]
    assert mine == other != sorted(mine)
    for order in orders:
        assert (order["sweep_seed"], order["rule_hash"]) == (
            7,
            read_round(swept.round.path).rule_hash,
        )
    for record in swept.records().values():
        assert mine[record["run_order_index"]] == (record["arm"], record["task_id"], record["seed"])


def test_each_run_has_its_arms_tools_the_bare_prompt_and_only_the_pinned_code(swept):
    starts = swept.starts()
    asked = [start["prompt"] for start in starts if not start["prompt"].startswith("This is a probe")]
    assert (len(starts), len(asked)) == (20 + 6, 20)
    assert set(asked) == {task.prompt for task in read_round(swept.round.path).tasks.values()}
    assert len({record["nonce"] for record in swept.records().values()}) == 20
    for start in starts:
        assert start["files"] == ["src/right.py"]
        assert ("files" in start["tools"]) == (start["arm"] != "graph-only")
        assert list(start["mcp_servers"]) == ([] if start["arm"] == "no-graph" else ["graph"])
        assert all(start["workspace"] in server["args"] for server in start["mcp_servers"].values())
        assert "ORACLE-ONLY" not in json.dumps(start) and "query" not in start


def test_nothing_but_evidence_is_left_and_it_names_no_path(swept):
    assert not list(swept.runs.rglob(".*")) and not swept.leftovers()
    assert all(str(swept.folder) not in path.read_text() for path in swept.runs.rglob("*.json"))


def test_sweeping_again_does_nothing(swept):
    before = swept.contents()
    assert "Nothing to do" in swept.call("sweep").stderr
    assert swept.call("run", "hybrid", "t1", 1, "--provider", "mine").stdout.startswith(
        "mine/hybrid/t1/1: pass"
    )
    assert swept.contents() == before and len(swept.starts()) == 26


@pytest.mark.parametrize(
    "arguments",
    [
        ["--arms", "hybrid", "no-graph", "--tasks", "t1", "benchmarks/graph/v1"],
        ["v1", "--arms", "hybrid,no-graph", "--tasks=t1"],
        ["--arms", "hybrid", "--arms", "no-graph", "--tasks", "t1"],
    ],
)
def test_a_dry_run_lists_the_runs_with_an_estimate(swept, arguments):
    before = swept.contents()
    lines = swept.call("sweep", "--dry-run", "--provider", "mine", "--n", 3, *arguments).stdout.splitlines()
    assert sorted(lines[:2]) == ["mine/hybrid/t1/3", "mine/no-graph/t1/3"]
    assert lines[2] == "2 runs to do, 4 recorded; sweep seed 7."
    assert lines[3].startswith("mine: about $0.50, 200 tokens in all")
    assert swept.contents() == before


def test_an_earlier_round_gives_the_estimate(project):
    assert "no estimate" in project.sweep("--dry-run").stdout
    earlier = type(project.round)(project.root, "v0")
    earlier.run("mine", "no-graph", tokens=1000, wall_seconds=60)
    earlier.run("mine", "graph-only", tokens=3000, wall_seconds=180)
    line = project.sweep("--dry-run", "--jobs", 2).stdout.splitlines()[-1]
    assert line == (
        "mine: about $0.60 ($0.15 to $2.40), 6,000 tokens in all, about 3 min (45 s to 12 min) with 2 jobs "
        "(an estimate from v0)."
    )


@pytest.mark.parametrize(
    ("arm", "does", "reason"),
    [
        ("graph-only", {"calls": ["my_search"]}, "used a tool forbidden in graph-only: my_search"),
        ("no-graph", {"calls": ["mcp__graph__search"]}, "used a tool forbidden in no-graph"),
        ("hybrid", {"calls": ["mcp__other__search"]}, "used a tool forbidden in hybrid"),
        ("no-graph", {"result": {"is_error": True, "text": "I broke"}}, "I broke"),
        ("no-graph", {"crash": "oops"}, "the agent exited 1 without a result: oops"),
        ("no-graph", {"crash": "no handler for quota.py"}, "without a result: no handler"),
        ("no-graph", {"crash": 'Traceback:\n  File "a.py"\n    unauthorized()\nKeyError'}, "KeyError"),
    ],
)
def test_a_run_that_cannot_be_graded_is_an_error(project, arm, does, reason):
    project.configure(does)
    assert reason in project.call("run", arm, "t1", 1, exits=1).stdout
    assert (project.record()["verdict"], project.record()["oracle_reason"]) == ("error", None)
    project.call("aggregate")


def test_output_that_cannot_be_read_is_a_fail_with_unknown_calls(project):
    project.only_files({"print": "[" * 200 + "]" * 200 + "\n"})
    assert "the agent's output cannot be read" in project.sweep().stdout
    assert (project.record()["verdict"], project.record()["tool_calls"]) == ("fail", None)
    project.call("check")


def test_a_record_holds_no_path_or_key_from_an_agents_last_words(project):
    does = {"crash": "$PWD/src/a.py: $HOME/x/y.cfg has $K for http://scope.internal/v1"}
    project.only_files(providers={"mine": project.agent(does, env={"K": "${MY_KEY}"})})
    project.sweep(exits=1, env={"MY_KEY": "hunter2hunter2"})
    said = project.record()["diagnostic"].partition(": ")[2]
    assert said == "<workspace>/src/a.py: …/y.cfg has $MY_KEY for http://<host>/v1"


def test_all_three_oracles_grade(project):
    structured = {"ground_truth": {"answer": ["src/right.py"]}}
    project.round.task("set", oracle={"structured": structured})
    project.round.task("edit", oracle={"cmd": {"shell": "grep -q mended new.txt", "cwd": "{sandbox}/src"}})
    project.round.task("stdin", oracle={"cmd": {"shell": "grep -q extra.py"}})
    project.round.task("broken", oracle={"cmd": {"shell": "echo no good >&2; exit 3"}})
    answer = '{"answer": ["src/right.py", "extra.py"]}'
    project.only_files({"write": {"src/new.txt": "mended"}, "result": {"text": answer}})
    project.sweep()
    assert {record["task_id"]: record["diagnostic"] for record in project.records().values()} == {
        **dict.fromkeys(("t1", "edit", "stdin"), "the oracle accepted the answer"),
        "set": "extra: extra.py",
        "broken": "the command exited 3: no good",
    }


def test_a_probe_needs_a_call_that_was_seen(project):
    project.configure({"calls": [], "result": {"text": "PROBE_OK, I called every tool"}})
    assert "no tool call was seen" in project.call("sweep", exits=1).stderr
    assert not project.runs.exists() and len(project.starts()) == 1


def test_spacing_separates_starts(project):
    project.only_files(seeds=3)
    project.sweep("--jobs", 3, "--spacing", 0.5)
    finished = max(start["at"] for start in project.starts())
    assert finished - next(project.runs.glob("_sweeps/*/*/order.json")).stat().st_mtime >= 1


@pytest.mark.parametrize(
    ("ceiling", "runs"),
    [(["--budget-ceiling", 0.3], 3), (["--token-ceiling", 350], 4), (["--token-ceiling", 0], 0)],
)
def test_a_ceiling_stops_the_sweep(project, ceiling, runs):
    project.only_files({"result": {"cost_usd": 0.1}}, seeds=9)
    assert "ceiling" in project.sweep(*ceiling, "--jobs", 2, exits=1).stderr
    assert len(project.records()) == len(project.starts()) == runs


def test_a_budget_that_cannot_be_watched_is_named(project):
    project.only_files()
    assert "1 run gave no cost" in project.sweep("--budget-ceiling", 1, "--token-ceiling", 999).stderr
    project.only_files(providers={"codex": {}})
    for flags in ([], ["--dry-run"]):
        assert "Add --token-ceiling" in project.sweep("--budget-ceiling", 1, *flags, exits=2).stderr


@pytest.mark.parametrize(("flag", "result"), [("--budget-ceiling", {}), ("--token-ceiling", {"usage": None})])
def test_a_ceiling_that_counts_nothing_stops_the_sweep_at_once(project, flag, result):
    project.only_files({"result": result}, seeds=9)
    assert "would never be reached" in project.sweep(flag, 999, exits=1).stderr
    assert len(project.records()) == len(project.starts()) == 1


def test_a_terminal_gets_a_bar(project):
    project.only_files({"sleep": 0.3}, seeds=2)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "graphbench", "sweep", "--no-probe"]
    env = project.env | {"TERM": "xterm", "COLUMNS": "120"}
    with (
        subprocess.Popen(command, cwd=project.root, env=env, stdout=theirs, stderr=theirs),
        open(ours, "rb") as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"2 runs in" not in shown and (chunk := screen.read1()):
            shown += chunk
    assert "━" in shown.decode() and "1 pass, 0 fail, 0 error" in shown.decode() and b"[1/2]" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "--arms", "hybird"], "Did you mean 'hybrid'?"),
        (["sweep", "--provider", "claude"], "no provider 'claude'"),
        (["sweep", "--provider", "mine,scripted"], "can only do a dry run"),
        (["sweep", "--timeout", "nan"], "not a usable number"),
        (["run", "hybrid", "../t1", "1"], "no task '../t1'"),
        (["run", "hybrid", "t1", "one"], "not a valid"),
        (["run", "hybrid", "plain", "1"], "hybrid_eligible"),
        (["run", "--arm", "hybrid"], "Give --arm, --task and --seed"),
    ],
)
def test_a_wrong_call_exits_2(project, arguments, message):
    project.round.task("plain", hybrid_eligible=False)
    assert message in project.call(*arguments, exits=2).stderr
    assert not project.starts()


PLUG_IN = """
import json, sys

def main():
    request = json.load(sys.stdin)
    assert sys.argv[1:] == [] and not any(name.startswith("graphbench") for name in sys.modules)
    print(json.dumps({"type": "result", "text": request["options"]["say"] + request["effort"]}))
"""


def test_another_package_adds_a_kind_of_provider_with_no_name_of_ours(project):
    package = project.folder / "plugin"
    (package / "echo-1.dist-info").mkdir(parents=True)
    (package / "echo-1.dist-info" / "METADATA").write_text("Name: echo\nVersion: 1\n")
    (package / "echo-1.dist-info" / "entry_points.txt").write_text("[graphbench.providers]\necho = echo:main")
    (package / "echo.py").write_text(PLUG_IN)
    project.write("echo.py", "raise SystemExit('the corpus stood in for the plug-in')")
    project.only_files(providers={"echo": {"options": {"say": "right"}, "effort": ".py"}})
    project.sweep(env={"PYTHONPATH": str(package)})
    record = project.record()
    assert (record["verdict"], record["provider_kind"], record["input_tokens"]) == ("pass", "echo", None)


def test_the_request_has_the_keys_that_agents_were_promised(swept):
    logged = {"files", "pid", "script", "at", "env", "skill_files"}
    promised = {"prompt", "workspace", "arm", "tools", "mcp_servers", "model", "seed"}
    assert all(start.keys() - logged == promised for start in swept.starts())
