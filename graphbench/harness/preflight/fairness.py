"""What makes a task that verifies less than a fair test."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphbench.grading.interface import unnamed_interface
from graphbench.harness.execution.diffs import Differ
from graphbench.harness.planning.corpus import Snapshot, read_file, walk
from graphbench.harness.planning.task_inputs import TaskFiles
from graphbench.model.task import Task
from graphbench.model.words import joined
from graphbench.store.git import GitError

_TEXTS = {
    "unnamed-interface": "the hidden tests need what only the solution names, so add it to the prompt",
    "flaky": "tries of the same code did not end alike",
    "exit-code-only": "no test is named in `must_pass`, so code that only exits 0 may pass",
    "already-passing": "tests in `must_pass` pass with nothing changed, so move them to `must_still_pass`",
    "no-report": "the command wrote no JUnit report to {junit}, so every run would fail",
}


@dataclass(frozen=True)
class TaskWarning:
    code: str
    names: Sequence[str] = ()
    text: str = ""

    def __str__(self) -> str:
        names = joined([f"`{name}`" for name in self.names], most=10)
        return ": ".join(filter(None, (self.code, self.text or _TEXTS[self.code], names)))


def unnamed_in(task: Task, corpus: Snapshot, files: TaskFiles) -> list[str]:
    """Without a solution that applies, there is no telling what it brings in."""
    if not (files.solution and files.hidden):
        return []
    text = files.solution.replace(b"\0", b"")  # it may be UTF-16
    touched = {name: file for name, file in corpus.files.items() if os.fsencode(name) in text}
    with tempfile.TemporaryDirectory(prefix="graphbench-diff-") as folder:
        Snapshot(touched).write(workspace := Path(folder, "workspace"))
        try:
            Differ(Path(folder, "differ")).apply(files.solution, workspace)
        except GitError:
            return []
        fix = {name: file for name in walk(workspace) if (file := read_file(workspace / name))}
    parent, changed, tests = (
        {name: file.data for name, file in one.items()} for one in (corpus.files, fix, files.hidden)
    )
    return [need.name for need in unnamed_interface(task.prompt or "", parent, changed, tests)]
