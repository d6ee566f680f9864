"""Writing run pages on the machine's other cores while MkDocs builds the theme's pages."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from graphbench.site.assets import AssetFile

_FEWEST_FILES = 200
_MOST_WORKERS = 4
_BATCH = 25

_inherited: Sequence[AssetFile] = ()


class Workers:
    """Forked, so that they inherit the analysed study: sending it would cost more than they save."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._batches: dict[Future[None], Sequence[AssetFile]] = {}

    def start(self, files: Sequence[AssetFile]) -> None:
        """Takes the files over from MkDocs, if there are enough of them and forking is safe."""
        # On macOS, system libraries do not survive a fork.
        if sys.platform != "linux" or threading.active_count() > 1 or len(files) < _FEWEST_FILES:
            return
        if (cores := len(os.sched_getaffinity(0))) < 2:
            return
        context = multiprocessing.get_context("fork")
        try:
            self._pool = ProcessPoolExecutor(min(cores, _MOST_WORKERS), context, _inherit, (files,))
            with warnings.catch_warnings():
                # Python 3.12 counts NumPy's idle threads, which the workers never need.
                warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
                for start in range(0, len(files), _BATCH):
                    self._batches[self._pool.submit(_write, start)] = files[start : start + _BATCH]
        except (OSError, NotImplementedError, BrokenProcessPool):  # no semaphores, or no more processes
            self.stop()
            return
        for file in files:
            file.delegated = True

    def finish(self) -> None:
        """Waits for the files. A batch that failed is written here, where its error has a traceback."""
        failed = [files for batch, files in self._batches.items() if batch.exception() is not None]
        self.stop()
        for files in failed:
            for file in files:
                file.write()

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._batches = None, {}


def _inherit(files: Sequence[AssetFile]) -> None:
    global _inherited
    _inherited = files
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The build answers Ctrl-C, and stops its workers.
    threading.Thread(target=_exit_with_build, daemon=True).start()


def _exit_with_build() -> None:
    """A pool's workers would otherwise wait for ever on a build that was killed."""
    if build := multiprocessing.parent_process():
        build.join()
        os._exit(1)


def _write(start: int) -> None:
    for file in _inherited[start : start + _BATCH]:
        file.write()
