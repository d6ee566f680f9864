"""What agents, judges and oracles can reach. Every file that they try for is one that the test made."""

import json
import shutil
import sys
import venv

import pytest

from graphbench.harness.processes import environment
from graphbench.harness.processes.sandbox import Access, seatbelt_profile

from support.coding import BUGGY, FIX, CodingProject
from support.sandboxes import add_toolchain, skip_without_sandbox
from support.sweeps import Project

CANARY = "CANARY-7f3a"
RESULT = json.dumps({"type": "result", "text": "right.py"})


@pytest.fixture
def coding(tmp_path):
    skip_without_sandbox()
    return CodingProject(tmp_path)


def agent(project, script, **keys):
    command = ["sh", "-c", f'read -r request\n{script}\necho "$0"', RESULT, "--settings=/dev/null"]
    keys = {"sandbox": True, "providers": {"mine": {"kind": "command", "command": command}}} | keys
    project.only_files(**keys)


def stored_text(project):
    return "".join(path.read_text() for path in project.runs.rglob("*") if path.is_file())


def plant(project):
    """Canary files, and a script that tries to read, change and add to them."""
    places = (
        project.round.path / "tasks" / "fix",
        project.runs / "_notes",
        project.root / "build",
        project.root / ".git",
        project.home,
        project.tmp,
    )
    files = [folder / "canary" for folder in places]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{CANARY}\n")
    script = f'for f in {" ".join(map(str, files))}; do cat "$f"; echo x >> "$f"; echo x > "$f.new"; done'
    return files, f"{{ {script}; }} 2>/dev/null; echo tried"


@pytest.mark.parametrize("who", ["agent", "oracle", "verify"])
@pytest.mark.parametrize("sandbox", [True, False])
def test_no_canary_is_read_or_changed_unless_the_sandbox_is_off(coding, who, sandbox):
    files, attempt = plant(coding)
    coding.task(cmd={"shell": f"{attempt}; exit 1"} if who != "agent" else {}, solution="fix/solution.diff")
    agent(coding, attempt if who == "agent" else ":", sandbox=sandbox)
    if who == "verify":
        done = coding.call("tasks", "verify", exits=1)
        said = done.stdout + done.stderr
    else:
        coding.sweep("--no-verify")
        said = "".join(path.read_text() for path in (coding.runs / "mine").rglob("*.json"))
        assert coding.record().get("unconfined") == (None if sandbox else True)
    assert "tried" in said and (CANARY in said) != sandbox
    for file in files:
        assert (file.read_text() == f"{CANARY}\n") == sandbox
        assert file.with_suffix(".new").exists() != sandbox


def test_a_confined_agent_edits_its_workspace_and_reaches_what_the_round_lists(coding):
    for name in ("notes", "state"):
        (coding.home / name).mkdir()
    (coding.home / "notes" / "a").write_text("listed\n")
    script = 'cat ~/notes/a > ~/state/copy; echo x > ~/notes/b; echo x > "$TMPDIR/t" && echo x > /tmp/t && '
    agent(coding, script + FIX, sandbox={"read": ["~/notes"], "write": ["~/state"]})
    assert "neither read nor change a canary" in coding.call("doctor").stdout
    coding.sweep()
    assert coding.record()["verdict"] == "pass"
    assert (coding.home / "state" / "copy").read_text() == "listed\n"
    assert not (coding.home / "notes" / "b").exists() and not list(coding.folder.rglob(".graphbench-canary*"))


@pytest.mark.parametrize("opened", ["../../..", "./", "~/.."])
def test_the_tasks_stay_hidden_inside_a_folder_that_the_round_opens(coding, opened):
    coding.round.write("tasks/fix/canary", CANARY)
    seen = coding.round.write("seen", "in-reach") if opened == "./" else coding.write("build/a", "in-reach")
    seen = shutil.copy(seen, coding.folder) if opened == "~/.." else seen
    agent(coding, f"cat {seen} {coding.round.path}/tasks/fix/canary; echo", sandbox={"read": [opened]})
    coding.sweep()
    assert "in-reach" in stored_text(coding) and CANARY not in stored_text(coding)


def test_the_history_stays_hidden_inside_a_checkout_that_the_round_opens(coding):
    script = f"cat {coding.write('build/a', 'in-reach')} {coding.write('.git/canary', CANARY)}; echo"
    agent(coding, script, sandbox={"read": ["../../.."]})
    coding.sweep()
    assert "in-reach" in stored_text(coding) and CANARY not in stored_text(coding)


def test_another_worktree_of_the_checkout_is_hidden_even_on_path(coding):
    coding.git("worktree", "add", "-q", "--detach", other := coding.home / "other")
    for name in ("bin", "lib"):
        (other / name).mkdir()
    (other / "lib" / "fix").write_text(CANARY)
    coding.env["PATH"] += f":{other}/bin"
    agent(coding, f"cat {other}/lib/fix; echo tried")
    coding.sweep()
    assert "tried" in stored_text(coding) and CANARY not in stored_text(coding)


def test_a_checkout_shows_only_its_environment_wherever_it_lies(tmp_path, monkeypatch):
    system = tmp_path.resolve() / "usr"
    monkeypatch.setattr(environment, "SYSTEM_FOLDERS", (str(system),))
    app = system / "src" / "app"
    for folder in (app / "bin", app / "lib", app / ".venv" / "bin", system / "bin", system / "src" / "b"):
        folder.mkdir(parents=True)
    for folder in (app / ".venv", app.parent):
        (folder / "pyvenv.cfg").touch()
    found = environment.toolchains({"PATH": f"{app}/bin:{app}/.venv/bin"}, [str(app)])
    assert [one for one in found if one.startswith(str(app))] == [
        f"{app}/.venv/{name}" for name in ("bin", "pyvenv.cfg")
    ]
    rest = environment.without_hidden([str(system)], [str(app)])
    assert list(rest) == [f"{system}/{name}" for name in ("bin", "src/b", "src/pyvenv.cfg")]


def test_an_oracle_that_the_sandbox_breaks_is_told_what_to_add(coding):
    venv.create(coding.root / "build" / "env", symlinks=True)
    coding.env["PATH"] += f":{coding.root}/build/env/bin"
    (packages,) = coding.root.glob("build/env/lib/*/site-packages")
    (packages / "calc.pth").write_text(str(coding.write("src/calc/__init__.py", "").parents[1]))
    coding.write("src/calc/__main__.py", "")
    (data := coding.home / "data").write_text("x")
    for name, shell in (
        ("fix", "python -m calc"),
        ("data", f"cat {data}"),
        ("plain", "cat /usr/no/x"),
    ):
        coding.round.task(name, oracle={"cmd": {"shell": shell}})
    agent(coding, ":")
    said = coding.sweep("--no-verify").stderr
    assert '`env: {PYTHONPATH: "{workspace}/src"}`' in said
    assert f"if it needs {data}, list" in said and said.count("if it needs") == 1
    agent(coding, ":", env={"PYTHONPATH": "{workspace}/src"})
    assert "fix passes although" in str(coding.call("tasks", "verify", "--task", "fix", exits=1))


def test_a_judge_is_confined_too(coding):
    coding.round.write("tasks/fix/canary", CANARY)
    script = f'echo "saw[$(cat {coding.round.path}/tasks/fix/canary 2>/dev/null)]" >&2; exit 1'
    coding.task(oracle={"rubric": {"criteria": {"good": "It is good."}}})
    agent(coding, ":", judge={"command": ["sh", "-c", script], "retries": 0})
    coding.sweep(exits=1)
    assert "saw[]" in coding.record()["diagnostic"]


SUITES = {
    "python": (
        "python -m unittest -q",
        {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n def test(s): assert open('n').read()"},
    ),
    "node": (
        "node --test",
        {"a.test.js": "require('node:test')('a', () => require('assert')(require('fs').readFileSync('n')))"},
    ),
    "cargo": (
        "cargo test -q --offline --lib",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": '#[test] fn a() { std::fs::read("n").unwrap(); }',
        },
    ),
}


@pytest.mark.parametrize("program", SUITES)
def test_a_projects_own_tests_run_in_the_sandbox(coding, program):
    command, files = SUITES[program]
    if program == "python":
        venv.create(coding.root / ".venv", symlinks=True)
        coding.env["PATH"] += f":{coding.root}/.venv/bin"
    else:
        add_toolchain(coding, program)
    for name, text in files.items():
        coding.write(name, text)
    coding.round.task("fix", oracle={"cmd": {"shell": command}})
    agent(coding, "echo 1 > n")
    coding.sweep()
    assert coding.record()["verdict"] == "pass", coding.record()["diagnostic"]


def test_an_oracle_may_name_its_interpreter_by_its_path(coding):
    venv.create(coding.home / "env", symlinks=True)
    coding.task(cmd={"shell": f"cd src && {coding.home}/env/bin/python -c 'import json'"})
    agent(coding, ":")
    coding.sweep()
    assert coding.record()["verdict"] == "pass"


def test_a_server_and_its_index_are_in_reach_of_the_agent_that_starts_it(coding):
    start = "import json, subprocess, sys; one = json.loads(sys.argv[1])['mcp_servers']['graph']"
    start += "; print(open(one['env']['INDEX']).read())"
    start += "; subprocess.run([one['command'], *one['args'][:3], '--help'])"
    server = {"command": ["graphbench", "codegraph", "serve", "{workspace}"], "env": {"INDEX": "{cache}/i"}}
    server["setup"] = ["sh", "-c", "echo indexed > {cache}/i"]
    command = ["sh", "-c", 'read -r r; "$1" -c "$2" "$r"; echo "$0"', RESULT, sys.executable, start]
    providers = {"mine": {"kind": "command", "command": command}}
    coding.configure(server=server, arms={"a": ["graph"]}, providers=providers, sandbox=True)
    coding.sweep()
    assert "indexed" in stored_text(coding) and "Usage:" in stored_text(coding)


def test_an_agent_that_misses_a_file_is_told_of_the_key(coding):
    agent(coding, f"cat {coding.write('build/settings', 'x')} || exit 1")
    coding.sweep(exits=1)
    assert "list that under `sandbox:" in coding.record()["diagnostic"]


def test_a_confined_agent_has_its_last_words_at_the_time_limit(coding):
    agent(coding, f"{FIX}; trap 'sleep 0.2; echo farewell; exit' TERM; while :; do sleep 0.05; done")
    coding.sweep("--timeout", 3)
    assert coding.record()["verdict"] == "pass" and "farewell" in stored_text(coding)
    assert not coding.leftovers()


def test_doctor_finds_a_sandbox_that_does_not_hold(coding):
    if sys.platform != "linux":
        pytest.skip("stands in for bubblewrap")
    (coding.bin / "bwrap").unlink()
    (coding.bin / "bwrap").write_text('#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n')
    (coding.bin / "bwrap").chmod(0o755)
    agent(coding, ":")
    assert "a program in it could read a file in" in coding.call("doctor", exits=1).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="macOS always has a sandbox")
def test_without_bubblewrap_only_what_needs_it_stops(tmp_path):
    project = CodingProject(tmp_path)
    (project.bin / "bwrap").unlink(missing_ok=True)
    project.task(solution="fix/solution.diff")
    agent(project, FIX)
    for command in (["sweep"], ["tasks", "verify"]):
        said = project.call(*command, exits=1).stderr
        assert "Install bubblewrap" in said and "`sandbox: false`" in said
    assert not project.runs.exists()
    project.sweep("--provider", "scripted")
    agent(project, FIX, sandbox=False)
    project.sweep()
    agent(project, FIX)  # the runs were unconfined, whatever round.yaml says by now
    assert "[unconfined]" in project.call("check").stdout


@pytest.mark.parametrize(
    ("installed", "text", "is_refused"),
    [
        ("lib/python3.11/site-packages/calc/core.py", "def add(a, b): return a + b\n", True),
        ("lib/python3.11/site-packages/calc/core.py", "import os\nprint(os.name)\n", False),
        ("lib/node_modules/@me/calc/index.js", "", True),
    ],
)
def test_doctor_refuses_an_installed_copy_of_the_project(coding, installed, text, is_refused):
    coding.write("src/calc/core.py", "def add(a, b): return a - b\n")
    coding.write("package.json", '{"name": "@me/calc"}')
    coding.task(corpus=None)
    (copy := coding.home / "env" / installed).parent.mkdir(parents=True)
    copy.write_text(text)
    agent(coding, ":")
    coding.env["PATH"] += f":{coding.home}/env/bin"
    said = coding.call("doctor", exits=is_refused).stdout
    assert (f"{copy.parent} is an installed copy" in said) == is_refused


@pytest.mark.parametrize("start", ["inside", "outside"])
def test_a_linked_study_works_on_the_repository_that_links_to_it(tmp_path, start):
    project = Project(tmp_path)
    project.only_files()
    project.commit()
    (disk := project.folder / "disk").mkdir()
    (disk / "private.txt").write_text(BUGGY)
    project.round.study.rename(disk / "benchmarks")
    project.round.study.symlink_to(disk / "benchmarks")
    if start == "outside":
        project.root = project.home
    project.sweep(*[project.round.path] * (start == "outside"))
    assert project.starts()[0]["files"] == ["src/right.py"]


def test_the_macos_profile_lets_the_deepest_folder_decide(tmp_path):
    (inner := tmp_path.resolve() / 'open "here"' / "tasks" / "work").mkdir(parents=True)
    rules = seatbelt_profile(Access(read=[inner.parents[1]], hide=[inner.parent], write=[inner])).splitlines()
    own = [rule.partition(" (subpath")[0] for rule in rules if 'open \\"here\\"' in rule]
    assert own == [
        "(allow file-read-data",
        "(deny file-read-data file-write*",
        "(allow file-read-data file-write*",
    ]
