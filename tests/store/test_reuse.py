"""`new --reuse`: an earlier round's runs count in the next one, and only while they are comparable."""

import json
import time

import pytest
import yaml

from graphbench.analysis.round import analyse_round
from graphbench.model.amendments import Amendment
from graphbench.site.reuse import read_again
from graphbench.store.lifecycle.freezing import freeze_round
from graphbench.store.rounds import read_round

from support.findings import errors, found
from support.studies import RoundFiles, graphbench
from support.sweeps import Project

ARMS = {name: {"tools": ["files"], "system_prompt": name} for name in ("plain", "tool")}
KEYS = ["mine/plain/t1/1", "mine/plain/t2/1"]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, tasks=("t1", "t2"))
    project.only_files(arms=ARMS, baseline="plain")
    project.sweep()
    return project


def second(project, name="v2"):
    project.call("new", "--reuse", "plain")
    return RoundFiles(project.root, name)


def edit(path, change):
    data = yaml.safe_load(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def reused(files):
    return {str(run.key): run.reused.round_path.name for run in read_round(files.path).runs if run.reused}


def test_only_the_new_arm_is_paid_for_and_both_seals_cover_the_rest(project, tmp_path):
    v2 = second(project)
    edit(v2.path / "round.yaml", lambda data: data["arms"]["tool"].update(system_prompt="better"))
    v2.task("t3")
    project.sweep()
    own = ["mine/plain/t3/1", "mine/tool/t1/1", "mine/tool/t2/1", "mine/tool/t3/1"]
    assert sorted(project.records(v2.path / "runs")) == own

    analysis = analyse_round(v2.path)[1]
    assert [row["runs"] for row in analysis.table("accuracy").records()] == [3, 3]
    assert [len(analysis.effects[0].by_measure[name]) for name in ("token_ratio", "time_ratio")] == [3, 1]
    [caveat] = found(v2, "reused")
    assert (list(caveat.runs), caveat.blocks_freeze) == (KEYS, True)
    assert errors(v2) == found(v2, "incomplete") == found(v2, "plan-changed") == []

    project.call("build", "--strict", "--out", tmp_path / "site")
    page = tmp_path / "site/benchmarks/graph/v2/runs/mine/plain/t1/1.html"
    target = page.read_text().split("0; url=")[1].split('"')[0]
    assert (page.parent / target).resolve() == tmp_path / "site/benchmarks/graph/v1/runs/mine/plain/t1/1.html"

    freeze_round(read_round(project.round.path))
    assert not found(v2, "reused")[0].blocks_freeze
    freeze_round(read_round(v2.path))
    assert errors(v2) == []
    assert reused(second(project, "v3")) == dict.fromkeys(KEYS, "v1") | {own[0]: "v2"}
    project.call("new")
    assert read_round(v2.path.with_name("v4")).config.reuse == {}

    next(project.runs.glob("mine/plain/t1/1.transcript.*")).write_text("{}\n")
    assert all("modified" in {one.code for one in errors(files)} for files in (project.round, v2))


def test_runs_that_differ_or_were_changed_are_refused_with_the_reason(project):
    v2 = second(project)
    settings, record = v2.path / "round.yaml", project.record_files()[KEYS[0]]
    for path, change, reason, left in (
        (settings, lambda data: data["providers"]["mine"].update(model="m2"), "the model of mine differs", 0),
        (settings, lambda data: data["arms"]["plain"].update(system_prompt="x"), "the arm, or the", 0),
        (settings, lambda data: data["corpus"].update(exclude=["src"]), "the corpus differs", 0),
        (settings, lambda data: data["reuse"].update(plain="v2"), "there is no earlier round 'v2'", 0),
        (v2.path / "tasks/t1.yaml", lambda data: data.update(prompt="Why?"), "the task t1 differs", 1),
        (v2.path / "agent.py", None, "./agent.py differs", 0),
        (record, lambda data: data.update(verdict="fail"), "changed after it was stored", 1),
    ):
        before = path.read_bytes()
        edit(path, change) if change else path.write_text("# another agent\n")
        assert reason in str(*read_round(v2.path).problems)
        assert len(reused(v2)) == left
        path.write_bytes(before)

    project.write("src/more.py", "")
    assert "the corpus's files have changed" in project.sweep(exits=1).stderr
    edit(record, lambda data: data.update(verdict="fail"))
    assert "changed after it was stored" in project.sweep(exits=1).stderr
    assert not (v2.path / "runs").exists()


def test_a_rule_about_a_reused_arm_is_not_registered(project):
    project.call("new", "--reuse", "plain", "tool")
    v2 = RoundFiles(project.root, "v2")
    criterion = {"metric": "pass_rate", "where": {"arm": "tool"}, "at_least": 0.5, "require": []}
    edit(v2.path / "round.yaml", lambda data: data.update(rule={"criteria": {"good": criterion}}))
    verdict = analyse_round(v2.path)[1].verdict
    assert (verdict.status, verdict.registration) == ("met", "transcribed")


def test_serve_sees_an_exclusion_in_the_earlier_round(project):
    second(project)
    time.sleep(0.05)  # a file that has only just changed is always read again
    assert len(read_again(project.round.study).rounds[1].runs) == 2
    read_round(project.round.path).amend(Amendment(reason="slept", exclude={"runs": KEYS[0]}))
    assert len(read_again(project.round.study).rounds[1].runs) == 1


def test_new_refuses_what_it_cannot_reuse_and_leaves_no_round(project):
    assert "no arm 'plan'" in project.call("new", "--reuse", "tool", "plan", exits=2).stderr
    project.round.task("t1", prompt="Another question")
    assert "the task t1 differs" in project.call("new", "--reuse", "plain", exits=1).stderr
    assert not project.round.path.with_name("v2").exists()


def test_imported_runs_cannot_be_reused(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    assert "does not say which task" in graphbench("new", files.study, "--reuse", "no-graph").stderr


def test_excluded_tasks_stay_out_of_the_next_round(tmp_path):
    files = RoundFiles(tmp_path)
    for name in ("kept", "gone"):
        hidden = {"a.py": f"{name}/a.py", "b.py": "shared.py"}
        files.task(name, oracle={"cmd": {"shell": "true", "files": hidden}})
        files.write(f"tasks/{name}/a.py", "")
    files.write("tasks/shared.py", "")
    files.write("tasks/many.jsonl", "".join(f'{{"task_id": "{name}", "prompt": "?"}}\n' for name in "abc"))
    read_round(files.path).amend(Amendment(reason="unfair", exclude={"tasks": ["gone", "b"]}))
    assert "b and gone" in graphbench("new", files.study).stderr
    tasks = files.path.with_name("v2") / "tasks"
    assert list(read_round(tasks.parent).tasks) == ["a", "c", "kept"]
    assert {path.name for path in tasks.iterdir()} == {"kept", "kept.yaml", "many.jsonl", "shared.py"}
