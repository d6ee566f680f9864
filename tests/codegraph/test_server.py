import importlib.util
import sys

import anyio
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from graphbench.cli import main

from support.code_projects import PYTHON, write_project


@pytest.fixture
def project(tmp_path):
    return str(write_project(tmp_path, PYTHON))


def test_the_official_client_gets_eight_read_only_tools_and_the_command_line_s_answers(project):
    async def talk():
        arguments = ["-P", "-m", "graphbench", "codegraph", "serve", project]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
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
