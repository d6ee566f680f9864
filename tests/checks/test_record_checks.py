"""Each check of the records, where it fires and where it must not."""

import json

import pytest

from graphbench.analysis.round import analyse_study
from graphbench.checks.exposure import user_names
from graphbench.checks.registry import CHECKS, author_notes, main_caveats
from graphbench.model.hashes import rule_hash, task_hash
from graphbench.model.rule import Rule
from graphbench.model.task import Task
from graphbench.report.findings_text import summary
from graphbench.store.runs import scanning

from support.findings import found, places, written_up
from support.studies import RoundFiles, conversation, cost_rule

SEARCH = "mcp__graph__search"
KEY = "sk-ant-" + "api03-" + "Zq8" * 12


@pytest.fixture
def files(tmp_path):
    """A round with nothing to doubt."""
    files = written_up(RoundFiles(tmp_path).fill())
    for task in ("t1", "t2"):
        files.run(task=task, seed=1, tool_calls={"grep": 5})
        files.run(task=task, seed=2, tool_calls={"grep": 5}, verdict="fail")
    return files


def shell(*commands):
    events = conversation([("bash", "ok") for _ in commands], "right.py")
    for event, command in zip(events[::2], commands, strict=False):
        event["input"] = {"command": command}
    return events


def test_a_sound_round_has_no_finding(files):
    assert found(files) == []


def test_every_check_of_the_design_is_registered_with_its_severity():
    severities = {code: CHECKS[code].severity for code in CHECKS}
    errors = "unreadable stated-count stale-number stale-table broken-link"
    errors += " modified rule-changed arm-violation secret"
    errors += " runs-removed rerun record-mismatch duplicate-run seal-missing"
    assert {code for code in severities if severities[code] == "error"} == set(errors.split())
    assert all(CHECKS[code].description.endswith(".") for code in severities)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("runs/alpha/hybrid/t1/1.json", "{", "not valid JSON"),
        ("runs/alpha/hybrid/t1/1.json", '{"verdict": "pass", "arm": "other"}', "contradicts its path"),
        ("runs/alpha/hybrid/t1/1.transcript.json", "<<<<<<< HEAD\n{}\n", "merge-conflict"),
        ("tasks/t1.yaml", "a: [", "not valid YAML"),
        ("round.yaml", "format: 1\nsedes: 2\n", "seeds"),
        ("round.yaml", json.dumps({"format": 1, "rule": cost_rule(metric="speed")}), "unknown metric"),
        ("NOTES.md", "version https://git-lfs.example/spec/v1\noid sha256:0\n", "LFS pointer"),
        ("freeze.json", '{"format": 2}', "newer"),
        ("freeze.json", '{"format": 1, "files": {"a": "b"}}', "files"),
    ],
)
def test_an_unreadable_file_is_named_once(files, name, content, cause):
    path = files.write(name, content)
    [finding] = found(files, "unreadable")
    assert (finding.path, finding.severity) == (path, "error")
    assert cause in finding.message


def test_a_benchmark_of_another_kind_says_once_that_it_holds_no_agent_runs(tmp_path):
    files = RoundFiles(tmp_path, benchmark="latency")
    files.write("runs/cold.json", "{}")
    files.write("runs/warm.json", "{}")
    assert [(one.code, one.severity) for one in found(files)] == [("no-agent-runs", "caveat")]
    files.run()
    assert places(found(files, "unreadable")) == [("cold.json", None), ("warm.json", None)]


def test_a_cut_off_transcript_and_leftovers_are_not_unreadable(files):
    files.write("runs/alpha/hybrid/t1/1.transcript.json", 'warning\n{"type": "tool_call", "id')
    files.write("runs/.DS_Store", b"\0\1")
    assert found(files) == []


@pytest.mark.parametrize("rule", [cost_rule(at_most=2.0), None])
def test_a_rule_changed_or_removed_after_a_sweep(files, rule):
    order = {"sweep_id": "20260102-030405-abcdef", "rule_hash": rule_hash(Rule.model_validate(cost_rule()))}
    files.write("runs/_sweeps/alpha/1/order.json", json.dumps(order))
    files.config(rule=cost_rule(at_most="1.30x"))
    assert found(files, "rule-changed") == []
    files.config(rule=rule)
    [finding] = found(files, "rule-changed")
    assert (finding.path.name, len(finding.runs)) == ("round.yaml", 12)


def test_a_rule_transcribed_afterwards_has_not_changed(files):
    files.config(rule=cost_rule())
    assert found(files) == []


@pytest.mark.parametrize(
    ("arm", "keys"),
    [
        ("no-graph", {"tool_calls": {SEARCH: 1}}),
        ("no-graph", {"tool_calls": {SEARCH: 1}, "events": False}),
        ("no-graph", {"events": conversation([(SEARCH, "x")], "right.py")}),
        ("graph-only", {"tool_calls": {"Read": 1}}),
        ("graph-only", {"tool_calls": {"grep": 1}, "allowed_tools": None}),
    ],
)
def test_a_forbidden_tool_violates_the_arm(files, arm, keys):
    path = files.run(arm=arm, **keys)
    [finding] = found(files, "arm-violation")
    assert (finding.path, finding.runs) == (path, (f"alpha/{arm}/t1/1",))


@pytest.mark.parametrize(
    "keys",
    [
        {"tool_calls": {SEARCH: 1}, "verdict": "error"},
        {"tool_calls": {SEARCH: 1}, "events": conversation([(SEARCH, "no such tool", True)], "right.py")},
        {"tool_calls": {SEARCH: 1}, "events": False, "permission_denials": [{"tool_name": SEARCH}]},
        {"tool_calls": {"TodoWrite": 1}},
    ],
)
def test_an_error_run_a_refused_call_or_a_neutral_tool_is_no_violation(files, keys):
    files.run(**keys)
    assert found(files, "arm-violation") == []


@pytest.mark.parametrize("arm", ["no-graph", "graph-only"])
def test_graph_tools_through_the_shell_are_a_gap_and_no_violation(files, arm):
    files.config(graph_tools=["kg.*", "mcp__graph__*"])
    calls = {"bash": 2, "kg.find": 1}
    files.run(arm=arm, allowed_tools=["bash"], tool_calls=calls, events=shell("kg.find Foo", "ls"))
    assert found(files, "arm-violation") == []
    [finding] = found(files, "surface-gap")
    assert "through the shell" in finding.message
    assert finding.runs == (f"alpha/{arm}/t1/1",)


def test_arms_offered_the_same_tools_unless_declared_as_a_control(tmp_path):
    files = RoundFiles(tmp_path).fill(arms=("first", "second"))
    [finding] = found(files, "surface-gap")
    assert finding.headline == "alpha was offered the same tools in every arm"
    files.config(arms={"first": ["files"], "second": ["files"]})
    assert found(files, "surface-gap") == []


@pytest.mark.parametrize(("file_tools_too", "expected"), [(False, 1), (True, 0)])
def test_tools_are_deferred_when_only_one_set_must_be_loaded(tmp_path, file_tools_too, expected):
    files = RoundFiles(tmp_path)
    files.run(arm="graph-only", tool_calls={"search_tools": 1, SEARCH: 1})
    files.run(arm="no-graph", tool_calls={"search_tools": int(file_tools_too), "grep": 1})
    assert len(found(files, "deferred-tools")) == expected


def test_a_model_that_changes_within_a_round(files):
    files.run(seed=2, requested_model="other", verdict="error")
    assert found(files, "model-drift") == []
    files.run(seed=2, requested_model="other")
    assert [one.runs for one in found(files, "model-drift")] == [("alpha/no-graph/t1/2",)]


def test_a_model_that_changed_since_the_provider_last_ran(files, tmp_path):
    RoundFiles(tmp_path, "v2").run("beta")
    third = RoundFiles(tmp_path, "v3")
    third.run()
    assert found(third, "model-drift") == []
    third.run(resolved_model="newer")
    assert "from alpha-model in v1 to newer" in found(third, "model-drift")[0].message


def test_a_task_that_changed_since_the_last_round(files, tmp_path):
    second = RoundFiles(tmp_path, "v2").fill()
    second.task("t1", difficulty="hard", notes="Only the labels differ.")
    assert found(second, "task-drift") == []
    second.task("t1", prompt="Something else?")
    assert places(found(second, "task-drift")) == [("t1.yaml", None)]


def test_a_task_that_changed_after_its_runs(files):
    files.task("t1", prompt="Old?", oracle=None)
    files.run(task_hash=task_hash(Task.model_validate({"task_id": "t1", "prompt": "Old?"})))
    assert found(files, "task-drift") == []
    files.task("t1", prompt="New?", oracle=None)
    assert [one.runs for one in found(files, "task-drift")] == [("alpha/no-graph/t1/1",)]


@pytest.mark.parametrize(
    ("output", "seen"),
    [
        ("evals/nav/v1/tasks/t2.yaml:3: prompt", True),
        ("C:\\repo\\benchmarks\\graph\\v1\\tasks\\t2.yml", True),
        ("./old/runs/beta/hybrid/t1/3.transcript.json:1:{", True),
        ("roles/web/tasks/main.yaml", False),
        ("src/tasks/t1.py and runs/t1/1.json", False),
    ],
)
def test_own_files_in_a_tool_result(files, output, seen):
    files.run(events=conversation([("grep", output)], "right.py"))
    assert [one.runs for one in found(files, "own-files-seen")] == [("alpha/no-graph/t1/1",)] * seen


def test_own_files_that_only_the_agent_names_were_not_seen(files):
    files.run(events=conversation([("grep", "nothing")], "right.py, and I kept out of tasks/t1.yaml"))
    assert found(files, "own-files-seen") == []


@pytest.mark.parametrize(("using", "expected"), [(1, 1), (2, 0)])
def test_low_utilization_is_under_a_fifth(tmp_path, using, expected):
    files = RoundFiles(tmp_path)
    for seed in range(10):
        files.run(arm="hybrid", seed=seed, tool_calls={SEARCH if seed < using else "grep": 1})
    assert len(found(files, "low-utilization")) == expected


@pytest.mark.parametrize(("fails", "expected"), [(1, 1), (2, 0)])
def test_the_ceiling_is_95_percent(tmp_path, fails, expected):
    files = RoundFiles(tmp_path)
    for seed in range(20):
        files.run(seed=seed, verdict="fail" if seed < fails else "pass")
    assert len(found(files, "ceiling")) == expected


@pytest.mark.parametrize(("calls", "outcome", "expected"), [(2, "pass", 1), (3, "pass", 0), (1, "fail", 0)])
def test_a_task_is_grep_solvable_when_passed_in_two_calls(files, calls, outcome, expected):
    for seed in (1, 2):
        files.run(seed=seed, tool_calls={"grep": calls}, verdict=outcome)
    assert ["1 of 2 tasks" in one.headline for one in found(files, "grep-solvable")] == [True] * expected


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("unbilled", {"total_cost_usd": 0}),
        ("unbilled", {"total_cost_usd": None}),
        ("estimated-tokens", {"tokens_estimated": True}),
        ("incomplete", {"verdict": "error"}),
    ],
)
def test_what_a_record_lacks_is_a_caveat(files, code, keys):
    files.run(arm="hybrid", **keys)
    [finding] = found(files)
    assert (finding.code, finding.severity, finding.runs) == (code, "caveat", ("alpha/hybrid/t1/1",))


def test_planned_runs_that_are_absent_but_not_those_left_out(files):
    for seed in (1, 2):
        (files.path / f"runs/alpha/hybrid/t2/{seed}.json").unlink()
    assert "2 of 12 planned runs missing" in found(files, "incomplete")[0].headline
    files.task("t2", hybrid_eligible=False)
    assert found(files, "incomplete") == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("runs/alpha/hybrid/t1/1.transcript.json", "{}\n" + json.dumps({"text": f"env\n{KEY}"})),
        ("runs/alpha/hybrid/t1/1.json", f'{{"verdict": "pass",\n"diagnostic": "{KEY}"}}'),
        ("runs/_sweeps/alpha/1/order.json", f'{{\n"env": "{KEY}"}}'),
        ("NOTES.md", f"# Notes\n[a link]({KEY})".encode("utf-16")),
        ("round.yaml", f"format: 1\n{KEY}: 1"),
        ("round.yaml", f"format: 1\nseeds: {KEY}"),
        ("agent.sh", f"#!/bin/sh\r\nexport K={KEY}\r\n"),
    ],
)
def test_a_secret_is_placed_and_never_repeated_or_excused(files, name, content):
    path = files.write(name, content)
    files.write("CORRECTIONS.md", f"- `secret` {name}:2: revoked.")
    [finding] = found(files, "secret")
    assert (finding.path, finding.line, finding.severity) == (path, 2, "error")
    assert KEY[-9:] not in repr(found(files))


def test_a_secret_in_a_linked_file_outside_the_round(files):
    (files.study / "setup.txt").write_text(KEY)
    assert found(files, "secret") == []
    files.write("NOTES.md", "[setup](../../setup.txt)")
    assert places(found(files, "secret")) == [("setup.txt", 1)]


def test_account_names_are_learnt_from_every_published_file(files):
    files.run(events=conversation([("grep", "/Users/jane/a.py")], "right.py"), diagnostic="/home/omar/x")
    (files.study / "README.md").write_text("Run in /home/zoë/study.", encoding="utf-8")
    files.write("notes.txt", "/home/rené/a".encode())
    assert user_names(analyse_study(files.study)) == {"jane", "omar", "zoë", "rené"}


def test_words_that_only_resemble_a_key_are_no_secret(files):
    files.write("NOTES.md", "Set ANTHROPIC_API_KEY; see risk-assessment-of-the-whole-long-named-thing.")
    assert found(files, "secret") == []


def test_a_second_check_reads_only_the_transcript_that_changed(files, monkeypatch):
    # Files written within the clock's tick are never cached, so go by their content here.
    monkeypatch.setattr("graphbench.store.cache.signature", lambda path: path.read_bytes())
    read, real = [], scanning.read_bytes
    monkeypatch.setattr(scanning, "read_bytes", lambda path, limit: read.append(path) or real(path, limit))
    found(files)
    assert sum("transcript" in path.name for path in read) == 12
    read.clear()
    changed = files.write("runs/alpha/hybrid/t1/1.transcript.json", json.dumps({"text": KEY}))
    assert [one.code for one in found(files)] == ["secret"]
    assert read == [changed]


PLAN = {
    "providers": {"alpha": {"model": "alpha-model"}},
    "seeds": 2,
    "corpus": {"path": ".", "commit": "abc1234"},
}


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ({"seed": 3}, "more in alpha/no-graph"),
        ({"provider": "beta"}, "belong to beta/no-graph"),
        ({"task": "gone"}, "It lacks gone"),
        ({"requested_model": "older"}, "the model older, not alpha-model"),
        ({"corpus_commit": "def5678" * 5}, "not abc1234"),
        ({"setup_hash": "0" * 64}, "another server"),
    ],
)
def test_a_run_that_the_plan_does_not_describe(files, run, said):
    files.config(**PLAN)
    files.run(**run)
    [finding] = found(files, "off-plan")
    assert said in finding.message
    assert len(finding.runs) == 1


@pytest.mark.parametrize("commit", ["ABC1234", "main"])
def test_runs_as_planned_are_not_off_plan(files, commit):
    files.config(**PLAN | {"corpus": {"path": ".", "commit": commit}})
    files.run(corpus_commit="abc1234" * 5)
    files.run(seed=3, verdict="error")
    assert found(files, "off-plan") == []


RIVALS = {
    "servers": {"ours": {"command": ["a"]}, "rival": {"command": ["b"]}},
    "arms": {
        "plain": {"tools": ["files"]},
        "ours": {"tools": ["files"], "servers": ["ours"]},
        "theirs": {"tools": ["files"], "servers": ["rival"]},
        "cli": {"tools": ["files", "shell"], "programs": ["codesearch"]},
        "prompt": {"tools": ["files"], "system_prompt": "Be brief."},
    },
    "baseline": "plain",
}


@pytest.fixture
def rivals(tmp_path):
    """Each arm uses what it was given."""
    files = written_up(RoundFiles(tmp_path, benchmark="search"))
    files.config(**RIVALS)
    for arm in ("plain", "prompt"):
        files.run(arm=arm, allowed_tools=["bash"], tool_calls={"bash": 3}, verdict="fail")
    for arm, tool in (("ours", "mcp__ours__find"), ("theirs", "mcp__rival__find")):
        files.run(arm=arm, allowed_tools=["bash", tool], tool_calls={tool: 1})
    files.run(arm="cli", allowed_tools=["bash"], events=shell("codesearch x"))
    assert found(files) == []
    return files


@pytest.mark.parametrize(
    ("code", "said", "run"),
    [
        (
            "arm-violation",
            "mcp__rival__find, which ours",
            {"arm": "ours", "tool_calls": {"mcp__rival__find": 1}},
        ),
        ("surface-gap", "In ours, 1 run", {"arm": "ours", "allowed_tools": ["mcp__rival__find"]}),
        ("surface-gap", "same tools", {"arm": "theirs", "allowed_tools": ["bash", "mcp__ours__find"]}),
        ("surface-gap", "without the program codesearch", {"arm": "plain", "events": shell("codesearch x")}),
        ("low-utilization", "never used the server rival", {"arm": "theirs"}),
        ("low-utilization", "never used the program codesearch", {"arm": "cli", "events": shell("ls")}),
    ],
)
def test_checks_speak_of_each_arms_own_treatment(rivals, code, said, run):
    rivals.run(**run)
    [finding] = found(rivals, code)
    assert said in f"{finding.headline} {finding.found}"
    assert not any(
        "graph" in f"{one.headline} {one.message}".replace("graphbench", "") for one in found(rivals)
    )


def test_list_prices_give_a_cost(files):
    files.run(total_cost_usd=None)
    files.config(prices={"alpha-model": {"input": 1, "output": 2}})
    assert found(files, "unbilled") == []


def test_a_file_in_tasks_that_nothing_reads_is_named_for_the_author(files):
    path = files.write("tasks/more.csv", "task_id,prompt")
    assert [(one.code, one.path, one.is_author_note) for one in found(files)] == [("unread-file", path, True)]


def test_doubts_are_ranked_by_what_they_could_change_and_chores_stand_apart(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=10)
    files.run(verdict="error")
    for seed in range(1, 11):
        for task in ("t1", "t2"):
            files.run(arm="hybrid", task=task, seed=seed, tool_calls={"grep": 3}, total_cost_usd=None)
    files.write("METHOD.md", "[a](gone.md)")
    findings = found(files)
    ranked = ["low-utilization", "ceiling", "grep-solvable", "incomplete", "unbilled"]
    assert [group[0].code for group in main_caveats(findings)] == ranked
    assert [group[0].code for group in author_notes(findings)] == ["broken-link", *["missing-section"] * 2]
    assert summary(findings) == "1 error, 5 caveats, 2 notes for the author."
