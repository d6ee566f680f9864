"""Finding and ending what a run started, even after it has left its process group."""

import contextlib
import hashlib
import os
import re
import resource
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

import psutil

from graphbench.harness.processes.sandbox import BUBBLEWRAP, is_in_bubblewrap

MARK = "GRAPHBENCH_RUN"
"""A variable that holds the run's name, and is inherited by all that the run starts."""
NEW_SESSION = threading.Lock()
"""Hold it to start one, which could otherwise inherit another run's mark."""
_LAST_SECONDS = 5.0


class Tracker(Protocol):
    """Knows all that one program starts."""

    command: Sequence[str]
    descriptors: tuple[int, ...]
    """What the program is to inherit."""

    def starting(self) -> contextlib.AbstractContextManager[object]:
        """Start the program in this block, in a session of its own."""

    def end_the_rest(self) -> None:
        """Once its process group has been killed."""


class _ByMarks:
    """It looks through all the processes of the machine."""

    descriptors: tuple[int, ...] = ()

    def __init__(self, command: Sequence[str], name: str) -> None:
        self.command, self._name, self._older = command, name, set(psutil.pids())

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        """A second mark, for daemons that drop their environment.

        Linux ignores the limit on file locks, but every child inherits it. We take it on ourselves for a
        moment: set on the child it would miss an early daemon, and `preexec_fn` would cost 10 ms.
        """
        with NEW_SESSION, contextlib.ExitStack() as stack:
            if sys.platform == "linux":
                usual = resource.getrlimit(psutil.RLIMIT_LOCKS)
                with contextlib.suppress(ValueError):  # this machine has set a lower one
                    resource.setrlimit(psutil.RLIMIT_LOCKS, (_number(self._name), usual[1]))
                stack.callback(resource.setrlimit, psutil.RLIMIT_LOCKS, usual)
            yield

    def end_the_rest(self) -> None:
        kill_marked(self._name, self._older)


class _BySandbox:
    """Its first process is in the program's group, and Linux lets it end only after all the others."""

    def __init__(self, command: Sequence[str], report: int, reporter: int) -> None:
        self.command: Sequence[str] = (command[0], "--info-fd", str(reporter), *command[1:])
        self.descriptors: tuple[int, ...] = (reporter,)
        self._report = report
        os.set_blocking(report, False)

    def starting(self) -> contextlib.AbstractContextManager[object]:
        return NEW_SESSION

    def end_the_rest(self) -> None:
        deadline = time.monotonic() + _LAST_SECONDS
        # A sandbox that has not named its first process has run nothing.
        with contextlib.suppress(BlockingIOError, psutil.Error):
            if named := re.search(rb'"child-pid": (\d+)', os.read(self._report, 4096)):
                first = psutil.Process(int(named[1]))
                while first.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.002)


@contextlib.contextmanager
def tracking(command: Sequence[str], name: str) -> Iterator[Tracker]:
    if not is_in_bubblewrap(command):
        yield _ByMarks(command, name)
        return
    report, reporter = os.pipe()
    try:
        yield _BySandbox(command, report, reporter)
    finally:
        os.close(report)
        os.close(reporter)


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
        if sys.platform == "linux" and process.rlimit(psutil.RLIMIT_LOCKS)[0] == _number(name):
            # In our own session it is another thread's child, such as git, that started at the same moment.
            return os.getsid(pid) != os.getsid(0) and process.status() != psutil.STATUS_ZOMBIE
        return process.environ().get(MARK) == name
    except (psutil.Error, OSError):
        return False
