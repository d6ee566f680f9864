import importlib.util
import json
import sys

import anyio
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from graphbench.cli import main

from support.code_projects import PYTHON, write_project
from support.studies import graphbench


@pytest.fixture
def project(tmp_path):
    return str(write_project(tmp_path, PYTHON))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_gets_eight_read_only_tools_and_the_command_line_s_answers(project, mode):
    async def talk():
        arguments = ["-P", "-m", "graphbench", "codegraph", "serve", project]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments), mode=mode) as client:
            assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
            assert client.server_info.name == "graphbench-codegraph"
            calls = [("callers", {"names": "fetch", "depth": 2}), ("callers", {}), ("absent", {})]
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    tools, (good, incomplete, unknown) = anyio.run(talk)
    names = ["search", "show", "callers", "implementors", "refs", "overview", "deps", "pack"]
    assert [tool.name for tool in tools] == names
    assert all(tool.annotations.read_only_hint for tool in tools)
    printed = CliRunner().invoke(main, ["codegraph", "callers", project, "fetch", "--depth", "2"]).stdout
    assert good.content[0].text + "\n" == printed
    assert "| def fetch(url):" in printed
    assert not good.is_error and good.structured_content is None
    assert incomplete.is_error and "needs 'names'" in incomplete.content[0].text
    assert unknown.is_error and "search, show" in unknown.content[0].text


def test_a_bad_request_gets_its_error_and_the_server_goes_on(project):
    requests = [
        {"id": 0, "method": "initialize", "params": {"protocolVersion": "2024-11-05"}},
        {"method": "notifications/initialized"},
        {"id": 1, "method": "resources/list"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": 3}},
        {"id": 3, "method": "tools/list", "params": "all"},
        {"id": 4, "method": "ping", "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099"}}},
        {"id": "last", "method": "ping"},
    ]
    done = graphbench(
        "codegraph", "serve", project, input="\n".join(["{cut", "", *map(json.dumps, requests)])
    )
    replies = {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}
    assert replies.pop(0)["result"]["protocolVersion"] == "2024-11-05"
    assert (replies.pop("last")["result"], done.returncode) == ({}, 0)
    codes = {number: reply["error"]["code"] for number, reply in replies.items()}
    assert codes == {None: -32700, 1: -32601, 2: -32602, 3: -32603, 4: -32022}


def test_options_repeat_on_the_command_line(project):
    arguments = ["refs", project, "Started", "--role", "match", "--role", "implement", "--pointers"]
    lines = CliRunner().invoke(main, ["codegraph", *arguments]).stdout.splitlines()
    assert [line.split()[1] for line in lines] == ["class", "implement", "match", "match"]


def test_a_wrong_path_is_a_wrong_call(project):
    result = CliRunner().invoke(main, ["codegraph", "deps", project, "absent.py"])
    assert result.exit_code == 2
    assert "absent.py" in result.stderr


def test_a_missing_extra_gives_the_install_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_rust", None)
    assert importlib.util.find_spec("tree_sitter_rust") is None
    result = CliRunner().invoke(main, ["codegraph", "serve", project])
    assert result.exit_code == 1
    assert "pip install tree-sitter-rust" in result.stderr
