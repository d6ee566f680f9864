import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.codegraph.facts import QueryError
from graphbench.codegraph.files import MAX_FILE_BYTES
from graphbench.codegraph.graph import Graph, Index, parse
from graphbench.codegraph.queries import Queries
from graphbench.codegraph.tools import MAX_REPLY_CHARS, TOOLS

from support.code_projects import PYTHON, RUST, write_project


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("python"), PYTHON)


@pytest.fixture(scope="module")
def rust(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("rust"), RUST)


def ask(root, tool, pointers=True, **arguments):
    return TOOLS[tool].answer(Queries(Index(root).current(), pointers=pointers), arguments).split("\n")


def test_search_prefers_whole_names_and_falls_back_to_parts(python):
    assert ask(python, "search", names="load") == [
        "src/app/disk.py:6-8 function load",
        "src/app/net.py:1-2 function load",
    ]
    assert ask(python, "search", names="RELO") == ["src/app/disk.py:11-12 function reload"]
    assert ask(python, "search", names="Event.*", kind="method") == [
        "src/app/events.py:5-6 method Event.blank"
    ]
    assert ask(python, "search", names="absent") == ["No definition of absent."]


@pytest.mark.parametrize("name", ["net.load", "app.net.load()", "src/app/net.py:load", "net.py::load"])
def test_a_name_can_be_narrowed_in_the_ways_people_write_it(python, name):
    assert ask(python, "show", pointers=False, names=name) == [
        "src/app/net.py:1-2 function load",
        "| def load(url):",
        "|     return url",
    ]


def test_callers_are_code_not_comments_and_follow_aliases(python):
    assert ask(python, "callers", names="load")[2:] == [
        "src/app/disk.py:8 call json.load in load",
        "src/app/disk.py:12 call load in reload",
        "src/app/main.py:17 call net.load in stop",
        "src/app/main.py:23 call load in handle",
        "src/app/net.py:6 call load in fetch",
        "tests/test_app.py:10 call load in test_load",
    ]


def test_callers_leave_out_what_plainly_belongs_to_another_class(python):
    found = ask(python, "callers", names="Cache.get", under="src/app/events.py")
    assert found[2:] == ["src/app/events.py:24 call self.get in Cache.warm"]


def test_depth_follows_callers_of_callers(rust):
    found = ask(rust, "callers", names="parse", depth="2", under="cli")
    assert found[-3:] == [
        "Hop 2:",
        "cli/src/main.rs:3-10 function step",
        "cli/src/main.rs:14 call step in main",
    ]


def test_python_roles(python):
    assert ask(python, "refs", names="Started")[1:] == [
        "src/app/events.py:14 implement Started in Restarted",
        "src/app/main.py:6 import Started in <module>",
        "src/app/main.py:12 construct Started in start",
        "src/app/main.py:22 match Started in handle",
        "src/app/main.py:27 match events.Started in is_start",
        "tests/test_app.py:2 import Started in <module>",
        "tests/test_app.py:5 construct Started in <module>",
    ]


def test_rust_roles_hold_inside_macros(rust):
    assert ask(rust, "refs", names="Event::Start")[1:] == [
        "cli/src/main.rs:5 match Event::Start in step",
        "core-lib/src/event.rs:17 construct Event::Start in parse",
        "core-lib/src/event.rs:21 match Event::Start in is_start",
        "core-lib/src/store/disk.rs:16 construct Event::Start in Disk::save",
    ]
    assert ask(rust, "refs", names="Clock", role="construct")[1:] == [
        "core-lib/src/event.rs:12 construct Clock in Clock::new"
    ]


def test_implementors_are_impls_not_bounds(rust):
    assert ask(rust, "implementors", names="Store")[1:] == [
        "core-lib/src/store/disk.rs:14 implement Store in Disk",
        "core-lib/src/store/mod.rs:8 implement Store in Vec",
    ]


def test_python_imports_resolve_to_files(python):
    assert ask(python, "deps", paths="src/app/disk.py") == [
        "src/app/__init__.py:1 imports src/app/disk.py (load)",
        "src/app/disk.py:1 imports-external json",
        "src/app/main.py:5 imports src/app/disk.py (load)",
    ]
    assert ask(python, "deps", paths=str(python / "tests"), direction="imports") == [
        "tests/test_app.py:1 imports src/app/__init__.py (load)",
        "tests/test_app.py:2 imports src/app/events.py (Started)",
    ]


def test_a_module_named_like_the_standard_one_is_not_taken_for_it(tmp_path):
    write_project(tmp_path, {"p/__init__.py": "", "p/json.py": "", "p/a.py": "import json"})
    assert ask(tmp_path, "deps", paths="p") == ["p/a.py:1 imports-external json"]


def test_rust_imports_resolve_across_crates(rust):
    assert ask(rust, "deps", paths=".") == [
        "cli/src/main.rs:1 imports core-lib/src/event.rs (Event)",
        "core-lib/src/store/disk.rs:1 imports core-lib/src/store/mod.rs (Store)",
        "core-lib/src/store/disk.rs:2 imports core-lib/src/event.rs (Clock, Event)",
    ]


def test_overview_lists_files_or_the_definitions_of_one(python):
    assert "src/app/net.py (6 lines) load fetch" in ask(python, "overview")
    assert ask(python, "overview", paths="./src/app/net.py")[1:] == [
        "src/app/net.py:1-2 function load",
        "src/app/net.py:5-6 function fetch",
    ]


def test_pack_gives_the_definition_what_it_calls_and_its_users(rust):
    assert ask(rust, "pack", names="is_start") == [
        "core-lib/src/event.rs:20-22 function is_start",
        "is_start is used at:",
        "core-lib/src/event.rs:30 call is_start in parses",
    ]
    assert "core-lib/src/event.rs:20-22 function is_start" in ask(rust, "pack", names="parses")[2:]


@pytest.mark.parametrize("tool", TOOLS)
def test_pointers_hold_no_source_text(python, tool):
    subject = {"paths": "src/app/main.py"} if tool in ("deps", "overview") else {"names": "Started"}
    with_source = ask(python, tool, pointers=False, **subject)
    assert any(line.startswith("| ") for line in with_source)
    assert ask(python, tool, **subject) == [line for line in with_source if not line.startswith("| ")]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("show", {}, "show needs 'names'"),
        ("show", {"name": "x"}, "It takes: names, offset"),
        ("show", {"names": [1]}, "takes text"),
        ("show", {"names": ["x"] * 201}, "at most 200"),
        ("callers", {"names": "x", "depth": 9}, "from 1 to 3"),
        ("refs", {"names": "x", "role": "caller"}, "one of: call, construct"),
        ("deps", {"paths": "../outside.py"}, "No Python or Rust file"),
        ("overview", {"paths": "/"}, "No Python or Rust file"),
    ],
)
def test_a_wrong_call_says_how_to_mend_it(python, tool, arguments, message):
    with pytest.raises(QueryError, match=message):
        ask(python, tool, **arguments)


def test_a_long_reply_comes_in_bounded_pages_that_lose_nothing(tmp_path):
    write_project(tmp_path, {"many.py": "".join(f"def f{n}(): {'x' * 500}\n" for n in range(300))})
    seen, offset = [], 0
    while offset is not None:
        page = ask(tmp_path, "search", pointers=False, names="f*", offset=offset)
        assert len("\n".join(page[:-1])) <= MAX_REPLY_CHARS
        seen += [line.split()[-1] for line in page if line.startswith("many.py")]
        more = re.search(r"offset=(\d+)", page[-1])
        offset = int(more[1]) if more else None
    assert seen == [f"f{n}" for n in range(300)]


def test_ignore_files_nest_and_negate(tmp_path):
    sources = ["a.py", "gen.py", "out/b.py", "p/gen.py", "p/own.py", "own.py", ".hidden/c.py", "env/d.py"]
    rules = {
        ".gitignore": "gen.py\nout/\n!\n[z-a]",
        "p/.gitignore": "!gen.py",
        ".codegraphignore": "p/own.py",
    }
    write_project(tmp_path, dict.fromkeys([*sources, "env/pyvenv.cfg"], "") | rules)
    assert list(Index(tmp_path).current().files) == ["a.py", "own.py", "p/gen.py"]


def test_symlinks_lead_nowhere(tmp_path):
    write_project(tmp_path, {"outside/secret.py": "", "inside/a.py": ""})
    (tmp_path / "inside/link.py").symlink_to(tmp_path / "outside/secret.py")
    (tmp_path / "inside/folder").symlink_to(tmp_path / "outside")
    assert list(Index(tmp_path / "inside").current().files) == ["a.py"]


def test_files_that_cannot_be_parsed_or_read_are_named_and_the_rest_is_served(tmp_path):
    files = {
        "broken.py": "def good(): pass\ndef bad(:\n",
        "binary.py": b"\0\1\2",
        "huge.rs": b" " * (MAX_FILE_BYTES + 1),
        "deep.py": "def deep(): return " + "[" * 5000 + "]" * 5000,
        "wide.py": "def naïve(): pass\r\n".encode("utf-16"),
        "latin.py": "# é\ndef latin(): pass\n".encode("cp1252"),
        "Cargo.toml": "[[[",
    }
    write_project(tmp_path, files)
    os.mkfifo(tmp_path / "pipe.py")
    listing = ask(tmp_path, "overview")
    assert listing[0].startswith("broken.py (2 lines, syntax errors) good")
    assert listing[1:] == [
        "deep.py (1 line) deep",
        "latin.py (2 lines) latin",
        "wide.py (1 line) naïve",
        "binary.py (not read: not text)",
        "huge.rs (not read: over 2,000,000 bytes)",
        "pipe.py (not read: not a regular file)",
    ]
    assert ask(tmp_path, "deps", paths=".") == ["Nothing found."]


def test_the_graph_follows_edits(tmp_path):
    index = Index(write_project(tmp_path, {"a.py": "def old(): pass", "b.py": "def gone(): pass"}))
    assert [found.name for found in index.current().definitions] == ["old", "gone"]
    (tmp_path / "a.py").write_text("def newer(): pass")
    (tmp_path / "b.py").unlink()
    assert [found.name for found in index.current().definitions] == ["newer"]


SOURCES = sorted((path, text) for path, text in (PYTHON | RUST).items() if not path.endswith(".toml"))


@given(
    st.sampled_from(SOURCES),
    st.integers(0, 600),
    st.integers(0, 40),
    st.text("(){}[]:.,!<> \nax", max_size=5),
)
def test_damaged_source_is_answered_with_lines_that_exist(checkout, source, start, length, insert):
    path, text = source
    file = parse(path, (text[:start] + insert + text[start + length :]).split("\n"))
    assert all(1 <= found.line <= len(file.lines) for found in (*file.definitions, *file.references))
    queries = Queries(Graph(checkout, {path: file}, {}), pointers=False)
    assert TOOLS["deps"].answer(queries, {"paths": path})
    assert TOOLS["pack"].answer(queries, {"names": ["x", *(found.name for found in file.definitions)]})
