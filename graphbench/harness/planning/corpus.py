"""The files that an agent sees: read from a commit or a folder, and written afresh for every run."""

import fnmatch
import io
import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from graphbench.model import hashes, limits
from graphbench.store.git import GitError, ask_git, git

MAX_BYTES = 2048 * limits.MIB
_HISTORY = frozenset({".git", ".hg", ".svn", ".jj"})
_SITE_ASSETS = "assets/graphbench"
# Folders known by a file in them: a virtual environment, a cache, and a built site.
_NOT_SOURCE = ("pyvenv.cfg", "CACHEDIR.TAG", _SITE_ASSETS)
_LFS_POINTER = re.compile(rb"version https://git-lfs\S*\r?\n(?:ext-.*\n)*oid sha256:((\w\w)(\w\w)\w{60})")
_GIT_KINDS: dict[str, "Kind"] = {"100755": "program", "120000": "link"}

Kind = Literal["file", "program", "link"]


class File(NamedTuple):
    kind: Kind
    data: bytes

    def write(self, path: Path | str) -> None:
        """Nothing may be there yet."""
        if self.kind == "link":
            os.symlink(os.fsdecode(self.data), path)
            return
        # No file object: making one for each file of each run costs as much as a small file's write.
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            left = memoryview(self.data)
            while left:
                left = left[os.write(descriptor, left) :]
        finally:
            os.close(descriptor)
        if self.kind == "program":
            os.chmod(path, 0o755)


Changes = Mapping[str, File | None]
"""By path: the file as it is now, or None if it is gone."""


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, File]
    """By relative path, in order."""
    commit: str | None = None
    left_out: tuple[str, ...] = ()
    """Submodules, and links that lead out of the corpus."""
    pointers: tuple[str, ...] = ()
    """Git LFS files whose content has not been fetched. They are not among the files."""
    history: Mapping[str, File] = field(default_factory=dict)
    """The files of `.git`. They are apart, since no diff or check is about them."""

    @cached_property
    def digest(self) -> str:
        # Git does not always pack one history into the same bytes, but its newest commit names it.
        tip = {name: file for name, file in self.history.items() if name.startswith(".git/refs/")}
        return hashes.corpus_hash({**self.files, **tip})

    def changes_since(self, earlier: "Snapshot") -> Changes:
        old, new = ({**one.files, **one.history} for one in (earlier, self))
        changed = {name: file for name, file in new.items() if old.get(name) != file}
        return changed | dict.fromkeys(old.keys() - new.keys())

    def changed_by(self, changes: Changes) -> "Snapshot":
        if not changes:
            return self
        both = {**self.files, **self.history, **changes}
        files = {name: file for name in sorted(both) if (file := both[name])}
        history = {name: files.pop(name) for name in list(files) if name.startswith(".git/")}
        return Snapshot(files, history=history)

    def write(self, folder: Path) -> None:
        files = {**self.files, **self.history}
        for parent in sorted({"", *map(posixpath.dirname, files)}):
            os.makedirs(os.path.join(folder, parent), exist_ok=True)
        for name, file in files.items():
            file.write(f"{folder}/{name}")


class CorpusTooLargeError(Exception):
    pass


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a path is one of these, matches one as a pattern, or lies in a folder that does."""
    names = [posixpath.normpath(pattern).strip("/") for pattern in patterns]
    spellings = [re.escape(f"{name}/") for name in names]
    spellings += [fnmatch.translate(spelling) for name in names for spelling in (name, f"{name}/*")]
    expression = re.compile("|".join(spellings) or "(?!)")
    return lambda path: expression.match(path) is not None


def read_snapshot(root: Path, commit: str | None, hidden: Sequence[str], blobs: dict[str, File]) -> Snapshot:
    """A commit, or the folder as it is, without history and without what `hidden` matches.

    `blobs` holds the files of the commit that was read last, and is updated. Two commits of a repository
    have most files in common, so these are neither read nor kept in memory twice.
    """
    is_hidden = matcher(hidden)

    def wanted(name: str) -> bool:
        return (
            _HISTORY.isdisjoint(parts := name.lower().split("/"))
            and ".." not in parts
            and not is_hidden(name)
        )

    found = _from_commit(root, commit, wanted, blobs) if commit else _from_folder(root, wanted)
    sites = _built_sites(found)
    found = {name: file for name, file in found.items() if not name.startswith(sites)}
    files = {name: file for name, file in sorted(found.items()) if file and not _leads_out(name, file)}
    left_out, large = tuple(sorted(found.keys() - files.keys())), _lfs_files(root, files)
    files = {name: whole for name, file in files.items() if (whole := large.get(name, file))}
    return Snapshot(files, commit, left_out, tuple(name for name, file in large.items() if file is None))


def _lfs_files(root: Path, files: Mapping[str, File]) -> dict[str, File | None]:
    """For each Git LFS pointer, its file from the repository's store, or None if that lacks it."""
    pointers = {name: match for name, file in files.items() if (match := _LFS_POINTER.match(file.data))}
    if not pointers or not (store := ask_git(root, "rev-parse", "--git-common-dir")):
        return {}
    # Without the attribute it is an ordinary file, such as a test's sample of a pointer.
    if not any(b"filter=lfs" in file.data for name, file in files.items() if name.endswith(".gitattributes")):
        said = git(root, "check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(pointers)))
        pointers = {
            name: one for name, one in pointers.items() if os.fsencode(f"{name}\0filter\0lfs") in said
        }
    paths = {
        name: root.joinpath(store, "lfs/objects", *map(os.fsdecode, match.group(2, 3, 1)))
        for name, match in pointers.items()
    }
    fetched = {name: path for name, path in paths.items() if path.is_file()}
    if sum(path.stat().st_size for path in fetched.values()) > MAX_BYTES:
        raise CorpusTooLargeError
    return {
        name: File(files[name].kind, path.read_bytes()) if name in fetched else None
        for name, path in paths.items()
    }


def _from_commit(
    root: Path, commit: str, wanted: Callable[[str], bool], blobs: dict[str, File]
) -> Mapping[str, File | None]:
    # Not `git archive`, which drops and rewrites files as .gitattributes tells it.
    listing = os.fsdecode(git(root, "ls-tree", "-r", "-z", "--long", commit)).split("\0")[:-1]
    entries = {name: details for details, _, name in (one.partition("\t") for one in listing) if wanted(name)}
    parts = {details: words for details in entries.values() if (words := details.split())[1] == "blob"}
    if sum(int(parts[details][3]) for details in entries.values() if details in parts) > MAX_BYTES:
        raise CorpusTooLargeError
    for details in blobs.keys() - parts.keys():
        del blobs[details]
    if new := {details: words for details, words in parts.items() if details not in blobs}:
        request = "".join(f"{identity}\n" for _, _, identity, _ in new.values()).encode()
        contents = io.BytesIO(git(root, "cat-file", "--batch", stdin=request))
        for details, (mode, _, _, size) in new.items():
            contents.readline()
            blobs[details] = File(_GIT_KINDS.get(mode, "file"), contents.read(int(size) + 1)[:-1])
    return {name: blobs.get(details) for name, details in entries.items()}


def _from_folder(root: Path, wanted: Callable[[str], bool]) -> Mapping[str, File | None]:
    found, size = {}, 0
    for name in source_names(root):
        if wanted(name) and os.path.lexists(root / name):  # git also lists deleted files
            size += os.lstat(root / name).st_size
            if size > MAX_BYTES:
                raise CorpusTooLargeError
            if file := read_file(root / name):
                found[name] = file
    return found


def read_file(path: Path | str) -> File | None:
    """None for a folder, a pipe or a socket."""
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return File("link", os.fsencode(os.readlink(path)))
    if not stat.S_ISREG(mode):
        return None
    with open(path, "rb") as file:
        return File("program" if mode & stat.S_IXUSR else "file", file.read())


def source_names(folder: Path, *git_options: str) -> Iterator[str]:
    """In a repository, the files that git does not ignore. Elsewhere, all that are not generated."""
    try:
        listing = git(folder, *git_options, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GitError:
        listing = b""
    names = [name.rstrip("/") for name in os.fsdecode(listing).split("\0")[:-1] if name != "./"]
    if not names:
        yield from walk(folder, skip=lambda path: path.name in _HISTORY or _is_generated(path))
    generated = {top for top in {name.partition("/")[0] for name in names} if _is_generated(folder / top)}
    for name in names:
        if name.partition("/")[0] in generated or "__pycache__" in name.split("/"):
            continue
        if os.path.isdir(path := os.path.join(folder, name)) and not os.path.islink(path):
            yield from (f"{name}/{inner}" for inner in source_names(folder / name, *git_options))
        else:
            yield name


def walk(folder: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[str]:
    """The files and links below a folder. No link is followed, nor a path too long to open."""
    longest = os.pathconf(folder, "PC_PATH_MAX")
    waiting = [""]  # no recursion: an agent's loop can nest folders deeper than Python's stack
    while waiting:
        inner = waiting.pop()
        for entry in list(os.scandir(folder / inner)):
            if len(os.fsencode(entry.path)) >= longest:
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield inner + entry.name
            elif not skip(Path(entry.path)):
                waiting.append(f"{inner}{entry.name}/")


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
