"""The tasks that "Write tasks" shows are valid as they stand."""

import re
from pathlib import Path

from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.harness.preflight.task_checks import task_warnings
from graphbench.model.task import near_misses
from graphbench.store.rounds import read_round

GUIDE = Path(__file__).parents[2] / "docs/guides/tasks.md"


def test_every_key_in_the_guides_tasks_has_an_effect(project):
    for text, name in re.findall(
        r"^```yaml\n(# (\S+)\n.*?)^```", GUIDE.read_text(), re.MULTILINE | re.DOTALL
    ):
        project.round.write(name, text)
    stored = read_round(project.round.path)
    assert {task.oracle.kind for task in stored.tasks.values()} == {
        "cmd",
        "structured",
        "rubric",
        "checks",
        "grep",
    }
    assert not stored.problems and not any(list(near_misses(task)) for task in stored.tasks.values())
    names = list(stored.tasks)
    assert task_warnings(stored, names, TaskReader(stored, names), ["claude"]) == []
