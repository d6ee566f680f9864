"""Reading a round's `tasks/` folder: YAML files of one task each, and JSON Lines files of many."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.task import Task
from graphbench.store.cache import file_cached
from graphbench.store.files.jsonfile import TooDeepError, parse_json
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, YAML_SUFFIXES, Lister
from graphbench.store.files.reading import as_utf8, read_bytes
from graphbench.store.files.validation import validated
from graphbench.store.files.yamlfile import read_yaml
from graphbench.store.layout import folder_name

_TASK_KEYS = frozenset({"task_id", "prompt", "oracle"})


@dataclass(frozen=True, slots=True)
class StoredTask:
    task: Task
    path: Path
    line: int | None = None
    """In a JSON Lines file."""

    def file(self, written: str) -> Path:
        """A file that the task names."""
        return Path(os.path.normpath(self.path.parent / written.replace("\\", "/")))

    def error(self, cause: str, *location: str | int, remedy: str = "") -> GraphbenchError:
        """An error at one of the task's keys."""
        line = self.line or read_yaml(self.path).line(*location)
        return GraphbenchError(cause, path=self.path, line=line, remedy=remedy)


@dataclass
class TaskFolder:
    tasks: dict[str, StoredTask] = field(default_factory=dict)
    named: set[Path] = field(default_factory=set)
    """Hidden files, solutions, and a corpus that a task keeps in its own folder."""
    unread: list[Path] = field(default_factory=list)
    """Files that hold no task, and that no task names."""


def read_tasks(
    folder: Path, lister: Lister, *, ran: Collection[str] | None = None, may_grow: bool = False
) -> TaskFolder:
    """Two tasks with one id are both left out, since either could be the one that ran.

    A frozen round, or one begun without a journal, gives the tasks that `ran`. A .jsonl file there could be
    its author's data, so it is read only if it holds one of those that no YAML file does, or if the round
    `may_grow` and the file holds new tasks that can be graded.
    """
    result = TaskFolder()
    found: dict[str, list[StoredTask]] = {}
    own_folders: set[Path] = set()
    workspaces: set[Path] = set()
    # From the top down, since a task's own files may be YAML too.
    for path in sorted(lister.files(folder), key=lambda path: (len(path.parts), _is_many(path))):
        if not workspaces.isdisjoint(path.parents):
            result.named.add(path)
        if path in result.named:
            continue
        tasks, problems = _read(path)
        is_data = not own_folders.isdisjoint(path.parents) and not any(
            one.task.prompt or one.task.oracle for one in tasks
        )
        if _is_many(path) and ran is not None:
            new = [one.task for one in tasks if one.task.task_id not in found]
            adds = may_grow and len(new) == len(tasks) and any(task.oracle for task in new)
            is_data |= not (adds or any(task.task_id in ran for task in new))
        if is_data or not (tasks or problems):
            result.unread.append(path)
            continue
        lister.problems += problems
        for one in tasks:
            found.setdefault(one.task.task_id, []).append(one)
            result.named.update(map(one.file, one.task.named_files.values()))
            setup = one.task.corpus and one.task.corpus.setup
            result.named.update(one.file(word) for word in setup or () if word.startswith(("./", "../")))
            own_folders.add(own := path.parent / folder_name(one.task.task_id))
            if one.task.corpus and own in (code := one.file(one.task.corpus.path or "")).parents:
                workspaces.add(code)
    for name, (first, *others) in found.items():
        place = first.path.name + (f":{first.line}" if first.line else "")
        cause = f"two tasks have the id '{name}': this and {place}"
        lister.problems += [
            GraphbenchError(cause, path=one.path, line=one.line, remedy="Give each its own id.")
            for one in others
        ]
    result.tasks = {name: found[name][0] for name in sorted(found) if len(found[name]) == 1}
    # Markdown is published as a document, so it is read.
    result.unread = [
        path
        for path in result.unread
        if path not in result.named and path.suffix.lower() not in MARKDOWN_SUFFIXES
    ]
    return result


def _is_many(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def _read(path: Path) -> tuple[list[StoredTask], list[GraphbenchError]]:
    try:
        if _is_many(path):
            return _read_many(path)
        return ([_read_one(path)] if path.suffix.lower() in YAML_SUFFIXES else []), []
    except GraphbenchError as problem:
        return [], [problem]


@file_cached
def _read_one(path: Path) -> StoredTask:
    source = read_yaml(path)
    return StoredTask(validated(Task, _completed(source.data, path.stem), path, line=source.line), path)


@file_cached
def _read_many(path: Path) -> tuple[list[StoredTask], list[GraphbenchError]]:
    """Nothing at all for a file of other data, in which no line has a task's keys."""
    data = as_utf8(read_bytes(path, limits.TASK_LIST_BYTES))
    if re.match(rb"\s*\[\s*\{", data):
        remedy = "Write one task on each line, as `jq -c '.[]'` does."
        raise GraphbenchError("this is one JSON array, not JSON Lines", path=path, line=1, remedy=remedy)
    values, tasks, problems = {}, [], list[GraphbenchError]()
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                values[number] = parse_json(line, path, number)
        except TooDeepError as problem:
            problems.append(problem)
        except ValueError as error:
            cause = f"this line is not valid JSON ({getattr(error, 'msg', error)})"
            problems.append(
                GraphbenchError(cause, path=path, line=number, remedy="Write one task on each line.")
            )
    keys = [value.keys() for value in values.values() if isinstance(value, dict)]
    if keys and all(map(_TASK_KEYS.isdisjoint, keys)):
        return [], []
    for number, value in values.items():
        try:
            task = validated(Task, _completed(value, None), path, line=lambda *_, number=number: number)
            tasks.append(StoredTask(task, path, number))
        except GraphbenchError as problem:
            problems.append(problem)
    return tasks, sorted(problems, key=lambda problem: problem.line or 0)


def _completed(data: Any, task_id: str | None) -> Any:
    if not isinstance(data, dict):
        return data
    implied = {"task_id": task_id, "class": data.get("task_class")}
    return data | {key: value for key, value in implied.items() if data.get(key) is None}
