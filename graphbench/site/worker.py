"""Scanning transcripts and writing run pages on a second core, while the build goes on."""

import contextlib
import gc
import itertools
import mmap
import multiprocessing
import os
import pickle
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Generic, TypeVar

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
_PARTS_IF_LARGE = 50
"""At 100,000 runs, a worker that writes a fiftieth of the pages adds about 40 MB."""


class Worker(Generic[Item, Result]):
    """Applies a function to items, in a forked process where that pays and is safe, else in `results`.

    Forked, it inherits the analysed study: sending that would cost more than it saves. But it ends up with a
    copy of all the memory that either process touches. So there is one at a time, and on a large study it
    lives for only a part of the items, while this process works on the same part.

    It takes batches from the first on, and this process from the last back. Each marks its own in shared
    memory, so neither waits for the other. Where they meet, a batch may be done twice.
    """

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self._work: Callable[[range], list[Result]] = lambda batch: [work(items[number]) for number in batch]
        self.total = len(items)
        is_large = psutil.Process().memory_info().rss > _LARGE_PROCESS_BYTES
        size = max(len(items) // _PARTS_IF_LARGE if is_large else len(items), _FEWEST_JOBS)
        self._parts = _split(range(len(items)), size)
        self._taken = mmap.mmap(-1, len(items) + 1)
        self._running = contextlib.ExitStack()
        self._begun = self._begin(self._parts[0]) if len(self._parts) == 1 else None

    @property
    def done(self) -> int:
        return self._taken[:].count(1)

    def finish(self) -> list[Result]:
        return list(self.results())

    def results(self) -> Iterator[Result]:
        """In order, a part at a time. What the worker failed at is done again here, with a traceback."""
        for part in self._parts:
            theirs, batches = self._begun or self._begin(part), _split(part, _BATCH)
            own = {batch: self._work(batch) for batch in itertools.takewhile(self._take, reversed(batches))}
            done = dict(zip(batches, theirs, strict=False)) | own
            self.stop()
            for batch in batches:
                yield from done.pop(batch, None) or self._work(batch)

    def stop(self) -> None:
        self._running.close()

    def _take(self, batch: range) -> bool:
        is_free = not self._taken[batch.start]
        self._taken[batch.start : batch.stop] = b"\1" * len(batch)
        return is_free

    def _begin(self, part: range) -> Iterator[list[Result]]:
        """The results of the worker's batches. Asking for the first waits for it to end."""
        if len(part) < _FEWEST_JOBS or not _can_fork():
            return iter(())
        gc.freeze()  # A collection would touch every object.
        try:
            file = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            process = multiprocessing.get_context("fork").Process(None, self._help, args=(part, file))
            # Python 3.12 counts NumPy's idle threads, which the worker never needs.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                process.start()
        except OSError:  # no more processes
            return iter(())
        self._running.callback(process.join)
        self._running.callback(process.kill)

        def results() -> Iterator[list[Result]]:
            process.join()
            file.seek(0)
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    yield pickle.load(file)

        return results()

    def _help(self, part: range, file: IO[bytes]) -> None:
        build = os.getppid()
        with contextlib.suppress(BaseException):  # The build reports errors, and answers Ctrl-C.
            for batch in itertools.takewhile(self._take, _split(part, _BATCH)):
                pickle.dump(self._work(batch), file)
                file.flush()
                if os.getppid() != build:  # It was killed.
                    return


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
