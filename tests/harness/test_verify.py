"""`graphbench tasks verify`, and what is refused in a task before anything is run."""

import json

import pytest

from support.coding import ORACLE, SOLUTION, CodingProject


@pytest.fixture
def project(tmp_path):
    return CodingProject(tmp_path)


def test_doing_nothing_must_fail_and_the_solution_must_pass(project):
    solved = {"solution": "fix/solution.diff"}
    project.round.write("tasks/fix/stale.diff", SOLUTION.replace("-add", "-sum"))
    project.round.write("tasks/fix/wrong.diff", SOLUTION.replace("$1 + $2", "$1 * $2"))
    project.round.write("tasks/fix/escape.diff", "--- /dev/null\n+++ b/../../escaped\n@@ -0,0 +1 @@\n+x\n")
    project.task(**solved)
    project.task("bare")
    project.task("easy", corpus={"commit": project.after})
    project.task("gone", corpus={"commit": "0123456"}, **solved)
    project.task("unready", corpus={"setup": ["sh", "-c", "echo no venv; exit 1"]}, **solved)
    for name in ("stale", "wrong", "escape"):
        project.task(name, solution=f"fix/{name}.diff")
    project.round.task("question")
    done = project.call("tasks", "verify", "--format", "json", "--jobs", 2, exits=1)
    assert {row.pop("task"): tuple(row.values())[:3] for row in json.loads(done.stdout)} == {
        "fix": ("fail", "pass", True),
        "bare": ("fail", None, True),
        "easy": ("pass", None, False),
        "wrong": ("fail", "fail", False),
        **dict.fromkeys(("stale", "escape"), ("fail", "error", False)),
        **dict.fromkeys(("gone", "unready"), ("error", "error", False)),
    }
    for message in (
        "easy.yaml:4: easy passes although nothing was changed",
        "gone.yaml:10: the corpus has no commit '0123456'",
        "stale.yaml:11: the solution of stale does not pass: the diff does not apply (patch failed",
        "unready.yaml:10: unready cannot be graded: corpus.setup exited 1: no venv",
        "2 + 3 is not 6",
        "having no cmd oracle: question",
    ):
        assert message in done.stderr
    assert not list(project.folder.rglob("escaped")) and not project.starts() and not project.leftovers()
    assert project.call("tasks", "verify", "--task", "fix").stdout.endswith(
        "solution pass\n1 of 1 task ok.\n"
    )


def test_a_solution_applies_however_it_was_saved(project):
    spellings = {
        "crlf": SOLUTION.replace("\n", "\r\n").encode(),
        "powershell": SOLUTION.replace("\n", "\r\n").encode("utf-16"),
        "bom": SOLUTION.encode("utf-8-sig"),
        "trimmed": SOLUTION.rstrip().encode(),
        "mailed": f"From: a\nSubject: Fix\n\n---\n{SOLUTION}-- \n2.40\n".encode(),
    }
    for name, data in spellings.items():
        project.round.write(f"tasks/fix/{name}.patch", data)
        project.task(name, solution=f"fix/{name}.patch")
    assert "6 of 6 tasks ok" in project.call("tasks", "verify", "--jobs", 2).stdout


def test_a_sweep_verifies_first_and_once(project):
    project.task(solution="fix/solution.diff")
    project.task("easy", cmd={"shell": ":"}, solution="fix/solution.diff")
    assert "no run was started, as 1 task did not verify" in project.sweep(exits=1).stderr
    assert not project.starts() and not project.runs.exists()
    project.sweep("--no-verify", "--tasks", "easy")
    assert "[1/1] verified fix" in project.sweep().stderr
    assert "verified" not in project.sweep("--n", 2).stderr


def test_a_fault_in_a_task_is_named_with_its_file_and_line(project):
    faults = {
        "there is no file fix/gone.sh": {"oracle": {"cmd": ORACLE | {"files": {"a": "fix/gone.sh"}}}},
        "../a is not a file in the workspace": {
            "oracle": {"cmd": ORACLE | {"files": {"../a": "fix/test_add.sh"}}}
        },
        "/a is not a file in the workspace": {
            "oracle": {"cmd": ORACLE | {"files": {"/a": "fix/test_add.sh"}}}
        },
        "../../../../src/add.sh lies outside the study": {
            "oracle": {"cmd": ORACLE | {"files": {"a": "../../../../src/add.sh"}}}
        },
        "oracle.cmd.files: ": {"oracle": {"cmd": ORACLE | {"files": ["fix/test_add.sh"]}}},
        "src/../.. is not in the workspace": {"oracle": {"cmd": ORACLE | {"cwd": "src/../.."}}},
        "there is no file fix/gone.diff": {"solution": "fix/gone.diff"},
        "fix/huge.diff is over the limit": {"solution": "fix/huge.diff"},
        "the corpus has no commit 'f00'": {"corpus": {"commit": "f00"}},
        "corpus.comit: unknown key": {"corpus": {"comit": "f00"}},
        "a rubric needs a judge": {"oracle": {"rubric": {"criteria": {"a": "Says why"}}}},
        "oracle.rubric.criteria: ": {"oracle": {"rubric": {"criteria": ["Says why"]}}},
        "two tasks have the id 'fix'": {"task_id": "fix"},
    }
    with open(project.round.path / "tasks/fix/huge.diff", "wb") as file:
        file.truncate(100_000_000)
    tasks = (
        {"task_id": f"t{number}", "prompt": "Fix it.", "oracle": {"cmd": ORACLE}} | keys
        for number, keys in enumerate(faults.values())
    )
    project.round.write("tasks/many.jsonl", "".join(json.dumps(task) + "\n" for task in tasks))
    shown = project.sweep(exits=1).stderr
    for line, message in enumerate(faults, 1):
        assert f"tasks/many.jsonl:{line}: {message}" in shown
    assert not project.starts()


def test_a_solution_inside_the_tasks_own_corpus_is_refused(project):
    project.only_files(corpus=None)
    project.task(
        corpus={"path": "fix"},
        cmd={"files": {"test_add.sh": "fix/test_add.sh"}},
        solution="fix/solution.diff",
    )
    shown = project.call("doctor", exits=1).stdout
    assert "fix/solution.diff is in the corpus, where the agent can read it" in shown and "1 error" in shown


def test_the_doctor_says_what_would_have_no_effect(project):
    for name in ("fix", "other"):
        project.task(
            name, base_commit="abc", setup="make", repo="a/b", solutoin="x", solution="Add.", notes="n"
        )
    project.round.task("empty", oracle={"grep": {"must_not_include": ["wrong"]}})
    (project.round.path / "tasks/fix/solution.diff").unlink()
    project.round.write("tasks/more.csv", "task_id,prompt\n")
    shown = project.call("doctor").stdout
    for message in (
        "fix.yaml:11: `base_commit` is kept as a note of yours, and has no effect. Did you mean "
        "`corpus: {commit: COMMIT}`? (and in 1 other task)",
        "`corpus: {setup: [COMMAND]}`",
        "`corpus: {path: FOLDER}`",
        "Did you mean `solution`?",
        "solution: expected the path of a .diff or .patch file",
        "empty.yaml:4: an empty answer would pass",
        "tasks/more.csv: not read",
    ):
        assert message in shown
    assert "`notes`" not in shown


def test_a_round_with_no_task_that_can_be_read_does_not_verify(project):
    (project.round.path / "tasks/fix.yaml").unlink()
    assert "the round has no tasks" in project.call("tasks", "verify", exits=1).stderr
    project.round.write("tasks/many.jsonl", json.dumps([{"task_id": "a", "prompt": "Fix it."}], indent=1))
    (said,) = project.call("tasks", "verify", exits=1).stderr.splitlines()
    assert "many.jsonl:1: this is one JSON array" in said
