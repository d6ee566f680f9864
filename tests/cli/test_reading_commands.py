"""aggregate, verdict, compare and regrade, as real commands."""

import json
import os

import pytest

from graphbench.analysis.tabulating.tables import TABLES

from support.findings import found
from support.studies import RoundFiles, conversation, cost_rule, graphbench


@pytest.fixture
def files(tmp_path):
    RoundFiles(tmp_path, "v9").fill(seeds=1)
    files = RoundFiles(tmp_path, "v10").fill()
    files.config(rule=cost_rule())
    return files


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_aggregate_finds_the_round_and_writes_nothing(files):
    before = snapshot(files.study)
    newest = json.loads(graphbench("aggregate", "--format", "json", cwd=files.study.parent).stdout)
    assert list(newest) == list(TABLES)
    assert newest["primary"][0]["runs"] == 4
    named = graphbench("aggregate", "--format=csv", cwd=files.study, env=os.environ | {"GRAPH_VERSION": "v9"})
    assert named.stdout.splitlines()[1].startswith("alpha,graph-only,locate,2,1.0,")
    assert snapshot(files.study) == before


def test_aggregate_takes_loose_folders(files, tmp_path):
    runs, tasks = ((files.path / name).rename(tmp_path / f"my-{name}") for name in ("runs", "tasks"))
    done = graphbench("aggregate", "--runs", runs, "--tasks", tasks, "--table", "primary")
    assert (done.returncode, done.stderr) == (0, "")
    assert "| alpha | hybrid | locate | 4 | 100% |" in done.stdout


@pytest.mark.parametrize("verb", ["aggregate", "verdict"])
def test_an_unreadable_record_is_named_and_the_rest_is_shown(files, verb):
    files.write("runs/alpha/hybrid/t1/1.json", "{")
    done = graphbench(verb, files.path)
    assert done.returncode == 1
    assert "hybrid/t1/1.json:1: this is not valid JSON" in done.stderr
    assert "graph-only" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["aggregate", "--table", "primry"], "Did you mean 'primary'?"),
        (["aggregate", "no/such/round"], "no such round"),
        (["verdict", "v3"], "v9, v10"),
        (["agregate"], "Did you mean 'aggregate'?"),
    ],
)
def test_a_wrong_call_exits_2(files, arguments, said):
    done = graphbench(*arguments, cwd=files.study)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_verdict(files):
    assert (
        "retain: the criterion “cost” is met. Both tasks are within the limit."
        in graphbench("verdict", files.path).stdout
    )
    descriptive = json.loads(graphbench("verdict", "v9", "--format", "json", cwd=files.study).stdout)
    assert descriptive["verdict"] is None
    assert "descriptive" in descriptive["summary"]


def test_compare_uses_the_unchanged_tasks_and_counts_the_variables(files):
    for seed in (1, 2):
        files.run(task="t1", seed=seed, tokens=300)
    files.task("t2", prompt="Something else")
    data = json.loads(graphbench("compare", "v9", "v10", "--format", "json", cwd=files.study).stdout)
    assert [change["subject"] for change in data["changes"]] == ["tasks", "seeds", "rule"]
    assert (data["single_variable"], data["tasks"]) == (False, ["t1"])  # other tasks are no cause
    moves = {
        move["arm"]: move["ratio"] for move in data["metrics"] if move["metric"] == "median_total_tokens"
    }
    assert moves == {"graph-only": 1, "hybrid": 1, "no-graph": 3}

    files.run(arm="hybrid", requested_model="newer", allowed_tools=["grep", "mcp__graph__pack"])
    text = graphbench("compare", "v9", "v10", cwd=files.study).stdout
    assert "Several things changed at once (models and tools offered)" in text


def test_compare_tells_a_cost_without_a_success_from_one_that_is_not_reported(files):
    for task in ("t1", "t2"):
        for seed in (1, 2):
            files.run(arm="hybrid", task=task, seed=seed, verdict="fail")
            files.run(arm="graph-only", task=task, seed=seed, verdict="fail", total_cost_usd=0)
    text = graphbench("compare", "v9", "v10", cwd=files.study).stdout
    assert "| hybrid | cost_per_success_usd | 2 | $0.0100 | n/a | n/a |" in text
    assert "| graph-only | cost_per_success_usd | 2 | $0.0100 | not reported | n/a |" in text


def test_regrade_reports_and_rewrites_nothing(files):
    files.task("t1", oracle={"grep": {"must_include": ["moved.py"]}})
    files.task("t2", oracle={"cmd": {"shell": f"touch {files.path}/ran"}})
    before = snapshot(files.study)
    done = graphbench("regrade", files.path)
    assert "Graded 6 of 12 runs again: 0 the same, 6 different" in done.stdout
    assert "| alpha/hybrid/t1/1 | pass | fail | missing: moved.py |" in done.stdout
    assert snapshot(files.study) == before


def test_settings_that_a_result_depends_on_are_asked_for(tmp_path):
    files = RoundFiles(tmp_path)
    for arm in ("plain", "hybrid"):
        files.run(arm=arm, allowed_tools=None, tool_calls={"mcp__lsp__find": 1})
    hints = graphbench("aggregate", files.path).stderr
    assert "mcp__lsp__find" in hints
    assert "`baseline`" in hints
    assert [one.headline for one in found(files, "low-utilization")] == ["No call of a server was recognised"]
    files.config(graph_tools="mcp__lsp__*", baseline="plain")
    assert graphbench("aggregate", files.path).stderr == ""
    assert found(files, "low-utilization") == []


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    files = RoundFiles(tmp_path)
    files.run("模型")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = graphbench(
        "aggregate", files.path, "--table=cost", "--format=json", env=environment, encoding="utf-8"
    )
    assert json.loads(done.stdout)[0]["provider"] == "模型"


@pytest.mark.parametrize(
    ("settings", "record", "subject", "detail"),
    [
        ({"providers": {"alpha": {"env": {"MODE": "hush"}}}}, {}, "provider settings", "env differs in MODE"),
        ({"graph_tools": ["find_*"]}, {}, "graph tool names", "the default → find_*"),
        ({"baseline": "hybrid"}, {}, "baseline", "no-graph → hybrid"),
        ({}, {"setup_hash": "b"}, "recorded setup", "alpha/no-graph had other tools"),
        ({}, {"task_hash": "b"}, "tasks", "left out of the comparison: t1"),
    ],
)
def test_compare_sees_each_change_alone(tmp_path, settings, record, subject, detail):
    for name, own_settings, own_record in (("v1", {}, {}), ("v2", settings, record)):
        files = RoundFiles(tmp_path, name)
        files.config(**{"providers": ["alpha"]} | own_settings)
        files.run(**{"setup_hash": "a", "task_hash": "a"} | own_record)
    text = graphbench("compare", "v1", "v2", "--format", "json", cwd=files.study).stdout
    [change] = json.loads(text)["changes"]
    assert change["subject"] == subject
    assert detail in change["details"][0]
    assert "hush" not in text


def test_transcripts_read_on_a_second_core_give_the_same_table_and_name_a_bad_one(tmp_path):
    files = RoundFiles(tmp_path)
    for seed in range(1, 211):
        files.run(
            arm="hybrid", seed=seed, events=conversation([("mcp__graph__search", "x" * seed)], "right.py")
        )
    files.write("runs/alpha/hybrid/t1/1.transcript.json", "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> other\n")
    done = graphbench("aggregate", files.path, "--table", "tools", "--format", "csv")
    assert done.stdout.splitlines()[1] == "search,210,209,0,106.0,190.0"
    assert (done.returncode, done.stderr.count("1.transcript.json")) == (1, 1)
