"""MCP servers as the harness meets them."""

import json
import shutil
import socket

import pytest

from support.mock_model import MCP_KEY
from support.real_agents import with_mock
from support.studies import graphbench
from support.sweeps import server, wait_until
from support.treatments import indexed_server

HOSTED = {"url": "MOCK_URL/mcp", "headers": {"Authorization": "Bearer ${RIVAL}"}}


def one_server(project, entry, does=None, **keys):
    project.configure(does, server=None, servers={"ours": entry}, arms={"a": {"servers": ["ours"]}}, **keys)


def test_a_server_that_speaks_only_the_newest_protocol_works(project):
    project.configure(server=server("modern"))
    assert "2 tools: search, callers" in project.call("doctor").stdout
    assert "error" not in project.call("run", "hybrid", "t1", "1", "--provider", "scripted").stderr.replace(
        "0 error", ""
    )


def test_an_index_is_built_once_for_a_sweep_and_its_resumption_and_is_in_no_wall_time(project):
    one_server(project, indexed_server(project, seconds=5), seeds=30)
    project.sweep("--jobs", 4, "--token-ceiling", 1000, exits=1)
    assert 0 < len(project.records()) < 30
    project.sweep("--jobs", 4)
    records = list(project.records().values())
    assert len(records) == 30 and (project.folder / "built").read_text() == "once\n"
    (seconds,) = {record["server_setup_seconds"]["ours"] for record in records}
    assert max(record["wall_seconds"] for record in records) < 5 <= seconds
    assert not any("left-behind" in start["files"] for start in project.starts())


def test_sweeps_side_by_side_share_one_setup(project):
    one_server(project, indexed_server(project, seconds=2), seeds=2)
    with project.started() as first, project.started() as second:
        assert (first.wait(120), second.wait(120)) == (0, 0)
    assert (project.folder / "built").read_text() == "once\n"


def test_an_index_is_built_again_for_other_code_another_script_or_after_a_kill(project):
    one_server(project, indexed_server(project, seconds=300))
    built, wait = project.folder / "built", project.folder / "wait"
    script = project.round.write(
        "index.sh", f'test -e "$1/half" && exit 9; : > "$1/half"; echo >> {built}; sleep $(cat {wait})'
    )
    wait.write_text("300")
    with project.started():
        wait_until(built.exists)
    wait_until(lambda: not project.leftovers())
    wait.write_text("0")
    for count, change in enumerate(
        (script.touch, lambda: project.write("new.py", ""), lambda: script.write_text(f"echo >> {built}")), 2
    ):
        change()
        project.call("doctor")
        assert built.read_text() == "\n" * count
        assert len(list(project.home.glob(".cache/graphbench/servers/*"))) == 1


def test_a_failed_setup_stops_before_any_run_and_shows_its_output(project):
    one_server(project, server() | {"setup": ["sh", "-c", "echo parsing; echo no grammar >&2; exit 2"]})
    messages = project.sweep(exits=1).stderr
    assert "server ours: `setup` exited 2" in messages and "parsing" in messages and "no grammar" in messages
    assert not project.starts() and not project.runs.exists()


def test_a_command_agent_is_told_a_hosted_servers_address_and_headers(project):
    one_server(project, HOSTED, {"result": {"text": f"right.py, by {MCP_KEY}"}})
    with_mock(project, "sweep", "--no-probe", env={"RIVAL": f"{MCP_KEY}\n"})
    (start,) = project.starts()
    told = start["mcp_servers"]["ours"]
    assert told["url"].endswith("/mcp") and told["headers"] == {"Authorization": f"Bearer {MCP_KEY}"}
    assert not any(
        MCP_KEY.encode() in data for path, data in project.contents().items() if project.runs in path.parents
    )


@pytest.mark.parametrize(
    ("entry", "env", "words"),
    [
        (HOSTED, {}, "${RIVAL}, which is not set"),
        (HOSTED, {"RIVAL": "wrong-0123456789"}, "HTTP 401"),
        (
            HOSTED | {"headers": {"Authorization": f"Bearer {MCP_KEY}"}},
            {},
            "the header Authorization holds a key",
        ),
        ({"url": f"MOCK_URL/mcp?api_key={MCP_KEY}"}, {}, "the address holds a key"),
    ],
)
def test_doctor_refuses_a_hosted_server_without_showing_its_key(project, entry, env, words):
    one_server(project, entry)
    said, _ = with_mock(project, "doctor", exits=1, env=env)
    assert (
        words in said and MCP_KEY not in said and "wrong-0123456789" not in said and "Traceback" not in said
    )


def test_both_agents_get_one_time_limit_for_a_call_and_no_key_in_their_arguments(project):
    log = project.folder / "told"
    script = (
        f'echo "$@ $MCP_TOOL_TIMEOUT" >> {log}; grep -s tool_timeout "$CODEX_HOME/config.toml" >> {log}; :'
    )
    providers = {kind: {"model": "m", "command": ["sh", "-c", script]} for kind in ("claude", "codex")}
    servers = {"hosted": HOSTED, "local": server() | {"env": {"KEY": "${RIVAL}"}}}
    arms = {"a": {"servers": list(servers), "env": {"TOKEN": "${RIVAL}"}}}
    project.configure(providers=providers, server=None, servers=servers, arms=arms)
    with_mock(project, "sweep", "--no-probe", exits=1, env={"RIVAL": MCP_KEY})
    told = log.read_text()
    assert "--mcp-config" in told and MCP_KEY not in told
    assert " 300000\n" in told and told.count("tool_timeout_sec = 300\n") == 2


def test_doctor_refuses_a_hosted_server_that_is_down(project):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        one_server(project, {"url": f"http://127.0.0.1:{not_listening.getsockname()[1]}/mcp"})
        assert "server ours: it did not connect" in project.call("doctor", exits=1).stdout


def test_doctor_names_the_tools_that_claude_would_drop(project):
    claude = {"model": "m", "command": ["sh", "-c", "echo 2.1.358"]}
    one_server(project, server("odd"), providers={"claude": claude})
    said = project.call("doctor", exits=1).stdout
    assert all(words in said for words in ("over 128 characters", "same name as 'a.b'", "'two words'"))
    one_server(project, server("odd"))
    project.call("doctor")


def test_a_server_that_connects_late_and_is_then_used_is_no_error(shared, project):
    folder = shutil.copytree(
        shared / "field-cases/server-pending", project.folder / "case", copy_function=shutil.copyfile
    )
    for path in (folder, *folder.rglob("*/")):
        path.chmod(0o755)
    round_ = folder / "benchmarks/graph/v1"

    def outcome():
        shutil.rmtree(round_ / "runs", ignore_errors=True)
        graphbench("sweep", "--no-probe", cwd=folder, env=project.env)
        record = json.loads((round_ / "runs/claude/graph-only/t/1.json").read_text())
        return record["verdict"], record["diagnostic"]

    assert outcome()[0] == "pass"
    stream = round_ / "made-up-stream.jsonl"
    stream.write_text("".join(line for line in stream.read_text().splitlines(True) if "toolu_1" not in line))
    assert outcome() == ("error", "the server did not connect: graph (pending)")
