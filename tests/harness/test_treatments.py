"""Treatments for an agent of the `command` protocol, and those that `doctor` refuses."""

import json
import re
from pathlib import Path

import pytest

from graphbench.harness.processes.environment import toolchains

from support.sweeps import server
from support.treatments import SKILL, check_every_treatment, give_every_treatment

CLAUDE = {"kind": "claude", "model": "m", "command": ["sh", "-c", "echo 2.1.358"]}
CODEX = {"kind": "codex", "model": "m", "command": ["sh", "-c", "echo 0.177.3"]}


def two_arms(project, given, **keys):
    arms = {"plain": {"tools": ["files"]}, "other": {"tools": ["files"]} | given}
    project.configure(**{"server": None, "arms": arms, "baseline": "plain"} | keys)


def test_only_its_own_arm_gets_a_treatment(project):
    give_every_treatment(project)
    project.sweep()
    check_every_treatment(project)
    assert not project.leftovers()


def test_a_frozen_rounds_scratch_runs_get_it_too(project):
    give_every_treatment(project)
    project.round.write("README.md", "# v1\n\n**Status:** FROZEN\n")
    assert "scratch folder" in project.sweep("--arms", "all").stderr
    (start,) = project.starts()
    assert start["instructions"] and start["skill_files"] and "prepared.txt" in start["files"]


def test_a_changed_treatment_cannot_join_earlier_runs(project):
    give_every_treatment(project)
    project.sweep("--arms", "all")
    project.round.write("skills/navigate/notes.md", "Changed.\n")
    assert "graphbench new" in project.sweep("--n", 2, exits=1).stderr
    assert len(project.records()) == 1


def test_the_probe_asks_for_every_part_and_names_those_it_did_not_see(project):
    give_every_treatment(project)
    messages = project.call("sweep", "--arms", "all").stderr
    assert re.search("server 'ours'.*codesearch --help.*skill 'navigate'", project.starts()[0]["prompt"])
    assert "saw no working call of its skill navigate" in messages


def test_a_call_of_another_arms_server_is_an_error(project):
    arms = {"a": {"servers": ["ours"]}, "b": {"servers": ["rival"]}}
    servers = {"ours": server(), "rival": server()}
    project.configure({"calls": ["mcp__ours__search"]}, server=None, servers=servers, arms=arms)
    project.sweep(exits=1)
    assert [record["diagnostic"] for record in project.records().values()] == [
        "the oracle accepted the answer",
        "used a tool forbidden in b: mcp__ours__search",
    ]


def test_an_arms_failed_setup_stops_the_sweep_and_shows_its_output(project):
    two_arms(
        project, {"setup": ["sh", "-c", 'echo "no disk for $MY_KEY"; exit 3'], "env": {"MY_KEY": "${K}"}}
    )
    messages = project.sweep(exits=1, env={"K": "0123456789"}).stderr
    assert "arm other: `setup` exited 3" in messages and "no disk for $K" in messages
    assert not project.starts()


@pytest.mark.parametrize("exit_code", [0, 127])
def test_no_arm_stores_a_value_that_the_round_reads_as_a_key(project, exit_code):
    values = {"FOR_HEADER": "header0value", "FOR_ENV": "a value that has no digit"}
    read = {name: f"${{{name}}}" for name in values}
    say = "echo $FOR_HEADER $FOR_ENV"
    agent = f"""{say} > said.txt; printf '{{"type": "result", "text": "%s"}}' "$({say})" """
    project.configure(
        providers={"mine": {"kind": "command", "model": "m", "command": ["sh", "-c", agent], "env": read}},
        env=read,
        server=None,
        servers={"rival": {"url": "http://127.0.0.1:1/mcp", "headers": {"X-Auth": "${FOR_HEADER}"}}},
        arms={"plain": ["files"], "other": {"servers": ["rival"], "env": {"API_KEY": "${FOR_ENV}"}}},
    )
    oracle = {"cmd": {"shell": f"{say}; exit {exit_code}"}}
    project.round.write("tasks/t1.yaml", json.dumps({"prompt": "Say it.", "oracle": oracle}))
    done = project.sweep("--arms", "plain", env=values, exits=int(exit_code > 0))
    assert project.record()["grader_output"] == "$FOR_HEADER $FOR_ENV"
    everything = done.stderr.encode() + b"".join(project.contents().values())
    assert not [value for value in values.values() if value.encode() in everything]
    assert "tokens not reported" in done.stdout


def test_an_arms_setup_that_fails_in_one_run_makes_that_run_an_error(project):
    only_once = f"test ! -e {project.folder}/done && : > {project.folder}/done"
    two_arms(project, {"setup": ["sh", "-c", only_once]})
    project.sweep(exits=1)
    assert project.records()["mine/other/t1/1"]["diagnostic"] == "the arm's `setup` exited 1"
    assert [start["arm"] for start in project.starts()] == ["plain"]
    assert "record-mismatch" not in project.call("check").stdout


FILES = {
    "tool": "#!/bin/sh\n",
    "crlf": "#!/bin/sh\r\necho\r\n",
    "ruby": "#!/usr/bin/env no-such-ruby\n",
    "empty.md": "\ufeff \n",
    "navigate/SKILL.md": SKILL,
    "renamed/SKILL.md": SKILL,
    "bare/SKILL.md": "# No front matter\n",
    "colon/SKILL.md": "---\nname: colon\ndescription: Use when: always\n---\n",
}


@pytest.mark.parametrize(
    ("given", "agent", "words"),
    [
        ({"programs": ["./tool"]}, CLAUDE, "cannot give the arm 'other' its programs. Add `shell`"),
        ({"tools": [], "skills": ["./navigate"]}, CODEX, "cannot give the arm 'other' its skills"),
        (
            {"system_prompt": "Be brief."},
            {"kind": "scripted"},
            "cannot give the arm 'other' its system_prompt",
        ),
        ({"env": {"ENABLE_TOOL_SEARCH": "true"}}, CLAUDE, "Remove ENABLE_TOOL_SEARCH"),
        ({"programs": ["./absent"]}, None, "there is no ./absent"),
        ({"programs": ["./empty.md"]}, None, "it is not executable"),
        ({"programs": ["./crlf"]}, None, "Windows line ends"),
        ({"programs": ["./ruby"]}, None, "needs no-such-ruby"),
        ({"programs": ["grep"]}, None, "so plain could run it too"),
        ({"programs": ["./tool", "./navigate/../tool"]}, None, "has the program tool twice"),
        ({"instructions": "./empty.md"}, None, "the file is empty"),
        ({"instructions": "../../../src/right.py"}, None, "src/right.py is in the corpus"),
        ({"skills": ["./tasks"]}, None, "there is no SKILL.md"),
        ({"skills": ["./bare"]}, None, "has no description"),
        (
            {"skills": ["./colon/SKILL.md"]},
            None,
            "not valid YAML (mapping values are not allowed here, line 3)",
        ),
        ({"skills": ["./renamed"]}, None, "calls it 'navigate'"),
        ({"env": {"A": "${UNSET}"}}, None, "${UNSET}, which is not set"),
        ({"env": {"A=B": "1"}}, None, "cannot be an environment variable"),
    ],
)
def test_doctor_refuses_a_treatment_that_would_be_lost_or_shared(project, given, agent, words):
    for name, text in FILES.items():
        project.round.write(name, text).chmod(0o755 if text.startswith("#!") else 0o644)
    two_arms(project, given, providers={"mine": agent or project.agent()})
    assert words in project.call("doctor", exits=1).stdout


def test_doctor_refuses_claudes_shell_without_its_sandbox(project):
    (project.bin / "socat").unlink(missing_ok=True)
    two_arms(project, {"tools": ["shell"]}, providers={"claude": CLAUDE})
    assert "Install the packages bubblewrap and socat" in project.call("doctor", exits=1).stdout


def test_a_dry_run_says_what_the_scripted_agent_leaves_out(project):
    two_arms(project, {"system_prompt": "Be brief."})
    assert "leaves out the system_prompt" in project.sweep("--provider", "scripted").stderr


def test_doctor_warns_of_arms_that_cannot_edit_or_run_tests(project):
    project.round.task("t1", oracle={"cmd": {"shell": "false"}})
    project.configure(providers={"claude": CLAUDE})
    said = project.call("doctor").stdout
    assert "graph-only cannot make" in said and "can edit but not run tests in no-graph and hybrid" in said


def test_a_sandbox_reads_toolchains_but_not_the_checkout_or_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folders = (
        "bin",
        "python/bin",
        "python/lib",
        "repo/bin",
        "repo/lib",
        "repo/.venv/bin",
        "repo/.venv/lib",
        "cargo",
    )
    for name in folders:
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "repo/.venv/pyvenv.cfg").write_text(f"home = {tmp_path}/python/bin\n")
    path = ":".join(str(tmp_path / name) for name in ("", "bin", "repo", "repo/bin", "repo/.venv/bin"))
    named = {"CARGO_HOME": f"{tmp_path}/cargo", "SOURCE": f"{tmp_path}/repo/lib", "ALL": "/"}
    found = toolchains({"PATH": f"{path}:/usr/bin:."} | named, [str(tmp_path / "repo")], named=named)
    assert {Path(one).relative_to(tmp_path).as_posix() for one in found} == {
        *(
            "bin",
            "cargo",
            "python/bin",
            "python/lib",
            "repo/.venv/bin",
            "repo/.venv/lib",
            "repo/.venv/pyvenv.cfg",
        )
    }


def test_two_rival_servers_are_compared_head_to_head_and_a_rule_decides(project):
    for task in ("t2", "t3"):
        project.round.task(task)
    costs = {"plain": 1.0, "ours": 0.4, "theirs": 0.8}
    does = {arm: {"result": {"cost_usd": cost}} for arm, cost in costs.items()}
    criterion = {
        "metric": "cost_ratio_high",
        "where": {"arm": "ours"},
        "relative_to": {"arm": "theirs"},
        "at_most": 0.6,
    }
    project.configure(
        {"in_arm": does},
        server=None,
        servers={"ours": server(), "rival": server()},
        arms={"plain": ["files"], "ours": {"servers": ["ours"]}, "theirs": {"servers": ["rival"]}},
        baseline="plain",
        comparisons=[["ours", "theirs"]],
        rule={
            "criteria": {"cheaper": criterion | {"require": [{"all": "provider"}]}},
            "if_met": "adopt",
            "otherwise": "reject",
        },
    )
    project.sweep("--jobs", 2)
    rows = json.loads(project.call("aggregate", "--table", "effects", "--format", "json").stdout)
    effects = {(row["arm"], row["against"]): row for row in rows}
    assert set(effects) == {("ours", "plain"), ("theirs", "plain"), ("ours", "theirs")}
    ratio = [effects["ours", "theirs"][f"cost_ratio{end}"] for end in ("_low", "", "_high")]
    assert ratio == pytest.approx([0.5] * 3)
    assert json.loads(project.call("verdict", "--format", "json").stdout)["verdict"] == "adopt"
