"""The page of one task, with its arms side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from graphbench.model.record import RunKey, RunRecord
from graphbench.model.task import Oracle
from graphbench.site.runs import text
from graphbench.site.runs.views import CellView, Layout, RoundView
from graphbench.store.runs.transcripts import CallDigest


class RunDetail(NamedTuple):
    record: RunRecord
    reason: str | None
    calls: tuple[CallDigest, ...] | None

    @property
    def result_chars(self) -> int:
        return sum(call.output_chars or 0 for call in self.calls or ())


class Comparison(NamedTuple):
    provider: str
    cells: tuple[CellView, ...]

    @property
    def most_tokens(self) -> float:
        """The full length of the bars."""
        spent = (run.measures["total_tokens"] or 0 for cell in self.cells for run in cell.runs)
        return max(spent, default=0) or 1


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskPage:
    layout: Layout
    name: str
    task_class: str
    has_file: bool
    prompt: str | None
    oracle: Oracle | None
    other_keys: str
    """The rest of the task's file, written out."""
    comparisons: tuple[Comparison, ...]
    details: Mapping[RunKey, RunDetail]
    previous: str | None
    next: str | None

    @property
    def shows_calls(self) -> bool:
        return any(detail.calls for detail in self.details.values())

    @property
    def scripted(self) -> bool:
        return any(detail.record.scripted for detail in self.details.values())


def task_pages(view: RoundView) -> Iterator[TaskPage]:
    stored = view.analysis.stored
    tasks = list(stored.plan.tasks)
    for name, previous, following in zip(tasks, [None, *tasks], [*tasks[1:], None], strict=False):
        task = stored.tasks.get(name)
        comparisons = tuple(
            Comparison(provider, view.cells[provider, name])
            for provider in view.providers
            if (provider, name) in view.cells
        )
        runs = (stored.by_key[run.key] for one in comparisons for cell in one.cells for run in cell.runs)
        shown = {"format", "task_id", "task_class", "prompt"}
        if task and task.oracle and not task.oracle.model_extra:
            shown.add("oracle")
        rest = task.model_dump(mode="json", exclude=shown, exclude_defaults=True) if task else {}
        yield TaskPage(
            layout=view.layout,
            name=name,
            task_class=stored.plan.classes[name],
            has_file=task is not None,
            prompt=task.prompt if task else None,
            oracle=task.oracle if task else None,
            other_keys=text.input_text(rest, view.addresses.redactor),
            comparisons=comparisons,
            details={run.key: RunDetail(run.record, view.reasons[run.key], view.calls(run)) for run in runs},
            previous=previous,
            next=following,
        )
