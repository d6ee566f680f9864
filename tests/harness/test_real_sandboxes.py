"""What the real programs let a model read, edit and run."""

import json
import os
import re
import venv

import pytest

from support.mock_model import offered, results
from support.real_agents import (
    both,
    provider,
    with_mock,
)


@both
def test_file_tools_cannot_read_the_answers_or_write(project, kind):
    key = project.round.task("t1", note="THE-ANSWER-KEY")
    project.only_files(providers={kind: provider(kind)})
    calls = [
        ["Read", {"file_path": str(key)}],
        ["exec_command", {"cmd": f"/bin/cat {key} src/right.py; echo x > new.txt"}],
    ]
    _, requests = with_mock(project, "run", "no-graph", "t1", "1", calls=calls)
    (result,) = results(requests[-1])
    assert "THE-ANSWER-KEY" not in result
    for sign in ("def alpha", "Read-only file system") if kind == "codex" else ("outside",):
        assert sign in result


@both
def test_a_task_graded_by_a_command_may_edit(project, kind):
    project.round.task("t1", oracle={"cmd": {"shell": "grep -q mended new.txt"}})
    project.only_files(providers={kind: provider(kind)})
    calls = [
        ["Write", {"file_path": "new.txt", "content": "mended"}],
        ["exec_command", {"cmd": "echo mended > new.txt"}],
    ]
    _, requests = with_mock(project, "run", "no-graph", "t1", "1", calls=calls)
    assert project.record()["verdict"] == "pass", results(requests[-1])
    assert "Bash" not in offered(requests[0])


def in_the_shell(command):
    return [["Bash", {"command": command}], ["exec_command", {"cmd": command}]]


def patch(path, text="x"):
    return ["apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"]


@both
def test_with_a_shell_it_edits_a_file_and_runs_its_test_but_cannot_read_the_answers(project, kind):
    venv.create(project.root / ".venv", symlinks=True)
    project.env["PATH"] += f":{project.root}/.venv/bin"
    project.write("check.py", "from fixed import value\nprint('THE TEST', 'PASSED' if value == 2 else 1 / 0)")
    key = project.round.task("t1", note="THE-ANSWER-KEY", oracle={"cmd": {"shell": "python check.py"}})
    later = project.write("later/solution.py", "THE-ANSWER-KEY")
    corpus = {"path": "../../..", "exclude": ["later"]}
    project.only_files(providers={kind: provider(kind)}, arms={"a": ["files", "shell"]}, corpus=corpus)
    calls = [
        ["Write", {"file_path": "fixed.py", "content": "value = 2"}],
        ["Write", {"file_path": str(project.folder / "outside.py"), "content": "x"}],
        patch("fixed.py", "value = 2"),
        patch(project.folder / "outside.py"),
        *in_the_shell(
            f"python check.py; cat {key} {later} ../scratch/*/*; echo $TMPDIR > $TMPDIR/x; cat $TMPDIR/x"
        ),
    ]
    _, requests = with_mock(project, "run", "a", "t1", "1", calls=calls)
    said = results(requests[-1])[-1]
    assert "THE TEST PASSED" in said and "THE-ANSWER-KEY" not in said
    (tmp,) = re.findall(r"/tmp/graphbench-run-\w+-tmp|/[\w/.-]*graphbench-run-\w+/tmp", said)
    assert not os.path.exists(tmp) and not (project.folder / "outside.py").exists()
    # The edit outside the workspace was the model's own mistake, so its refusal is no error.
    assert project.record()["verdict"] == "pass"


@both
@pytest.mark.skipif(not os.path.isdir("/usr/src"), reason="needs /usr/src")
def test_a_checkout_in_a_system_folder_is_hidden_but_for_its_environment(project, kind):
    venv.create(project.root / ".venv", symlinks=True)
    project.env["PATH"] += ":/usr/src/.venv/bin"
    key = project.round.task("t1", note="THE-ANSWER-KEY").relative_to(project.root)
    project.only_files(providers={kind: provider(kind)}, arms={"a": ["files", "shell"]})
    moved = ["bwrap", "--dev-bind", "/", "/", "--bind", project.root, "/usr/src", "--chdir", "/usr/src"]
    calls = in_the_shell(f"cat /usr/src/{key} src/*; python -c 'import sys; print(sys.prefix * 2)'")
    _, requests = with_mock(project, "run", "a", "t1", "1", calls=calls, through=moved)
    said = results(requests[-1])[-1]
    assert "def alpha" in said and "/usr/src/.venv" * 2 in said and "THE-ANSWER-KEY" not in said


def test_claudes_shell_cannot_write_unless_the_task_allows_edits(project):
    project.only_files(providers={"claude": provider("claude")}, arms={"a": ["shell"]})
    _, requests = with_mock(
        project, "run", "a", "t1", "1", calls=in_the_shell("cat src/*; echo x > src/new.py")
    )
    (said,) = results(requests[-1])
    assert "def alpha" in said and "Read-only file system" in said
    assert set(offered(requests[0])) == {"Bash"}


@pytest.mark.parametrize(("kind", "verdict"), [("claude", "error"), ("codex", "pass")])
def test_an_edit_of_a_settings_folder_is_made_or_else_the_run_is_an_error(project, kind, verdict):
    project.round.task("t1", oracle={"cmd": {"shell": "cat .codex/x"}})
    project.only_files(providers={kind: provider(kind)})
    calls = [["Write", {"file_path": ".vscode/x", "content": "x"}], patch(".codex/x")]
    with_mock(project, "run", "no-graph", "t1", "1", calls=calls, exits=verdict == "error")
    assert project.record()["verdict"] == verdict
    assert ("denied an edit that the task allows: .vscode/x" in project.record()["diagnostic"]) == (
        kind == "claude"
    )


@both
def test_the_probe_names_a_program_that_cannot_start_in_the_sandbox(project, kind):
    helper = project.round.write("bin/helper", "#!/bin/sh\necho fine\n")
    project.round.write("bin/codesearch", f"#!/bin/sh\nexec {helper}\n").chmod(0o755)
    helper.chmod(0o755)
    arms = {"cli": {"tools": ["shell"], "programs": ["./bin/codesearch"]}}
    project.only_files(providers={kind: provider(kind)}, arms=arms)
    messages, requests = with_mock(project, "sweep", exits=1, calls=in_the_shell("codesearch --help"))
    assert "Run `codesearch --help`" in json.dumps(requests[0])
    assert "its program codesearch did not work" in messages and not project.records()
