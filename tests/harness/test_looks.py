"""A sweep under a rule with `looks`: where it stops, and what the stopped round is."""

import json
import os
import signal

import pytest

from graphbench.model.looks import stages

from support.findings import written_up
from support.sites import BuiltPage
from support.sweeps import PYTHON, Project, wait_until

TASKS = [f"t{number}" for number in range(12)]
STAGES = stages(TASKS, 3)
CHEAPER = {"metric": "cost_ratio_high", "where": {"arm": "new"}, "at_most": 1, "require": []}
AGENT = """
import json, os, random, sys, time
job, log, ratio = json.load(sys.stdin), sys.argv[1], float(sys.argv[2])
with open(log, "a") as file:
    file.write(json.dumps(job) + "\\n")
while os.path.exists(f"{log}.hold") and len(open(log).readlines()) >= int(open(f"{log}.hold").read()):
    time.sleep(0.02)
if os.path.exists(f"{log}.down") and job["arm"] == "new" and len(open(log).readlines()) <= 8:
    sys.exit("The service is down.")
cost = random.Random(job["prompt"] + job["arm"]).uniform(1, 1.1) * (ratio if job["arm"] == "new" else 1)
usage = {"input_tokens": 90, "output_tokens": 10}
print(json.dumps({"type": "result", "text": "right.py", "usage": usage, "cost_usd": cost}))
"""


def with_looks(folder, ratio, criterion=CHEAPER):
    project = Project(folder, TASKS)
    project.round.write("agent.py", AGENT)
    written_up(project.round)
    agent = {
        "kind": "command",
        "command": [*PYTHON, "./agent.py", str(project.log), str(ratio)],
        "model": "m",
    }
    rule = {"if_met": "adopt", "otherwise": "reject", "looks": 3, "criteria": {"cheaper": criterion}}
    arms = {"plain": ["files"], "new": ["files"]}
    project.configure(providers={"mine": agent}, arms=arms, baseline="plain", server=None, rule=rule)
    return project


def verdict(project, name="v1", exits=0):
    return json.loads(project.call("verdict", name, "--format", "json", "--exit-code", exits=exits).stdout)


def tasks_run(project):
    return {record["task_id"] for record in project.records().values()}


def test_from_a_plan_to_a_stopped_frozen_round_and_a_cheaper_next_one(tmp_path):
    project = with_looks(tmp_path, 0.5)
    done = project.sweep("--jobs", 4)
    assert done.stderr.startswith("Plan: 24 runs to do, cost unknown; 12 tasks can detect")
    assert "next look in 7 runs" in done.stderr
    said = (
        "stopped at a planned look, after 4 of 12 tasks, because the rule was met. That saved 16 of 24 runs"
    )
    assert said in done.stdout
    assert tasks_run(project) == set(STAGES[0])
    (order,) = project.orders()
    assert {run["task_id"] for run in order["order"][8:16]} == set(STAGES[1])

    found = verdict(project)
    assert (found["verdict"], found["registration"], found["absent_runs"]) == ("adopt", "registered", 0)
    assert found["stopped"] == {"tasks": 4, "of": 12, "reason": "met"}
    assert "Nothing to do" in project.sweep().stderr
    assert len(project.starts()) == 8
    codes = {finding["code"] for finding in json.loads(project.call("check", "--format", "json").stdout)}
    assert not codes & {"incomplete", "runs-removed", "amended", "plan-changed"}

    project.call("freeze")
    project.call("build", "--strict", "--out", tmp_path / "site")
    (overview,) = (tmp_path / "site").glob("**/v1/index.html")
    text = BuiltPage(tmp_path / "site", overview.relative_to(tmp_path / "site").as_posix()).text
    assert said in text and "tends to overstate" in text

    assert "8 runs to do" in project.sweep("--dry-run").stdout
    project.sweep("--jobs", 4)
    assert len(project.starts()) == 16  # a repeat ends where the round did

    project.call("new", "--reuse", "plain")
    project.sweep()
    assert [job["arm"] for job in project.starts()[16:]] == ["new"] * 4
    assert verdict(project, "v2")["stopped"] == found["stopped"]


def test_a_round_stops_when_its_rule_can_hardly_be_met(tmp_path):
    project = with_looks(tmp_path, 1.5)
    assert "the rule could hardly be met any more" in project.sweep().stdout
    found = verdict(project, exits=3)
    assert (found["verdict"], found["stopped"]) == ("reject", {"tasks": 4, "of": 12, "reason": "futile"})


@pytest.mark.parametrize("killed_at", [8, 5])
def test_a_sweep_that_is_killed_before_a_look_has_no_verdict_and_then_stops_at_the_same_task(
    tmp_path, killed_at
):
    project = with_looks(tmp_path, 0.5)
    hold = project.log.with_name(f"{project.log.name}.hold")
    hold.write_text(str(killed_at))
    with project.started() as sweep:
        wait_until(lambda: len(project.starts()) == killed_at)
        os.kill(sweep.pid, signal.SIGKILL)
    hold.unlink()
    found = verdict(project, exits=4)
    assert (found["verdict"], found["stopped"]) == ("undetermined", None)
    project.sweep("--jobs", 3)
    assert tasks_run(project) == set(STAGES[0])


def test_a_sweep_that_ended_between_its_last_run_and_the_look_starts_nothing_more(tmp_path):
    project = with_looks(tmp_path, 0.5)
    project.sweep("--tasks", *STAGES[0])
    assert "Nothing to do" in project.sweep().stderr
    assert len(project.starts()) == 8


def test_retrying_the_errors_of_a_first_look_does_not_move_the_stop_back_to_it(tmp_path):
    project = with_looks(tmp_path, 0.5)
    project.log.with_name(f"{project.log.name}.down").touch()
    project.sweep(exits=1)
    assert verdict(project)["stopped"] == {"tasks": 8, "of": 12, "reason": "met"}
    project.sweep("--retry-errors")
    found = verdict(project)
    assert (found["stopped"]["tasks"], found["error_runs"], len(project.starts())) == (8, 0, 20)


def test_runs_after_the_stop_are_kept_and_decide_nothing(tmp_path):
    project = with_looks(tmp_path, 0.5)
    assert "may not stop early" in project.sweep("--tasks", *STAGES[2]).stderr
    assert "8 runs of later tasks decide nothing" in project.sweep().stdout
    assert len(project.records()) == 16
    assert verdict(project)["stopped"] == {"tasks": 4, "of": 12, "reason": "met"}
    tables = json.loads(project.call("aggregate", "--format", "json").stdout)
    assert [row["tasks"] for row in tables["effects"]] == [4]
    project.call("freeze")
    project.call("build", "--strict", "--out", tmp_path / "site")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"metric": "cost_ratio"}, "must be on an interval's end"),
        ({"metric": "pass_rate", "at_most": 0.5}, "must be on an interval's end"),
        ({"metric": "cost_ratio_low"}, "is met most easily by few tasks"),
        ({"require": [{"all": "task_class"}]}, "cannot judge one task_class"),
    ],
)
def test_a_rule_that_cannot_take_looks_is_refused_before_any_run(tmp_path, change, reason):
    project = with_looks(tmp_path, 0.5, CHEAPER | change)
    assert reason in project.sweep(exits=1).stderr
    assert project.starts() == []
