"""The seals and journals that a study's git history holds, whether or not they are still there."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphbench.store.cache import context
from graphbench.store.git import GitError, ask_git, git
from graphbench.store.layout import FREEZE_FILE, JOURNAL_FILE

_CHANGE = re.compile(rb"(?:([0-9a-f]{7,64})\0\n)?:\d+ \d+ \w+ (\w+) (\w)\0([^\0]+)\0")


@dataclass(frozen=True)
class Committed:
    path: Path
    commit: str
    data: bytes


@dataclass(frozen=True)
class History:
    seals: Sequence[Committed] = ()
    """Every version of each, oldest first."""
    journals: Sequence[Committed] = ()
    """The longest version of each: lines are only ever added."""


def read_history(study: Path) -> History:
    """Of the current branch. Empty outside a repository."""
    head = ask_git(study, "rev-parse", "--verify", "HEAD")
    try:
        return context().get(History, study, head, lambda: _read(study)) if head else History()
    except GitError:
        return History()  # a history that cannot be read proves nothing


def _read(study: Path) -> History:
    versions = list(dict.fromkeys(_versions(study)))
    if not versions:
        return History()
    sizes = {
        blob.decode(): int(size)
        for blob, size in re.findall(rb"(\w+) blob (\d+)", _cat(study, "--batch-check", versions))
    }
    versions = [one for one in versions if one[2] in sizes]
    seals = [one for one in versions if one[0].name == FREEZE_FILE]
    by_size = sorted(versions, key=lambda one: sizes[one[2]])
    journals = list({one[0]: one for one in by_size if one[0].name == JOURNAL_FILE}.values())
    found = list(_contents(study, [*seals, *journals], sizes))
    return History(found[: len(seals)], found[len(seals) :])


_Version = tuple[Path, str, str]
"""A file's path, the commit that wrote it, and its blob."""


def _versions(study: Path) -> Iterator[_Version]:
    options = ["--full-history", "--topo-order", "--reverse", "--root", "--no-renames", "--no-show-signature"]
    output = ["--format=%h", "--raw", "--no-abbrev", "--relative", "--no-color", "-z"]
    names = [f":(glob)**/{name}" for name in (FREEZE_FILE, JOURNAL_FILE)]
    commit = b""
    for first, blob, change, name in _CHANGE.findall(_ask(study, "log", *options, *output, "--", *names)):
        commit = first or commit
        if change != b"D":
            yield study / os.fsdecode(name), commit.decode()[:12], blob.decode()


def _contents(study: Path, versions: Sequence[_Version], sizes: Mapping[str, int]) -> Iterator[Committed]:
    data, end = _cat(study, "--batch", versions), -1
    for path, commit, blob in versions:
        start = data.index(b"\n", end + 1) + 1  # after its header
        end = start + sizes[blob]
        yield Committed(path, commit, data[start:end])


def _cat(study: Path, mode: str, versions: Sequence[_Version]) -> bytes:
    blobs = "".join(f"{blob}\n" for _, _, blob in versions)
    return _ask(study, "cat-file", mode, stdin=blobs.encode())


def _ask(study: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # A partial clone would otherwise fetch old files from the network.
    return git(study, *arguments, stdin=stdin, env={**os.environ, "GIT_NO_LAZY_FETCH": "1"})
