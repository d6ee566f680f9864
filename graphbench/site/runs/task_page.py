"""The page of one task, with its arms side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from graphbench.analysis.measuring.metrics import ratio
from graphbench.model.amendments import Amendment
from graphbench.model.record import RunKey, RunRecord
from graphbench.model.task import WRITTEN_BY, Oracle, Task
from graphbench.site.runs import text
from graphbench.site.runs.views import COLUMNS, CellView, Column, Layout, RoundView, RunFiles, cost_column
from graphbench.store.runs.records import StoredRun

RUNS_IN_FULL = 36
"""At most so many of a task's runs are shown with their answers and calls. The rest get a line."""
_SEEDS_LISTED = 20


class RunDetail(NamedTuple):
    record: RunRecord
    reason: str | None
    answer: str | None
    grader_output: str | None
    files: RunFiles
    graded_by: Oracle | None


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


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskPage:
    layout: Layout
    name: str
    task_class: str
    has_file: bool
    prompt: str | None
    written_by: object
    """The model that wrote the prompt, if one did."""
    oracle: Oracle | None
    other_keys: str
    """The rest of the task's file, written out."""
    excluded_by: Amendment | None
    comparisons: tuple[Comparison, ...]
    details: Mapping[RunKey, RunDetail]
    """Of the runs that are listed."""
    previous: str | None
    next: str | None

    @property
    def runs(self) -> int:
        return sum(len(cell.runs) for one in self.comparisons for cell in one.cells)

    @property
    def scripted(self) -> bool:
        return any(detail.record.scripted for detail in self.details.values())

    @property
    def sources(self) -> list[str]:
        """The formats that its runs were imported from."""
        return sorted({source.format for detail in self.details.values() if (source := detail.record.source)})

    @property
    def judges(self) -> list[str]:
        return sorted({model for detail in self.details.values() if (model := detail.record.judge_model)})


def task_page(view: RoundView, place: int) -> TaskPage:
    """`place` is the task's in the plan."""
    stored = view.analysis.stored
    tasks, name = stored.full_plan.tasks, stored.full_plan.tasks[place]
    task = stored.tasks.get(name)
    comparisons = tuple(
        Comparison(provider, cells, cost_column(cells))
        for provider in view.providers
        if (cells := view.cells(provider, name))
    )
    all_cells = [cell for one in comparisons for cell in one.cells if cell.runs]
    in_full = RUNS_IN_FULL // max(len(all_cells), 1)
    runs = {run.key: run for one in comparisons for run in view.runs_of(one.provider, name)}
    return TaskPage(
        layout=view.layout,
        name=name,
        task_class=stored.full_plan.classes[name],
        has_file=task is not None,
        prompt=task.prompt if task else None,
        written_by=(task.model_extra or {}).get(WRITTEN_BY) if task else None,
        oracle=task.oracle if task else None,
        other_keys=text.input_text(view.addresses.redactor.data(_other_keys(task))) if task else "",
        excluded_by=stored.leaving_out(name),
        comparisons=comparisons,
        details={
            run.key: _detail(view, runs[run.key], is_in_full=number < in_full)
            for cell in all_cells
            for number, run in enumerate(cell.runs[:_SEEDS_LISTED])
        },
        previous=tasks[place - 1] if place else None,
        next=tasks[place + 1] if place + 1 < len(tasks) else None,
    )


def _other_keys(task: Task) -> dict[str, object]:
    shown = {"format", "task_id", "task_class", "prompt"}
    if task.oracle and not task.oracle.model_extra:
        shown.add("oracle")
    return task.model_dump(mode="json", exclude=shown, exclude_defaults=True)


def _detail(view: RoundView, run: StoredRun, *, is_in_full: bool) -> RunDetail:
    files = view.files(run) if is_in_full else RunFiles()
    digest = view.analysis.digest(run) if files.transcript else None
    output = run.record.grader_output if is_in_full and view.transcripts else None
    answer = digest.answer if digest else None
    return RunDetail(run.record, view.short_reason(run), answer, output, files, view.graded_by(run))
