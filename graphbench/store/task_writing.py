"""Adding a task, with its own files, to a round."""

from collections.abc import Collection, Mapping
from typing import Any

import yaml

from graphbench.model.errors import GraphbenchError
from graphbench.store.files.writing import write_atomic, writing
from graphbench.store.stored_round import StoredRound


def require_open(stored: StoredRound) -> None:
    if stored.config_problem:
        raise stored.config_problem
    if stored.frozen:
        remedy = "Start the next round with `graphbench new`."
        raise GraphbenchError("a frozen round cannot get new tasks", path=stored.path, remedy=remedy)


def is_taken(stored: StoredRound, name: str) -> bool:
    return name in stored.tasks or (stored.path / "tasks" / f"{name}.yaml").exists()


def write_task(
    stored: StoredRound, task: Mapping[str, Any], files: Mapping[str, bytes], programs: Collection[str] = ()
) -> None:
    """`files` are by their path from `tasks/`. The task's file comes last, so a kill leaves none in part."""
    folder, name = stored.path / "tasks", task["task_id"]
    for path, data in files.items():
        write_atomic(folder / path, data)
        if path in programs:
            with writing(folder / path):
                (folder / path).chmod(0o755)
    if files:  # a checkout must not change the line ends of a diff or a test
        write_atomic(folder / name / ".gitattributes", b"* -text\n")
    text = yaml.dump(dict(task), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    write_atomic(folder / f"{name}.yaml", text.encode())


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A prompt is there to be read and edited, so it keeps its lines."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def ignore_aliases(self, data: Any) -> bool:
        return True
