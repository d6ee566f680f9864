"""The commits of a repository, newest first."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from graphbench.store.git import git

_PAGE = 500
# They name people, and say nothing of the change.
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Cc): .*\n?", re.MULTILINE | re.IGNORECASE)
_MERGE_LINE = re.compile(
    r"\AMerge (?:pull request #\d+(?: from \S+)?:?|(?:remote-tracking )?branch .*|tag .*)\s*"
)


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    message: str
    paths: tuple[str, ...]
    """What it changes below the folder that was asked about. For a merge, against its first parent."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def count_commits(root: Path, revisions: str) -> int:
    return int(git(root, "rev-list", "--count", revisions, "--"))


def read_commits(root: Path, revisions: str) -> Iterator[Commit]:
    """A page at a time, since a few tasks are often wanted from a long history."""
    ids = git(root, "rev-list", revisions, "--").split()
    options = ["--no-walk=unsorted", "--stdin", "-z", "--name-only", "--no-renames", "--relative"]
    options += ["--diff-merges=first-parent"]
    settings = ("--no-show-signature", "--encoding=UTF-8", "--format=%x00%x00%H %P%x00%B")
    for start in range(0, len(ids), _PAGE):
        page = git(root, "log", *options, *settings, stdin=b"\n".join(ids[start : start + _PAGE]) + b"\n")
        for entry in re.split(rb"\0\0(?=[0-9a-f]{40,64} )", page)[1:]:
            ids_line, message, *paths = entry.split(b"\0")
            own, *parents = ids_line.decode().split()
            text = _TRAILER.sub("", message.decode(errors="replace").replace("\r\n", "\n")).strip()
            names = (os.fsdecode(path.removeprefix(b"\n")) for path in paths)
            yield Commit(own, tuple(parents), text, tuple(filter(None, names)))


def merged_by(root: Path, merge: Commit) -> Iterator[Commit]:
    """The commits that it brings in."""
    return (one for one in read_commits(root, f"{merge.parents[0]}..{merge.id}") if one.id != merge.id)


def described(root: Path, merge: Commit) -> Commit:
    """With its pull request's title as the message, or else the messages of its commits."""
    messages = (one.message for one in merged_by(root, merge) if len(one.parents) == 1)
    return replace(merge, message=_MERGE_LINE.sub("", merge.message) or "\n\n".join(reversed([*messages])))


def is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
