"""Sweeps on a real Dask cluster on loopback."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from support.sandboxes import skip_without_sandbox
from support.sweeps import Project, wait_until
from support.treatments import check_every_treatment, give_every_treatment

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Workers with a nanny have these. Ours have none, so that killing one loses it.
SET_BY_A_NANNY = {"PYTHONHASHSEED": "6640", "OMP_NUM_THREADS": "1", "MALLOC_TRIM_THRESHOLD_": "65536"}


@pytest.fixture
def cluster(tmp_path):
    """A project, the scheduler's address, and two workers that each have a temporary folder of their own."""
    project = Project(tmp_path, tasks=("t1", "t2"))
    address_file = project.folder / "scheduler.json"
    with ExitStack() as stack:

        def start(name, *arguments):
            (folder := project.tmp / name).mkdir()
            command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
            log = stack.enter_context(open(project.folder / f"{name}.log", "wb"))
            env = project.env | SET_BY_A_NANNY | {"TMPDIR": str(folder)}
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=env, stderr=log))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", address_file)
        worker = ["worker", "--scheduler-file", address_file, "--nthreads", "1", "--no-nanny"]
        workers = {name: start(name, *worker) for name in ("one", "two")}
        wait_until(
            lambda: all("Registered to" in (project.folder / f"{name}.log").read_text() for name in workers)
        )
        yield project, json.loads(address_file.read_text())["address"], workers | {"scheduler": scheduler}


def outcomes(project):
    keys = ("verdict", "input_tokens", "tool_calls", "allowed_tools", "corpus_hash", "run_order_index")
    return {name: [record[key] for key in keys] for name, record in project.records().items()}


def test_losing_a_worker_midway_gives_the_same_runs(cluster):
    project, address, workers = cluster
    project.configure(seeds=2)
    project.sweep("--sweep-seed", 3, "--jobs", 2)
    local = outcomes(project)
    shutil.rmtree(project.runs)
    project.log.write_text("")

    project.configure({"on_start": {5: {"sleep": 300}}}, seeds=2)
    with project.started("--sweep-seed", 3, "--scheduler", address) as sweep:
        wait_until(lambda: len(project.starts()) >= 5 or sweep.poll() is not None)
        # From here on, the workers can have the corpus and the agent only from the driver.
        shutil.rmtree(project.root / "src")
        (project.round.path / "agent.py").unlink()
        (victim,) = (name for name in workers if f"/{name}/" in project.starts()[4]["workspace"])
        workers[victim].kill()
        _, messages = sweep.communicate(timeout=300)
    assert sweep.returncode == 0, messages
    assert outcomes(project) == local and len(local) == 12
    assert {start["script"].removeprefix(f"{project.tmp}/")[:3] for start in project.starts()} == {
        "one",
        "two",
    }
    wait_until(lambda: not list(project.tmp.glob("*/graphbench-run-*")))
    found = {one["code"] for one in json.loads(project.call("check", "--format", "json").stdout)}
    assert found.isdisjoint({"runs-removed", "rerun", "record-mismatch", "duplicate-run"})


def test_workers_give_each_arm_its_treatment_and_none_of_their_own_variables(cluster):
    project, address, _ = cluster
    give_every_treatment(project)
    project.sweep("--scheduler", address)
    check_every_treatment(project)
    assert (project.folder / "built").read_text() == "once\n"
    for start in project.starts():
        assert start["env"].keys().isdisjoint(SET_BY_A_NANNY)


def test_agents_are_confined_on_the_workers(cluster):
    skip_without_sandbox()
    project, address, _ = cluster
    canaries = [project.round.write("tasks/t1/canary", "CANARY"), project.home / "canary"]
    canaries[1].write_text("CANARY")
    # The round's folder travels to the workers, as the command names it.
    script = f'cat "$0/note" "$0/tasks/t1/canary" {canaries[0]} {canaries[1]}; echo x > {canaries[1]}; echo'
    project.round.write("note", "in-reach")
    command = ["sh", "-c", f"{script}; echo '{json.dumps({'type': 'result', 'text': 'right.py'})}'", "./"]
    project.only_files(providers={"mine": {"kind": "command", "command": command}}, sandbox=True)
    project.sweep("--scheduler", address)
    said = [path.read_text() for path in project.runs.rglob("*.transcript.json")]
    assert len(said) == 2 and all("in-reach" in text and "CANARY" not in text for text in said)
    assert canaries[1].read_text() == "CANARY"


def test_ctrl_c_ends_the_agents_on_the_workers(cluster):
    project, address, _ = cluster
    project.only_files({"sleep": 300}, seeds=2)
    assert "is ready" in project.call("doctor", "--scheduler", address).stdout
    with project.started("--scheduler", address) as sweep:
        wait_until(lambda: len(project.starts()) == 2)
        sweep.send_signal(signal.SIGINT)
        assert "Interrupted with 4 runs to do" in sweep.communicate(timeout=120)[1]
    assert not list(project.tmp.glob("*/graphbench-run-*"))


def test_losing_the_scheduler_stops_the_sweep(cluster):
    project, address, processes = cluster
    project.only_files({"on_start": {4: {"sleep": 300}}}, seeds=2)
    project.env["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "5s"
    with project.started("--scheduler", address) as sweep:
        wait_until(lambda: len(project.records()) == 3)
        processes["scheduler"].kill()
        _, messages = sweep.communicate(timeout=120)
    assert sweep.returncode == 1 and "Stopped with 1 run to do" in messages and "Traceback" not in messages


def test_an_address_that_is_no_schedulers_is_named(project):
    assert "cannot be reached" in project.sweep("--scheduler", "nonsense://127.0.0.1", exits=1).stderr
