"""Finding and ending what a run started, even after it has left its process group."""

import contextlib
import hashlib
import sys
import time
from collections.abc import Collection, Iterable

import psutil

from graphbench.harness.processes.sandbox import BUBBLEWRAP

MARK = "GRAPHBENCH_RUN"
"""A variable that holds the run's name, and is inherited by all that the run starts."""


def brand(pid: int, name: str) -> None:
    """A second mark, for daemons that drop their environment.

    Linux ignores the limit on file locks, but every child inherits it and none can raise it.
    """
    if sys.platform == "linux":
        with contextlib.suppress(psutil.Error, OSError):
            psutil.Process(pid).rlimit(psutil.RLIMIT_LOCKS, (_number(name), _number(name)))


def with_descendants(pids: Iterable[int], *, to_kill: bool = False) -> list[psutil.Process]:
    family = []
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(pid)
            is_enough = to_kill and parent.name() == BUBBLEWRAP  # all that is in it ends with it
            family += [parent, *(() if is_enough else parent.children(recursive=True))]
    return family


def ask_to_end(processes: Iterable[psutil.Process], stop_signal: int) -> None:
    """Not the sandbox, which would kill the agent before its last words."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.name() != BUBBLEWRAP:
                process.send_signal(stop_signal)


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def kill_marked(name: str, older: Collection[int] = ()) -> None:
    """`older` were there before the run, and need no look."""
    for _ in range(10):  # one of them may be starting another
        marked = [pid for pid in psutil.pids() if pid not in older and _carries(pid, name)]
        if not marked:
            return
        kill(with_descendants(marked, to_kill=True))
        time.sleep(0.01)


def _number(name: str) -> int:
    return 2**62 + int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def _carries(pid: int, name: str) -> bool:
    try:
        process = psutil.Process(pid)
        if sys.platform == "linux" and process.rlimit(psutil.RLIMIT_LOCKS)[1] == _number(name):
            return process.status() != psutil.STATUS_ZOMBIE
        return process.environ().get(MARK) == name
    except (psutil.Error, OSError):
        return False
