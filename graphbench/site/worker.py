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
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil

from graphbench.site.progress import THREAD_NAME
from graphbench.store.cache import file_inputs
from graphbench.store.runs.scanning import keep_scan, read_scan
from graphbench.store.stored_round import StoredRound

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_JOBS = 200
_BATCH = 10
_LARGE_PROCESS_BYTES = 400_000_000
_PARTS_IF_LARGE = 20
"""At 100,000 runs, a worker that writes a twentieth of the pages adds about 50 MB."""

_inherited: Callable[[range], list[Any]]


class Worker(Generic[Item, Result]):
    """Applies a function to items, in a forked process where that pays and is safe, else in `finish`.

    Forked, it inherits the analysed study: sending that would cost more than it saves. But it ends up with a
    copy of all the memory that either process touches. So there is one at a time, and on a large study it
    lives for only a part of the items, while this process works on the same part.
    """

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self._work: Callable[[range], list[Result]] = lambda batch: [work(items[number]) for number in batch]
        self.total = len(items)
        is_large = psutil.Process().memory_info().rss > _LARGE_PROCESS_BYTES
        size = max(len(items) // _PARTS_IF_LARGE if is_large else len(items), _FEWEST_JOBS)
        self._parts = _split(range(len(items)), size)
        self._batches: dict[range, Future[list[Result]]] = {}
        self._pool: ProcessPoolExecutor | None = None
        if len(self._parts) == 1:
            self._begin(self._parts[0])

    @property
    def done(self) -> int:
        batches = self._batches
        before = next(iter(batches), range(0)).start
        return before + sum(len(batch) for batch, future in batches.items() if future.done())

    def finish(self) -> list[Result]:
        return list(self.results())

    def results(self) -> Iterator[Result]:
        """In order, a part at a time. This process joins in, from the last batch back.

        A batch that failed is done again here, where its error has a traceback.
        """
        for part in self._parts:
            if len(self._parts) > 1:
                self._begin(part)
            batches = [
                self._work(batch) if future.cancel() or future.exception() else future.result()
                for batch, future in reversed(self._batches.items())
            ]
            self.stop()
            yield from (result for batch in reversed(batches) for result in batch)

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._pool = None

    def _begin(self, part: range) -> None:
        self._batches = {batch: Future() for batch in _split(part, _BATCH)}
        if len(part) < _FEWEST_JOBS or not _can_fork():
            return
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


def _split(numbers: range, size: int) -> list[range]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _can_fork() -> bool:
    # On macOS, system libraries do not survive a fork. The progress thread holds no lock but logging's,
    # which Python renews in the child.
    threads = [thread for thread in threading.enumerate() if thread.name != THREAD_NAME]
    return sys.platform == "linux" and len(threads) == 1 and len(os.sched_getaffinity(0)) > 1


@contextlib.contextmanager
def scanning_aside(rounds: Sequence[StoredRound]) -> Iterator[None]:
    """Once the block has ended, the checks find the scans ready."""
    transcripts = [
        (str(path), run.record.dialect, stored.tool_names)  # A Path for each would take far more memory.
        for stored in rounds
        for run in stored.runs
        if (path := run.transcript_path) is not None
    ]
    inputs = [file_inputs(Path(file), *rest) for file, *rest in transcripts]
    worker = Worker(lambda one: read_scan(Path(one[0]), one[1], one[2]), transcripts)
    try:
        yield
        for (file, _, _), state, scan in zip(transcripts, inputs, worker.results(), strict=True):
            keep_scan(Path(file), state, scan)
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
