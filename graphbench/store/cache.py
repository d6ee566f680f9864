"""What is worked out only once.

A result made from a reading is `remembered` on that reading, and goes with it. One that outlasts a reading
is in the `BuildContext`, for as long as what it was made from stays the same. Both are in memory.
"""

import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner")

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


def _small(key: Hashable) -> Hashable:
    """A study has several entries for each run, and they can share one copy of its file's name."""
    return sys.intern(str(key)) if isinstance(key, Path) else key


class BuildContext:
    """All that is kept from one reading of a study for the next: a cache for each kind of result."""

    def __init__(self, *, watches_files: bool = True) -> None:
        self.watches_files = watches_files
        """If not, a file is taken to stay as it was first read."""
        self.caches: defaultdict[Hashable, Cache[Any]] = defaultdict(Cache)

    def get(self, kind: Hashable, key: Hashable, inputs: object | None, make: Callable[[], T]) -> T:
        cache: Cache[T] = self.caches[kind]
        return cache.get(key, inputs, make)

    def forget(self, *kinds: Hashable) -> None:
        """Frees their memory, unless there will be another build."""
        for kind in () if self.watches_files else kinds:
            self.caches.pop(kind, None)


_contexts = [BuildContext()]


def context() -> BuildContext:
    return _contexts[-1]


@contextlib.contextmanager
def single_build() -> Iterator[None]:
    """Within it, each file is looked at once. What it keeps ends with it."""
    _contexts.append(own := BuildContext(watches_files=False))
    try:
        yield
    finally:
        _contexts.remove(own)


def remembered(function: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Like `cached_property`, for a function: its first argument holds the results."""

    @wraps(function)
    def recall(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        results: dict[Hashable, T] = vars(owner).setdefault("_remembered", {})
        key = function, args, *kwargs.items()
        if key not in results:
            results[key] = function(owner, *args, **kwargs)
        return results[key]

    return recall


@lru_cache(maxsize=65536, typed=True)
def shared(value: Hashable) -> Any:
    """One copy of each value: a study has thousands of runs, and few names, hashes and sets of tools."""
    return value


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
    if not context().watches_files:
        return others
    state = signature(path)
    return None if state is None else (state, *others)


def file_cached(function: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """Keep each file's latest result. It may depend only on the file and the other arguments."""

    @wraps(function)
    def cached(path: Path, /, *args: P.args, **kwargs: P.kwargs) -> T:
        inputs = file_inputs(path, *args, *kwargs.items())
        return context().get(cached, path, inputs, lambda: function(path, *args, **kwargs))

    return cached
