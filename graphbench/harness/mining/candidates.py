"""A commit as a task that is still to be tried."""

import posixpath
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from glob import escape
from pathlib import Path
from typing import Any

from graphbench.grading import runner_settings
from graphbench.grading.interface import Need, added_conditions, as_prompt, unnamed_interface
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.mining.dropping import Dropped
from graphbench.harness.mining.history import Commit, described, merged_by
from graphbench.harness.mining.paths import Layout, fill_in, with_checkout_first
from graphbench.harness.mining.prompts import changelog_entry, is_changelog, weaknesses
from graphbench.harness.planning.corpora import Corpora
from graphbench.harness.planning.corpus import Changes, CorpusTooLargeError, File, matcher, read_snapshot
from graphbench.harness.planning.inputs import Submission
from graphbench.harness.planning.task_inputs import TaskFiles, TaskInputs, read_setup_files
from graphbench.model import limits
from graphbench.model.task import MINED_FROM, WRITTEN_BY, Task
from graphbench.store.stored_round import StoredRound
from graphbench.store.task_writing import is_taken

# Under its own name, the project's test runner would find a hidden test in the study and run it.
_HIDDEN_SUFFIX = ".hidden"


@dataclass(frozen=True)
class MiningOptions:
    """What the user says about the project."""

    test: str
    setup: str | None = None
    test_files: Sequence[str] = ()
    timeout: float = 600
    max_files: int = 20


@dataclass(frozen=True)
class Candidate:
    commit: Commit
    name: str
    description: str
    before: Mapping[str, File]
    source: Changes
    tests: Mapping[str, File]
    to_run: list[str]
    solution: bytes
    corpus: Mapping[str, Any]
    cmd: Mapping[str, Any]
    """Its oracle's keys."""
    pointers: tuple[str, ...] = ()
    """Git LFS files that were not fetched, and that the task does without."""
    conditions: int = 0
    """How many its fix adds to the code."""
    written_by: str | None = None

    def needs(self, prompt: str) -> list[Need]:
        return unnamed_interface(prompt, *map(_contents, (self.before, self.source, self.tests)))

    @property
    def weaknesses(self) -> list[str]:
        return weaknesses(self.description, self.cmd.get("must_pass", ()), self.conditions)

    def task(self, needs: Sequence[Need] = ()) -> dict[str, Any]:
        notes = {WRITTEN_BY: self.written_by, "to_review": self.weaknesses}
        return {
            "task_id": self.name,
            "class": "fix",
            "prompt": f"{self.description}\n" + (f"\n{as_prompt(needs)}" if needs else ""),
            "corpus": {key: value for key, value in self.corpus.items() if value},
            "oracle": {"cmd": {key: value for key, value in self.cmd.items() if value}},
            "solution": f"{self.name}/solution.diff",
            MINED_FROM: self.commit.id,
        } | {key: value for key, value in notes.items() if value}


class CandidateReader:
    def __init__(self, stored: StoredRound, options: MiningOptions) -> None:
        self._stored, self._options, self._layout = stored, options, Layout(options.test_files)
        self.source = Corpora(stored).source(None)
        self._blobs: dict[str, File] = {}
        self._is_hidden = matcher(self.source.hidden)

    def read(self, commit: Commit) -> Candidate | Dropped:
        if why := self._unfit(commit):
            return why
        if commit.parents[1:]:
            if any(self._stands_alone(one, commit) for one in merged_by(self.source.root, commit)):
                return Dropped.MERGE
            commit = described(self.source.root, commit)
        try:
            return self._candidate(commit)
        except CorpusTooLargeError:
            return Dropped.TOO_LARGE

    def submission(self, candidate: Candidate) -> Submission:
        task = Task.model_validate(candidate.task())
        with_task = replace(self._stored, tasks={task.task_id: task})
        settings = with_task.corpus_of(task.task_id)
        scripts = {} if self._options.setup else read_setup_files(with_task, task.task_id)
        files = TaskFiles(candidate.tests, scripts, candidate.solution)
        inputs = TaskInputs(candidate.before, settings.setup if settings else (), files)
        return Submission(task, inputs, self._options.timeout, diff=candidate.solution)

    def _unfit(self, commit: Commit) -> Dropped | None:
        """By the commit alone, without reading any file."""
        if not commit.parents:
            return Dropped.NO_PARENT
        paths = [path for path in commit.paths if not self._is_hidden(path)]
        kinds = {self._layout.is_test(path) for path in paths if not is_changelog(path)}
        if len(kinds) < 2:
            return Dropped.NO_SOURCE if True in kinds else Dropped.NO_TESTS
        return Dropped.TOO_MANY_FILES if len(paths) > self._options.max_files else None

    def _stands_alone(self, commit: Commit, merge: Commit) -> bool:
        """Whether it is a candidate itself. One that only brought the branch up to date does not count."""
        return not self._unfit(commit) and (not commit.parents[1:] or set(commit.paths) <= set(merge.paths))

    def _candidate(self, commit: Commit) -> Candidate | Dropped:
        root, hidden = self.source.root, self.source.hidden
        old, new = (read_snapshot(root, one, hidden, self._blobs) for one in (commit.parents[0], commit.id))
        pointers = sorted({*old.pointers, *new.pointers})
        old, new = (one.changed_by(dict.fromkeys(pointers)) for one in (old, new))
        before, changes = old.files, dict(sorted(new.changes_since(old).items()))
        source = {path: file for path, file in changes.items() if not self._layout.is_test(path)}
        tests = {path: file for path, file in changes.items() if path not in source and file}
        removed = [path for path in changes if path not in source and path not in tests]
        to_run = self._layout.to_run(list(tests))
        command = fill_in(self._options.test, to_run)
        description = changelog_entry(before, source) or commit.message
        unfit = {
            Dropped.NO_PARENT: not before,
            Dropped.NO_SOURCE: not source,
            Dropped.NO_TESTS: not tests,
            Dropped.NO_MESSAGE: not description,
            Dropped.ONLY_HELPERS: not to_run and command != self._options.test,
            Dropped.ODD_FILE: any(file.kind == "link" for file in tests.values())
            or not "".join([*tests, *removed]).isprintable(),
            Dropped.TOO_LARGE: any(
                len(file.data) > limits.TASK_FILE_BYTES for file in changes.values() if file
            ),
        }
        if why := next((why for why, holds in unfit.items() if holds), None):
            return why
        if len(solution := diff_of(before, source)) > limits.TASK_FILE_BYTES:
            return Dropped.TOO_LARGE
        command = with_checkout_first(command, to_run, before)
        if removed:  # a test that the commit removes would fail with its change
            command = f"rm -f -- {shlex.join(removed)}; {command}"
        name, settings = self._name(commit), self._stored.config.corpus
        excluded = [*(settings.exclude if settings else ()), *map(escape, pointers)] if pointers else None
        corpus = {"commit": commit.parents[0], "setup": self._options.setup, "exclude": excluded}
        cmd = {
            "shell": command,
            "files": {path: f"{name}/{path}{_HIDDEN_SUFFIX}" for path in tests},
            "restore": self._layout.to_restore(tests),
            "no_restore": [
                path for path, file in source.items() if _sets_runner(path, before.get(path), file)
            ],
        }
        code = {path: file for path, file in source.items() if not Layout().is_test(path)}
        conditions = added_conditions(_contents({path: before.get(path) for path in code}), _contents(code))
        made = Candidate(commit, name, description, before, source, tests, to_run, solution, corpus, cmd)
        return replace(made, pointers=tuple(pointers), conditions=conditions)

    def _name(self, commit: Commit) -> str:
        words = re.findall(r"[a-z0-9]+", commit.subject.lower())[:6]
        name = "-".join([commit.id[:7], *words])[:60].rstrip("-")
        return f"{name}-{commit.id[7:14]}" if is_taken(self._stored, name) else name


def diff_of(before: Mapping[str, File], changes: Changes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="graphbench-diff-") as folder:
        return Differ(Path(folder) / "differ").diff(before, changes)


def _contents(files: Changes) -> dict[str, bytes]:
    return {path: file.data for path, file in files.items() if file}


def _sets_runner(path: str, before: File | None, after: File | None) -> bool:
    if posixpath.basename(path) not in runner_settings.SHARED_FILES:
        return runner_settings.is_own_file(path)
    old, new = (file.data if file else b"" for file in (before, after))
    return runner_settings.with_settings_of(path, old, new) != new
