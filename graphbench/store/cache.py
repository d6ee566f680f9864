"""Remembering what was computed from a file for as long as the file stays the same.

The cache lives in memory, so nothing is written near the study and a new process starts cold.
"""

import os
import time
from collections.abc import Callable, Hashable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SECOND_NS = 1_000_000_000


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
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def file_cached(function: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """Keep each file's latest result. It may depend only on the file and the other arguments."""
    results: dict[Path, tuple[Hashable, T]] = {}

    @wraps(function)
    def cached(path: Path, /, *args: P.args, **kwargs: P.kwargs) -> T:
        state = signature(path)
        key = (state, args, tuple(kwargs.items()))
        known = results.get(path)
        if known is not None and known[0] == key:
            return known[1]
        result = function(path, *args, **kwargs)
        if state is not None:
            results[path] = key, result
        return result

    return cached
