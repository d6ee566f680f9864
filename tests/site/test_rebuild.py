import contextlib
import gzip
import json
import logging
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from urllib.parse import urljoin

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from graphbench.site.serving import serving

from support.sites import build_project, files_of, write_project
from support.studies import RoundFiles, conversation, cost_rule

ARMS = st.sampled_from(["no-graph", "graph-only", "hybrid", "extra"])
TASKS = st.sampled_from(["t1", "t2", "t3"])
SEEDS = st.integers(1, 2)
EDITS = {
    "run": lambda files, arm, task, n: files.run(
        "alpha", arm, task, n, tokens=900 * n, verdict=["pass", "fail"][n - 1]
    ),
    "transcript": lambda files, arm, task, n: files.write(
        f"runs/alpha/{arm}/{task}/1.transcript.json", json.dumps(conversation([], f"other {n}")[0])
    ),
    "exposure": lambda files, arm, task, n: files.run(
        "alpha",
        arm,
        task,
        events=conversation([("grep", f"benchmarks/graph/v1/tasks/{task}.yaml:1")], "right.py"),
    ),
    "break": lambda files, arm, task, n: files.write(f"runs/alpha/{arm}/{task}/1.json", "{"),
    "remove": lambda files, arm, task, n: shutil.rmtree(
        files.path / "runs/alpha" / arm / task, ignore_errors=True
    ),
    "task": lambda files, arm, task, n: files.task(task, f"class{n}", prompt=f"Another {arm}?"),
    "method": lambda files, arm, task, n: files.write(
        "METHOD.md", f"# {arm}\n\n**{n}**<!-- = runs --> [t](tasks/{task}.yaml)\n"
    ),
    "quote": lambda files, arm, task, n: files.write(
        "RESULTS.md", f"# R\n\n**6**<!-- = runs round=v{n} --> [t](../v{n}/tasks/{task}.yaml)\n"
    ),
    "rule": lambda files, arm, task, n: files.config(rule=cost_rule(at_most=n * 0.75)),
    "freeze": lambda files, arm, task, n: files.write("README.md", "# v — FROZEN\n"),
}


def settle():
    """Files changed within the clock's last tick are never cached, and these tests are about the caches."""
    time.sleep(0.05)


def served(root, names):
    """The site that `serve` builds, once a browser has asked for these files."""
    site, _ = build_project(root, command="serve")
    made = {name: content for name in sorted(names) if (content := serving().content(site, name)) is not None}
    return files_of(site) | made


@settings(max_examples=3)
@example([(name, "v1", "graph-only", "t1", 2) for name in ("transcript", "task", "method", "rule")])
# Last comes a change that alters the pages of the other round: the one before it, or the one after.
@example([("quote", "v1", "hybrid", "t3", 2), ("run", "v2", "hybrid", "t1", 1), ("task", "v2", "", "t3", 1)])
@example([("run", "v2", "hybrid", "t1", 1), ("task", "v2", "", "t1", 1), ("run", "v1", "hybrid", "t1", 2)])
@given(
    st.lists(
        st.tuples(st.sampled_from(list(EDITS)), st.sampled_from(["v1", "v2"]), ARMS, TASKS, SEEDS),
        min_size=3,
        max_size=6,
    )
)
def test_a_rebuild_equals_a_cold_build(edits):
    with tempfile.TemporaryDirectory() as folder:
        # A theme of one line: loading Material would take most of the time.
        root = write_project(
            Path(folder), theme={"name": None, "custom_dir": "theme"}, plugins=["graphbench"]
        )
        (root / "theme").mkdir()
        (root / "theme/main.html").write_text("{{ nav }} {{ page.title }} {{ page.content }}")
        RoundFiles(root).fill(seeds=1).write("METHOD.md", "# M\n")
        asked = set()
        for batch in ([], edits[:2], edits[2:]):
            for edit, name, *arguments in batch:
                EDITS[edit](RoundFiles(root, name), *arguments)
            settle()
            cold = files_of(build_project(root, "cold")[0])
            asked |= cold.keys()
            rebuilt = served(root, asked)
        assert [
            name for name in cold | rebuilt if cold.get(name) != rebuilt.get(name) and "sitemap" not in name
        ] == []


WATCH_READS = """
import sys, time
from pathlib import Path
from support.sites import build_project
from support.studies import RoundFiles

root = Path(sys.argv[1])
build_project(root, command="serve")
files, read = RoundFiles(root), set()
files.write("METHOD.md", "# Edited")
files.run(task="t1", seed=3, tokens=700)
time.sleep(0.05)
sys.addaudithook(lambda event, args: event == "open" and read.add(str(args[0])))
build_project(root, command="serve")
print(*(path for path in read if ".transcript." in path))
"""


def test_a_rebuild_reads_no_transcript_but_the_new_one(tmp_path, checkout):
    files = RoundFiles(write_project(tmp_path)).fill()
    command = [sys.executable, "-c", WATCH_READS, tmp_path]
    result = subprocess.run(command, cwd=checkout / "tests", capture_output=True, text=True, check=True)
    assert result.stdout.split() == [str(files.path / "runs/alpha/no-graph/t1/3.transcript.json")]


def test_serve_makes_pages_when_they_are_asked_for_and_as_a_build_does(tmp_path, caplog):
    home = "# Home\n\n[a](benchmarks/graph/v1/tables.md#nowhere) [b](benchmarks/graph/v1/why.md)"
    root = write_project(tmp_path, {"index.md": home}, site_url="https://example.org/")
    RoundFiles(root).fill(seeds=1).write("METHOD.md", "# How\n\n[The tasks](tasks/) [notes](notes/)")
    RoundFiles(root).write("notes/one.txt", "one")
    caplog.set_level(logging.INFO, "mkdocs")
    assert [name for name in served(root, ()) if name.startswith("benchmarks/")] == [
        "benchmarks/graph/v1/tables/index.html"
    ]
    assert "does not contain an anchor '#nowhere'" in caplog.text
    cold = files_of(build_project(root, "cold")[0])
    asked = served(root, cold)
    index = "search/search_index.json"
    entries = [sorted(json.loads(site.pop(index))["docs"], key=str) for site in (asked, cold)]
    assert entries[0] == entries[1]
    assert [name for name in asked | cold if asked.get(name) != cold.get(name)] == []


def test_beside_another_plugin_serve_makes_every_page_but_those_of_runs(tmp_path):
    RoundFiles(write_project(tmp_path, plugins=["search", "meta", "graphbench"])).fill(seeds=1)
    site, _ = build_project(tmp_path, command="serve")
    assert (site / "benchmarks/graph/v1/index.html").exists()
    assert not (site / "benchmarks/graph/v1/runs").exists()


def eventually(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail("the server never got there")


@contextlib.contextmanager
def server(root, program, *options):
    """Gives a function that fetches an address, relative to the round's."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(page):
        with opener.open(urljoin(f"http://{address}/benchmarks/graph/v1/", page), timeout=60) as response:
            return response.read()

    command = [sys.executable, "-m", program, "serve", "--dev-addr", address, *options]
    with (root / "log").open("w") as output, subprocess.Popen(command, cwd=root, stderr=output) as process:
        try:
            eventually(lambda: "Serving on" in (root / "log").read_text())
            yield get
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def save(files, name, content):
    """In one step, as editors do: the watcher could otherwise see the file half written."""
    (draft := files.study.parent / "draft").write_text(content)
    draft.replace(files.path / name)


@pytest.mark.parametrize("program", ["graphbench", "mkdocs"])
def test_serve_follows_each_change_with_one_rebuild(tmp_path, program):
    files = RoundFiles(write_project(tmp_path)).fill(seeds=1)
    files.write("METHOD.md", "# Before\n")
    with server(tmp_path, program) as get:
        assert b"Before" in get("METHOD")
        assert program == "graphbench" or b"graph/v1/tables/" in gzip.decompress(get("/sitemap.xml.gz"))
        save(files, "METHOD.md", "# After\n")
        eventually(lambda: b"After" in get("METHOD/"))
        record = (files.path / "runs/alpha/hybrid/t1/1.json").read_text()
        save(files, "runs/alpha/hybrid/t1/2.json", record.replace('"seed": 1', '"seed": 2'))
        eventually(lambda: b"7 runs" in get(""))
        assert b"After" in get("/search/search_index.json")
        assert b"7 runs" in get("runs/") and b"livereload" in get("runs/alpha/hybrid/t1/2.html")
        with pytest.raises(OSError, match="404"):
            get("runs/alpha/hybrid/t1/3.html")
        time.sleep(1.5)  # Three rounds of the watcher: time for a needless rebuild to begin.
        assert len(re.findall("Detected file changes", (tmp_path / "log").read_text())) == 2


def test_serve_without_live_reload_has_the_whole_site(tmp_path):
    RoundFiles(write_project(tmp_path)).fill(seeds=1).write("METHOD.md", "# Quokka\n")
    with server(tmp_path, "mkdocs", "--no-livereload") as get:
        assert b"Quokka" in get("METHOD/") and b"Quokka" in get("/search/search_index.json")
        assert b"hybrid" in get("runs/alpha/hybrid/t1/1.html")


def test_a_dirty_rebuild_drops_deleted_words_from_the_search(tmp_path):
    files = RoundFiles(write_project(tmp_path)).fill(seeds=1)
    files.write("METHOD.md", "# Method\n\n## Quokka\n")
    with server(tmp_path, "mkdocs", "--dirty") as get:
        assert b"Quokka" in get("/search/search_index.json")
        save(files, "METHOD.md", "# Method\n\n## Wombat\n")
        eventually(lambda: b"Wombat" in get("/search/search_index.json"))
        assert b"Quokka" not in get("/search/search_index.json")
