import logging
import os
import stat
import subprocess
import sys
import time

import pytest

from graphbench.model.errors import GraphbenchError
from graphbench.site import progress
from graphbench.site.output import staged_output

from support.sites import REPOSITORY, BuiltPage, build_project, files_of, linkcheck, mkdocs, write_project
from support.studies import RoundFiles, conversation, graphbench


def test_a_read_only_study_without_git_builds_twice_to_the_same_bytes(tmp_path):
    files = RoundFiles(tmp_path / "study").fill()
    files.write("METHOD.md", "# M\n")
    for path in (files.study, *files.study.rglob("*")):
        path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    before = files_of(tmp_path / "study")
    flags = ("--strict", "--site-url", "https://example.org/sub/", "--repo-url", REPOSITORY)
    for name, seed in (("a", "1"), ("b", "2000000000")):
        environment = os.environ | {"PYTHONHASHSEED": seed, "SOURCE_DATE_EPOCH": seed}
        environment.pop("NO_MKDOCS_2_WARNING", None)
        result = graphbench("build", files.study, "--out", tmp_path / name / "sub", *flags, env=environment)
        assert (result.returncode, result.stdout) == (0, ""), result.stderr
        assert "MkDocs" not in result.stderr
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")
    assert files_of(tmp_path / "study") == before
    page = BuiltPage(tmp_path / "a/sub", "benchmarks/graph/v1/METHOD/")
    assert (
        page.all("a[@rel='edit']")[0].get("href") == f"{REPOSITORY}/edit/main/benchmarks/graph/v1/METHOD.md"
    )


def test_an_error_fails_only_a_strict_build_and_that_leaves_the_last_site(tmp_path):
    files, out = RoundFiles(tmp_path).fill(seeds=1), tmp_path / "out"
    files.write("METHOD.md", "# M\n\n[gone](gone.md)\n")
    files.write("runs/alpha/hybrid/t1/2.json", "{")
    files.run(task="t1", events=conversation([("grep", "only in a transcript")], "right.py acme"))
    plain = graphbench("build", "--out", out, "--no-transcripts", "--redact", "ac+me", cwd=tmp_path)
    assert plain.returncode == 0
    assert "METHOD.md:3: broken-link" in plain.stderr and "2.json" in plain.stderr
    good = files_of(out)
    assert not any(b"only in a transcript" in content or b"acme" in content for content in good.values())

    files.write("RESULTS.md", "# New\n")
    strict = graphbench("build", "--out", out, "--strict", cwd=tmp_path)
    assert strict.returncode == 1 and "Traceback" not in strict.stderr
    assert "the last one is still in place" in strict.stderr
    assert files_of(out) == good


@pytest.mark.parametrize("out", ["mine", "mine/thesis.txt", "benchmarks/site", "."])
def test_a_folder_that_is_not_ours_is_refused(tmp_path, out):
    RoundFiles(tmp_path).write("METHOD.md", "# M\n")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/thesis.txt").write_text("years of work")
    before = files_of(tmp_path)
    result = graphbench("build", "--out", out, cwd=tmp_path)
    assert result.returncode == 2 and "--out" in result.stderr
    assert files_of(tmp_path) == before


def test_a_new_site_replaces_the_old_and_keeps_hidden_entries(tmp_path):
    out = tmp_path / "out"
    for name in ("old.html", "new.html"):
        with staged_output(out, study=tmp_path / "benchmarks") as folder:
            (folder / name).write_text(name)
        (out / ".nojekyll").touch()
    assert sorted(path.name for path in out.iterdir()) == [".graphbench-site", ".nojekyll", "new.html"]


def write_site(out, *names):
    with staged_output(out, study=out.with_name("benchmarks")) as folder:
        put(folder, names, "built")


def put(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("marker", [None, "Made by `graphbench build`"])
def test_a_build_removes_only_what_a_build_wrote(tmp_path, marker):
    out, mine = tmp_path / "out", ["CNAME", "slides/talk.txt", "assets/logo.png", "assets/images/.keep"]
    write_site(out, "index.html", "assets/graphbench/old.css", "benchmarks/a/old.html", "search/index.json")
    put(out, mine, "mine")
    (out / "assets/link").symlink_to(tmp_path / "elsewhere")
    if marker:  # as version 0.1.0 wrote it
        (out / ".graphbench-site").write_text(marker)
    for _ in range(2):
        write_site(out, "index.html", "assets/graphbench/new.css")
        left = {name: text for name, text in files_of(out).items() if name != ".graphbench-site"}
        built = dict.fromkeys(["index.html", "assets/graphbench/new.css"], b"built")
        assert left == built | dict.fromkeys(mine, b"mine") and (out / "assets/link").is_symlink()


@pytest.mark.parametrize("name", ["robots.txt", "robots.txt/index.html"])
def test_a_file_of_the_user_is_not_replaced_by_a_new_one_of_the_site(tmp_path, name):
    write_site(out := tmp_path / "out", "index.html")
    put(out, ["robots.txt"], "mine")
    before = files_of(out)
    with pytest.raises(GraphbenchError, match=r"robots\.txt"):
        write_site(out, name)
    assert files_of(out) == before


def test_the_next_build_removes_the_temporary_site_of_a_killed_server(tmp_path):
    RoundFiles(tmp_path).write("METHOD.md", "# M\n")
    (temporary := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "graphbench", "serve", "-a", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as server:
        assert any(b"Serving on" in line for line in server.stderr)
        server.kill()
    assert list(temporary.rglob("404.html"))
    assert graphbench("build", "--out", "site", cwd=tmp_path, env=environment).returncode == 0
    assert list(temporary.iterdir()) == []


KILLED_BUILD = """
import os, sys
from pathlib import Path
from graphbench.site.output import staged_output

out, renames = Path(sys.argv[1]), iter(range(int(sys.argv[2])))
sys.addaudithook(lambda event, _: event == "os.rename" and next(renames, None) is None and os._exit(9))
with staged_output(out, study=out.with_name("benchmarks")) as folder:
    for name in ("a", "b"):
        (folder / name).mkdir()
        (folder / name / "index.html").write_text("new")
    if sys.argv[2] == "-1":
        os._exit(9)
"""


@pytest.mark.parametrize("renames", range(-1, 6))
def test_the_next_build_clears_up_after_a_killed_one_even_if_it_fails(tmp_path, renames):
    out, study = tmp_path / "out", tmp_path / "benchmarks"
    with staged_output(out, study=study) as folder:
        for name in ("a", "b"):
            (folder / name).mkdir()
            (folder / name / "index.html").write_text("old")
    (out / "a/mine.txt").write_text("mine")
    assert (
        subprocess.run([sys.executable, "-c", KILLED_BUILD, out, str(renames)], check=False).returncode == 9
    )
    with pytest.raises(KeyboardInterrupt), staged_output(out, study=study):
        raise KeyboardInterrupt
    assert sorted(path.name for path in out.iterdir()) == [".graphbench-site", "a", "b"]
    assert (out / "a/mine.txt").read_text() == "mine"
    assert {(out / name / "index.html").read_text() for name in "ab"} == {"old" if renames < 1 else "new"}


def test_a_build_leaves_the_work_of_a_running_one_alone(tmp_path):
    with staged_output(tmp_path / "out", study=tmp_path / "benchmarks") as folder:
        (folder / "mine.html").write_text("mine")
        subprocess.run([sys.executable, "-c", KILLED_BUILD, tmp_path / "out", "99"], check=True)
    assert sorted(files_of(tmp_path / "out")) == [".graphbench-site", "mine.html"]


def test_a_long_build_shows_its_progress_and_a_large_site_is_named(tmp_path, monkeypatch, caplog):
    RoundFiles(tmp_path).fill(seeds=1)
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(progress, "MOST_FILES", 10)
    monkeypatch.setattr(progress, "MOST_BYTES", 10)
    assert build_project(write_project(tmp_path))[1] == []
    assert "Writing pages (" in caplog.text and caplog.text.count("--run-pages packed") == 2
    said = len(caplog.records)
    time.sleep(0.05)
    assert len(caplog.records) == said


def test_a_failed_first_build_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_output(tmp_path / "out", study=tmp_path / "benchmarks"):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_worker_writes_the_same_site_as_one_process(tmp_path):
    files = RoundFiles(write_project(tmp_path)).fill(seeds=34)
    files.write("runs/alpha/hybrid/t1/1.transcript.json", "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n")
    assert mkdocs(tmp_path, "build", "--site-dir", "forked").returncode == 0
    forked, alone = files_of(tmp_path / "forked"), files_of(build_project(tmp_path)[0])
    assert len([name for name in forked if "/runs/alpha/" in name]) == len(files_of(files.path / "runs"))
    assert [
        name for name in forked | alone if forked.get(name) != alone.get(name) and "sitemap" not in name
    ] == []


IN_PARTS = """
from graphbench.site import worker

worker._LARGE_PROCESS_BYTES = 0
working = worker.Worker(lambda number: number * 2, range(1000))
assert working.finish() == list(range(0, 2000, 2)) and working.done == 1000
"""


def test_a_worker_that_is_replaced_on_the_way_gives_every_result_in_order():
    subprocess.run([sys.executable, "-c", IN_PARTS], check=True)


DYING = """
import multiprocessing, os
from graphbench.site.worker import Worker

build = os.getpid()
working = Worker(lambda number: os._exit(1) if number == 25 and os.getpid() != build else number, range(1000))
for child in multiprocessing.active_children():
    child.join()
assert working.finish() == list(range(1000))
"""


def test_the_work_of_a_worker_that_died_is_done_again():
    subprocess.run([sys.executable, "-c", DYING], check=True)


def test_the_orbit_study_becomes_a_whole_site(orbit, tmp_path):
    site = tmp_path / "site"
    result = graphbench("build", orbit / "benchmarks", "--out", site)
    assert result.returncode == 0, result.stderr
    assert len(list(site.glob("benchmarks/graph/v*/runs/*/*/*/*.html"))) == 450
    checked = linkcheck(site)
    assert checked.returncode == 0, checked.stdout
    overview = BuiltPage(site, "benchmarks/graph/v3/")
    assert "The rule says cull" in overview.text and "departs from the rule" in overview.text
    rule, caveats = (BuiltPage(site, f"benchmarks/graph/v3/overview/{name}/") for name in ("rule", "caveats"))
    assert "provider=codex&arm=graph-only&arm=no-graph&task=impact-tool" in rule.link("12.43×")
    assert caveats.link("See the 53 runs") == "benchmarks/graph/v3/runs/?finding=own-files-seen"
