"""The pinned Claude Code and Codex, driven by a real sweep against a mock model and a real MCP server."""

import json
import re

import pytest

from graphbench.harness.providers import built_in

from support.mock_model import MCP_KEY, offered, results
from support.real_agents import (
    INSTALL,
    PLANTED,
    both,
    plant_a_users_setup,
    provider,
    requests_by_arm,
    with_mock,
)
from support.sweeps import Project, server, wait_until

GRAPH = {"mcp__graph__search", "mcp__graph__callers"}
FILES = {"claude": {"Read", "Grep", "Glob"}, "codex": {"exec_command", "write_stdin"}}
# What Codex cannot be made to drop. None of it reads the workspace.
IN_EVERY_ARM = {
    "claude": set(),
    "codex": {"apply_patch", "exec", "wait", "send_message_to_user_async"}
    | {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"},
}


@pytest.fixture(scope="module", params=["claude", "codex"])
def swept(request, tmp_path_factory):
    """All three arms, probes included. Gives the kind, the project, and each arm's record and requests."""
    kind, project = request.param, Project(tmp_path_factory.mktemp(request.param))
    plant_a_users_setup(project)
    project.configure(providers={kind: provider(kind)})
    _, requests = with_mock(project, "sweep", "--jobs", "2")
    arms = requests_by_arm(project, requests)
    assert len(arms) == 3
    return kind, project, arms


def test_the_model_is_offered_exactly_the_arms_tools(swept):
    kind, _, arms = swept
    expected = {"no-graph": FILES[kind], "graph-only": GRAPH, "hybrid": FILES[kind] | GRAPH}
    for arm, (record, requests) in arms.items():
        for request in requests:
            assert set(offered(request)) == expected[arm] | IN_EVERY_ARM[kind], arm
        assert set(record["allowed_tools"]) == expected[arm]


def test_both_tool_sets_are_described_in_the_first_request(swept):
    kind, _, arms = swept
    tools = offered(arms["hybrid"][1][0])
    for name in FILES[kind] | GRAPH:
        assert tools[name]["description"] and not tools[name].get("defer_loading")


def test_no_tool_hides_inside_codexs_script_tool(swept):
    _, _, arms = swept
    for _, requests in arms.values():
        description = offered(requests[0]).get("exec", {}).get("description", "")
        assert not re.search(r"declare const tools|mcp__graph", description)


def test_the_tools_really_run(swept):
    _, _, arms = swept
    seen = {arm: " ".join(results(requests[-1])) for arm, (_, requests) in arms.items()}
    assert [arm for arm in sorted(seen) if "def alpha" in seen[arm]] == ["hybrid", "no-graph"], seen
    assert [arm for arm in sorted(seen) if "graph found src/right.py" in seen[arm]] == [
        "graph-only",
        "hybrid",
    ]


def test_tokens_mean_the_same_for_both_and_unknown_cost_stays_unknown(swept):
    kind, _, arms = swept
    for record, requests in arms.values():
        counts = [record[f"{name}_tokens"] for name in ("input", "cache_creation", "cache_read", "output")]
        assert counts == [each * len(requests) for each in (100, 200, 400, 50)]
        assert (record["total_cost_usd"] is None) == (kind == "codex")
        assert (record["verdict"], record["cli_version"]) == ("pass", built_in()[kind].tested_version)
        assert record["requested_model"] == requests[0]["model"]
        assert record["resolved_model"] == (requests[0]["model"] if kind == "claude" else None)


def test_nothing_of_the_users_setup_reaches_a_run(swept):
    _, project, arms = swept
    assert PLANTED not in json.dumps([requests for _, requests in arms.values()])
    assert not (project.folder / "ran").exists()
    assert not project.leftovers()


def test_the_records_agree_with_their_journal_and_transcripts(swept):
    found = {one["code"] for one in json.loads(swept[1].call("check", "--format", "json").stdout)}
    assert found.isdisjoint({"runs-removed", "rerun", "record-mismatch", "duplicate-run"})


def test_the_pinned_versions_are_those_that_the_providers_name():
    pins = json.loads((INSTALL / "package.json").read_text())["dependencies"]
    assert set(pins.values()) >= {agent.tested_version for agent in built_in().values()} - {None}


@both
def test_a_server_that_dies_during_a_run_makes_it_an_error(project, kind):
    hosted = {"url": "MOCK_URL/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
    servers = {"local": server("die"), "hosted": hosted, "proxied": hosted | {"url": "MOCK_URL/mcp?proxied"}}
    arms = {name: {"servers": [name]} for name in servers}
    project.configure(providers={kind: provider(kind)}, server=None, servers=servers, arms=arms)
    calls = [[f"mcp__{name}__search", {"q": "alpha"}] for name in servers]
    with_mock(project, "sweep", "--no-probe", exits=1, calls=calls, mcp_dies=True, env={"KEY": MCP_KEY})
    reasons = {record["arm"]: record["diagnostic"].partition(":")[0] for record in project.records().values()}
    assert reasons == {name: f"the server {name} was lost during the run" for name in servers}


@pytest.mark.parametrize(
    ("error", "reached", "words"),
    [
        ("usage_limit_reached", "workspace_owner_credits_depleted", "out of credits"),
        ("usage_limit_reached", "workspace_owner_usage_limit_reached", "spend cap"),
        ("usage_not_included", "", "upgrade to Plus"),
    ],
)
def test_codexs_spending_limits_stop_the_sweep(project, error, reached, words):
    project.only_files(providers={"codex": provider("codex")}, seeds=3)
    refusal = {"status": 429, "error": error, "headers": {"x-codex-rate-limit-reached-type": reached}}
    messages, _ = with_mock(project, "sweep", "--no-probe", exits=1, refusals=99, **refusal)
    assert "usage limit" in messages and words in messages and not project.records()


def test_list_prices_let_a_budget_ceiling_stop_codex(project):
    price = {"input": 1000, "cache_read": 100, "cache_creation": 1000, "output": 2000}  # $0.44 a request
    project.only_files(providers={"codex": provider("codex")}, seeds=5, prices={"gpt-6.2-sol": price})
    messages, _ = with_mock(project, "sweep", "--no-probe", "--budget-ceiling", "0.8", exits=1, calls=[])
    assert "budget ceiling of $0.8 is reached" in messages
    assert [record["total_cost_usd"] for record in project.records().values()] == [None, None]


def test_an_answer_that_claude_continued_after_the_output_limit_is_whole(project):
    project.only_files(providers={"claude": provider("claude")})
    with_mock(project, "run", "no-graph", "t1", "1", calls=[], first_part="It is in src/rig", answer="ht.py")
    assert project.record()["verdict"] == "pass"


@both
def test_a_server_that_does_not_connect_makes_the_run_an_error(project, kind):
    project.configure(providers={kind: provider(kind)}, server=server("crash-for-agents"))
    with_mock(project, "run", "hybrid", "t1", "1", exits=1)
    assert project.record()["diagnostic"].startswith("the server did not connect")


@both
def test_a_hybrid_run_that_ignores_the_server_counts(project, kind):
    project.configure(providers={kind: provider(kind)})
    variable = built_in()[kind].model_variable
    model = {"claude": "claude-other-1", "codex": "gpt-5.5"}[kind]
    _, requests = with_mock(project, "run", "hybrid", "t1", "1", calls=[], env={variable: model})
    assert (project.record()["verdict"], project.record()["requested_model"]) == ("pass", model)
    assert requests[0]["model"] == model and set(offered(requests[0])) >= GRAPH | FILES[kind]


@both
def test_a_timeout_in_a_hung_tool_call_leaves_no_process(project, kind):
    project.configure(providers={kind: provider(kind)}, server=server("hang"))
    with_mock(project, "run", "graph-only", "t1", "1", "--timeout", "6")
    assert project.record()["verdict"] == "fail"
    assert project.record()["diagnostic"].startswith("timeout")
    wait_until(lambda: not project.leftovers(), 30)


@both
def test_a_bad_login_stops_the_sweep(project, kind):
    project.only_files(providers={kind: provider(kind)}, seeds=3)
    messages, _ = with_mock(project, "sweep", "--no-probe", exits=1, refusals=99, status=401)
    assert "bad login" in messages and not project.records()
    assert len(list(project.runs.rglob("_attempts/*.transcript.json"))) == 1


@pytest.mark.parametrize(("kind", "refusals", "status"), [("claude", 3, 529), ("codex", 1, 429)])
def test_an_overload_is_retried(project, kind, refusals, status):
    project.only_files(providers={kind: provider(kind)})
    with_mock(project, "sweep", "--no-probe", refusals=refusals, status=status)
    assert (project.record()["verdict"], project.record()["attempts"]) == ("pass", 2)


def test_codex_behind_a_wrapper_script_has_a_working_shell(project):
    settings = provider("codex")
    (project.bin / "codex").write_text(f'#!/bin/sh\nexec {settings.pop("command")[0]} "$@"\n')
    (project.bin / "codex").chmod(0o755)
    project.only_files(providers={"codex": settings})
    _, requests = with_mock(project, "run", "no-graph", "t1", "1")
    assert "def alpha" in results(requests[-1])[0]


def test_codex_uses_the_users_login(project):
    (project.home / ".codex").mkdir()
    (project.home / ".codex" / "auth.json").write_text('{"OPENAI_API_KEY": "dummy-login"}')
    options = {"openai_base_url": "MOCK_URL/v1", "analytics": {"enabled": False}}
    project.only_files(providers={"codex": provider("codex") | {"options": options, "env": {}}})
    _, requests = with_mock(project, "run", "no-graph", "t1", "1")
    assert {request["authorization"] for request in requests} == {"Bearer dummy-login"}
    assert set(offered(requests[0])) == FILES["codex"] | IN_EVERY_ARM["codex"]
    assert (project.home / ".codex" / "auth.json").exists()


def test_claude_uses_the_users_login_and_can_open_a_long_result_that_it_saved(project):
    login = {"accessToken": "dummy-login", "expiresAt": 2**42, "scopes": ["user:inference"]}
    (project.home / ".claude").mkdir()
    (project.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (project.home / ".claude.json").write_text("{}")
    settings = provider("claude")
    del settings["env"]["ANTHROPIC_API_KEY"]
    project.only_files(providers={"claude": settings}, arms={"a": ["files", "shell"]})
    calls = [
        ["Bash", {"command": "for n in {1..9000}; do echo line $n; done"}],
        ["Read", {"file_path": "SAVED", "offset": 8000, "limit": 1}],
    ]
    _, requests = with_mock(
        project, "run", "a", "t1", "1", calls=calls, capture={"SAVED": r"saved to: (/[^\s\\]+)"}
    )
    assert {request["authorization"] for request in requests} == {"Bearer dummy-login"}
    assert "line 8000" in results(requests[-1])[1]
    assert (project.home / ".claude.json").read_text() == "{}"
