"""What a build says about itself: how far a long one has come, and when a site outgrows common hosts."""

import logging
import os
import threading
import time
from collections.abc import Callable

# A strict build counts the warnings of loggers under `mkdocs` alone.
log = logging.getLogger("mkdocs.plugins.graphbench")

THREAD_NAME = "graphbench-progress"
INTERVAL_SECONDS = 4.0
MOST_BYTES = 1_000_000_000
MOST_FILES = 20_000


class Progress:
    """Logs the current step every few seconds, so a quick build says nothing."""

    def __init__(self, step: str) -> None:
        self.step: str | Callable[[], str] = step
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._report, name=THREAD_NAME, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _report(self) -> None:
        start = time.monotonic()
        # Less often as time goes on, or a long build's log would be nothing else.
        while not self._stopped.wait(max(INTERVAL_SECONDS, (time.monotonic() - start) / 8)):
            step = self.step
            log.info("%s (%.0f s)", step if isinstance(step, str) else step(), time.monotonic() - start)


def report_size(site: str, *, packed: bool) -> None:
    """It is no warning, which would fail a strict build: other hosts take any size."""
    count = size = 0
    folders = [site]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
    remedy = (
        "To make it smaller, use --no-transcripts (in mkdocs.yml, transcripts: false)."
        if packed
        else "To make it smaller, use --run-pages packed (in mkdocs.yml, run_pages: packed)."
    )
    if size > MOST_BYTES:
        log.info("The site is %.2f GB, and GitHub Pages takes at most 1 GB. %s", size / 1e9, remedy)
    if count > MOST_FILES:
        log.info(
            "The site has %s files, and the free plan of Cloudflare Pages takes at most 20,000.%s",
            f"{count:,}",
            "" if packed else f" {remedy}",
        )
