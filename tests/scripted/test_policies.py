"""Every policy against answers worked out from the source, with one real server per project."""

import io
import json
import sys
from contextlib import ExitStack, closing
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.scripted.conversation import Conversation
from graphbench.scripted.file_policy import FilePolicy
from graphbench.scripted.file_tools import FileTools
from graphbench.scripted.graph_policy import GraphPolicy
from graphbench.scripted.hybrid_policy import HybridPolicy
from graphbench.scripted.mcp_client import Server
from graphbench.scripted.query import parse_query
from graphbench.scripted.reasoning import answer

from support.code_projects import PYTHON, RUST, write_project

EXTRA = {
    "wide/calls.py": "def spread(): pass\n"
    + "".join(f"def caller_{n}():\n    spread('{'x' * 100}')\n" for n in range(300)),
    "misleading/docs.py": 'def probe(): pass\ndef idle():\n    """Example:\n\n    probe()\n    """\n',
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("workspace"), PYTHON | RUST | EXTRA)


@pytest.fixture(scope="module")
def servers(workspace):
    with ExitStack() as stack:
        started = {}
        for arm, flags in (("graph", []), ("pointers", ["--pointers"])):
            launch = {
                "command": sys.executable,
                "args": ["-m", "graphbench", "codegraph", "serve", ".", *flags],
            }
            started[arm] = stack.enter_context(closing(Server("graph", launch, workspace)))
        for server in started.values():
            server.connect()
        yield started


def solve(workspace, servers, arm, raw, seed):
    out = io.StringIO()
    talk, query, dice = Conversation(out, workspace), parse_query(raw), Random(seed)
    files, graph = FilePolicy(talk, query, dice), GraphPolicy(talk, query, dice, "graph")
    for tool in FileTools(workspace).tools() if arm in ("files", "hybrid") else ():
        talk.offer(tool)
    for tool in servers["graph" if arm == "graph" else "pointers"].tools if arm != "files" else ():
        talk.offer(tool)
    found = answer(query, {"files": files, "hybrid": HybridPolicy(files, graph, dice)}.get(arm, graph))
    events = [json.loads(line) for line in out.getvalue().splitlines()]
    return sorted(found), [event for event in events if event["type"] == "tool_call"]


def names(find, symbol, **more):
    return {"find": find, "symbol": symbol, "answer": "{qualname}", **more}


CASES = [
    ({"find": "definitions", "symbol": "load"}, "src/app/disk.py:load src/app/net.py:load"),
    (names("definitions", "Queue.get", answer="{path}:{line}"), "src/app/events.py:28"),
    (names("definitions", "LIMIT"), "LIMIT"),
    (names("definitions", "Event::Stop"), "Event::Stop"),
    (names("definitions", "absent"), ""),
    (names("members", "Event", under="src"), "Event.blank Event.kind"),
    (names("members", "Event", defined_in="core-lib/src/event.rs"), "Event::Start Event::Stop"),
    (names("members", "Disk"), "Disk::new Disk::save"),
    (names("implementors", "Event"), "Started"),
    (names("implementors", "Event", depth=2), "Restarted Started"),
    (names("implementors", "Store"), "Disk Vec"),
    (names("callers", "load", defined_in="src/app/disk.py"), "handle reload test_load"),
    (names("callers", "load", defined_in="src/app/net.py"), "fetch stop"),
    (names("callers", "disk.load", depth=2, exclude="tests"), "handle reload run"),
    (names("callers", "json.load"), "load"),
    (names("callers", "parse", defined_in="core-lib/src/event.rs"), "parses step"),
    (names("callers", "parse", defined_in="core-lib/src/store/disk.rs"), "size"),
    (names("callers", "event::parse", depth=2), "main parses step"),
    (names("callers", "Clock::new"), "Disk::save"),
    (names("constructions", "Started"), "<module> start"),
    (names("constructions", "Event", under="src"), "Event.blank"),
    (names("constructions", "Event::Start"), "Disk::save parse"),
    (names("constructions", "Event::Stop"), "main step"),
    (names("constructions", "Clock"), "Clock::new"),
    (names("matches", "Started"), "handle is_start"),
    (names("matches", "Event::Start"), "is_start step"),
    (names("matches", "Event::Stop"), "step"),
    (names("references", "Cache", answer="{path}"), "src/app/main.py"),
    ({"find": "importers", "file": "src/app/net.py"}, "src/app/main.py"),
    ({"find": "importers", "file": "src/app/__init__.py"}, "tests/test_app.py"),
    (
        {"find": "importers", "file": "src/app/disk.py", "depth": 2},
        "src/app/__init__.py src/app/main.py tests/test_app.py",
    ),
    ({"find": "importers", "file": "core-lib/src/event.rs"}, "cli/src/main.rs core-lib/src/store/disk.rs"),
    ({"find": "importers", "file": "core-lib/src/store/mod.rs"}, "core-lib/src/store/disk.rs"),
    ({"find": "imports", "file": "src/app/main.py"}, "src/app/disk.py src/app/events.py src/app/net.py"),
    (
        {"find": "imports", "file": "core-lib/src/store/disk.rs"},
        "core-lib/src/event.rs core-lib/src/store/mod.rs",
    ),
]


@pytest.mark.parametrize(("query", "expected"), CASES, ids=[" ".join(map(str, q.values())) for q, _ in CASES])
def test_every_arm_finds_the_answer_at_every_seed(workspace, servers, query, expected):
    for arm in ("files", "graph", "pointers", "hybrid"):
        for seed in range(4):
            assert solve(workspace, servers, arm, query, seed)[0] == expected.split(), (arm, seed)


@pytest.mark.parametrize("arm", ["files", "graph", "hybrid"])
def test_source_text_tells_one_class_s_method_from_another_s(workspace, servers, arm):
    assert solve(workspace, servers, arm, names("callers", "Cache.get"), 1)[0] == ["Cache.warm", "start"]


def test_pointers_alone_do_not(workspace, servers):
    assert "stop" in solve(workspace, servers, "pointers", names("callers", "Cache.get"), 1)[0]


def test_grep_misleads_where_a_docstring_looks_like_code_unless_the_file_is_read(workspace, servers):
    query = names("callers", "probe")
    assert {tuple(solve(workspace, servers, "files", query, seed)[0]) for seed in range(10)} == {
        (),
        ("idle",),
    }
    assert solve(workspace, servers, "graph", query, 0)[0] == []


@pytest.mark.parametrize("arm", ["files", "graph"])
def test_long_replies_are_read_to_their_last_page(workspace, servers, arm):
    found, calls = solve(workspace, servers, arm, names("callers", "spread"), 0)
    assert len(found) == 300
    assert any("offset" in call["input"] for call in calls)


def test_a_question_that_one_grep_settles_takes_one_grep(workspace, servers):
    for query in (
        names("definitions", "fetch"),
        names("callers", "is_start", answer="{path}", under="core-lib"),
    ):
        assert [call["tool"] for call in solve(workspace, servers, "files", query, 0)[1]] == ["grep"]


@pytest.mark.parametrize("arm", ["files", "graph", "hybrid"])
def test_the_seed_varies_the_route(workspace, servers, arm):
    query = names("callers", "event::parse", depth=2)
    assert len({json.dumps(solve(workspace, servers, arm, query, seed)[1]) for seed in range(8)}) > 1


@given(
    st.sampled_from(CASES),
    st.sampled_from(sorted(PYTHON | RUST)),
    st.integers(0, 500),
    st.text("(){}[]:.,!<>'\"\\#/* \nax", max_size=8),
)
def test_damaged_source_gives_some_answer(tmp_path_factory, case, path, at, insert):
    files = PYTHON | RUST
    folder = write_project(tmp_path_factory.mktemp("damaged"), files | {path: files[path][:at] + insert})
    found, calls = solve(folder, {}, "files", case[0], at)
    assert calls and len(found) == len(set(found))
