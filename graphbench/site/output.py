"""The folder that `graphbench build` writes: our files are replaced all or none, and others stay."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.site.scratch import abandoned, own_name

MARKER = ".graphbench-site"
"""Lists the files that the last build wrote. An entry that ends in `/` is a whole folder."""
_SCRATCH = ".graphbench-"
# The marker of version 0.1.0 has no list.
_ALWAYS_WRITTEN = [
    *("404.html", "index.html", "sitemap.xml", "assets/images/favicon.png", "benchmarks/", "search/"),
    *(f"assets/{name}/" for name in ("graphbench", "javascripts", "stylesheets")),
]


@contextlib.contextmanager
def staged_output(out: Path, *, study: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents replace the last build's in `out` if the block succeeds.

    The folder `out` itself stays, and so do its hidden entries, as with `mkdocs build`: it may be a mount
    point, a server's root or a checkout of the pages branch.
    """
    out = out.resolve()
    _refuse_foreign(out, study.resolve())
    made = not out.exists()
    # Inside `out`, so that moving files in is a rename on one file system.
    scratch = out / f"{_SCRATCH}{own_name(os.getpid())}"
    try:
        out.mkdir(parents=True, exist_ok=True)
        _clear_killed_builds(out)
        (scratch / "new").mkdir(parents=True)
        yield scratch / "new"
        before, now = _written(out), {path for path in _entries(scratch / "new") if not path.endswith("/")}
        _carry_over(out, scratch / "new", before, now)
        _note(out, scratch, before | now)  # Whenever it is killed, each of our files is listed.
        _swap(out, scratch, {path.partition("/")[0] for path in before})
        _note(out, scratch, now)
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
            "This folder holds files, and no site that graphbench built",
            path=out,
            remedy="Give --out a new or empty folder.",
        )


def _written(out: Path) -> set[str]:
    try:
        return set(json.loads((out / MARKER).read_bytes()))
    except FileNotFoundError:
        return set()
    except ValueError:
        return set(_ALWAYS_WRITTEN)


def _note(out: Path, scratch: Path, written: set[str]) -> None:
    (scratch / MARKER).write_text(json.dumps(sorted(written), indent=0), encoding="utf-8")
    (scratch / MARKER).replace(out / MARKER)


def _entries(root: Path, folder: str = "") -> Iterator[str]:
    """Files and links, and empty folders with a `/`."""
    with os.scandir(os.path.join(root, folder)) as found:
        names = [entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in found]
    for path in (folder + name for name in names):
        yield from _entries(root, path) if path.endswith("/") else [path]
    yield from [folder] if folder and not names else []


def _carry_over(out: Path, new: Path, before: set[str], now: set[str]) -> None:
    """Copies the user's files into the new site's folders, which are about to take the place of theirs."""
    tops = {path.partition("/")[0] for path in before | now}
    whole = tuple(path for path in before if path.endswith("/"))
    for top in (entry for entry in _visible(out) if entry.name in tops):
        is_folder = top.is_dir() and not top.is_symlink()
        for path in _entries(out, f"{top.name}/") if is_folder else [top.name]:
            if path in before or path.startswith(whole):
                continue
            if path.endswith("/"):
                (new / path).mkdir(parents=True, exist_ok=True)
            elif os.path.lexists(new / path):
                raise GraphbenchError(
                    "The site has a file of this name, and graphbench did not write this one",
                    path=out / path,
                    remedy="Move or rename it, and build again.",
                )
            else:
                (new / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(out / path, new / path, follow_symlinks=False)


def _clear_killed_builds(out: Path) -> None:
    for scratch in abandoned(out, _SCRATCH):
        if (scratch / "replaced").is_dir() and (scratch / "new").is_dir():  # It died while moving in.
            _move_in(out, scratch, _visible(scratch / "new"))
        shutil.rmtree(scratch)


def _swap(out: Path, scratch: Path, old: set[str]) -> None:
    """Takes a few renames, and the `old` site's entries go one by one as their successors arrive."""
    entries = _visible(scratch / "new")
    gone = old - {entry.name for entry in entries}
    stale = [entry for entry in _visible(out) if entry.name in gone]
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
