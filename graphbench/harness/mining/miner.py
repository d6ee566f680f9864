"""Turning each commit that changes both source and tests into a task, and keeping those that verify."""

import re
import shlex
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from graphbench.harness.execution.batches import grading_inputs, in_order
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.execution.job import Submission, SweepInputs
from graphbench.harness.execution.pool import open_pool
from graphbench.harness.execution.processes import ShouldStop
from graphbench.harness.mining.history import Commit, count_commits, read_commits
from graphbench.harness.mining.paths import Layout, fill_in
from graphbench.harness.planning.corpora import Corpora, resolve_commit
from graphbench.harness.planning.corpus import (
    Changes,
    CorpusTooLargeError,
    File,
    Snapshot,
    matcher,
    read_snapshot,
)
from graphbench.harness.planning.task_inputs import TaskFiles, TaskInputs, read_setup_files
from graphbench.harness.preflight.task_checks import unknown_program
from graphbench.harness.preflight.verification import Trial, try_task
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.model.task import Task
from graphbench.store.files.writing import write_atomic, writing
from graphbench.store.git import GitError
from graphbench.store.stored_round import StoredRound

ORIGIN_KEY = "mined_from"
# Under its own name, the project's test runner would find a hidden test in the study and run it.
_HIDDEN_SUFFIX = ".hidden"
_SOLUTION = "solution.diff"


class Dropped(Enum):
    NO_PARENT = "has no parent to start from"
    MERGE = "is a merge"
    NO_TESTS = "changes no test"
    NO_SOURCE = "changes only tests"
    ONLY_HELPERS = "changes only the tests' helpers or data"
    NO_MESSAGE = "has no message"
    TOO_LARGE = "is too large"
    ODD_FILE = "has a test that is a link, or whose name is not UTF-8"
    SETUP_FAILS = "cannot be set up"
    CANNOT_RUN = "has tests that did not start, or did not finish"
    PASSES_BEFORE = "has tests that pass without its source change"
    FAILS_AFTER = "has tests that fail with its source change"


HINTS = {
    Dropped.NO_TESTS: "If the project's tests have unusual names, give them with --test-files.",
    Dropped.CANNOT_RUN: "Check --test and --timeout. The command runs at the top of a fresh checkout.",
    Dropped.PASSES_BEFORE: "The command may be testing an installed copy, and not the checkout.",
    Dropped.FAILS_AFTER: "A fresh checkout has no ignored files. Make any that tests need with --setup.",
}


@dataclass(frozen=True)
class Recipe:
    """What the user says about the project."""

    test: str
    setup: str | None = None
    test_files: Sequence[str] = ()
    timeout: float = 600


@dataclass(frozen=True)
class Tried:
    commit: Commit
    task: str | None = None
    """The id of its task, if it has one."""
    is_new: bool = False
    dropped: Dropped | None = None
    detail: str | None = None
    """What its tests or setup said, if they were run."""


class Miner:
    def __init__(self, stored: StoredRound, recipe: Recipe, since: str | None) -> None:
        if stored.config_problem:
            raise stored.config_problem
        if stored.frozen:
            remedy = "Start the next round with `graphbench new`."
            raise GraphbenchError("a frozen round cannot get new tasks", path=stored.path, remedy=remedy)
        if not recipe.test.strip():
            raise WrongCallError(
                "--test is empty", remedy='Give a command, such as "python -m pytest {files}".'
            )
        has_setup = recipe.setup or (stored.config.corpus and stored.config.corpus.setup)
        if not has_setup and (program := unknown_program(recipe.test)):
            raise WrongCallError(
                f"--test: there is no {program} here", remedy="Install it, or give its path."
            )
        self._stored, self._recipe, self._layout = stored, recipe, Layout(recipe.test_files)
        self._source = Corpora(stored).source(None)
        self._blobs: dict[str, File] = {}
        self._is_hidden = matcher(self._source.hidden)
        self._revisions = self._range(since)
        origins = ((name, (task.model_extra or {}).get(ORIGIN_KEY)) for name, task in stored.tasks.items())
        self.known = {commit: name for name, commit in origins if isinstance(commit, str)}
        """The round's mined tasks, by commit."""
        self.total = count_commits(self._source.root, self._revisions)

    def mine(self, limit: int | None, jobs: int | None) -> Generator[Tried, None, None]:
        """Each commit in turn. A task is written before it is given, so stopping at any point loses none."""
        wanted = self.total if limit is None else limit - len(self.known)
        if wanted <= 0:
            return
        candidates = map(self._candidate, read_commits(self._source.root, self._revisions))
        try:
            with closing(open_pool(grading_inputs(self._stored, Snapshot({})), jobs=jobs)) as pool:
                for tried, work, trial in in_order(pool, _try, candidates):
                    if work is None or trial is None:
                        yield tried
                    elif not trial.ok:
                        yield _dropped(tried.commit, trial)
                    else:
                        self._write(work)
                        yield Tried(tried.commit, work.task.task_id, is_new=True)
                        if not (wanted := wanted - 1):
                            return
        except GitError as error:
            remedy = "If this is a partial clone, fetch the rest."
            raise GraphbenchError(f"the history cannot be read ({error})", remedy=remedy) from error

    def _range(self, since: str | None) -> str:
        root = self._source.root
        try:
            head = resolve_commit(root, "HEAD")
        except GitError as error:
            remedy = "Point `corpus.path` at a git repository that has commits."
            cause = f"the corpus has no history to make tasks from ({error})"
            raise self._stored.config_error(cause, "corpus", "path", remedy=remedy) from error
        try:
            return f"{resolve_commit(root, since)}..{head}" if since else head
        except GitError as error:
            remedy = "Give a commit, tag or branch, such as v1.2 or HEAD~50."
            raise WrongCallError(f"--since: the corpus has no commit '{since}'", remedy=remedy) from error

    def _candidate(self, commit: Commit) -> tuple[Tried, Submission | None]:
        if commit.id in self.known:
            return Tried(commit, self.known[commit.id]), None
        made = self._unfit(commit) or self._work(commit)
        return (Tried(commit, dropped=made), None) if isinstance(made, Dropped) else (Tried(commit), made)

    def _unfit(self, commit: Commit) -> Dropped | None:
        """By the commit alone, without reading any file."""
        if len(commit.parents) != 1:
            return Dropped.MERGE if commit.parents else Dropped.NO_PARENT
        kinds = {self._layout.is_test(path) for path in commit.paths if not self._is_hidden(path)}
        if len(kinds) < 2:
            return Dropped.NO_SOURCE if True in kinds else Dropped.NO_TESTS
        return None if commit.message else Dropped.NO_MESSAGE

    def _work(self, commit: Commit) -> Submission | Dropped:
        root, _, hidden = self._source
        try:
            before, after = (
                read_snapshot(root, one, hidden, self._blobs) for one in (*commit.parents, commit.id)
            )
        except CorpusTooLargeError:
            return Dropped.TOO_LARGE
        changes = dict(sorted(after.changes_since(before).items()))
        source = {path: file for path, file in changes.items() if not self._layout.is_test(path)}
        tests = {path: file for path, file in changes.items() if path not in source and file}
        removed = [path for path in changes if path not in source and path not in tests]
        to_run = self._layout.to_run(list(tests))
        command = fill_in(self._recipe.test, to_run)
        unfit = {
            Dropped.NO_PARENT: not before.files,
            Dropped.NO_SOURCE: not source,
            Dropped.NO_TESTS: not tests,
            Dropped.ONLY_HELPERS: not to_run and command != self._recipe.test,
            Dropped.ODD_FILE: any(file.kind == "link" for file in tests.values())
            or not "".join([*tests, *removed]).isprintable(),
            Dropped.TOO_LARGE: any(
                len(file.data) > limits.TASK_FILE_BYTES for file in changes.values() if file
            ),
        }
        if why := next((why for why, holds in unfit.items() if holds), None):
            return why
        if len(solution := _diff(before, source)) > limits.TASK_FILE_BYTES:
            return Dropped.TOO_LARGE
        if removed:  # a test that the commit removes would fail with its change
            command = f"rm -f -- {shlex.join(removed)}; {command}"
        task = self._task(commit, command, list(tests))
        with_task = replace(self._stored, tasks={task.task_id: task})
        settings = with_task.corpus_of(task.task_id)
        setup = settings.setup if settings else ()
        scripts = {} if self._recipe.setup else read_setup_files(with_task, task.task_id)
        inputs = TaskInputs(before.files, setup, TaskFiles(tests, scripts, solution))
        return Submission(task, inputs, self._recipe.timeout, diff=solution)

    def _task(self, commit: Commit, command: str, tests: Sequence[str]) -> Task:
        words = re.findall(r"[a-z0-9]+", commit.subject.lower())[:6]
        name = "-".join([commit.id[:7], *words])[:60].rstrip("-")
        if name in self._stored.tasks or (self._folder / f"{name}.yaml").exists():
            name = f"{name}-{commit.id[7:14]}"
        files = {path: f"{name}/{path}{_HIDDEN_SUFFIX}" for path in tests}
        return Task.model_validate(
            {
                "task_id": name,
                "class": "fix",
                "prompt": f"{commit.message}\n",
                "corpus": {"commit": commit.parents[0], "setup": self._recipe.setup},
                "oracle": {
                    "cmd": {"shell": command, "files": files, "restore": self._layout.to_restore(tests)}
                },
                "solution": f"{name}/{_SOLUTION}",
                ORIGIN_KEY: commit.id,
            }
        )

    @property
    def _folder(self) -> Path:
        return self._stored.path / "tasks"

    def _write(self, work: Submission) -> None:
        """The task's own file comes last, so a kill leaves no task that lacks a file."""
        task = work.task
        assert task.oracle and task.oracle.cmd and task.solution and work.diff
        for target, file in work.task_inputs.files.hidden.items():
            write_atomic(path := self._folder / task.oracle.cmd.files[target], file.data)
            if file.kind == "program":
                with writing(path):
                    path.chmod(0o755)
        write_atomic(self._folder / task.solution, work.diff)
        # A checkout must not change the line ends of a diff or a test.
        write_atomic(self._folder / task.task_id / ".gitattributes", b"* -text\n")
        data = task.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        order = ("task_id", "class", "prompt", "corpus", "oracle", "solution", ORIGIN_KEY)
        text = yaml.dump(
            {key: data[key] for key in order}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000
        )
        write_atomic(self._folder / f"{task.task_id}.yaml", text.encode())


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A prompt is there to be read and edited, so it keeps its lines."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _diff(before: Snapshot, changes: Changes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="graphbench-diff-") as folder:
        return Differ(Path(folder) / "differ").diff(before.files, changes)


def _try(
    candidate: tuple[Tried, Submission | None], inputs: SweepInputs, should_stop: ShouldStop
) -> tuple[Tried, Submission | None, Trial | None]:
    tried, work = candidate
    return tried, work, try_task(work, inputs, should_stop) if work else None


def _dropped(commit: Commit, trial: Trial) -> Tried:
    if trial.untouched.outcome == "pass":
        return Tried(commit, dropped=Dropped.PASSES_BEFORE, detail="")
    culprit = trial.solution if trial.solution and trial.untouched.outcome == "fail" else trial.untouched
    why = Dropped.CANNOT_RUN if culprit.outcome == "error" else Dropped.FAILS_AFTER
    return Tried(
        commit, dropped=Dropped.SETUP_FAILS if culprit.step == "setup" else why, detail=culprit.reason
    )
