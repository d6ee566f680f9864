"""Undoing what an agent did to the tests and to their runner, and putting the hidden files in."""

import os
import posixpath
import shutil
from collections.abc import Mapping
from pathlib import Path

from graphbench.grading import runner_settings
from graphbench.harness.planning.corpus import File, matcher, read_file, walk
from graphbench.model.task import CmdOracle

_INSTALLED = frozenset({"node_modules", "site-packages", ".git"})


class Restorer:
    """Remembers what `restore` matches, ignored files too, and for named tests their runner's settings."""

    def __init__(self, workspace: Path, oracle: CmdOracle) -> None:
        self._workspace, self._oracle = workspace, oracle
        self._is_listed, self._is_exempt = matcher(oracle.restore), matcher(oracle.no_restore)
        # A project that has one of these is such a module itself.
        absent = (name for name in runner_settings.STAND_INS if not os.path.lexists(workspace / name))
        self._is_stand_in = matcher(absent)
        whole, shared = self._names()
        self._files = {name: file for name in whole if (file := read_file(workspace / name))}
        self._shared = {name: file for name in shared if (file := read_file(workspace / name))}

    def restore(self) -> None:
        whole, shared = self._names()
        for name in whole:
            _clear(self._workspace, name)
        put_files(self._workspace, self._files)
        for name in sorted({*shared, *self._shared}):
            before = self._shared.get(name)
            # To delete the file is to drop the runner's settings.
            now = (read_file(self._workspace / name) if name in shared else None) or File("file", b"")
            if now == before:
                continue
            if "link" in (now.kind, before and before.kind):  # what it leads to could say anything
                _clear(self._workspace, name)
                put_files(self._workspace, {name: before} if before else {})
                continue
            data = runner_settings.with_settings_of(name, before.data if before else b"", now.data)
            if data != now.data:
                put_files(self._workspace, {name: File(now.kind, data)})

    def _names(self) -> tuple[list[str], list[str]]:
        """The files to put back whole, and those of which only the runner's sections are."""
        whole: list[str] = []
        shared: list[str] = []
        is_named = bool(self._oracle.named_tests)
        for name in names_in(self._workspace) if is_named or self._oracle.restore else ():
            if self._is_listed(name):
                whole.append(name)
            elif is_named and _INSTALLED.isdisjoint(name.split("/")) and not self._is_exempt(name):
                if runner_settings.is_own_file(name) or self._is_stand_in(name):
                    whole.append(name)
                elif posixpath.basename(name) in runner_settings.SHARED_FILES:
                    shared.append(name)
        return whole, shared


def names_in(workspace: Path) -> list[str]:
    """An agent may have removed the folder, or put a link in its place."""
    return [] if workspace.is_symlink() or not workspace.is_dir() else list(walk(workspace))


def put_files(workspace: Path, files: Mapping[str, File]) -> None:
    for name, file in files.items():
        file.write(_clear(workspace, name))


def _clear(workspace: Path, name: str) -> Path:
    """Make room for a file, whatever the agent left in the way. No link is followed out of the workspace."""
    path = workspace / name
    for folder in reversed(path.parents[: len(Path(name).parts)]):
        if not (folder.is_dir() and folder.resolve().is_relative_to(workspace)):
            folder.unlink(missing_ok=True)
            folder.mkdir()
        elif not os.access(folder, os.W_OK | os.X_OK):
            folder.chmod(0o755)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    return path
