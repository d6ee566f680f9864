"""The agent as the harness meets it: a subprocess that speaks the `command` protocol."""

import io
import json
import subprocess
import sys

import pytest

from graphbench.scripted.agent import run
from graphbench.scripted.conversation import Conversation, Tool

from support.code_projects import PYTHON, write_project

QUERY = {"find": "callers", "symbol": "fetch"}

# Someone else's server: a banner, a ping, two pages of tools, and only what argv names.
FOREIGN = """
import json, sys
print("Starting up", flush=True)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
schema = {"type": "object", "required": ["q"], "properties": {"q": {"anyOf": [{"type": "string"}]}}}
tools = [{"name": name, "inputSchema": schema} for name in sys.argv[1:]]
for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params")
    if method == "initialize":
        send(id="p", method="ping")
        send(id=message["id"], result={"serverInfo": {"name": "theirs"}})
    elif method == "tools/list":
        page = {"tools": tools[1:]} if params else {"tools": tools[:1], "nextCursor": "2"}
        send(id=message["id"], result=page)
    elif method == "tools/call":
        if params["name"] == "get_lost":
            sys.exit("out of memory")
        send(id=message["id"], result={"content": [{"type": "text", "text": params["arguments"]["q"]}]})
"""


@pytest.fixture
def workspace(tmp_path):
    return write_project(tmp_path / "workspace", PYTHON)


def python(*arguments):
    return {"graph": {"command": sys.executable, "args": list(arguments), "env": {}}}


def request(workspace, **changes):
    base = {"prompt": "Who?", "workspace": str(workspace), "tools": ["files"], "seed": 1, "query": QUERY}
    return json.dumps(base | changes).encode()


def events_of(text):
    return [json.loads(line) for line in text.splitlines()]


def play(workspace, **changes):
    out = io.StringIO()
    run(request(workspace, **changes), out)
    *steps, result = events_of(out.getvalue())
    return [step["tool"] for step in steps if step["type"] == "tool_call"], result


def test_a_run_is_the_same_at_any_path_and_never_imports_the_workspace(tmp_path):
    runs = []
    for name, nonce in (("a", "1111"), ("a much longer path é", "2222")):
        folder = write_project(tmp_path / name, PYTHON | {"graphbench/__init__.py": "raise SystemExit(9)"})
        asked = request(
            folder,
            prompt=f"{nonce} In {folder}, who calls load?",
            tools=["files", "graph"],
            mcp_servers=python("-P", "-m", "graphbench", "codegraph", "serve", str(folder)),
            query={"find": "callers", "symbol": "load", "defined_in": "src/app/net.py"},
        )
        command = [sys.executable, "-P", "-m", "graphbench.scripted"]
        runs.append(subprocess.run(command, input=asked, cwd=folder, capture_output=True, check=True).stdout)
    assert runs[0] == runs[1]
    result = events_of(runs[0])[-1]
    assert json.loads(result["text"]) == {"answer": ["src/app/main.py:stop", "src/app/net.py:fetch"]}
    assert result["estimated"] is True and not result["is_error"] and "cost_usd" not in result


def test_tokens_are_counted_as_a_cached_model_is_billed(tmp_path):
    out = io.StringIO()
    talk = Conversation(out, tmp_path)
    talk.hear("p" * 40)  # 10
    talk.offer(Tool("t", "d" * 9, {}, lambda _: "r" * 80, {}))  # ["t","ddddddddd",{}] is 5; the reply 20
    talk.call("t", {})  # ["t",{}] is 2
    talk.call("t", {})  # remembered
    talk.finish("a" * 9)  # 3
    usage = events_of(out.getvalue())[-1]["usage"]
    assert usage == {"input_tokens": 10 + 5 + 20, "output_tokens": 2 + 3, "cache_read_tokens": 10 + 5 + 2}


def test_the_probe_calls_each_tool_set_once(workspace):
    servers = python("-m", "graphbench", "codegraph", "serve", ".")
    calls, result = play(workspace, probe=True, query=None, tools=["files", "graph"], mcp_servers=servers)
    assert calls == ["grep", "mcp__graph__search"]
    assert not result["is_error"] and "No answer" not in result["text"]


def test_a_task_without_a_query_tries_any_server_and_gives_no_answer(workspace):
    servers = python("-c", FOREIGN, "findAndDelete", "drop_index", "findSymbol")
    calls, result = play(workspace, query=None, tools=["graph"], mcp_servers=servers)
    assert calls == ["mcp__graph__findSymbol"]
    assert not result["is_error"]
    assert "lists 3 tools" in result["text"] and "No answer" in result["text"]


def test_tools_that_might_write_are_never_tried(workspace):
    calls, result = play(workspace, query=None, tools=["graph"], mcp_servers=python("-c", FOREIGN, "reindex"))
    assert calls == []
    assert "called none" in result["text"]


def test_an_unknown_server_is_not_blamed_for_the_agent_s_limits(workspace):
    servers = python("-c", FOREIGN, "search")
    calls, alone = play(workspace, tools=["graph"], mcp_servers=servers)
    assert calls == ["mcp__graph__search"]
    assert alone["is_error"] and "says nothing of the arm" in alone["text"]
    calls, mixed = play(workspace, tools=["files", "graph"], mcp_servers=servers)
    assert calls[:2] == ["mcp__graph__search", "grep"]
    assert json.loads(mixed["text"]) == {"answer": []}


@pytest.mark.parametrize(
    ("servers", "message"),
    [
        ({"graph": {"command": "./no-such-server"}}, "did not connect"),
        (
            python("-c", "raise SystemExit('bad flag')"),
            "did not connect: it exited before it replied to initialize. bad flag",
        ),
        (
            python("-c", FOREIGN, "get_lost"),
            "was lost: it exited before it replied to tools/call. out of memory",
        ),
    ],
)
def test_a_broken_server_is_an_error_in_its_own_words(workspace, servers, message):
    _, result = play(workspace, mcp_servers=servers)
    assert result["is_error"] and message in result["text"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("callers of x", "must be a mapping"),
        ({"find": ["callers"]}, "one of: definitions"),
        ({"find": "callers"}, "'symbol' must be given"),
        (QUERY | {"symbol": "a(b"}, "must be a name"),
        (QUERY | {"dept": 2}, "takes no 'dept'"),
        (QUERY | {"depth": 0}, "from 1 to 10"),
        (QUERY | {"under": ["../up"]}, "inside the workspace"),
        (QUERY | {"answer": "{file}"}, "{path}, {line}"),
        (QUERY | {"answer": {"path": None}}, "in quotes"),
        ({"find": "imports", "file": "a.go"}, ".py or .rs"),
    ],
)
def test_a_query_it_does_not_understand_is_an_error_that_says_why(workspace, query, message):
    calls, result = play(workspace, query=query)
    assert calls == []
    assert result["is_error"] and message in result["text"]


@pytest.mark.parametrize("text", [b"", b"[]", b"\xff", b'{"prompt": "", "tools": [], "workspace": "absent"}'])
def test_a_malformed_request_is_an_error_result(text):
    out = io.StringIO()
    run(text, out)
    assert [event["is_error"] for event in events_of(out.getvalue())] == [True]


def test_file_tools_do_not_follow_symlinks_out_of_the_workspace(workspace, tmp_path):
    write_project(tmp_path, {"outside/key.py": "def hidden(): pass"})
    (workspace / "key.py").symlink_to(tmp_path / "outside/key.py")
    (workspace / "folder").symlink_to(tmp_path / "outside")
    _, result = play(workspace, query={"find": "definitions", "symbol": "hidden"})
    assert json.loads(result["text"]) == {"answer": []}
