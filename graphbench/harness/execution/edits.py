"""What an agent changed in its workspace."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from graphbench.harness.execution.diffs import Differ
from graphbench.harness.planning.corpus import File, Snapshot, read_file
from graphbench.harness.processes.evidence import Keys
from graphbench.model import limits
from graphbench.model.words import joined
from graphbench.store.git import GitError

_KEPT_BYTES = 4 * limits.DIFF_BYTES
"""How much of what a setup made, and of what an agent wrote, is held in memory to be compared."""
_HEADER_BYTES = 400


@dataclass(frozen=True)
class Edits:
    diff: bytes | None = None
    omitted: tuple[str, ...] = ()
    """Changed files that are not in the diff, being too large, unreadable, or binary with a secret."""
    problem: str | None = None
    """Why the diff is absent or not whole."""


class Baseline:
    """A workspace as the agent finds it: the corpus, and whatever a setup added that git would not ignore."""

    def __init__(self, workspace: Path, corpus: Snapshot, differ: Differ) -> None:
        self._workspace, self._corpus, self._differ = workspace, corpus, differ
        self._files: dict[str, File] = {}
        self._not_kept: dict[str, tuple[int, int]] = {}
        room = _KEPT_BYTES
        for name, status in self._listing(set(corpus.files)).items():
            original = corpus.files.get(name)
            if original and self._holds(name, status, original):
                self._files[name] = original
            elif status.st_size <= room and (file := self._read(name)):
                self._files[name], room = file, room - status.st_size
            else:
                self._not_kept[name] = _stamp(status)

    def edits(self, keys: Keys) -> Edits:
        try:
            diff, omitted = self._compare(keys)
        except (OSError, GitError) as error:  # the run is paid for, and is kept without its diff
            return Edits(problem=f"the diff cannot be made ({getattr(error, 'strerror', error)})")
        names = keys.in_names(tuple(os.fsencode(name).decode(errors="replace") for name in sorted(omitted)))
        why = f"a diff holds at most {limits.DIFF_BYTES // limits.MIB} MiB, only files that can be read"
        why += ", and no binary file with a secret in it"
        return Edits(diff, names, f"the diff leaves out {joined(names, most=3)}: {why}" if names else None)

    def _compare(self, keys: Keys) -> tuple[bytes, set[str]]:
        """The smallest changes first, up to the limit of a diff."""
        now = self._listing({*self._files, *self._not_kept})
        omitted = {
            name for name, was in self._not_kept.items() if name not in now or _stamp(now[name]) != was
        }
        sizes = {}
        for name in {*now, *self._files} - self._not_kept.keys():
            before, status = self._files.get(name), now.get(name)
            if not (before and status and self._holds(name, status, before)):
                sizes[name] = (
                    _HEADER_BYTES + len(before.data if before else "") + (status.st_size if status else 0)
                )
        # A small edit to a large file gives a small diff, so more is tried than is sure to fit.
        for room in (_KEPT_BYTES, limits.DIFF_BYTES // 2):
            old: dict[str, File] = {}
            changes: dict[str, File | None] = {}
            left_out = set(sizes)
            for name in sorted(sizes, key=lambda name: (sizes[name], name)):
                if (room := room - sizes[name]) < 0:
                    break
                is_small = name in self._files or sizes[name] <= limits.DIFF_BYTES
                file = self._read(name) if name in now and is_small else None
                before, after = (self._shown(name, one, keys) for one in (self._files.get(name), file))
                if (before or name not in self._files) and (after or name not in now):
                    left_out.remove(name)
                    path = os.fsencode(name)
                    shown = os.fsdecode(keys.in_file(path, path * (name in self._corpus.files)) or path)
                    old |= {shown: before} if before else {}
                    changes[shown] = after
            if len(diff := self._differ.diff(old, changes)) <= limits.DIFF_BYTES:
                break
        return diff, omitted | left_out

    def _shown(self, name: str, file: File | None, keys: Keys) -> File | None:
        """Keys are hidden before git compares, so that the diff holds together. None if they cannot be."""
        original = self._corpus.files.get(name)
        data = file and keys.in_file(file.data, original.data if original else b"")
        return None if file is None or data is None else File(file.kind, data)

    def _listing(self, tracked: set[str]) -> dict[str, os.stat_result]:
        """`tracked` files count even where they are ignored, unless a link has taken their folder's place."""
        names = set(self._differ.names(self._workspace)) if self._workspace.is_dir() else set()
        for name in tracked - names:
            path = self._workspace / name
            if os.path.lexists(path) and path.parent.resolve() == path.parent:
                names.add(name)
        found = {name: os.lstat(f"{self._workspace}/{name}") for name in sorted(names)}
        return {
            name: one for name, one in found.items() if stat.S_ISREG(one.st_mode) or stat.S_ISLNK(one.st_mode)
        }

    def _holds(self, name: str, status: os.stat_result, file: File) -> bool:
        return status.st_size == len(file.data) and self._read(name) == file

    def _read(self, name: str) -> File | None:
        try:
            return read_file(f"{self._workspace}/{name}")
        except OSError:
            return None


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_ctime_ns
