"""Finding and reading the corpus of a round, and of each task that has its own."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphbench.harness.planning import clones
from graphbench.harness.planning.corpus import MAX_BYTES, CorpusTooLargeError, File, Snapshot, read_snapshot
from graphbench.harness.planning.past import read_history
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Corpus, is_url
from graphbench.model.words import joined
from graphbench.store import layout
from graphbench.store.git import GitError, git
from graphbench.store.layout import repository_root
from graphbench.store.stored_round import StoredRound


class Source(NamedTuple):
    """Where a snapshot is read from."""

    root: Path
    commit: str | None
    """In full."""
    hidden: tuple[str, ...]
    history: bool


class Corpora:
    """Only the first snapshot and the latest are held, so memory does not grow with the number of tasks."""

    def __init__(self, stored: StoredRound) -> None:
        self._stored = stored
        self._sources: dict[tuple[str, str | None, tuple[str, ...], bool], Source] = {}
        self._held: dict[Source, Snapshot] = {}
        self._digests: dict[Source, str] = {}
        self._blobs: dict[str, File] = {}

    def of(self, task: str | None) -> Snapshot:
        """The task's corpus, or with None the round's."""
        source = self.source(task)
        if source not in self._held:
            for latest in list(self._held)[1:]:
                del self._held[latest]
            self._held[source] = self._read(source, task)
        return self._held[source]

    def digest(self, task: str | None) -> str:
        if (source := self.source(task)) not in self._digests:
            self._digests[source] = self.of(task).digest
        return self._digests[source]

    def source(self, task: str | None) -> Source:
        stored = self._stored
        settings = stored.config.corpus if task is None else stored.corpus_of(task)
        if settings is None:
            raise stored.config_error(
                "there is no corpus, so agents would have no code to work on",
                remedy="Add one to round.yaml, such as `corpus: {path: ../../.., commit: <commit>}`.",
            )
        key = settings.path, settings.commit, settings.exclude, settings.history
        if key not in self._sources:  # once, since a branch can move during a sweep
            root, revision = corpus_folder(stored, settings), settings.commit
            if is_url(settings.path):
                self._fetch(task, settings)
                revision = revision or "HEAD"
            if not root.is_dir():
                cause = f"the corpus {root} is not a folder"
                raise self._error(task, "path", cause, "Give it relative to this file.")
            if root == stored.path:
                cause = "the corpus is the round itself, with its answers"
                raise self._error(task, "path", cause, "Name the code's folder.")
            commit = self._resolve(task, root, revision) if revision else None
            hidden = (*own_folders(stored, root), *settings.exclude)
            self._sources[key] = Source(root, commit, hidden, settings.history)
        return self._sources[key]

    def _fetch(self, task: str | None, settings: Corpus) -> None:
        try:
            clones.fetch(settings.path, settings.commit)
        except (OSError, GitError) as error:
            remedy = "Check that `git clone` works on it without asking for a password."
            raise self._error(task, "path", f"the corpus cannot be fetched ({error})", remedy) from error

    def _read(self, source: Source, task: str | None) -> Snapshot:
        try:
            snapshot = read_snapshot(source.root, source.commit, source.hidden, self._blobs)
            if source.history:
                last = source.commit or self._resolve(task, source.root, "HEAD")
                snapshot = replace(snapshot, history=read_history(source.root, last, source.hidden))
        except (OSError, GitError) as error:
            cause = f"the corpus cannot be read ({error})"
            raise self._error(task, "path", cause, "Fix that, or list the file under `exclude`.") from error
        except CorpusTooLargeError:
            cause = f"the corpus is over the limit of {MAX_BYTES // limits.MIB:,} MiB"
            raise self._error(task, "path", cause, "List its large folders under `exclude`.") from None
        if snapshot.pointers:
            cause = f"the corpus has only a Git LFS pointer for {joined(snapshot.pointers, most=3)}"
            remedy = f"Run `git lfs fetch --all` in {source.root}, or list such files under `exclude`."
            raise self._error(task, "path", cause, remedy)
        if not snapshot.files:
            raise self._error(task, "path", "the corpus has no files", "Check its path and commit.")
        if not source.commit and self._digests.setdefault(source, snapshot.digest) != snapshot.digest:
            cause = "the corpus's files changed while this command ran"
            raise self._error(task, "path", cause, "Undo the change, or pin a commit.")
        return snapshot

    def _resolve(self, task: str | None, root: Path, commit: str) -> str:
        try:
            return resolve_commit(root, commit)
        except GitError as error:
            remedy = "Fetch it (in a shallow clone, `git fetch --unshallow`), or pin another."
            raise self._error(
                task, "commit", f"the corpus has no commit '{commit}' ({error})", remedy
            ) from error

    def _error(self, task: str | None, key: str, cause: str, remedy: str) -> GraphbenchError:
        return corpus_error(self._stored, task, key, cause, remedy)


def corpus_folder(stored: StoredRound, settings: Corpus) -> Path:
    if is_url(settings.path):
        return clones.clone_path(settings.path)
    written = os.path.expanduser(settings.path)
    real = Path(os.path.realpath(stored.path / written))
    # Through a linked study, `..` may mean the folder around the link or the one around its target.
    linked = stored.linked_path and Path(os.path.normpath(stored.linked_path / written)).resolve()
    if not linked or linked == real or not linked.is_dir():
        return real
    in_git = [one for one in (linked, real) if one.is_dir() and (repository_root(one) / ".git").exists()]
    if len(in_git) == 1 or not real.is_dir():
        return in_git[0] if in_git else linked
    cause = f"the study is reached by a symbolic link, so the corpus could be {linked} or {real}"
    raise stored.config_error(cause, "corpus", "path", remedy="Give its full path.")


def corpus_error(stored: StoredRound, task: str | None, key: str, cause: str, remedy: str) -> GraphbenchError:
    """At the key of `corpus`, in the task's file if that sets it, else in round.yaml."""
    if task is not None and getattr(stored.tasks[task].corpus, key, None) is not None:
        return stored.task_sources[task].error(cause, "corpus", key, remedy=remedy)
    return stored.config_error(cause, "corpus", key, remedy=remedy)


def resolve_commit(root: Path, revision: str) -> str:
    return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()


def own_folders(stored: StoredRound, root: Path) -> list[str]:
    """The parts of the corpus that are the study: all of it, or if the corpus lies within, its rounds."""
    study = stored.study_path
    if stored.linked_path and root in (linked := layout.study_of(stored.linked_path)).parents:
        return [linked.relative_to(root).as_posix()]  # commits from before the link have its files there
    benchmarks = layout.benchmark_paths(study)
    for folders in ([study], benchmarks, [*layout.round_paths(stored.path.parent), stored.path]):
        if inside := [folder for folder in folders if root in folder.parents]:
            return [folder.relative_to(root).as_posix() for folder in inside]
    return []
