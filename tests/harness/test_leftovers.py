"""Nothing of a run outlives it, and clearing one away touches no other."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from graphbench.harness.processes.sandbox import Access, sandboxed
from graphbench.harness.processes.scope import process_scope
from graphbench.harness.processes.strays import tracking
from graphbench.store.runs.writer import try_lock

from support.sandboxes import skip_without_sandbox
from support.sweeps import PYTHON, wait_until

linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, only its environment marks a process")
RESULT = json.dumps({"type": "result", "text": "right.py"})
HOLDER = """
import sys
from graphbench.harness.processes.scope import process_scope
for _ in sys.stdin:
    with process_scope(lambda: False) as scope:
        print(scope.folder, scope.temporary_folder(), sep="\\n", flush=True)
        sys.stdin.readline()
"""


def holder(tmp):
    """It opens a run's folder at one line of its input, and closes it at the next."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([sys.executable, "-c", HOLDER], env={"TMPDIR": str(tmp)}, **pipes)


def opened(process):
    print(file=process.stdin)
    folders = [process.stdout.readline().removesuffix("\n") for _ in range(2)]
    assert all(map(os.path.isdir, folders))
    return folders


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", ["t", "my [old] *files* $HOME", "long" * 20])
def test_a_kill_clears_away_that_commands_folders_and_no_others(tmp_path, name):
    (tmp := tmp_path / name).mkdir()
    with holder(tmp) as killed, holder(tmp) as other:
        gone, kept = opened(killed), opened(other)
        (watchdog,) = psutil.Process(killed.pid).children()
        killed.kill()
        wait_until(lambda: has_ended(watchdog) and not any(map(os.path.exists, gone)), 30)
        assert all(map(os.path.isdir, kept))
    assert not any(map(os.path.exists, kept))


def test_a_watchdog_that_was_killed_is_replaced(tmp_path):
    with holder(tmp_path) as process:
        opened(process)
        (watchdog,) = psutil.Process(process.pid).children()
        watchdog.kill()
        wait_until(lambda: has_ended(watchdog))
        print(file=process.stdin)
        opened(process)
        process.kill()
    wait_until(lambda: not list(tmp_path.iterdir()), 30)


def test_a_kill_just_before_the_watchdog_starts_leaves_no_folder(tmp_path):
    script = """
import os, sys
from graphbench.harness.processes.scope import process_scope
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and os.kill(os.getpid(), 9))
with process_scope(lambda: False):
    pass
"""
    done = subprocess.run([sys.executable, "-c", script], env={"TMPDIR": str(tmp_path)}, check=False)
    assert done.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


@linux
@pytest.mark.parametrize("sandbox", [False, True])
@pytest.mark.parametrize("sweep_is_killed", [False, True])
def test_a_daemon_with_a_session_and_an_environment_of_its_own_ends_with_the_run(
    project, sweep_is_killed, sandbox
):
    if sandbox:
        skip_without_sandbox()
    daemon = "import os, time; os.fork() and os._exit(0); os.setsid(); open('ready', 'w'); time.sleep(300)"
    wait = "sleep 300" if sweep_is_killed else "until [ -e ready ]; do sleep 0.05; done"
    script = f'read -r request; env -i "$2" -S -c "$1" "$PWD" >/dev/null 2>&1; {wait}; echo "$0"'
    mine = {"kind": "command", "command": ["sh", "-c", script, RESULT, daemon, PYTHON[0]]}
    project.only_files(providers={"mine": mine}, sandbox=sandbox and {"read": [sys.prefix, sys.base_prefix]})
    if sweep_is_killed:
        with project.started():
            wait_until(lambda: list(project.tmp.glob("*/workspace/ready")))
    else:
        project.sweep()
    wait_until(lambda: not project.leftovers(), 30)


@linux
def test_a_sandboxs_daemons_are_gone_before_its_work_is_read():
    skip_without_sandbox()
    # They share one lock, and are so many that ending them takes a while.
    script = "exec 9>lock; flock 9; for _ in $(seq 100); do setsid sleep 300 & done >/dev/null 2>&1"
    with process_scope(lambda: False) as scope, open(scope.folder / "lock", "w") as lock:
        command = sandboxed(["/bin/sh", "-ec", script], Access(write=[scope.folder]))
        output = scope.run(command, cwd=scope.folder, env={"PATH": os.defpath}, timeout=60)
        assert (output.exit_code, try_lock(lock.fileno())) == (0, True)


@linux
def test_a_child_of_ours_that_starts_beside_a_run_is_not_taken_for_one_of_its_own():
    with tracking(["true"], "graphbench-run-test") as tracker:
        with tracker.starting():
            ours, its = (subprocess.Popen(["sleep", "60"], start_new_session=new) for new in (False, True))
        with ours, its:
            tracker.end_the_rest()
            ended = ours.poll(), its.wait(30)
            ours.kill()
    assert ended == (None, -signal.SIGKILL)


@linux
def test_a_daemon_that_a_setup_starts_at_once_ends_however_busy_the_sweep_is(project):
    daemon = 'PATH=/usr/bin:/bin; setsid env -i sh -c "sleep 60; :" "$PWD" >/dev/null 2>&1 & sleep 0.1'
    project.only_files(corpus={"path": "../../..", "setup": ["sh", "-c", daemon]}, seeds=16)
    project.sweep("--jobs", 8)
    assert len(project.records()) == 16 and not project.leftovers()


@pytest.mark.parametrize("depth", [1100, 2500], ids=["than Python's stack", "than the longest path"])
@pytest.mark.parametrize(
    "oracle", [{"cmd": {"shell": "[ -d d/d ]", "restore": ["tests"]}}, {"checks": [{"file": "d/made"}]}]
)
def test_folders_nested_deeper_cost_no_run(project, depth, oracle):
    project.round.task("t1", oracle=oracle, edits=True)
    script = 'mkdir -p "$1"; echo x > d/made; echo x > "$1/file"; echo "$0"'
    command = ["sh", "-c", f"PATH=/usr/bin:/bin; {script}", RESULT, "d/" * depth]
    project.only_files(providers={"mine": {"kind": "command", "command": command}})
    project.sweep()
    assert project.record()["verdict"] == "pass" and not project.leftovers()
