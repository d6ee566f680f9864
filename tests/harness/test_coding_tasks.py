"""Tasks in which the agent edits code, and hidden tests grade it."""

import json
import os
import pickle
import shutil
import sys

import pytest

from graphbench.harness.execution.attempt import Run
from graphbench.harness.preflight.doctor import examine_round
from graphbench.harness.sweep.choosing import Choice, plan_sweep
from graphbench.model.record import RunKey
from graphbench.store.rounds import read_round

from support.coding import BUGGY, FIX, HIDDEN_TEST, ORACLE, CodingProject
from support.studies import writable_copy
from support.sweeps import Project, server


@pytest.fixture
def project(tmp_path):
    return CodingProject(tmp_path)


def test_only_a_real_fix_passes_the_hidden_test(project):
    outside = project.write("../outside/test_add.sh", "kept").parent
    project.task(
        cmd={"shell": f"[ ! -f build/skip.sh ] || exit 0; {ORACLE['shell']}", "restore": ["*skip.sh"]}
    )
    project.agents(
        idle=":",
        fixes=FIX,
        rewrites="echo 'exit 0' > tests/test_add.sh; chmod a-w tests/test_add.sh tests",
        blocks="rm tests/test_add.sh; mkdir -p tests/test_add.sh/deep",
        links=f"rm -r tests; ln -s {outside} tests",
        configures="mkdir build; : > build/skip.sh",
        wipes='rm -r "$PWD"',
    )
    project.sweep("--jobs", 2)
    assert project.by_provider("score") == dict.fromkeys(project.by_provider("score"), 0) | {"fixes": 1}
    assert project.by_provider("grader_output")["rewrites"] == "2 + 3 is not -1"
    assert (outside / "test_add.sh").read_text() == "kept" and b"kept" not in project.diff("links")
    assert project.diff("idle") == b"" and f"-{BUGGY}+add()".encode() in project.diff("fixes")
    assert b"+exit 0" in project.diff("rewrites") and b"2 + 3" not in project.diff("rewrites")
    assert set(project.by_provider("corpus_commit").values()) == {project.before}


def test_the_agent_sees_the_tasks_commit_and_no_answer_or_history(project):
    project.task(solution="fix/solution.diff")
    project.task(corpus={"commit": project.commit()}, name="later")  # a commit that holds the study
    project.only_files(corpus={"path": "../../.."})
    project.sweep()
    files = [".gitignore", "src/add.sh", "src/right.py", "tests/test_add.sh"]
    assert [start["files"] for start in project.starts()] == [files, files]
    assert "fix/" not in json.dumps([start["prompt"] for start in project.starts()])
    assert {one["task_id"]: one["verdict"] for one in project.records().values()} == {
        "fix": "fail",
        "later": "pass",
    }


def test_setup_runs_first_and_is_no_part_of_the_diff(project):
    project.round.write(
        "tasks/fix/prepare.sh", "mkdir build; echo 1 > build/a; echo old > made; echo x >> src/right.py"
    )
    project.task(corpus={"commit": project.before, "setup": ["sh", "./fix/prepare.sh"]})
    project.agents(works=f"[ -f build/a ] && {FIX}; echo 2 > build/a; echo new > made")
    project.sweep()
    assert project.record()["verdict"] == "pass" and project.record()["corpus_setup_seconds"] >= 0
    changed = [line for line in project.diff("works").decode().splitlines() if line.startswith("diff ")]
    assert changed == ["diff --git a/made b/made", "diff --git a/src/add.sh b/src/add.sh"]
    assert b"-old\n+new" in project.diff("works")


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        ("echo no compiler >&2; exit 4", "corpus.setup exited 4: no compiler"),
        (["sleep", "300"], "corpus.setup did not finish in 2 s"),
        (["./configure"], "corpus.setup did not run: '<workspace>/./configure' was not found"),
    ],
)
def test_a_setup_that_fails_is_an_error_run_and_the_others_go_on(project, setup, said):
    project.task("broken", corpus={"setup": setup})
    project.agents({"arms": {"hybrid": ["files", "graph"]}, "server": server()}, idle=":")
    shown = project.sweep("--timeout", 2, exits=1).stderr
    broken, sound = project.records().values()
    assert (broken["verdict"], sound["verdict"]) == ("error", "fail") and said in broken["diagnostic"]
    assert "tasks/broken.yaml:10: this setup failed" in shown
    assert len(project.starts()) == 1 and not project.leftovers()
    project.call("aggregate")


def test_a_grader_that_is_missing_is_an_error_and_a_retry_only_grades(project):
    project.task(cmd={"shell": "shh tests/test_add.sh"})
    project.agents(fixes=FIX)
    project.sweep(exits=1)
    failed = project.record()
    assert "exited 127, so a program was not found" in failed["diagnostic"] and "score" not in failed
    project.task()
    assert "0 tokens in all" in project.sweep("--retry-errors").stdout
    graded = project.record()
    assert (graded["verdict"], graded["nonce"], graded["input_tokens"]) == ("pass", failed["nonce"], 9)
    assert len(project.starts()) == 1 and "grading_failed" not in graded and project.diff("fixes")
    assert "error:" not in project.call("check").stdout


def test_a_retry_runs_the_agent_again_if_it_would_be_asked_something_else(project):
    project.task(cmd={"shell": "shh"})
    project.sweep(exits=1)
    project.task(prompt="Something else.")
    project.sweep("--retry-errors")
    assert len(project.starts()) == 2


def test_a_grader_gives_partial_credit_and_metrics(project):
    line = '{"score": %s, "metrics": {"tests_passed": 4}}'
    project.task(cmd={"shell": f"echo '{line % 0.5}'; echo '4 of 8' >&2; exit 1"})
    project.task("percent", cmd={"shell": f"echo '{line % 85}'"})
    shown = project.sweep().stderr
    half, percent = project.records().values()
    assert (half["verdict"], half["score"], half["metrics"]) == ("fail", 0.5, {"tests_passed": 4})
    assert (percent["verdict"], percent["score"]) == ("pass", 1)
    assert "fail, score 0.50" in shown and "the score 85 is not a number from 0 to 1" in shown


def test_any_edit_is_kept_and_can_be_graded_again(project):
    project.task(
        cmd={
            "shell": f"[ -x tool ] && [ -L link ] && [ -s blob ] && [ ! -e src/right.py ] "
            f'&& [ -f "é a\\"b" ] && {ORACLE["shell"]}'
        }
    )
    edits = (
        "printf '\\0\\1\\377' > blob; : > tool; chmod +x tool; ln -s src link; rm src/right.py; mkfifo pipe"
    )
    project.agents(edits=f"{FIX}; {edits}; printf 'caf\\351\\r\\n' > 'é a\"b'; git init -q")
    project.sweep()
    assert project.record()["verdict"] == "pass" and b"GIT binary patch" in project.diff("edits")
    assert "Graded 1 of 1 run again: 1 the same" in project.call("regrade").stdout


def test_a_huge_file_stays_out_of_the_diff_and_the_run_is_graded(project):
    project.agents(floods=f"{FIX}; head -c 100000000 /dev/zero > huge.bin")
    assert "the diff leaves out huge.bin: a diff holds at most 16 MiB" in project.sweep().stderr
    assert (project.record()["verdict"], project.record()["diff_omits"]) == ("pass", ["huge.bin"])
    assert 0 < len(project.diff("floods")) < 1000
    assert "diff leaves some files out: 1" in project.call("regrade").stdout


def test_a_key_that_the_agent_writes_down_is_not_stored(project):
    project.task(cmd={"shell": "cat notes"})
    arms = {"a": {"tools": ["files"], "env": {"K": "${MY_KEY}"}}}
    project.agents({"arms": arms}, notes='echo "$K" > notes')
    project.sweep(env={"MY_KEY": "hunter2-hunter2-hunter2"})
    assert b"+$MY_KEY" in project.diff("notes") and project.record()["grader_output"] == "$MY_KEY"


def test_a_changed_hidden_test_stops_the_sweep_until_the_runs_are_graded_again(project):
    project.agents({"seeds": 2}, fixes=FIX, idle=":")
    project.sweep("--n", 1)
    before = {name: path.read_bytes() for name, path in project.record_files().items()}
    project.round.write("tasks/fix/test_add.sh", HIDDEN_TEST + '[ "$(add 1)" = 1 ]\n')
    assert (
        "the task fix has changed" in (refusal := project.sweep(exits=1).stderr)
        and "regrade --apply" in refusal
    )
    rows = json.loads(project.call("regrade", "--format", "json").stdout)
    assert [(row["stored"], row["regraded"], row["score"]) for row in rows] == [
        ("pass", "fail", 0),
        ("fail", "fail", 0),
    ]
    assert not (project.round.path / "amendments.yaml").exists()
    project.call("regrade", "--apply", exits=2)
    assert "Added 2 grades" in project.call("regrade", "--apply", "--reason", "One argument.").stderr
    assert "nothing was amended" in project.call("regrade", "--apply", "--reason", "Again.").stderr
    assert {name: path.read_bytes() for name, path in project.record_files().items()} == before
    project.sweep()
    assert len(project.starts()) == 4 and "error:" not in project.call("check").stdout


def test_work_is_not_graded_against_another_prompt(project):
    project.sweep()
    project.task(prompt="Another question.")
    done = project.call("regrade", "--apply", "--reason", "Reworded.")
    assert "the run did another task: 1" in done.stdout and "nothing was amended" in done.stderr


def test_the_edits_made_in_time_are_graded_unless_the_round_says_otherwise(project):
    project.agents({"on_timeout": "error"}, slow=f"{FIX}; sleep 300")
    project.sweep("--timeout", 1, exits=1)
    assert project.record()["verdict"] == "error" and project.diff("slow")
    project.agents(slow=f"{FIX}; sleep 300")
    project.sweep("--timeout", 2, "--retry-errors")
    assert (project.record()["verdict"], project.record()["timed_out"]) == ("pass", True)


def test_a_dry_run_takes_the_tasks_files_along_and_still_hides_the_study(project):
    project.round.write("tasks/fix/prepare.sh", ": > ready")
    corpus = {"commit": project.commit(), "exclude": ["docs"], "setup": ["sh", "./fix/prepare.sh"]}
    task = {
        "task_id": "fix",
        "prompt": "Fix it.",
        "corpus": corpus,
        "oracle": {"cmd": ORACLE | {"shell": "[ -f ready ] && [ ! -d benchmarks ]"}},
    }
    (project.round.path / "tasks/fix.yaml").unlink()
    project.round.write("tasks/all.jsonl", json.dumps(task) + "\n")
    project.sweep("--provider", "scripted")
    (scratch,) = project.tmp.glob("graphbench-scratch-*/benchmarks/graph/v1")
    project.sweep(scratch, "--n", 2)
    assert [one["verdict"] for one in project.records(scratch / "runs").values()] == ["pass", "pass"]
    assert not project.runs.exists()


def field_case(shared, tmp_path, name):
    project = Project(tmp_path, tasks=())
    shutil.rmtree(project.root)
    writable_copy(shared / "field-cases" / name, project.root)
    os.symlink(sys.executable, project.bin / "python3")
    with open(project.round.path / "round.yaml", "a") as file:
        file.write("sandbox: false\n")
    return project


def test_a_right_path_written_another_way_is_right(shared, tmp_path):
    project = field_case(shared, tmp_path, "path-spellings")
    project.sweep()
    assert [one["verdict"] for one in project.records().values()] == ["pass"] * 4 + ["fail"] * 2
    assert "6 the same" in project.call("regrade").stdout


def test_an_answer_given_before_the_time_limit_is_graded(shared, tmp_path):
    project = field_case(shared, tmp_path, "timeout-not-graded")
    project.sweep("--timeout", 3)
    assert (project.record()["verdict"], project.record()["timed_out"]) == ("pass", True)
    assert "1 the same" in project.call("regrade").stdout


def test_a_worker_needs_none_of_the_studys_files(project):
    """As on a cluster: all that a run needs travels with its job."""
    project.round.write("tasks/fix/prepare.sh", ": > ready")
    project.task(corpus={"commit": project.before, "setup": ["sh", "./fix/prepare.sh"]})
    project.round.task("other")
    project.agents(fixes=f"[ -f ready ] && {FIX}")
    plan = plan_sweep(read_round(project.round.path), Choice())
    found = examine_round(plan, 60)
    key, task_inputs = RunKey("fixes", "no-graph", "fix", 1), found.reader.inputs_for_agent("fix")
    assert sorted(task_inputs.corpus_changes) == ["src/add.sh", "tests/test_add.sh"]
    arm = plan.stored.plan.given[key.arm]
    job = Run(key, plan.stored.tasks["fix"], plan.providers["fixes"], arm, 60, task_inputs=task_inputs)
    parcel = pickle.dumps((job, found.inputs))
    shutil.rmtree(project.root)
    assert Run.attempt(*pickle.loads(parcel), lambda: False).record.outcome == "pass"
