"""Reading what people write for a round: round.yaml and the tasks."""

from dataclasses import dataclass
from pathlib import Path

from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.task import Task
from graphbench.store.cache import file_cached
from graphbench.store.files.listing import YAML_SUFFIXES, Lister
from graphbench.store.files.validation import validated
from graphbench.store.files.yamlfile import YamlFile, read_yaml


@dataclass(frozen=True)
class StoredConfig:
    config: RoundConfig
    source: YamlFile | None = None
    problem: GraphbenchError | None = None
    """Why the file, or its rule, was refused. The round's rule is then unknown, not absent."""


def read_config(path: Path | None) -> StoredConfig:
    nothing = RoundConfig(format=0)
    if path is None:
        return StoredConfig(nothing)
    try:
        source = read_yaml(path)
    except GraphbenchError as problem:
        return StoredConfig(nothing, None, problem)
    data = {} if source.data is None else source.data
    try:
        return StoredConfig(_config(data, source), source)
    except GraphbenchError as problem:
        # A fault in the rule must not change how the runs are counted.
        rest = {**data, "rule": None, "decision": None} if isinstance(data, dict) else data
        try:
            return StoredConfig(_config(rest, source), source, problem)
        except GraphbenchError:
            return StoredConfig(nothing, source, problem)


def _config(data: object, source: YamlFile) -> RoundConfig:
    if isinstance(data, dict) and data.get("format") is None and set(data) <= set(RoundConfig.model_fields):
        raise GraphbenchError(
            "'format' is missing", path=source.path, line=1, remedy="Add the line `format: 1`."
        )
    return validated(RoundConfig, data, source.path, line=source.line)


def read_tasks(folder: Path, lister: Lister) -> dict[str, tuple[Task, Path]]:
    """Tasks by id. Two files with one id are both left out, since either could be the one that ran."""
    found: dict[str, list[tuple[Task, Path]]] = {}
    for path in lister.files(folder):
        if path.suffix.lower() in YAML_SUFFIXES:
            try:
                task = _read_task(path)
                found.setdefault(task.task_id, []).append((task, path))
            except GraphbenchError as problem:
                lister.problems.append(problem)
    for name, ((_, first), *others) in found.items():
        for _, path in others:
            lister.report(
                path, f"two tasks have the id '{name}': this and {first.name}", "Give each its own id."
            )
    return {name: found[name][0] for name in sorted(found) if len(found[name]) == 1}


@file_cached
def _read_task(path: Path) -> Task:
    source = read_yaml(path)
    data = source.data
    if isinstance(data, dict):
        implied = {"task_id": path.stem, "class": data.get("task_class")}
        data = data | {key: value for key, value in implied.items() if data.get(key) is None}
    return validated(Task, data, path, line=source.line)
