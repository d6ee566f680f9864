"""The explorer: a table of all of a round's runs, which explorer.js filters and sorts."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from graphbench.analysis.frame import UNKNOWN_MODEL
from graphbench.site.addresses import FILTERS
from graphbench.site.runs.views import Layout, RoundView, RunView
from graphbench.store.runs.records import StoredRun


class Entry(NamedTuple):
    run: RunView
    task_class: str
    findings: tuple[str, ...]
    labels: Markup
    """JSON: its value or values for each of the filters, in their order."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExplorerPage:
    layout: Layout
    baseline: str | None
    settings: Markup
    """JSON, for the script."""
    entries: tuple[Entry, ...]

    @property
    def scripted(self) -> bool:
        return any(entry.run.scripted for entry in self.entries)


def explorer_page(view: RoundView) -> ExplorerPage:
    baseline, public = view.analysis.stored.plan.baseline, view.addresses.filter_value
    settings = {
        "filters": FILTERS,
        "baseline": baseline and public(baseline),
        "arms": [(public(arm), view.colours.css_class(arm)) for arm in view.arms],
        "findings": [
            (public(finding.code), view.addresses.redactor.text(finding.headline))
            for finding in view.findings
            if finding.runs
        ],
    }
    entries = tuple(_entry(view, run) for run in view.ordered)
    return ExplorerPage(layout=view.layout, baseline=baseline, settings=_attribute(settings), entries=entries)


def _entry(view: RoundView, run: StoredRun) -> Entry:
    stored, record, name = view.analysis.stored, run.record, str(run.key)
    called = (
        stored.tool_names.graph_tool(tool) for tool, count in (record.tool_calls or {}).items() if count
    )
    codes = tuple(dict.fromkeys(finding.code for finding in view.findings_by_run.get(name, ())))
    task_class = stored.plan.classes[record.task_id]
    model = record.model or UNKNOWN_MODEL
    labels: dict[str, list[str]] = {
        **{dimension: [str(value)] for dimension, value in run.key._asdict().items()},
        "task_class": [task_class],
        "outcome": [record.outcome],
        "model": [model],
        "used_model": sorted(record.model_usage or [model]),  # as the `models` table counts them
        "tool": sorted({tool for tool in called if tool is not None}),
        "finding": list(codes),
        "run": [name],
    }
    public = [[view.addresses.filter_value(value) for value in labels[key]] for key in FILTERS]
    return Entry(view.runs[run.key], task_class, codes, _attribute(public))


def _attribute(value: object) -> Markup:
    """JSON for an attribute in single quotes, in which its many double quotes need no escape."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return Markup(str(Markup.escape(written)).replace("&#34;", '"'))
