"""The folder that `graphbench build` writes: replaced whole or not at all, and only if it is ours."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from graphbench.model.errors import GraphbenchError, WrongCallError

MARKER = ".graphbench-site"
_SCRATCH = ".graphbench-"
# Earlier releases named it by eight random characters.
_SCRATCH_NAME = re.compile(r"\.graphbench-(\d+-\d+|[a-z0-9_]{8})")
_MARKER_TEXT = "Made by `graphbench build`, which replaces everything here whose name has no leading dot.\n"


@contextlib.contextmanager
def staged_output(out: Path, *, study: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents replace those of `out` if the block succeeds.

    The folder `out` itself stays, and so do its hidden entries, as with `mkdocs build`: it may be a mount
    point, a server's root or a checkout of the pages branch.
    """
    out = out.resolve()
    _refuse_foreign(out, study.resolve())
    made = not out.exists()
    # Inside `out`, so that moving files in is a rename on one file system.
    scratch = out / _scratch_name(os.getpid())
    try:
        out.mkdir(parents=True, exist_ok=True)
        _clear_killed_builds(out)
        (scratch / "new").mkdir(parents=True)
        yield scratch / "new"
        (out / MARKER).write_text(_MARKER_TEXT, encoding="utf-8")
        _swap(out, scratch)
    except OSError as error:
        raise GraphbenchError(
            f"The site could not be written: {error.strerror or error}",
            path=error.filename or out,
            remedy="Give --out a folder that you can write to, on a disk with room.",
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if made and not (out / MARKER).exists():
            shutil.rmtree(out, ignore_errors=True)


def _refuse_foreign(out: Path, study: Path) -> None:
    if out.is_relative_to(study) or study.is_relative_to(out):
        raise WrongCallError(
            "The output folder is inside the study, or contains it",
            path=out,
            remedy="Give --out a folder of its own.",
        )
    if out.exists() and not out.is_dir():
        raise WrongCallError("This is a file, not a folder", path=out, remedy="Give --out a folder.")
    if out.is_dir() and not (out / MARKER).is_file() and _visible(out):
        raise WrongCallError(
            "This folder holds files that graphbench did not make, and building would delete them",
            path=out,
            remedy="Give --out a new or empty folder.",
        )


def _scratch_name(pid: int) -> str:
    """With the time at which the process started, since ids are used again."""
    return f"{_SCRATCH}{pid}-{psutil.Process(pid).create_time():.0f}"


def _is_in_use(scratch: Path) -> bool:
    try:
        pid = int(scratch.name.removeprefix(_SCRATCH).partition("-")[0])
        return scratch.name == _scratch_name(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (ValueError, OverflowError, psutil.Error):
        return False


def _clear_killed_builds(out: Path) -> None:
    for scratch in out.iterdir():
        if _SCRATCH_NAME.fullmatch(scratch.name) and scratch.is_dir() and not _is_in_use(scratch):
            if (scratch / "replaced").is_dir() and (scratch / "new").is_dir():  # It died while moving in.
                _move_in(out, scratch, _visible(scratch / "new"))
            shutil.rmtree(scratch)


def _swap(out: Path, scratch: Path) -> None:
    """Takes a few renames, and the old site's entries go one by one as their successors arrive."""
    entries = _visible(scratch / "new")
    stale = [entry for entry in _visible(out) if not (scratch / "new" / entry.name).exists()]
    (scratch / "replaced").mkdir()
    try:
        _move_in(out, scratch, entries)
        for entry in stale:
            entry.rename(scratch / "replaced" / entry.name)
    except BaseException:
        for entry in entries:
            if not entry.exists():
                (out / entry.name).rename(entry)
        for entry in _visible(scratch / "replaced"):
            entry.rename(out / entry.name)
        raise


def _move_in(out: Path, scratch: Path, entries: list[Path]) -> None:
    for entry in entries:
        if os.path.lexists(out / entry.name):
            (out / entry.name).rename(scratch / "replaced" / entry.name)
        entry.rename(out / entry.name)


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
