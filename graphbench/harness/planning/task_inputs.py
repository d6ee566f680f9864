"""What a task needs from the study besides its text, read once and sent to whichever machine runs it."""

import posixpath
import re
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from graphbench.harness.planning.corpora import Corpora, corpus_error
from graphbench.harness.planning.corpus import Changes, File, Snapshot
from graphbench.model import hashes, limits
from graphbench.model.settings import Provider
from graphbench.store.files.reading import read_bytes
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True)
class TaskFiles:
    hidden: Mapping[str, File] = field(default_factory=dict)
    """By their path in the workspace."""
    setup: Mapping[str, File] = field(default_factory=dict)
    """By the word of `corpus.setup` that names each."""
    solution: bytes | None = None


@dataclass(frozen=True)
class TaskInputs:
    corpus_changes: Changes = field(default_factory=dict)
    """How the task's corpus differs from the sweep's, which a worker already has."""
    setup: Sequence[str] = ()
    files: TaskFiles = TaskFiles()
    judge: Provider | None = None
    state: str | None = None
    """Equal for the tasks whose workspaces are alike when an agent starts. Only an agent's run needs it."""


class TaskReader:
    """For the chosen tasks of a round. Files are read once, so an edit during a sweep changes nothing."""

    def __init__(self, stored: StoredRound, tasks: Sequence[str], judge: Provider | None = None) -> None:
        self.corpora = Corpora(stored)
        self._stored, self._tasks, self._judge = stored, tasks, judge
        _ = stored.task_hashes  # taken now, and kept, so that they are of the files as they are read
        self._files: dict[str, TaskFiles] = {}

    def has_own_corpus(self, task: str) -> bool:
        """Whether its files may differ from those of the round's corpus."""
        own = self._stored.tasks[task].corpus if task in self._stored.tasks else None
        return own is not None and (own.path, own.commit, own.exclude, own.history) != (None,) * 4

    @property
    def uses_round_corpus(self) -> bool:
        return not self._tasks or not all(map(self.has_own_corpus, self._tasks))

    @cached_property
    def corpus(self) -> Snapshot:
        """The sweep's: the round's, or the first task's when each has its own."""
        return self.corpora.of(None if self.uses_round_corpus else self._tasks[0])

    def inputs(self, task: str) -> TaskInputs:
        shared, own = self.corpus, self.corpora.of(task)
        changes = {} if own is shared else own.changes_since(shared)
        return TaskInputs(changes, self.setup(task), self.files(task), self._judge)

    def setup(self, task: str) -> Sequence[str]:
        settings = self._stored.corpus_of(task)
        return settings.setup if settings else ()

    def inputs_for_agent(self, task: str) -> TaskInputs:
        inputs, state = self.inputs(task), self.corpora.digest(task)
        if inputs.setup:
            state = hashes.fingerprint([state, inputs.setup, hashes.corpus_hash(inputs.files.setup)])
        return replace(inputs, state=state)

    def files(self, task: str) -> TaskFiles:
        if task not in self._files:
            self._files[task] = self._read_files(task)
        return self._files[task]

    def _read_files(self, name: str) -> TaskFiles:
        stored, task, source = self._stored, self._stored.tasks[name], self._stored.task_sources[name]
        hidden = {}
        for target, written in task.oracle.cmd.files.items() if task.oracle and task.oracle.cmd else ():
            if (path := workspace_path(target)) in (None, "."):
                cause, remedy = (
                    f"{target} is not a file in the workspace",
                    "Give its path from the corpus's top.",
                )
                raise source.error(cause, "oracle", "cmd", "files", target, remedy=remedy)
            hidden[str(path)] = _as_file(stored.task_file(name, written), source.file(written))
        solution = stored.task_file(name, task.solution) if task.solution else None
        return TaskFiles(hidden, read_setup_files(stored, name), solution)


def read_setup_files(stored: StoredRound, task: str) -> dict[str, File]:
    files = {}
    for word, path in stored.setup_files(task).items():
        if not path.resolve().is_relative_to(stored.study_path):
            remedy = "Keep it in the study, or name a file of the corpus as {workspace}/FILE."
            raise corpus_error(stored, task, "setup", f"{word} lies outside the study", remedy)
        files[word] = _as_file(read_bytes(path, limits.TASK_FILE_BYTES), path)
    return files


def workspace_path(written: str) -> str | None:
    """Relative to the workspace. None for a path that leaves it."""
    path = posixpath.normpath(written.replace("\\", "/").removeprefix("{workspace}/"))
    return None if re.match(r"/|\.\.(/|$)|~/|[A-Za-z]:/", path) or "\0" in path else path


def _as_file(data: bytes, path: Path) -> File:
    return File("program" if path.stat().st_mode & stat.S_IXUSR else "file", data)
