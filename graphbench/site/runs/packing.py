"""Data that a page loads when it needs it, and run pages stored many to a file. unpack.js reads both."""

import base64
import gzip
import math
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import orjson

from graphbench.site.content import Assets

_RUNS_IN_A_PACK = 24
"""At most this many on average: a reader downloads a whole pack to see one page."""


def packed(value: object) -> bytes:
    """JSON, compressed, in a script: a browser fetches nothing else from disk."""
    data = gzip.compress(orjson.dumps(value), compresslevel=6, mtime=0)
    return b'document.currentScript.packed="%b"\n' % base64.b64encode(data)


class Packs(NamedTuple):
    """Which pack holds a page. open.js works it out from the path too, so there is no index to load."""

    total: int
    spread: int
    """The number of packs that share one task's pages. Pages of a task are alike, and are read together."""

    @classmethod
    def of(cls, task_of_each_run: Iterable[str]) -> Self:
        runs = Counter(task_of_each_run)
        return cls(_packs_for(max(runs.total(), len(runs))), _packs_for(max(runs.values(), default=0)))

    def number(self, path: str) -> int:
        """`path` is `tasks/TASK.html`, or `runs/PROVIDER/ARM/TASK/SEED` with its suffix."""
        stem = path.rpartition(".")[0]
        parts = stem.split("/")
        task = parts[3 if parts[0] == "runs" else 1]
        return (zlib.crc32(task.encode()) + zlib.crc32(stem.encode()) % self.spread) % self.total

    def assets(self, folder: str, pages: Assets) -> Assets:
        """The same pages, in `folder/packed/`."""
        packs: list[Assets] = [{} for _ in range(self.total)]
        for path, content in pages.items():
            inside = path.removeprefix(f"{folder}/")
            packs[self.number(inside)][inside] = content
        return {f"{folder}/packed/{number}.js": partial(_pack, held) for number, held in enumerate(packs)}


def _packs_for(runs: int) -> int:
    """A power of two, so that one more run seldom moves every page to another pack."""
    return 1 << max(math.ceil(runs / _RUNS_IN_A_PACK) - 1, 0).bit_length()


def _pack(pages: Assets) -> bytes:
    """Each distinct line once: runs of a task read the same files, too far apart for gzip to notice.

    A page is the steps from each of its lines' numbers to the next, which are mostly 1.
    """
    lines: dict[str, int] = {}
    steps = {}
    for path, content in pages.items():
        numbers = [lines.setdefault(line, len(lines)) for line in content().decode().split("\n")]
        steps[path] = [b - a for a, b in pairwise([0, *numbers])]
    return packed({"lines": list(lines), "pages": steps})
