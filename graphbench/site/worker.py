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
from functools import partial
from typing import Any, Generic, TypeVar

from graphbench.store.cache import file_inputs
from graphbench.store.rounds import StoredRound
from graphbench.store.runs.scanning import TranscriptScan, keep_scan, read_scan

T = TypeVar("T")

_FEWEST_JOBS = 200
_BATCH = 10

_inherited: Sequence[Callable[[], Any]] = ()


class Worker(Generic[T]):
    """Forked, so that it inherits the analysed study: sending that would cost more than it saves.

    There is one, since a process ends up with its own copy of all the memory that it touches.
    """

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._batches: dict[Future[list[T]], Sequence[Callable[[], T]]] = {}

    def start(self, jobs: Sequence[Callable[[], T]]) -> bool:
        """Whether it takes the jobs: there must be enough of them, and forking must be safe."""
        # On macOS, system libraries do not survive a fork.
        if sys.platform != "linux" or threading.active_count() > 1 or len(jobs) < _FEWEST_JOBS:
            return False
        if len(os.sched_getaffinity(0)) < 2:
            return False
        gc.freeze()  # A collection would touch every object.
        try:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _inherit, (jobs,))
            with warnings.catch_warnings():
                # Python 3.12 counts NumPy's idle threads, which the worker never needs.
                warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
                for start in range(0, len(jobs), _BATCH):
                    self._batches[self._pool.submit(_work, start)] = jobs[start : start + _BATCH]
        except (OSError, NotImplementedError, BrokenProcessPool):  # no semaphores, or no more processes
            self.stop()
        return self._pool is not None

    def finish(self) -> list[T]:
        """The results, in order. This process joins in, from the last job back.

        A batch that failed is done again here, where its error has a traceback.
        """
        results = [
            [job() for job in jobs] if batch.cancel() or batch.exception() else batch.result()
            for batch, jobs in reversed(self._batches.items())
        ]
        self.stop()
        return [result for batch in reversed(results) for result in batch]

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._batches = None, {}


@contextlib.contextmanager
def scanning_aside(rounds: Sequence[StoredRound]) -> Iterator[None]:
    """Once the block has ended, the checks find the scans ready. Without a worker they make their own."""
    transcripts = [
        (run.transcript_path, run.record.dialect, stored.tool_names)
        for stored in rounds
        for run in stored.runs
        if run.transcript_path is not None
    ]
    inputs = [file_inputs(*transcript) for transcript in transcripts]
    worker: Worker[TranscriptScan] = Worker()
    try:
        worker.start([partial(read_scan, *transcript) for transcript in transcripts])
        yield
        for (path, _, _), state, scan in zip(transcripts, inputs, worker.finish(), strict=False):
            keep_scan(path, state, scan)
    finally:
        worker.stop()


def _inherit(jobs: Sequence[Callable[[], Any]]) -> None:
    global _inherited
    _inherited = jobs
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The build answers Ctrl-C, and stops its worker.
    threading.Thread(target=_exit_with_build, daemon=True).start()


def _exit_with_build() -> None:
    """A pool's worker would otherwise wait for ever on a build that was killed."""
    if build := multiprocessing.parent_process():
        build.join()
        os._exit(1)


def _work(start: int) -> list[Any]:
    return [job() for job in _inherited[start : start + _BATCH]]
