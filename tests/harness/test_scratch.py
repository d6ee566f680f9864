"""Frozen rounds and dry runs, whose runs go to a scratch folder."""

import shutil

import pytest

from support.sweeps import server


def scratch_round(project):
    (path,) = project.tmp.glob("graphbench-scratch-*/benchmarks/graph/v1")
    return path


@pytest.fixture
def with_query(project):
    oracle = {"structured": {"ground_truth": {"answer": ["src/right.py:beta"]}}}
    project.round.task("t1", oracle=oracle, query={"find": "callers", "symbol": "alpha"})
    return project


def test_a_frozen_run_is_reproduced_with_this_installation_and_not_the_workspaces(with_query):
    project = with_query
    project.write("graphbench/__init__.py", "raise SystemExit('the corpus was imported')\n")
    corpus = {"path": "../../..", "commit": project.commit()}
    shutil.rmtree(project.root / "graphbench")
    own_server = {"command": ["graphbench", "codegraph", "serve", "{workspace}"]}
    project.configure(providers={"scripted": {}}, server=own_server, corpus=corpus)
    project.call("run", "--arm", "graph-only", "--task", "t1", "--seed", 1)
    assert (project.record()["verdict"], project.record()["tokens_estimated"]) == ("pass", True)
    project.round.write("freeze.json", "{}")
    before = project.contents()
    shown = project.call("run", "v1", "graph-only", "t1", 1).stdout
    assert "frozen scripted/graph-only/t1/1: pass" in shown and "the same outcome and tokens" in shown
    assert project.contents() == before and len(project.records(scratch_round(project) / "runs")) == 1


def test_a_frozen_round_takes_a_built_in_provider_that_it_never_had(with_query):
    project = with_query
    project.only_files()
    project.sweep()
    project.round.write("README.md", "# v1: frozen\n")
    before = project.contents()
    shown = project.call("run", "no-graph", "t1", 1, "--provider", "scripted").stdout
    assert "scripted/no-graph/t1/1: pass" in shown and "frozen mine/no-graph/t1/1: fail" in shown
    missing = project.call("run", "no-graph", "t1", 1, "--provider", "codex", exits=1).stderr
    assert "'codex' was not found on PATH" in missing
    assert project.contents() == before


def test_a_dry_run_leaves_the_round_alone_and_is_a_round_itself(project):
    shutil.copy(server()["command"][2], project.round.path / "server.py")
    local_server = {"command": [*server()["command"][:2], "./server.py", "{workspace}"]}
    project.configure(providers={"claude": {}}, server=local_server)
    before = project.contents()
    assert "dry run" in project.call("sweep", "--provider", "scripted", "--arms", "hybrid").stderr
    scratch = scratch_round(project)
    project.call("sweep", scratch)
    records = project.records(scratch / "runs")
    assert len(records) == 3 and len({record["corpus_hash"] for record in records.values()}) == 1
    assert "scripted" in project.call("aggregate", scratch, "--table", "primary").stdout
    assert project.contents() == before


def test_a_dry_run_with_errors_suggests_no_paid_sweep(project):
    project.round.task("t1", query={"find": "definitions", "symbol": "alpha"})
    messages = project.sweep("--provider", "scripted", "--arms", "graph-only", exits=1).stderr
    assert messages.endswith("1 run ended in an error.\n")


def test_unknown_tokens_are_not_called_the_same(project):
    project.only_files({"result": {"usage": None}})
    project.sweep()
    project.round.write("freeze.json", "{}")
    assert "; the same outcome\n" in project.call("run", "no-graph", "t1", 1).stdout
