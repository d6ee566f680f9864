"""The page of one run."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from graphbench.analysis.metrics import ratio
from graphbench.analysis.units import Unit, format_value
from graphbench.grading.oracles import Grade
from graphbench.model.finding import grouped
from graphbench.model.record import RunKey, RunRecord
from graphbench.model.task import Oracle
from graphbench.model.tools import ToolKind
from graphbench.site.runs.views import CellView, Layout, RoundView, RunView
from graphbench.store.cache import signature
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import CallDigest, Digest

_SEEDS_LISTED = 8
_FINDINGS_LISTED = 5
_FIGURES = (
    ("total_tokens", "Total tokens", Unit.QUANTILE),
    ("cost_usd", "Cost", Unit.USD),
    ("wall_seconds", "Wall time", Unit.SECONDS),
    ("tool_calls", "Tool calls", Unit.NUMBER),
)


class Measurement(NamedTuple):
    label: str
    value: str
    against: list[tuple[str, str, float | None]]
    """What it is held against, that median, and the run's ratio to it."""


OracleItem = tuple[str, str]
"""`found`, `missing`, `forbidden`, `extra`, or `absent` for what is forbidden and not there; and the text."""


class Check(NamedTuple):
    code: str
    severity: str
    headline: str
    found: tuple[str, ...]
    closing: str


class ToolUse(NamedTuple):
    name: str
    kind: ToolKind
    calls: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class RunPage:
    layout: Layout
    run: RunView
    record: RunRecord
    task_class: str
    prompt: str | None
    oracle: Oracle | None
    reason: str | None
    grade: Grade | None
    checks: tuple[Check, ...]
    cells: tuple[CellView, ...]
    """The same provider and task in every arm."""
    previous: RunKey | None
    next: RunKey | None
    shows_transcripts: bool
    digest: Digest | None
    calls: tuple[CallDigest, ...] | None
    transcript_path: Path | None
    transcript_state: Hashable | None

    def figures(self) -> Iterator[Measurement]:
        own = next(cell for cell in self.cells if cell.cell == self.run.key.cell)
        others = [
            ("its cell's", own),
            *((c.cell.arm, c) for c in self.cells if c.is_baseline and c is not own),
        ]
        for name, label, unit in _FIGURES:
            value = self.run.measures[name]
            comparable = value if self.run.counts else None
            against = [
                (whose, format_value(median, unit, grouped=True), ratio(comparable, median))
                for whose, cell in others
                if (median := cell.medians[name]) is not None
            ]
            yield Measurement(label, format_value(value, unit, grouped=True), against)

    def nearby(self, cell: CellView) -> tuple[RunView, ...]:
        """A cell's runs, or those with seeds around this one's."""
        before = sum(run.key.seed < self.run.key.seed for run in cell.runs)
        start = max(0, min(before - _SEEDS_LISTED // 2, len(cell.runs) - _SEEDS_LISTED))
        return cell.runs[start : start + _SEEDS_LISTED]

    def oracle_items(self) -> tuple[list[OracleItem], list[OracleItem]]:
        """What departs from the oracle's expectations, and what meets them."""
        grade, oracle = self.grade, self.oracle
        if grade is None or oracle is None:
            return [], []
        wanted = oracle.structured.ground_truth.answer if oracle.structured else ()
        unwanted: tuple[str, ...] = ()
        if oracle.grep:
            wanted, unwanted = oracle.grep.must_include, oracle.grep.must_not_include
        missing, forbidden = set(grade.missing), set(grade.forbidden)
        faults = {
            "missing": grade.missing,
            "forbidden": grade.forbidden,
            "extra": [item for item in grade.extra if item not in forbidden],
        }
        met = {
            "found": [item for item in wanted if item not in missing],
            "absent": [item for item in unwanted if item not in forbidden],
        }
        return _items(faults), _items(met)

    def answer_marks(self) -> dict[str, str]:
        faults, met = self.oracle_items()
        return {item: status for status, item in met + faults if status not in ("missing", "absent")}

    def tools(self) -> list[ToolUse]:
        """Those offered and those used, the most used first. The spellings of a graph tool are one tool."""
        names, record = self.layout.names, self.record
        listed = self.digest.tools_offered if self.digest else None
        counts: Counter[tuple[str, ToolKind]] = Counter()
        for tool in record.allowed_tools or listed or ():
            if "*" not in tool:
                counts[names.graph_tool(tool) or tool, names.kind(tool)] = 0
        for tool, count in (record.tool_calls or {}).items():
            counts[names.graph_tool(tool) or tool, names.kind(tool)] += count
        return [
            ToolUse(name, kind, None if record.tool_calls is None else count)
            for (name, kind), count in sorted(counts.items(), key=lambda item: (-item[1], item[0][::-1]))
        ]

    def tool_patterns(self) -> list[str]:
        """Format 0 may offer a whole family, such as `orbit.graph.*`."""
        return [tool for tool in self.record.allowed_tools or () if "*" in tool]

    def details(self) -> list[tuple[str, object]]:
        record = self.record
        facts = {
            "Model": record.model,
            "Agent version": record.cli_version,
            "Turns": record.turns,
            "Started": record.started_at or record.day,
            "Sweep": record.sweep_id,
            "Corpus commit": record.corpus_commit,
            "Harness commit": record.harness_commit,
        }
        return [(label, value) for label, value in facts.items() if value is not None]


def run_pages(view: RoundView) -> Iterator[RunPage]:
    analysis, stored = view.analysis, view.analysis.stored
    in_order = [run.key for run in view.ordered]
    for run, previous, following in zip(view.ordered, [None, *in_order], [*in_order[1:], None], strict=False):
        key, task = run.key, stored.tasks.get(run.key.task)
        transcript = run.transcript_path if view.transcripts else None
        yield RunPage(
            layout=view.layout,
            run=view.runs[key],
            record=run.record,
            task_class=stored.plan.classes[key.task],
            prompt=task.prompt if task else None,
            oracle=task.oracle if task else None,
            reason=view.reasons[key],
            grade=analysis.grade(run) if transcript else None,
            checks=_checks(view, run),
            cells=view.cells[key.provider, key.task],
            previous=previous,
            next=following,
            shows_transcripts=view.transcripts,
            digest=analysis.digest(run) if transcript else None,
            calls=view.calls(run),
            transcript_path=transcript,
            transcript_state=signature(transcript) if transcript else None,
        )


def _items(by_status: Mapping[str, Sequence[str]]) -> list[OracleItem]:
    return [(status, item) for status, items in by_status.items() for item in items]


def _checks(view: RoundView, run: StoredRun) -> tuple[Check, ...]:
    checks = []
    for group in grouped(view.findings_by_run.get(str(run.key), ())):
        first, found = group[0], [finding.found for finding in group]
        if len(found) > _FINDINGS_LISTED:
            found[_FINDINGS_LISTED:] = [f"And {len(found) - _FINDINGS_LISTED} more like these."]
        checks.append(Check(first.code, first.severity, first.headline, tuple(found), first.closing))
    return tuple(checks)
