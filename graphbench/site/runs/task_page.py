"""The page of one task, with its arms side by side."""

from typing import NamedTuple

from graphbench.analysis.measuring.metrics import ratio
from graphbench.model.task import WRITTEN_BY, Task
from graphbench.site.runs import text
from graphbench.site.runs.views import COLUMNS, CellView, Column, RoundView, cost_column

RUNS_IN_FULL = 36
"""At most so many of a task's runs are shown with their answers and calls. The rest get a line."""
_SEEDS_LISTED = 20


class Comparison(NamedTuple):
    """One provider's arms."""

    provider: str
    cells: tuple[CellView, ...]
    spent: Column

    @property
    def most_spent(self) -> float:
        """The full length of the bars."""
        values = (run.values[self.spent.name] or 0 for cell in self.cells for run in cell.runs)
        return max(values, default=0) or 1

    def medians(self, cell: CellView) -> list[tuple[Column, float, float | None]]:
        """Those that are known, each with its ratio to the baseline's."""
        base = next((one.medians for one in self.cells if one.is_baseline and one is not cell), {})
        names = ["cost_usd", "wall_seconds", "total_tokens"]
        if any(one.medians["all_tokens"] != one.medians["total_tokens"] for one in self.cells):
            names.append("all_tokens")
        return [
            (COLUMNS[name], value, ratio(value, base.get(name)))
            for name in names
            if (value := cell.medians[name]) is not None
        ]


class TaskPage:
    def __init__(self, view: RoundView, place: int) -> None:
        """`place` is the task's in the plan."""
        tasks = view.analysis.stored.full_plan.tasks
        self.name = tasks[place]
        self.previous = tasks[place - 1] if place else None
        self.next = tasks[place + 1] if place + 1 < len(tasks) else None
        self.task = task = view.analysis.stored.tasks.get(self.name)
        self.written_by = (task.model_extra or {}).get(WRITTEN_BY) if task else None
        """The model that wrote the prompt, if one did."""
        self.other_keys = text.input_text(view.addresses.redactor.data(_other_keys(task))) if task else ""
        self.comparisons = [
            Comparison(provider, cells, cost_column(cells))
            for provider in view.providers
            if (cells := view.cells(provider, self.name))
        ]
        ran = [cell.runs for one in self.comparisons for cell in one.cells if cell.runs]
        self.runs = sum(map(len, ran))
        self.listed = {run.key: run.stored.record for runs in ran for run in runs[:_SEEDS_LISTED]}
        most = min(RUNS_IN_FULL // max(len(ran), 1), _SEEDS_LISTED) if view.transcripts else 0
        self.in_full = [run.key for runs in ran for run in runs[:most]]
        records = self.listed.values()
        self.scripted = any(record.scripted for record in records)
        self.sources = sorted({record.source.format for record in records if record.source})
        self.judges = sorted({record.judge_model for record in records if record.judge_model})


def _other_keys(task: Task) -> dict[str, object]:
    shown = {"format", "task_id", "task_class", "prompt"}
    if task.oracle and not task.oracle.model_extra:
        shown.add("oracle")
    return task.model_dump(mode="json", exclude=shown, exclude_defaults=True)
