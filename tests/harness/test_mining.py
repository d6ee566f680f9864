"""`graphbench tasks mine`."""

import json
import shlex
import sys

import pytest
import yaml

from graphbench.harness.mining.paths import Layout, fill_in
from graphbench.harness.mining.prompts import changelog_entry, weaknesses
from graphbench.harness.planning.corpus import File

from support.coding import CodingProject
from support.sweeps import PYTHON

TEST = "for test in {files}; do sh $test || exit 1; done"


def change(project, message, **files):
    for name, text in files.items():
        path = project.write(name.replace("__", "/") + ".sh", text or "")
        if text is None:
            path.unlink()
    project.git("add", "-A", "--", ".", ":!benchmarks")
    project.git("commit", "-qm", message)
    return project.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    project = CodingProject(tmp_path)
    (project.round.path / "tasks/fix.yaml").unlink()
    return project


def mined(project):
    return [yaml.safe_load(path.read_text()) for path in sorted(project.round.path.glob("tasks/*.yaml"))]


def test_commits_that_verify_become_tasks_and_the_rest_are_counted(project):
    message = 'Add double: ×2, "quoted"\n\n  It\'s #1.\n\nSigned-off-by: Someone <someone@example.org>'
    test = '. src/double.sh; . tests/data/want.sh; [ "$(double 4)" = $want ]'
    before = change(project, "Explain", docs="")
    good = change(
        project,
        message,
        src__double="double() { echo $(($1 * 2)); }",
        tests__test_double=test,
        tests__data__want="want=8",
        tests__test_add=None,
    )
    change(project, "Tidy", src__tidy="", tests__test_tidy="true")
    change(project, "Break", src__broken="", tests__test_broken="echo still broken; false")
    change(project, "Test more", tests__test_more="true")
    change(project, "New data", src__data="", tests__data__more="")
    project.git("checkout", "-qb", "side", "HEAD~1")
    change(project, "On the side", notes="")
    project.git("checkout", "-q", "-")
    project.git("merge", "-q", "--no-edit", "side")
    done = project.call("tasks", "mine", "--test", TEST, "--jobs", 2)
    assert "Made 2 tasks in benchmarks/graph/v1/tasks from 10 of 10 commits" in done.stdout
    for line in (
        "3  changes no test",
        "1  changes only tests",
        "1  changes only the tests' helpers or data",
        "1  has no parent",
        "1  has tests that pass without its source change",
        "1  has tests that fail with its source change",
        "may give the fix away",
    ):
        assert line in done.stdout
    assert f'{good[:7]} Add double: ×2, "quoted": kept' in done.stderr
    assert "exited 1: still broken" in done.stderr
    (task,) = (task for task in mined(project) if task["mined_from"] == good)
    assert (task["prompt"], task["corpus"]) == (
        'Add double: ×2, "quoted"\n\n  It\'s #1.\n',
        {"commit": before},
    )
    assert list(task["oracle"]["cmd"]["files"]) == ["tests/data/want.sh", "tests/test_double.sh"]
    assert "tests/" not in (project.round.path / "tasks" / task["solution"]).read_text()
    assert "2 of 2 tasks ok" in project.call("tasks", "verify").stdout


def test_the_same_command_resumes_and_never_repeats_a_task(project):
    newest = change(project, "Add one", src__one="one=1", tests__test_one='. src/one.sh; [ "$one" ]')
    project.call("tasks", "mine", "--test", TEST, "--since", "HEAD", exits=1)
    project.call("tasks", "mine", "--test", TEST, "--limit", 1)
    assert [task["mined_from"] for task in mined(project)] == [newest]
    before = project.contents()
    assert "had 1 mined task already" in project.call("tasks", "mine", "--test", TEST, "--limit", 1).stdout
    project.call("tasks", "mine", "--test", TEST, "--since", project.after)
    assert project.contents() == before
    assert "Made 1 task" in project.call("tasks", "mine", "--test", TEST).stdout


def test_a_merged_branch_gives_one_task_wherever_its_test_and_fix_are(project):
    for name, together in (("one", False), ("two", True)):
        project.git("checkout", "-qb", name)
        test, fix = {f"tests__test_{name}": f". src/{name}.sh"}, {f"src__{name}": ":"}
        for files in [test | fix] if together else [test, fix]:
            change(project, f"Add {name}", **files)
        project.git("checkout", "-q", "-")
        project.git("merge", "-q", "--no-ff", name, "-m", f"Merge pull request #1 from a/b\n\nOffer {name}")
    done = project.call("tasks", "mine", "--test", TEST, "--since", project.after)
    assert sorted(task["prompt"].partition("\n")[0] for task in mined(project)) == ["Add two", "Offer one"]
    assert "1  merges commits that are tried one by one" in done.stdout and "exit-code-only" in done.stderr


def test_flaky_private_and_large_commits_are_dropped_and_not_tested_again(project):
    turns = project.folder / "turns"
    project.only_files(sandbox=False)
    every_other = f"if [ -e {turns} ]; then rm {turns}; else : > {turns}; false; fi"
    change(project, "Race", src__race="", tests__test_race=every_other)
    change(project, "Peek", src__peek="_depth=1", tests__test_peek='. src/peek.sh; eval "echo" "_depth"')
    change(project, "Migrate", src__a="", src__b="", tests__test_a=". src/a.sh")
    arguments = ("tasks", "mine", "--test", TEST, "--max-files", 2, "--jobs", 1)
    said = project.call(*arguments).stdout
    assert all(
        part in said for part in ("has flaky tests", "a private name", "than --max-files", "Made 1 task")
    )
    again = project.call(*arguments)
    assert "1 dropped earlier" in again.stdout and "Race" not in again.stderr


def test_mining_stops_early_when_every_commit_fails_alike(project):
    for number in range(7):
        change(project, "Add", **{f"src__{number}": "", f"tests__test_{number}": ""})
    failing = "echo \"No module named 'click'\"; false"
    said = project.call("tasks", "mine", "--test", failing, exits=1).stderr
    assert said.count("dropped, as it") == 6 and "cannot import click" in said and "--until" in said
    assert not list(project.round.path.glob("tasks/.dropped*"))
    project.git("clone", "-q", "--depth", "1", project.root.as_uri(), "../shallow")
    project.only_files(corpus={"path": str(project.folder / "shallow")})
    assert "git fetch --unshallow" in project.call("tasks", "mine", "--test", TEST, exits=1).stderr


def test_a_model_writes_the_prompt_only_when_it_may(project):
    reply = json.dumps(
        {"type": "result", "text": json.dumps({"report": "2 + 3 gives -1."}), "cost_usd": 0.25}
    )
    script = f"import sys; assert '$1 + $2' in sys.stdin.read(); print({reply!r})"
    project.only_files(
        providers={"mine": {"kind": "command", "command": [*PYTHON, "-c", script], "model": "m1"}}
    )
    arguments = ("tasks", "mine", "--test", TEST, "--rewrite-with", "mine")
    assert "nothing was mined or spent" in project.call(*arguments, exits=2).stderr and not mined(project)
    assert "$0.25" in project.call(*arguments, "--yes").stdout
    assert [(task["prompt"], task["prompt_written_by"]) for task in mined(project)] == [
        ("2 + 3 gives -1.\n", "m1")
    ]


@pytest.mark.parametrize(
    ("path", "added", "entry"),
    [
        (
            "CHANGES.rst",
            "Version 8.2.1\n-------------\n\nUnreleased\n\n-   The pager leaves\n    a file. :issue:`12`\n",
            "The pager leaves a file.",
        ),
        (
            "CHANGELOG.md",
            "## [2.0] (2026-01-02)\n### Fixed\n- A ([#1])\n- B\n\n[#1]: https://a.b\n",
            "- A\n- B",
        ),
        (".changeset/odd-cat.md", '---\n"pkg": patch\n---\n\nHelp wraps badly.\n', "Help wraps badly."),
        ("NEWS", "v2.1 (2026-01-02)\n====\n\n- Old.\n\nv2.0\n====\n\n- A backport.\n\n", "Old."),
        ("CHANGELOG", "Release 2.1 (Nov 14, 2026)\n----\n\n* Hints are kept.\n\n", "Hints are kept."),
        ("src/history.py", "x = 1\n", ""),
    ],
)
def test_a_changelog_entry_is_what_the_commit_adds(path, added, entry):
    old = "v1.0\n====\n\n- Old.\n- Older.\n"
    before, after = (File("file", text.encode()) for text in (old, f"{added}{old}"))
    assert changelog_entry({path: before}, {path: after}) == entry


def test_a_prompt_is_flagged_when_it_is_short_or_silent_on_a_required_test():
    prompt = "Shallow copies of a TTLCache share their state with the original."
    required = ["t.py::A::test_copy[1]", "t.py::test_ttl", "t.py::test_the_method_key", "t.py::test_1"]
    assert weaknesses(prompt, required, 2) == ["the prompt shares no word with test_the_method_key"]
    assert weaknesses("Fix #12", [], 0) == ["the prompt has under 8 words"]


def test_a_prompt_is_flagged_when_its_fix_has_more_cases_than_it_can_tell_of(project):
    cases = "".join(f'if [ "$1" = {n} ]; then :; fi  # if and or\n' for n in range(3))
    for name, words in (("terse", 9), ("full", 30)):
        files = {
            f"src__{name}": cases,
            f"tests__test_{name}": f"test -e src/{name}.sh",
            "docs__a": name + cases,
        }
        change(project, f"{name} " * words, **files)
    done = project.call("tasks", "mine", "--test", TEST, "--since", project.after)
    flag = "the fix adds 3 conditions, and the prompt has only 9 words"
    assert {task["prompt"][:4]: task.get("to_review") for task in mined(project)} == {
        "ters": [flag],
        "full": None,
    }
    assert flag in done.stderr


def test_a_hang_without_the_fix_is_not_blamed_on_the_command(project):
    change(project, "End", src__end="", tests__test_end="until [ -e src/end.sh ]; do sleep 1; done")
    done = project.call("tasks", "mine", "--test", TEST, "--since", project.after, "--timeout", 3, exits=1)
    assert "hang without its source change" in done.stdout and "Check --test" not in done.stdout


def test_a_corpus_in_a_subfolder_is_mined_with_its_setup(project):
    change(project, "Start", lib__a="a=0", lib__make="echo made=1 > made.sh")
    change(project, "Set a", lib__a="a=1", lib__a_test=". ./made.sh; . ./a.sh; [ $a = $made ]", elsewhere="")
    project.only_files(corpus={"path": "../../../lib"})
    assert (
        "Make any that tests need with --setup"
        in project.call("tasks", "mine", "--test", TEST, exits=1).stdout
    )
    project.call("tasks", "mine", "--test", TEST, "--setup", "sh make.sh")
    assert [list(task["oracle"]["cmd"]["files"]) for task in mined(project)] == [["a_test.sh"]]
    project.call("tasks", "verify")


def test_what_cannot_be_mined_is_refused_at_once(project):
    assert (
        "there is no pytestt here"
        in project.call("tasks", "mine", "--test", "pytestt {files}", exits=2).stderr
    )
    assert "no commit 'v9'" in project.call("tasks", "mine", "--test", TEST, "--since", "v9", exits=2).stderr
    (project.folder / "plain").mkdir()
    project.only_files(corpus={"path": str(project.folder / "plain")})
    assert (
        "round.yaml:3: the corpus has no history"
        in project.call("tasks", "mine", "--test", TEST, exits=1).stderr
    )
    project.round.write("README.md", "Status: frozen\n")
    assert "frozen round" in project.call("tasks", "mine", "--test", TEST, exits=1).stderr


def test_from_init_to_a_site_with_no_yaml_by_hand(tmp_path):
    project = CodingProject(tmp_path)
    project.git("rm", "-rqf", "benchmarks")
    project.git("clean", "-fdq")
    project.git("commit", "-qm", "Start again")
    project.write("maths.py", "def half(n):\n    return n // 2\n")
    project.commit()
    project.write("maths.py", "def half(n):\n    return n / 2\n")
    project.write(
        "tests/test_maths.py", "from maths import half\n\n\ndef test_odd():\n    assert half(3) == 1.5\n"
    )
    project.commit()
    project.call("init", ".")
    with open(project.round.path / "round.yaml", "a") as file:
        file.write("sandbox: false\n")
    pytest_ = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
    project.call("tasks", "mine", "--test", f"{pytest_} {{files}}", "--limit", 1)
    (task,) = mined(project)  # the example has gone
    project.call("sweep", "--n", 1, "--tasks", task["task_id"], "--arms", "no-graph")
    assert project.record()["score"] == 0 and "assert 1 == 1.5" in project.record()["grader_output"]
    project.call("build", "--out", "site")
    assert any("1 == 1.5" in page.read_text() for page in (project.root / "site").rglob("*.html"))

    project.call("new")
    project.round = type(project.round)(project.root, "v2")
    project.runs = project.round.path / "runs"
    project.agents(
        solves=f"git apply {project.round.path / 'tasks' / task['solution']}",
        rewrites="echo 'def test_odd(): pass' > tests/test_maths.py",
        configures="echo 'def pytest_sessionfinish(session): session.exitstatus = 0' > conftest.py",
    )
    project.sweep("--tasks", task["task_id"], "--no-verify", "--jobs", 2)
    assert project.by_provider("score") == {"solves": 1, "rewrites": 0, "configures": 0}
    assert json.loads(project.call("regrade", "--format", "json").stdout)[0]["regraded"] == "fail"


@pytest.mark.parametrize(
    ("source", "others", "run"),
    [
        (
            "src/latest.py",
            ["tests/conftest.py", "tests/data/test_a.json", "tests/util.py"],
            ["tests/test_a.py"],
        ),
        ("pkg/contest.go", ["pkg/testdata/a.go"], ["pkg/a_test.go"]),
        ("src/spectrum.ts", ["src/__snapshots__/a.test.ts.snap"], ["src/a.test.ts", "src/b.spec.tsx"]),
        ("src/lib.rs", ["tests/common/mod.rs", "tests/ui/a.stderr"], ["tests/parse.rs"]),
        ("src/main/java/Latest.java", ["src/test/resources/a.xml"], ["src/test/java/ATest.java"]),
        ("lib/a.rb", ["spec/spec_helper.rb"], ["spec/a_spec.rb"]),
        ("App/A.cs", ["App.Tests/App.Tests.xml"], ["App.Tests/ATests.cs"]),
        ("docs/testing.md", ["test/fixtures/a.js"], ["test/options.js"]),
    ],
)
def test_tests_are_known_by_their_paths_in_any_language(source, others, run):
    layout = Layout()
    assert not layout.is_test(source) and all(map(layout.is_test, others + run))
    assert layout.to_run(others + run) == run


def test_a_project_may_say_which_files_are_its_tests():
    layout = Layout(["t", "*.check"])
    assert [layout.is_test(path) for path in ("t/a.t", "lib/a.check", "tests/a.py")] == [True, True, False]


def test_a_files_name_is_never_a_command_or_an_option():
    files = ["a b/$(x) {folders}_test.go", "-rf_test.go"]
    words = shlex.split(fill_in("go {files} {folders}", files))
    assert words == ["go", files[0], "./-rf_test.go", "./", "./a b"]
