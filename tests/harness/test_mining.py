"""`graphbench tasks mine`."""

import json
import shlex
import sys

import pytest
import yaml

from graphbench.harness.mining.paths import Layout, fill_in

from support.coding import CodingProject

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
        "2  changes no test",
        "1  is a merge",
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
    pytest_ = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
    project.call("tasks", "mine", "--test", f"{pytest_} {{files}}", "--limit", 1)
    (task,) = (task for task in mined(project) if "mined_from" in task)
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
