"""Working folders that the next build removes, if the one that made them was killed."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

_OWNER = re.compile(r"(\d{1,9})-\d+")


def own_name(pid: int) -> str:
    """With the time at which the process started, since ids are used again."""
    return f"{pid}-{psutil.Process(pid).create_time():.0f}"


def abandoned(parent: Path, prefix: str) -> list[Path]:
    """The folders named `prefix` and an `own_name`, whose process has ended."""
    named = ((path, _OWNER.match(path.name, len(prefix))) for path in parent.glob(f"{prefix}*"))
    return [path for path, owner in named if owner and path.is_dir() and not _lives(owner)]


def _lives(owner: re.Match[str]) -> bool:
    try:
        pid = int(owner[1])
        return owner[0] == own_name(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    prefix = "graphbench-site-"
    for folder in abandoned(Path(tempfile.gettempdir()), prefix):
        shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=f"{prefix}{own_name(os.getpid())}-")


@contextlib.contextmanager
def holding_all_temporary_files() -> Iterator[str]:
    """Such a folder, in which MkDocs then makes its own, like the site that it serves."""
    with temporary_folder() as folder:
        before, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield folder
        finally:
            tempfile.tempdir = before
