"""Making and applying diffs with git, in a repository of our own that no setting of anyone else's reaches."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from graphbench.harness.planning.corpus import Changes, File, source_names
from graphbench.store.git import git
from graphbench.text import decode

_MODES = {"file": b"100644", "program": b"100755", "link": b"120000"}
_REPOSITORY = {
    "HEAD": "ref: refs/heads/none\n",
    "config": """\
[core]
repositoryformatversion = 0
excludesFile = /dev/null
quotePath = false
fsync = none
[pack]
compression = 0
[fastimport]
unpackLimit = 0
""",
    "info/attributes": "* -text -eol -filter -ident -working-tree-encoding !diff\n",
    "info/exclude": "node_modules/\n",
}


class Differ:
    def __init__(self, folder: Path) -> None:
        """`folder` does not exist yet, and is for the caller to remove."""
        self._folder = folder
        for name in ("objects", "refs", "info"):
            (folder / name).mkdir(parents=True)
        for name, text in _REPOSITORY.items():
            (folder / name).write_text(text)
        self._options = (f"--git-dir={folder}", "--work-tree=.")

    def names(self, workspace: Path) -> Iterator[str]:
        """The files that the workspace's own .gitignore files leave in."""
        return source_names(workspace, *self._options)

    def diff(self, before: Mapping[str, File], changes: Changes) -> bytes:
        """As `git diff --binary` writes it."""
        if not changes:
            return b""
        old = _commit("before", {name: before.get(name) for name in changes})
        self._git(self._folder, "fast-import", "--quiet", "--force", stdin=old + _commit("after", changes))
        return self._git(self._folder, "diff-tree", "-r", "-p", "--binary", "before", "after")

    def apply(self, diff: bytes, workspace: Path) -> None:
        """All of it, or nothing and a `GitError`. Git refuses a path that leaves the workspace."""
        if not diff.strip():
            return
        # Only the first line tells how it was saved: the files' own lines may hold any bytes.
        if re.match(rb"[ -~]{2}[^\r\n]*\n", diff) and diff.endswith(b"\n"):
            self._git(workspace, "apply", "--whitespace=nowarn", stdin=diff)
        else:  # an editor or a checkout has changed its encoding or its line ends
            plain = decode(diff).removesuffix("\n") + "\n"
            self._git(workspace, "apply", "--whitespace=nowarn", "--ignore-whitespace", stdin=plain.encode())

    def _git(self, cwd: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        return git(cwd, *self._options, *arguments, stdin=stdin, env=env)


def _commit(branch: str, files: Changes) -> bytes:
    """In the language of `git fast-import`."""
    parts = [b"reset refs/heads/%b\ncommit refs/heads/%b\n" % ((branch.encode(),) * 2)]
    parts.append(b"committer graphbench <> 0 +0000\ndata 0\n")
    for name, file in files.items():
        if file is not None:
            quoted = os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            parts += [b'M %b inline "%b"\ndata %d\n' % (_MODES[file.kind], quoted, len(file.data)), file.data]
    return b"".join(parts) + b"\n"
