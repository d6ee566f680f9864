import time

import pytest

from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.store.cache import file_cached
from graphbench.store.files.writing import write_atomic
from graphbench.store.layout import find_round, find_study
from graphbench.store.rounds import read_round
from graphbench.store.study import read_study

from support.studies import RoundFiles


@pytest.fixture
def study(tmp_path, monkeypatch):
    for name in ("v10", "v2", "v9", "_v11", "scripts"):
        RoundFiles(tmp_path, name)
    RoundFiles(tmp_path, "v1", benchmark="search")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "benchmarks"


def test_rounds_are_in_order_of_number(study):
    found = [(stored.benchmark, stored.name) for stored in read_study(study).rounds]
    assert found == [("graph", "v2"), ("graph", "v9"), ("graph", "v10"), ("search", "v1")]


def test_the_round_is_the_one_given_else_the_variable_else_the_newest(study, monkeypatch):
    assert find_round() == study / "graph/v10"
    monkeypatch.setenv("GRAPH_VERSION", "v2")
    assert find_round() == study / "graph/v2"
    assert find_round("benchmarks/graph/v9") == find_round("v9") == study / "graph/v9"
    assert find_round("search/v1") == study / "search/v1"


def test_the_working_folder_picks_the_benchmark(study, monkeypatch):
    monkeypatch.chdir(study / "search")
    assert find_round() == study / "search/v1"
    assert find_study() == find_study(study.parent) == find_study(study / "graph/v2") == study


def test_an_unknown_round_lists_the_known(study, monkeypatch):
    monkeypatch.setenv("GRAPH_VERSION", "v3")
    with pytest.raises(WrongCallError, match="v2, v9, v10"):
        find_round()


@pytest.mark.parametrize(
    ("readme", "frozen"),
    [
        ("# v1 (frozen)", True),
        ("# Round one\n\n**Status:** Frozen since May.", True),
        ("# Round one\n\nStatus: living, not frozen yet.", False),
        ("# Frozen dependencies and how agents cope", False),
        ("# v3: frozen lockfiles as the corpus\n\n**Status:** living", False),
    ],
)
def test_frozen_by_convention(tmp_path, readme, frozen):
    files = RoundFiles(tmp_path)
    files.write("README.md", readme)
    assert read_round(files.path).frozen is frozen


def test_the_plan_follows_round_yaml_and_drops_ineligible_hybrid_cells(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(providers={"a": None, "b": {}}, seeds=2)
    files.task("t1")
    files.task("t2", hybrid_eligible=False)
    planned = {str(key) for key in read_round(files.path).plan.runs()}
    assert len(planned) == 2 * (3 + 2) * 2
    assert "b/hybrid/t1/2" in planned
    assert "b/hybrid/t2/1" not in planned


def test_a_baseline_is_inferred_from_the_tools_offered(tmp_path):
    files = RoundFiles(tmp_path)
    files.run(arm="with", allowed_tools=["Read", "mcp__graph__x"])
    files.run(arm="without", allowed_tools=["Read"])
    plan = read_round(files.path).plan
    assert (plan.baseline, plan.is_mixed("with")) == ("without", True)


def test_the_cache_keeps_a_result_until_the_file_changes(tmp_path):
    reads = []

    @file_cached
    def read(path):
        reads.append(path.read_text())
        return reads[-1]

    path = tmp_path / "file"
    for text in "abcdef":  # the same size, and faster than the clock ticks
        path.write_text(text)
        assert read(path) == text
    time.sleep(0.05)
    read(path)
    before = len(reads)
    assert (read(path), len(reads)) == ("f", before)


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(GraphbenchError, match="cannot be written"):
        write_atomic(tmp_path / "taken", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_round_that_is_nearly_named_as_one_is_not_passed_over_in_silence(study):
    for name in ("v2.1/runs", "v3-pilot/tasks", "v2-figures/light", "_v4-old/runs"):
        (study / "graph" / name).mkdir(parents=True)
    assert [problem.path.name for problem in read_study(study).problems] == ["v2.1", "v3-pilot"]


def test_a_task_may_call_its_class_what_the_tables_do(tmp_path):
    files = RoundFiles(tmp_path)
    files.write("tasks/t1.yaml", "task_class: locate\n")
    assert read_round(files.path).plan.classes == {"t1": "locate"}
