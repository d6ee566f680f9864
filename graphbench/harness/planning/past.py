"""A workspace's `.git`: the history up to its commit, with nothing later and nothing that is hidden."""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphbench.harness.planning.corpus import MAX_BYTES, CorpusTooLargeError, File, walk
from graphbench.store.git import git

_BRANCH = "refs/heads/main"


def read_history(root: Path, commit: str, hidden: Sequence[str]) -> dict[str, File]:
    """Commits keep their ids, unless the corpus is a subfolder or something hidden was ever committed."""
    said = git(root, "rev-parse", "--absolute-git-dir", "--show-object-format", "--show-prefix")
    source, form, prefix, *_ = os.fsdecode(said).split("\n")
    paths = [f"{name.strip('/')}{inside}" for name in hidden for inside in ("", "/*")]
    with tempfile.TemporaryDirectory(prefix="graphbench-history-") as temporary:
        copy = _copy(source, commit, form, Path(temporary, "whole"))
        if prefix or (paths and git(root, "rev-list", "-1", "--full-history", commit, "--", *paths)):
            kept = [f":(literal){prefix or '.'}", *(f":(exclude){prefix}{path}" for path in paths)]
            stream = _git(copy, "fast-export", "--no-data", "--reencode=yes", _BRANCH, "--", *kept)
            _git(copy, "fast-import", "--quiet", "--force", stdin=b"".join(_moved_up(stream, prefix)))
            # A copy of the new branch leaves behind the files that only the old one had.
            copy = _copy(str(copy), _BRANCH, form, Path(temporary, "filtered"))
        _git(copy, "read-tree", "HEAD")
        files = {f".git/{name}": copy / ".git" / name for name in sorted(walk(copy / ".git"))}
        if sum(map(os.path.getsize, files.values())) > MAX_BYTES:
            raise CorpusTooLargeError
        return {name: File("file", path.read_bytes()) for name, path in files.items()}


def _copy(source: str, revision: str, form: str, folder: Path) -> Path:
    options = ["--template=", "--initial-branch=main", f"--object-format={form}"]
    _git(folder.parent, "init", *options, folder.name)
    options = ["--no-tags", "--update-shallow", "--update-head-ok", "--keep", "--no-write-fetch-head"]
    _git(folder, "fetch", "--quiet", "--no-auto-gc", *options, source, f"{revision}:{_BRANCH}")
    return folder


def _moved_up(stream: bytes, prefix: str) -> Iterator[bytes]:
    """What `git fast-export` wrote, with this folder as the top."""
    lines, path = io.BytesIO(stream), re.compile(rb'^((?:M \d+ \w+|D) "?)' + re.escape(os.fsencode(prefix)))
    for line in lines:
        yield line + lines.read(int(line[5:])) if line.startswith(b"data ") else path.sub(rb"\1", line)


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Without the user's settings, and without a log that would say where the repository came from."""
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ("-c", "core.logAllRefUpdates=false", "-c", "core.quotePath=false")
    return git(folder, *settings, *arguments, stdin=stdin, env=env)
