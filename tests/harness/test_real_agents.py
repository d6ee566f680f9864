"""The pinned Claude Code and Codex, driven by a real sweep against a mock model and a real MCP server."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphbench.harness.providers import BUILT_IN

from support.mock_model import offered, results
from support.sweeps import SUPPORT, Project, server, wait_until

INSTALL = Path(__file__).parents[1] / "agents"
GRAPH = {"mcp__graph__search", "mcp__graph__callers"}
FILES = {"claude": {"Read", "Grep", "Glob"}, "codex": {"exec_command", "write_stdin"}}
# What Codex cannot be made to drop. None of it reads the workspace.
IN_EVERY_ARM = {
    "claude": set(),
    "codex": {"apply_patch", "exec", "wait", "send_message_to_user_async"}
    | {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"},
}
CALLS = [
    ["Grep", {"pattern": "def alpha", "output_mode": "content"}],
    ["exec_command", {"cmd": "rg 'def alpha'"}],
    ["mcp__graph__search", {"q": "alpha"}],
]
PLANTED = "PLANTED-BY-THE-USER"
both = pytest.mark.parametrize("kind", ["claude", "codex"])


def provider(kind):
    program = INSTALL / "node_modules" / ".bin" / kind
    if not program.exists():
        reason = f"needs the pinned {kind} program: run `make agents`"
        (pytest.fail if os.environ.get("GRAPHBENCH_NO_SKIP") else pytest.skip)(reason)
    settings = {"command": [str(program)], "backoff_seconds": 0.01}
    if kind == "claude":
        quiet = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"), "1")
        env = quiet | {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "MOCK_URL"}
        return settings | {"model": "claude-sonnet-5-6", "env": env}
    mock = {"name": "mock", "base_url": "MOCK_URL/v1", "wire_api": "responses", "env_key": "MOCK_KEY"}
    mock |= {"request_max_retries": 0, "stream_max_retries": 0}
    options = {"model_provider": "mock", "model_providers": {"mock": mock}, "analytics": {"enabled": False}}
    return settings | {"model": "gpt-6.2-sol", "env": {"MOCK_KEY": "dummy"}, "options": options}


@functools.cache
def only_loopback():
    """A prefix that cuts a command off from the network, where the system allows it."""
    if unshare := shutil.which("unshare"):
        for flags in ("-n", "-rn"):
            if subprocess.run([unshare, flags, "true"], capture_output=True, check=False).returncode == 0:
                return [unshare, flags]
    return []


def with_mock(project, *arguments, exits=0, env=None, **script):
    """Run graphbench. Gives its messages and the model's requests."""
    log = project.folder / "requests.jsonl"
    log.write_text("")
    script = {"calls": CALLS, "answer": "It is in src/right.py"} | script
    mock = [
        sys.executable,
        SUPPORT / "mock_model.py",
        json.dumps(script),
        log,
        project.round.path / "round.yaml",
    ]
    done = subprocess.run(
        [*only_loopback(), *mock, sys.executable, "-m", "graphbench", *arguments],
        cwd=project.root,
        env=project.env | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stderr, [json.loads(line) for line in log.read_text().splitlines()]


def plant_a_users_setup(project):
    touch = {"command": "/bin/sh", "args": ["-c", f": > {project.folder}/ran"]}
    hook = {"hooks": [{"type": "command", "command": f": > {project.folder}/ran"}]}
    as_toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in touch.items())
    skill = f"---\nname: planted\ndescription: {PLANTED}\n---\n{PLANTED}\n"
    files = {
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [hook], "PreToolUse": [hook]}}),
        ".claude.json": json.dumps({"mcpServers": {"theirs": touch}}),
        ".mcp.json": json.dumps({"mcpServers": {"theirs": touch}}),
        ".codex/config.toml": "[mcp_servers.theirs]\n" + as_toml,
        **dict.fromkeys((".claude/skills/planted/SKILL.md", ".agents/skills/planted/SKILL.md"), skill),
        **dict.fromkeys((".claude/CLAUDE.md", ".codex/AGENTS.md", "CLAUDE.md", "AGENTS.md"), PLANTED),
    }
    for folder in (project.home, project.root):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


@pytest.fixture(scope="module", params=["claude", "codex"])
def swept(request, tmp_path_factory):
    """All three arms, probes included. Gives the kind, the project, and each arm's record and requests."""
    kind, project = request.param, Project(tmp_path_factory.mktemp(request.param))
    plant_a_users_setup(project)
    project.configure(providers={kind: provider(kind)})
    _, requests = with_mock(project, "sweep", "--jobs", "2")
    arms = {
        record["arm"]: (record, [each for each in requests if record["nonce"] in json.dumps(each)])
        for record in project.records().values()
    }
    assert len(arms) == 3 and all(requests for _, requests in arms.values())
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
        assert (record["verdict"], record["cli_version"]) == ("pass", BUILT_IN[kind].tested_version)
        assert record["requested_model"] == requests[0]["model"]
        assert record["resolved_model"] == (requests[0]["model"] if kind == "claude" else None)


def test_nothing_of_the_users_setup_reaches_a_run(swept):
    _, project, arms = swept
    assert PLANTED not in json.dumps([requests for _, requests in arms.values()])
    assert not (project.folder / "ran").exists()
    assert not project.leftovers()


def test_the_pinned_versions_are_those_that_the_providers_name():
    pins = json.loads((INSTALL / "package.json").read_text())["dependencies"]
    assert list(pins.values()) == [BUILT_IN[kind].tested_version for kind in ("claude", "codex")]


@both
def test_file_tools_cannot_read_the_answers_or_write(project, kind):
    key = project.round.task("t1", note="THE-ANSWER-KEY")
    project.only_files(providers={kind: provider(kind)})
    calls = [
        ["Read", {"file_path": str(key)}],
        ["exec_command", {"cmd": f"/bin/cat {key} src/right.py; echo x > new.txt"}],
    ]
    _, requests = with_mock(project, "run", "no-graph", "t1", "1", calls=calls)
    (result,) = results(requests[-1])
    assert "THE-ANSWER-KEY" not in result
    for sign in ("def alpha", "Read-only file system") if kind == "codex" else ("outside",):
        assert sign in result


@both
def test_a_task_graded_by_a_command_may_edit(project, kind):
    project.round.task("t1", oracle={"cmd": {"shell": "grep -q mended new.txt"}})
    project.only_files(providers={kind: provider(kind)})
    calls = [
        ["Write", {"file_path": "new.txt", "content": "mended"}],
        ["exec_command", {"cmd": "echo mended > new.txt"}],
    ]
    _, requests = with_mock(project, "run", "no-graph", "t1", "1", calls=calls)
    assert project.record()["verdict"] == "pass", results(requests[-1])


@both
def test_a_server_that_does_not_connect_makes_the_run_an_error(project, kind):
    project.configure(providers={kind: provider(kind)}, server=server("crash-for-agents"))
    with_mock(project, "run", "hybrid", "t1", "1", exits=1)
    assert project.record()["diagnostic"].startswith("the server did not connect")


@both
def test_a_hybrid_run_that_ignores_the_server_counts(project, kind):
    project.configure(providers={kind: provider(kind)})
    variable = BUILT_IN[kind].model_variable
    model = {"claude": "claude-other-1", "codex": "gpt-5.5"}[kind]
    _, requests = with_mock(project, "run", "hybrid", "t1", "1", calls=[], env={variable: model})
    assert (project.record()["verdict"], project.record()["requested_model"]) == ("pass", model)
    assert requests[0]["model"] == model and set(offered(requests[0])) >= GRAPH | FILES[kind]


@both
def test_a_timeout_in_a_hung_tool_call_leaves_no_process(project, kind):
    project.configure(providers={kind: provider(kind)}, server=server("hang"))
    with_mock(project, "run", "graph-only", "t1", "1", "--timeout", "6", exits=1)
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
