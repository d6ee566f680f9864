"""The files that an agent sees: read once, and written afresh for every run."""

import fnmatch
import io
import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from graphbench.model import hashes, limits
from graphbench.store import layout
from graphbench.store.git import GitError, git
from graphbench.store.rounds import StoredRound

MAX_BYTES = 2048 * limits.MIB
_HISTORY = frozenset({".git", ".hg", ".svn", ".jj"})
_SITE_ASSETS = "assets/graphbench"
# Folders known by a file in them: a virtual environment, a cache, and a built site.
_NOT_SOURCE = ("pyvenv.cfg", "CACHEDIR.TAG", _SITE_ASSETS)
_GIT_KINDS: dict[str, "Kind"] = {"100755": "program", "120000": "link"}

Kind = Literal["file", "program", "link"]


class File(NamedTuple):
    kind: Kind
    data: bytes


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, File]
    """By relative path, in order."""
    commit: str | None = None
    left_out: tuple[str, ...] = ()
    """Submodules, and links that lead out of the corpus."""

    @cached_property
    def digest(self) -> str:
        return hashes.corpus_hash(self.files)

    def write(self, folder: Path) -> None:
        for parent in sorted({"", *map(posixpath.dirname, self.files)}):
            os.makedirs(os.path.join(folder, parent), exist_ok=True)
        for name, (kind, data) in self.files.items():
            path = os.path.join(folder, name)
            if kind == "link":
                os.symlink(os.fsdecode(data), path)
                continue
            with open(path, "xb") as file:
                file.write(data)
            if kind == "program":
                os.chmod(path, 0o755)


def corpus_folder(stored: StoredRound) -> Path:
    if stored.config.corpus is None:
        raise stored.config_error(
            "there is no corpus, so agents would have no code to work on",
            remedy="Add one to round.yaml, such as `corpus: {path: ../../.., commit: <commit>}`.",
        )
    folder = Path(os.path.realpath(stored.path / os.path.expanduser(stored.config.corpus.path)))
    if not folder.is_dir():
        raise stored.config_error(
            f"the corpus {folder} is not a folder", "corpus", "path", remedy="Give it relative to round.yaml."
        )
    return folder


def own_folders(stored: StoredRound, root: Path) -> list[str]:
    """The parts of the corpus that are the study: all of it, or if the corpus lies within, its rounds."""
    study = stored.study_path
    benchmarks = layout.benchmark_paths(study)
    for folders in ([study], benchmarks, [*layout.round_paths(stored.path.parent), stored.path]):
        if inside := [folder for folder in folders if root in folder.parents]:
            return [folder.relative_to(root).as_posix() for folder in inside]
    if root == stored.path:
        raise stored.config_error(
            "the corpus is the round itself, with its answers",
            "corpus",
            "path",
            remedy="Name the code's folder.",
        )
    return []


def read_corpus(stored: StoredRound) -> Snapshot:
    """The pinned commit, or the folder as it is, without the study and without history."""
    root = corpus_folder(stored)
    settings = stored.config.corpus
    assert settings is not None
    hidden = [*own_folders(stored, root), *map(posixpath.normpath, settings.exclude)]
    patterns = [
        spelling for pattern in hidden for spelling in (pattern.strip("/"), f"{pattern.strip('/')}/*")
    ]
    prefixes = tuple(f"{folder}/" for folder in hidden)

    def wanted(name: str) -> bool:
        parts = set(name.lower().split("/"))
        if parts & {*_HISTORY, ".."} or name.startswith(prefixes):
            return False
        return not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

    try:
        commit = _resolve(stored, root, settings.commit) if settings.commit else None
        found = dict(_from_commit(root, commit, wanted) if commit else _from_folder(root, wanted))
    except (OSError, GitError) as error:
        raise stored.config_error(
            f"the corpus cannot be read ({error})", "corpus", remedy="Mend that, or list it under `exclude`."
        ) from error
    except _TooLargeError:
        raise stored.config_error(
            f"the corpus is over the limit of {MAX_BYTES // limits.MIB:,} MiB",
            "corpus",
            remedy="List its large folders under `exclude`.",
        ) from None
    sites = _built_sites(found)
    found = {name: file for name, file in found.items() if not name.startswith(sites)}
    files = {name: file for name, file in sorted(found.items()) if file and not _leads_out(name, file)}
    if not files:
        raise stored.config_error("the corpus has no files", "corpus", remedy="Check its path and commit.")
    return Snapshot(files, commit, tuple(sorted(found.keys() - files.keys())))


class _TooLargeError(Exception):
    pass


def _resolve(stored: StoredRound, root: Path, commit: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}").decode().strip()
    except GitError as error:
        raise stored.config_error(
            f"the corpus has no commit '{commit}' ({error})",
            "corpus",
            "commit",
            remedy="Fetch it (in a shallow clone, `git fetch --unshallow`), or pin another.",
        ) from error


def _from_commit(root: Path, commit: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, File | None]]:
    # Not `git archive`, which drops and rewrites files as .gitattributes tells it.
    blobs = []
    for entry in git(root, "ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
        details, _, name = os.fsdecode(entry).partition("\t")
        mode, kind, identity, length = details.split()
        if wanted(name) and kind == "blob":
            blobs.append((name, mode, identity, int(length)))
        elif wanted(name):
            yield name, None
    if sum(size for *_, size in blobs) > MAX_BYTES:
        raise _TooLargeError
    request = "".join(f"{identity}\n" for _, _, identity, _ in blobs).encode()
    contents = io.BytesIO(git(root, "cat-file", "--batch", stdin=request))
    for name, mode, _, size in blobs:
        contents.readline()
        yield name, File(_GIT_KINDS.get(mode, "file"), contents.read(size + 1)[:-1])


def _from_folder(root: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, File | None]]:
    size = 0
    for path in _paths(root):
        name = path.relative_to(root).as_posix()
        if not wanted(name) or not os.path.lexists(path):  # git also lists deleted files
            continue
        status = path.lstat()
        size += status.st_size
        if size > MAX_BYTES:
            raise _TooLargeError
        if stat.S_ISLNK(status.st_mode):
            yield name, File("link", os.fsencode(os.readlink(path)))
        elif stat.S_ISREG(status.st_mode):
            yield name, File("program" if status.st_mode & stat.S_IXUSR else "file", path.read_bytes())


def _paths(folder: Path) -> Iterator[Path]:
    """In a repository, what git does not ignore. Elsewhere, everything."""
    try:
        listing = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GitError:
        listing = b""
    names = [PurePosixPath(os.fsdecode(name)) for name in listing.split(b"\0")[:-1] if name != b"./"]
    if not names:
        yield from _walk(folder)
    generated = {top for top in {name.parts[0] for name in names} if _is_generated(folder / top)}
    for name in names:
        if name.parts[0] not in generated and "__pycache__" not in name.parts:
            path = folder / name
            yield from _paths(path) if path.is_dir() and not path.is_symlink() else [path]


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_symlink() or not path.is_dir():
            yield path
        elif path.name not in _HISTORY and not _is_generated(path):
            yield from _walk(path)


def _is_generated(folder: Path) -> bool:
    return folder.name == "__pycache__" or any(os.path.exists(folder / sign) for sign in _NOT_SOURCE)


def _built_sites(names: Iterable[str]) -> tuple[str, ...]:
    """A study's site shows its answers, and some projects commit theirs to publish it."""
    splits = (name.partition(f"/{_SITE_ASSETS}/") for name in names)
    return tuple({f"{site}/" for site, is_asset, _ in splits if is_asset})


def _leads_out(name: str, file: File) -> bool:
    if file.kind != "link":
        return False
    target = posixpath.normpath(posixpath.join(posixpath.dirname(name), os.fsdecode(file.data)))
    return target.split("/")[0] in ("", "..")
