"""What is refused before money is spent."""

import pytest

from graphbench.harness.planning.corpus import File, Snapshot
from graphbench.harness.preflight.drift import missing_paths
from graphbench.model.task import Task

from support.studies import cost_rule
from support.sweeps import server


def fake_program(project, name, script):
    (project.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (project.bin / name).chmod(0o755)


def test_a_sound_round_is_ready_and_nothing_is_run_or_written(project):
    fake_program(project, "claude", "echo '9.9.9 (Claude Code)'")
    project.configure(providers={"mine": project.agent(), "claude": {"model": "pinned"}})
    before = project.contents()
    shown = project.call("doctor", env={"GRAPH_CLAUDE_MODEL": "other", "ANTHROPIC_API_KEY": "dummy"}).stdout
    for line in (
        "ok: server: 2 tools: search, callers",
        "ok: claude: claude 9.9.9, model other",
        "warning: claude: its version is 9.9.9",
        "warning: claude: the model is other, which round.yaml does not pin",
        "warning: claude: ANTHROPIC_API_KEY is set",
        "v1 is ready.",
    ):
        assert line in shown
    assert project.contents() == before and not project.starts() and not project.leftovers()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"providers": {"claude": {}}}, "claude: 'claude' was not found on PATH"),
        ({"providers": {"codex": {"command": ["sh", "-c", "exit 9"]}}}, "--version` failed"),
        ({"providers": {"x": {}}}, "unknown kind of provider 'x'"),
        ({"providers": {"command": {}}}, "has no command"),
        ({"providers": {"command": {"command": "python3 agent.py"}}}, "Write the command as a list"),
        ({"providers": {"command": {"command": ["./agent.py"]}}}, "is not executable"),
        ({"providers": {"command": {"command": ["sh", "./gone.sh"]}}}, "there is no ./gone.sh"),
        ({"providers": {"x" * 201: {"kind": "scripted"}}}, "cannot be the name of a folder"),
        ({"providers": {"claude": {"options": {"a": 1}}}}, "has no use for `options`"),
        ({"providers": {}}, "names no provider"),
        ({"arms": {"a\nb": ["files"]}}, "cannot be the name of a folder"),
        ({"server": None}, "there is no server"),
        ({"server": server("crash")}, "the index is missing"),
        ({"server": server("no-tools")}, "it has no tools"),
        ({"server": server() | {"name": "a.b"}}, "would change the server's name"),
        ({"server": server() | {"env": {"KEY": "${UNSET}"}}}, "${UNSET}, which is not set"),
        ({"corpus": None}, "there is no corpus"),
        ({"corpus": {"path": "nowhere"}}, "is not a folder"),
        ({"corpus": {"path": "."}}, "the round itself"),
        ({"corpus": {"path": "../../..", "commit": "0123456"}}, "no commit '0123456'"),
        ({"rule": cost_rule(metric="median_tokes")}, "median_tokes"),
        ({"rule": cost_rule(require=None)}, "'require' is missing"),
    ],
)
def test_a_sweep_refuses_a_round_that_cannot_run(project, config, message):
    project.configure(**config)
    assert message in project.sweep(exits=1).stderr
    assert not project.runs.exists() and not project.starts()


def test_codex_gets_no_run_with_a_shell_that_cannot_start(project):
    refusal = "bwrap: Creating new namespace failed"
    script = f'case $1 in sandbox) echo "{refusal}" >&2; exit 1;; exec) : > {project.log};; esac'
    fake_program(project, "codex", script)
    project.only_files(providers={"codex": {}})
    assert refusal in project.call("run", "no-graph", "t1", 1, exits=1).stderr
    assert not project.records() and not project.log.exists()


def test_the_doctor_names_every_faulty_task_at_once(project):
    project.round.task("drift", oracle={"grep": {"must_include": ["src/gone.py"]}})
    project.round.task("mute", prompt=" ")
    project.round.task("judged", oracle={"judge": {"rubric": "Good?"}})
    project.round.task("attach", prompt="What is in @src/right.py?")
    project.configure(providers={"claude": {}}, corpus={"path": "../../..", "commit": project.commit()})
    project.write("src/gone.py", "only in the working tree")
    shown = project.call("doctor", exits=1).stdout
    for message in (
        "drift expects src/gone.py",
        "no prompt",
        "no oracle",
        "attach @src/right.py",
        "5 errors",
    ):
        assert message in shown


def test_a_slip_in_an_oracle_stops_the_sweep_and_a_note_does_not(project):
    structured = {"ground_truth": {"answer": ["src/right.py"]}, "item_kind": "file"}
    project.round.task("t1", oracle={"structured": structured | {"scorng": "superset_ok"}})
    project.only_files()
    refusal = project.sweep(exits=1).stderr
    assert "oracle.structured.scorng: unknown key. Did you mean 'scoring'?" in refusal
    assert "item_kind" not in refusal and not project.starts()


def test_names_may_hold_slashes(project):
    project.round.task("t1", task_id="web/login")
    project.only_files(providers={"openai/gpt-4o": project.agent()}, arms={"a/b": ["files"]})
    project.call("sweep", "--arms", "a/b", "--tasks", "web/login", "graph/v1")
    assert list(project.records()) == ["openai%2Fgpt-4o/a%2Fb/web%2Flogin/1"] and len(project.orders()) == 1
    assert "Nothing to do" in project.sweep().stderr


def test_a_task_id_cannot_lead_out_of_the_runs_folder(project):
    project.round.task("t1", task_id="../../../escape")
    project.only_files(arms={"..": ["files"], "_hidden": ["files"]})
    project.sweep()
    assert {(one["arm"], one["task_id"]) for one in project.records().values()} == {
        ("..", "../../../escape"),
        ("_hidden", "../../../escape"),
    }


@pytest.mark.parametrize(
    ("item", "missing"),
    [
        *((item, []) for item in ("src/a.py", "./src/a.py:12", "a.py", "src/", "SRC/A.py:f", "src/a.py#L3")),
        *((item, []) for item in ("Foo.bar", "and/or", "response.json", "Enum::Variant", "1.5", "a b/c.py")),
        ("src/b.py:Foo.bar", ["src/b.py"]),
        ("b.py", ["b.py"]),
        ("lib/", ["lib/"]),
        ("src/gone", ["src/gone"]),
        ("old/a.py", ["old/a.py"]),
    ],
)
def test_drift_tells_paths_from_other_answers(item, missing):
    files = {"src/a.py": b"response.json()  # was old/a.py", "data.json": b"{}"}
    corpus = Snapshot({name: File("file", data) for name, data in files.items()})
    task = Task(task_id="t", oracle={"structured": {"ground_truth": {"answer": [item]}}})
    assert missing_paths(task, corpus) == missing


@pytest.mark.parametrize(
    ("kind", "prompt", "missing"),
    [("structured", "Where?", ["pkg/a.py"]), ("structured", "Where, from src/?", []), ("grep", "Where?", [])],
)
def test_a_path_that_moved_under_a_folder_has_drifted_if_answers_must_equal_it(kind, prompt, missing):
    oracles = {
        "structured": {"ground_truth": {"answer": ["pkg/a.py"]}},
        "grep": {"must_include": ["pkg/a.py"]},
    }
    task = Task(task_id="t", prompt=prompt, oracle={kind: oracles[kind]})
    assert missing_paths(task, Snapshot({"src/pkg/a.py": File("file", b"")})) == missing


def test_runs_that_git_would_ignore_are_pointed_out(project):
    project.commit()
    assert "git ignores" not in project.call("doctor").stdout
    project.write(".gitignore", "runs/\n")
    assert "warning: git ignores runs/mine/" in project.call("doctor").stdout


def test_a_cmd_oracle_whose_program_is_missing_is_pointed_out(project):
    for name, shell in {"t1": "pytestt -q", "t2": "cd src && cat", "t3": "A=1 cat", "t4": "./made"}.items():
        project.round.task(name, oracle={"cmd": {"shell": shell}})
    shown = project.call("doctor").stdout
    assert "t1.yaml:4: there is no pytestt here" in shown
    assert shown.count("every run would end in an error") == 1
