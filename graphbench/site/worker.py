"""Scanning transcripts and writing run pages on a second core, while the build goes on."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Generic, TypeVar

from graphbench.site.progress import THREAD_NAME
from graphbench.store.cache import file_inputs
from graphbench.store.rounds import StoredRound
from graphbench.store.runs.scanning import keep_scan, read_scan

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_JOBS = 200
_SMALLEST_BATCH = 10
_MOST_BATCHES = 1000

_inherited: Callable[[range], list[Any]]


class Worker(Generic[Item, Result]):
    """Applies a function to items, in a forked process where that pays and is safe, else in `finish`.

    Forked, it inherits the analysed study: sending that would cost more than it saves. There is one,
    since a process ends up with its own copy of all the memory that it touches.
    """

    def __init__(
        self, work: Callable[[Item], Result], items: Sequence[Item], *, may_fork: bool = True
    ) -> None:
        self._work: Callable[[range], list[Result]] = lambda batch: [work(items[number]) for number in batch]
        size = max(_SMALLEST_BATCH, len(items) // _MOST_BATCHES)
        batches = (range(start, min(start + size, len(items))) for start in range(0, len(items), size))
        self._batches: dict[range, Future[list[Result]]] = {batch: Future() for batch in batches}
        self._pool: ProcessPoolExecutor | None = None
        if may_fork and len(items) >= _FEWEST_JOBS and _can_fork():
            self._fork()

    @property
    def done(self) -> int:
        return sum(len(batch) for batch, future in self._batches.items() if future.done())

    def finish(self) -> list[Result]:
        """The results, in order. This process joins in, from the last batch back.

        A batch that failed is done again here, where its error has a traceback.
        """
        results = [
            self._work(batch) if future.cancel() or future.exception() else future.result()
            for batch, future in reversed(self._batches.items())
        ]
        self.stop()
        return [result for batch in reversed(results) for result in batch]

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._pool = None

    def _fork(self) -> None:
        gc.freeze()  # A collection would touch every object.
        try:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _inherit, (self._work,))
            with warnings.catch_warnings():
                # Python 3.12 counts NumPy's idle threads, which the worker never needs.
                warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
                for batch in self._batches:
                    self._batches[batch] = self._pool.submit(_work, batch)
        except (OSError, NotImplementedError, BrokenProcessPool):  # no semaphores, or no more processes
            self.stop()


def _can_fork() -> bool:
    # On macOS, system libraries do not survive a fork. The progress thread holds no lock but logging's,
    # which Python renews in the child.
    threads = [thread for thread in threading.enumerate() if thread.name != THREAD_NAME]
    return sys.platform == "linux" and len(threads) == 1 and len(os.sched_getaffinity(0)) > 1


@contextlib.contextmanager
def scanning_aside(rounds: Sequence[StoredRound]) -> Iterator[None]:
    """Once the block has ended, the checks find the scans ready."""
    transcripts = [
        (run.transcript_path, run.record.dialect, stored.tool_names)
        for stored in rounds
        for run in stored.runs
        if run.transcript_path is not None
    ]
    inputs = [file_inputs(*transcript) for transcript in transcripts]
    worker = Worker(lambda transcript: read_scan(*transcript), transcripts)
    try:
        yield
        for (path, _, _), state, scan in zip(transcripts, inputs, worker.finish(), strict=True):
            keep_scan(path, state, scan)
    finally:
        worker.stop()


def _inherit(work: Callable[[range], list[Any]]) -> None:
    global _inherited
    _inherited = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The build answers Ctrl-C, and stops its worker.
    threading.Thread(target=_exit_with_build, daemon=True).start()


def _exit_with_build() -> None:
    """A pool's worker would otherwise wait for ever on a build that was killed."""
    if build := multiprocessing.parent_process():
        build.join()
        os._exit(1)


def _work(batch: range) -> list[Any]:
    return _inherited(batch)
