"""What the first graded run registers, and what happens when the round departs from it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphbench.analysis.round import analyse_round
from graphbench.model.amendments import Amendment
from graphbench.model.errors import GraphbenchError
from graphbench.store.rounds import read_round
from graphbench.store.runs.writer import open_writer

from support.findings import errors, found
from support.studies import RoundFiles, conversation, graphbench
from support.sweeps import Project

ARMS = {name: {"tools": ["files"], "system_prompt": name} for name in ("plain", "tool", "weak")}
AGENT = """import json, sys
asked = json.load(sys.stdin)
fails = (asked["arm"], asked["seed"]) == ("tool", 1) and "t2" in asked["prompt"]
usage = {"input_tokens": {"plain": 100, "tool": 200, "weak": 400}[asked["arm"]], "output_tokens": 10}
print(json.dumps({"type": "result", "text": "no" if fails else "right.py", "usage": usage}))
"""


def rule(metric="pass_rate", **limit):
    criterion = {"metric": metric, "where": {"arm": "tool"}, "require": [{"all": "provider"}]}
    return {
        "if_met": "adopt",
        "otherwise": "reject",
        "criteria": {"c": criterion | (limit or {"at_least": "75%"})},
    }


def configure(project, **keys):
    project.only_files(**{"arms": ARMS, "baseline": "plain", "rule": rule()} | keys)


def new_project(folder, **keys):
    project = Project(folder, tasks=("t1", "t2"))
    project.round.write("agent.py", AGENT)
    configure(project, **keys)
    return project


@pytest.fixture
def swept(tmp_path):
    project = new_project(tmp_path)
    project.sweep()
    return project


def state(project):
    done = graphbench("verdict", project.round.path, "--format", "json", "--exit-code")
    data = json.loads(done.stdout)
    return data["verdict"], data["registration"], (data["unamended"] or {}).get("verdict"), done.returncode


@pytest.mark.parametrize("change", ["seeds", "tasks", "--n"])
def test_more_runs_after_the_results_give_no_registered_verdict(swept, change):
    assert state(swept) == ("reject", "registered", None, 3)
    if change == "seeds":
        configure(swept, seeds=2)
    elif change == "tasks":
        swept.round.task("easy"), swept.round.task("easier")
    done = swept.sweep(*["--n", "2"] * (change == "--n"))
    assert ("plan-changed" in done.stderr) == (change != "--n")
    assert state(swept) == ("adopt", "changed", "reject", 4)
    assert found(swept.round, "plan-changed")[0].headline.endswith("the registered plan gives reject")


def test_each_setting_is_registered_and_respelling_one_changes_nothing(tmp_path):
    cheaper = rule("token_ratio", at_most=1)
    project = new_project(tmp_path, rule=cheaper)
    project.sweep()
    for keys, phrase, moved in (
        ({"rule": rule("token_ratio", at_most="100%"), "decision": {"outcome": "adopt"}}, None, False),
        ({"prices": {"m1": {"input": 1, "output": 1}}}, "the prices of m1 changed", False),
        ({"comparisons": [["tool", "weak"]]}, "the comparisons changed", False),
        ({"rule": rule("token_ratio", at_most=3)}, "the rule was changed", True),
        ({"baseline": "weak"}, "the baseline went from plain to weak", True),
    ):
        configure(project, **{"rule": cheaper} | keys)
        analysis = analyse_round(project.round.path)[1]
        assert (analysis.plan_changes, analysis.verdict_moved) == ((phrase,) if phrase else (), moved)
    assert state(project) == ("adopt", "changed", "reject", 4)


def test_resuming_and_excluding_are_no_change_and_neither_is_anything_before_a_grade(tmp_path):
    project = new_project(tmp_path, rule=rule(at_least="10%"), seeds=3)
    project.round.write("agent.py", "raise SystemExit(1)")
    graphbench("run", "--arm", "plain", "--task", "t1", cwd=project.root, env=project.env)
    assert project.record()["verdict"] == "error"
    project.round.write("agent.py", AGENT)
    configure(project, providers={"mine": project.agent(), "other": project.agent()})
    project.sweep("--provider", "mine", "--retry-errors")
    project.sweep()
    project.call("exclude", "--task", "t2", "--reason", "ambiguous")
    (project.round.path / "tasks/t2.yaml").unlink()
    project.round.write("agent.py", f"{AGENT}# tidied up afterwards\n")
    assert state(project) == ("adopt", "registered", "reject", 0)
    assert found(project.round, "plan-changed") == []


def test_an_agent_that_is_rewritten_between_arms(tmp_path):
    project = new_project(tmp_path)
    project.sweep("--arms", "plain", "weak")
    project.round.write("agent.py", AGENT.replace('"no"', '"right.py"'))
    assert "./agent.py has changed" in project.sweep().stderr
    assert state(project) == ("adopt", "changed", "undetermined", 4)
    assert found(project.round, "plan-changed")[0].runs == ("mine/tool/t1/1", "mine/tool/t2/1")


def test_committed_runs_that_are_wiped_and_swept_again(swept):
    swept.commit()
    shutil.rmtree(swept.runs)
    swept.round.write("agent.py", AGENT.replace('"no"', '"right.py"'))
    swept.sweep()
    assert [one.code for one in errors(swept.round)] == ["runs-removed"]
    assert state(swept)[::3] == ("adopt", 1)


def test_tampering_fails_the_exit_code_and_a_fault_in_the_prose_does_not(swept):
    swept.round.write("NOTES.md", "[gone](gone.md)")
    assert errors(swept.round) and state(swept)[3] == 3

    later = RoundFiles(swept.root, "v2")
    shutil.copytree(swept.round.path, later.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.md"))
    assert {one.code for one in errors(later)} == {"duplicate-run"}
    assert graphbench("verdict", later.path, "--exit-code").returncode == 1

    path = swept.record_files()["mine/tool/t2/1"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"verdict": "pass", "score": 1}))
    assert state(swept)[::3] == ("adopt", 1)


@pytest.mark.parametrize(("failed", "caveats"), [(3, 1), (2, 1), (1, 0)])
def test_a_treatment_whose_calls_mostly_fail(tmp_path, failed, caveats):
    files = RoundFiles(tmp_path).fill(arms=("no-graph",), tasks=("t1",), seeds=1)
    calls = [("mcp__graph__search", "out", number < failed) for number in range(3)]
    files.run(arm="hybrid", events=conversation([*calls, *[("grep", "out", True)] * 5], "right.py"))
    assert [one.found for one in found(files, "treatment-failing")] == [
        f"{failed} of 3 calls failed."
    ] * caveats


def test_a_provider_that_passed_nothing(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=("t1",), seeds=1)
    for arm in ("no-graph", "hybrid"):
        files.run("beta", arm, verdict="fail")
    assert [one.headline for one in found(files, "nothing-passed")] == ["No run of beta passed"]


def test_a_caveat_about_missing_runs_links_to_none(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=("t1",), seeds=2)
    (files.path / "runs/alpha/hybrid/t1/2.json").unlink()
    assert graphbench("build", files.study, "--out", tmp_path / "site").returncode == 0
    page = (tmp_path / "site/benchmarks/graph/v1/overview/caveats/index.html").read_text()
    assert "Missing: alpha/hybrid/t1/2" in page and "finding=incomplete" not in page


def test_amendments_made_at_once_are_all_kept_and_none_enters_a_round_frozen_meanwhile(tmp_path):
    tasks = [f"t{number}" for number in range(12)]
    files = RoundFiles(tmp_path).fill(arms=("no-graph",), tasks=tasks, seeds=1)
    stored = read_round(files.path)
    with ThreadPoolExecutor(len(tasks)) as pool:
        list(pool.map(stored.amend, [Amendment(reason="why", exclude={"tasks": task}) for task in tasks]))
    assert read_round(files.path).amendments.excluded_tasks.keys() == set(tasks)
    files.write("freeze.json", "{}")
    with pytest.raises(GraphbenchError, match="frozen"):
        stored.amend(Amendment(reason="late", exclude={"tasks": "t1"}))


def test_a_round_is_not_frozen_while_a_command_writes_to_it(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    with open_writer(files.path, files.path / "runs"):
        assert "another command is writing" in graphbench("freeze", files.path).stderr
