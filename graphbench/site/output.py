"""The folder that `graphbench build` writes: replaced whole or not at all, and only if it is ours."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from graphbench.model.errors import GraphbenchError, WrongCallError

MARKER = ".graphbench-site"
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
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Inside `out`, so that moving files in is a rename on one file system.
        with tempfile.TemporaryDirectory(prefix=".graphbench-", dir=out) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            (out / MARKER).write_text(_MARKER_TEXT, encoding="utf-8")
            _swap(out, new, old)
    except OSError as error:
        raise GraphbenchError(
            f"The site could not be written: {error.strerror or error}",
            path=error.filename or out,
            remedy="Give --out a folder that you can write to, on a disk with room.",
        ) from error
    finally:
        if made and not (out / MARKER).exists():
            shutil.rmtree(out, ignore_errors=True)


def _refuse_foreign(out: Path, study: Path) -> None:
    if out.is_relative_to(study) or study.is_relative_to(out):
        raise WrongCallError(
            "The site's folder and the study overlap, and a build never writes into a study",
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


def _swap(out: Path, new: Path, old: Path) -> None:
    moves = [(entry, old / entry.name) for entry in _visible(out)]
    moves += [(entry, out / entry.name) for entry in _visible(new)]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
