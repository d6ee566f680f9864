"""Retries, stops, kills and full disks: no run is lost, doubled or damaged."""

import json
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from graphbench.store.rounds import read_round

from support.sweeps import Project, server, wait_until


def failing(status, text="no"):
    return {"result": {"is_error": True, "status": status, "text": text}}


def attempts(project):
    return sorted(path.name for path in project.runs.rglob("_attempts/*"))


def test_an_overload_is_retried_with_longer_waits_and_its_attempts_are_kept(project):
    does = {"on_start": {1: failing(529), 2: failing(429)}}
    project.only_files(providers={"mine": project.agent(does, backoff_seconds=0.1)})
    project.sweep()
    first, second, third = (start["at"] for start in project.starts())
    assert second - first >= 0.1 and third - second >= 0.4
    assert (project.record()["verdict"], project.record()["attempts"]) == ("pass", 3)
    assert attempts(project) == ["1.1.json", "1.1.transcript.json", "1.2.json", "1.2.transcript.json"]


def test_an_outage_stops_the_sweep(project):
    project.only_files(providers={"mine": project.agent(failing(503), retries=1)}, seeds=9)
    assert "3 runs in a row" in project.sweep(exits=1).stderr
    assert (len(project.records()), len(project.starts())) == (3, 6)


@pytest.mark.parametrize(
    ("failure", "message"), [(failing(401), "bad login"), (failing(429, "Usage limit hit"), "usage limit")]
)
def test_a_limit_or_a_bad_login_burns_no_cell(project, failure, message):
    project.only_files({"on_start": {2: failure}}, seeds=4)
    assert message in project.sweep(exits=1).stderr
    assert (len(project.records()), len(project.starts())) == (1, 2)
    assert "Resuming: 1 of 4" in project.sweep().stderr
    assert sorted(record["attempts"] for record in project.records().values()) == [1, 1, 1, 2]
    assert len(project.orders()) == 1


def test_errors_are_done_again_only_when_asked(project):
    project.only_files({"on_start": {1: {"crash": "oops"}}}, seeds=2)
    assert "The same command with --retry-errors tries again" in project.sweep(exits=1).stderr
    assert "--retry-errors would do the 1 error again" in project.sweep().stderr
    project.sweep("--retry-errors")
    assert [record["verdict"] for record in project.records().values()] == ["pass", "pass"]
    assert len(project.starts()) == 3
    (earlier,) = project.runs.rglob("_attempts/?.1.json")
    assert "oops" in earlier.read_text() and earlier.with_suffix(".transcript.json").exists()


def test_a_timeout_keeps_the_partial_transcript_and_leaves_no_process(project):
    project.only_files({"children": True, "sleep": 300})
    project.sweep("--timeout", 3)
    assert project.record()["verdict"] == "fail" and project.record()["diagnostic"].startswith("timeout")
    assert (project.record()["tool_calls"], project.record()["input_tokens"]) == ({"grep": 1}, None)
    assert "tool_result" in (project.runs / "mine/no-graph/t1/1.transcript.json").read_text()
    assert not project.leftovers()


def test_an_agent_that_answers_and_hangs_is_graded_and_timed_to_its_answer(project):
    project.only_files({"linger": 300})
    project.sweep("--timeout", 3)
    assert project.record()["verdict"] == "pass" and project.record()["wall_seconds"] < 3


def test_children_do_not_outlive_a_run_that_ends_well(project):
    project.only_files({"children": True})
    project.sweep()
    assert not project.leftovers()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_agents_and_the_same_command_resumes(project, number):
    project.only_files({"on_start": {2: {"children": True, "sleep": 300}}}, seeds=3)
    with project.started() as sweep:
        wait_until(lambda: len(project.starts()) == 2 and len(project.leftovers()) >= 3)
        sweep.send_signal(number)
        _, messages = sweep.communicate(timeout=120)
    wait_until(lambda: not project.leftovers())
    if number == signal.SIGKILL:
        project.commit()
        assert "claims" not in project.git("ls-files")
    else:
        assert sweep.returncode == 130 and "Interrupted with 2 runs to do" in messages
        assert len(attempts(project)) == 2
    project.sweep()
    assert (len(project.records()), len(project.starts())) == (3, 4)


def test_a_sweep_killed_at_random_moments_ends_with_every_run_once(tmp_path):
    project = Project(tmp_path, tasks=("t1", "t2", "t3", "t4"))
    project.only_files(seeds=12)
    dice, finished, kills = random.Random(5), {}, 0
    while len(finished) < 40:
        started = len(project.starts())
        with project.started("--jobs", 3) as sweep:
            goal = started + dice.randint(1, 12)
            wait_until(lambda: len(project.starts()) >= goal or sweep.poll() is not None)  # noqa: B023
            time.sleep(dice.random() * 0.05)
        kills += sweep.returncode == -signal.SIGKILL
        wait_until(lambda: not project.leftovers())
        assert not read_round(project.round.path).problems
        again = {
            f"mine/no-graph/{start['prompt'][-3:-1]}/{start['seed']}" for start in project.starts()[started:]
        }
        assert not again & finished.keys()
        now = {name: path.read_bytes() for name, path in project.record_files().items()}
        assert now.items() >= finished.items()
        finished = now
    project.sweep()
    stored = read_round(project.round.path)
    assert kills >= 2 and set(stored.by_key) == set(stored.plan.runs()) and len(stored.sweeps) == 1
    for run in stored.runs:
        assert json.loads(run.transcript_path.read_text().splitlines()[-1])["type"] == "result"
    assert not list(project.runs.rglob(".*"))


def test_two_sweeps_never_take_the_same_run(project):
    gate = project.folder / "gate"
    project.only_files({"wait_for": str(gate)}, seeds=20)
    with project.started("--sweep-seed", 1) as one, project.started("--sweep-seed", 1) as two:
        wait_until(lambda: len(project.starts()) == 2)
        gate.touch()
        messages = one.communicate()[1] + two.communicate()[1]
    assert (one.returncode, two.returncode) == (0, 0) and "taken by another sweep" in messages
    assert Counter(start["seed"] for start in project.starts()) == Counter(range(1, 21))
    assert len(project.records()) == 20 and not list(project.runs.rglob(".*"))


def test_a_write_that_fails_midway_keeps_the_record_it_would_replace(project):
    project.only_files({"print": "x" * 50_000 + "\n", "on_start": {1: {"crash": "oops"}}})
    project.sweep(exits=1)
    before = project.contents()
    project.log.write_text("{}\n")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "cannot be written" in project.sweep("--retry-errors", exits=1, preexec_fn=limit_files).stderr
    assert project.contents() == before


def test_a_full_disk_loses_no_record_and_not_even_the_last_run(project):
    project.only_files({"print": "x" * 20_000 + "\n"}, seeds=20)
    project.runs.mkdir()
    tools = {name: shutil.which(name) for name in ("unshare", "mount", "cp")}
    mount = f"{tools['mount']} -t tmpfs -o size=128k tmpfs {project.runs}"
    private = [str(tools["unshare"]), "-rm", "/bin/sh", "-c"]
    if not all(tools.values()) or subprocess.run([*private, mount], check=False).returncode:
        pytest.skip("needs a mount namespace, for a small disk")
    kept = project.folder / "kept"
    script = (
        f"{mount} && {sys.executable} -m graphbench sweep --no-probe; {tools['cp']} -r {project.runs} {kept}"
    )
    done = subprocess.run(
        [*private, script], cwd=project.root, env=project.env, capture_output=True, check=True
    )
    assert b"No space left" in done.stderr and b"Traceback" not in done.stderr
    project.runs.rmdir()
    kept.rename(project.runs)
    (saved,) = project.tmp.glob("graphbench-saved-*")
    assert len(project.records()) + len(project.records(saved)) == len(project.starts()) < 20
    assert project.records() and not read_round(project.round.path).problems
    project.sweep()
    assert (len(project.records()), len(project.starts())) == (20, 21)


@pytest.mark.parametrize("change", ["task", "model", "commit", "files", "server", "options"])
def test_runs_of_a_changed_setup_are_not_mixed_in(project, change):
    corpus = {"path": "../../..", "commit": None if change == "files" else project.commit()}
    project.configure(corpus=corpus)
    project.sweep("--arms", "hybrid")
    if change == "task":
        project.round.task("t1", prompt="Something else?")
    elif change == "model":
        project.configure(corpus=corpus, providers={"mine": project.agent(model="m2")})
    elif change == "options":
        project.configure(corpus=corpus, providers={"mine": project.agent(options={"heat": 1})})
    elif change == "server":
        project.configure(corpus=corpus, server=server("other"))
    else:
        project.write("src/new.py", "")
        project.configure(corpus=corpus | ({"commit": project.commit()} if change == "commit" else {}))
    messages = project.sweep(exits=1).stderr
    assert change in messages and "changed" in messages and len(project.starts()) == 1


def test_another_arm_or_provider_does_not_get_another_server(project):
    providers = {"mine": project.agent(options={"heat": 1}), "other": project.agent()}
    project.configure(providers=providers)
    project.call("run", "graph-only", "t1", 1, "--provider", "mine")
    project.call("run", "no-graph", "t1", 1, "--provider", "other")
    project.configure(providers=providers, server=server("other"))
    for choice in (["--provider", "other"], ["--arms", "hybrid"]):
        assert "of mine/graph-only have changed" in project.sweep(*choice, exits=1).stderr


@pytest.mark.parametrize("change", [{"env": {"MODE": "fast"}}, {"does": {"unused": 1}}])
def test_a_changed_command_or_env_is_pointed_out_and_the_sweep_goes_on(project, change):
    project.call("run", "no-graph", "t1", 1)
    assert "command or env" not in project.sweep("--arms", "hybrid").stderr
    project.configure(providers={"mine": project.agent(**change)})
    assert "mine: its command or env has changed since 2 runs" in project.sweep().stderr
    assert len(project.records()) == 3


def test_a_damaged_record_is_not_overwritten(project):
    project.round.write("runs/mine/hybrid/t1/1.json", '{"verdict": ')
    assert "1.json:1: this is not valid JSON" in project.sweep(exits=1).stderr
    assert not project.starts()


def test_a_round_frozen_during_a_sweep_gets_no_more_records(project):
    gate = project.folder / "gate"
    project.only_files({"wait_for": str(gate)}, seeds=3)
    with project.started() as sweep:
        wait_until(project.starts)
        project.round.write("freeze.json", "{}")
        gate.touch()
        assert "frozen during the sweep" in sweep.communicate()[1]
    assert not project.records() and len(project.starts()) == 1


def test_check_sees_a_server_that_was_changed_after_the_sweep(project):
    project.sweep()
    assert "off-plan" not in project.call("check").stdout
    project.configure(server=server("other"))
    assert "2 runs had different tools, or another server" in " ".join(project.call("check").stdout.split())
