"""The one cache: a result is kept for as long as what it was made from stays the same.

It lives in memory and in the temporary folder, so nothing is written near the study and a new process
starts cold.
"""

import os
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Collection, Hashable
from functools import cache, wraps
from pathlib import Path
from typing import Concatenate, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SECOND_NS = 1_000_000_000


class Cache(Generic[T]):
    """For each key, the latest result and its inputs. Inputs of None cannot be told, and match nothing."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[object, T]] = {}

    def get(self, key: Hashable, inputs: object | None, make: Callable[[], T]) -> T:
        known = self._latest.get(_small(key))
        if known is not None and inputs is not None and known[0] == inputs:
            return known[1]
        return self.put(key, inputs, make())

    def put(self, key: Hashable, inputs: object | None, result: T) -> T:
        self._latest[_small(key)] = inputs, result
        return result

    def keep_only(self, keys: Collection[Hashable]) -> None:
        kept = set(map(_small, keys))
        self._latest = {key: entry for key, entry in self._latest.items() if key in kept}


def _small(key: Hashable) -> Hashable:
    """A study has several entries for each run, and they can share one copy of its file's name."""
    return sys.intern(str(key)) if isinstance(key, Path) else key


class OnDisk:
    """A result too large for memory, in a temporary file that lasts as long as this object."""

    def __init__(self, data: bytes) -> None:
        descriptor, name = tempfile.mkstemp(dir=_folder().name)
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with open(descriptor, "wb") as file:
            file.write(data)


@cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="graphbench-cache-")


def signature(path: Path) -> Hashable | None:
    """A value that changes whenever the file does. None when that cannot be promised."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    # A second write within the clock's tick would leave the same timestamps.
    tick_ns = 20_000_000 if stat.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
    if time.time_ns() - stat.st_ctime_ns < tick_ns:
        return None
    # One number and not four, since it is kept several times for each run of a study.
    return hash((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


def file_inputs(path: Path, *others: object) -> object | None:
    """The inputs of a result made from a file. Take them before reading it."""
    state = signature(path)
    return None if state is None else (state, *others)


def file_cached(function: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """Keep each file's latest result. It may depend only on the file and the other arguments."""
    results: Cache[T] = Cache()

    @wraps(function)
    def cached(path: Path, /, *args: P.args, **kwargs: P.kwargs) -> T:
        inputs = file_inputs(path, *args, *kwargs.items())
        return results.get(path, inputs, lambda: function(path, *args, **kwargs))

    return cached
