"""What the pages of a round have in common, as plain values.

A page is rendered from such values alone. So when they equal those of the last build, so does the page.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from graphbench.analysis.counting import counts
from graphbench.analysis.metrics import ratio
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.units import is_unknown
from graphbench.model.finding import Finding
from graphbench.model.record import Cell, Outcome, RunKey
from graphbench.model.tools import ToolNames
from graphbench.site.addresses import RoundAddresses
from graphbench.site.charts.colours import ArmColours, arms_of
from graphbench.site.runs.chrome import Chrome
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import CallDigest

MEASURES = ("total_tokens", "cost_usd", "wall_seconds", "tool_calls", "graph_calls")

Measures = Mapping[str, float | None]
"""By the names in MEASURES."""


def link(address: str) -> Markup:
    """An address for a template. It names `index.html`, so that it works from disk too."""
    path, mark, query = address.partition("?")
    return Markup.escape(f"{path}{'index.html' if path.endswith('/') else ''}{mark}{query}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """The frame around every page of a round."""

    chrome: Chrome
    addresses: RoundAddresses
    names: ToolNames
    round: str


class RunView(NamedTuple):
    key: RunKey
    link: Markup
    colour: str
    outcome: Outcome
    counts: bool
    scripted: bool
    measures: Measures
    """The run's own, also when it is an error and no aggregate includes them."""
    tokens_ratio: float | None
    """To the median of the baseline arm on the same task."""


class CellView(NamedTuple):
    cell: Cell
    link: Markup
    colour: str
    is_baseline: bool
    runs: tuple[RunView, ...]
    absent_seeds: tuple[int, ...]
    medians: Measures
    tokens_ratio: float | None

    def outcomes(self, outcome: Outcome) -> int:
        return sum(run.outcome == outcome for run in self.runs)


@dataclass(frozen=True)
class RoundView:
    """Works those values out, each once."""

    analysis: RoundAnalysis
    addresses: RoundAddresses
    findings: Sequence[Finding]
    chrome: Chrome
    colours: ArmColours
    transcripts: bool

    @cached_property
    def layout(self) -> Layout:
        stored = self.analysis.stored
        return Layout(
            chrome=self.chrome,
            addresses=self.addresses,
            names=stored.tool_names,
            round=f"{stored.benchmark} {stored.name}",
        )

    @cached_property
    def arms(self) -> tuple[str, ...]:
        return arms_of(self.analysis.stored)

    @cached_property
    def providers(self) -> list[str]:
        stored = self.analysis.stored
        return sorted({*stored.plan.providers, *(run.key.provider for run in stored.runs)})

    @cached_property
    def ordered(self) -> list[StoredRun]:
        """In reading order: a task's arms follow one another."""

        def place(run: StoredRun) -> tuple[str, str, int, int]:
            return run.key.provider, run.key.task, self.arms.index(run.key.arm), run.key.seed

        return sorted(self.analysis.stored.runs, key=place)

    @cached_property
    def runs(self) -> dict[RunKey, RunView]:
        columns = [self.analysis.runs[name].tolist() for name in MEASURES]
        views = {}
        for run, *values in zip(self.analysis.stored.runs, *columns, strict=True):
            key, record, measures = run.key, run.record, _measures(values)
            views[key] = RunView(
                key,
                link(self.addresses.run(key)),
                self.colours.css_class(key.arm),
                record.outcome,
                counts(run),
                record.scripted,
                measures,
                self._to_baseline(measures["total_tokens"], key.cell) if counts(run) else None,
            )
        return views

    @cached_property
    def cells(self) -> dict[tuple[str, str], tuple[CellView, ...]]:
        """By provider and task: each arm that is planned or has runs."""
        plan = self.analysis.stored.plan
        planned = set(plan.cells)
        runs: dict[Cell, list[RunView]] = {cell: [] for cell in plan.cells}
        for run in self.runs.values():
            runs.setdefault(run.key.cell, []).append(run)
        found: dict[tuple[str, str], list[CellView]] = {}
        for cell in sorted(runs, key=lambda cell: self.arms.index(cell.arm)):
            medians = self._medians.get(cell) or dict.fromkeys(MEASURES)
            seeds = {run.key.seed for run in runs[cell]}
            view = CellView(
                cell,
                link(self.addresses.explorer({key: (name,) for key, name in cell._asdict().items()})),
                self.colours.css_class(cell.arm),
                cell.arm == plan.baseline,
                tuple(runs[cell]),
                tuple(seed for seed in plan.seeds if cell in planned and seed not in seeds),
                medians,
                self._to_baseline(medians["total_tokens"], cell),
            )
            found.setdefault((cell.provider, cell.task), []).append(view)
        return {key: tuple(views) for key, views in found.items()}

    @cached_property
    def findings_by_run(self) -> dict[str, list[Finding]]:
        named: dict[str, list[Finding]] = {}
        for finding in self.findings:
            for name in dict.fromkeys(finding.runs):
                named.setdefault(name, []).append(finding)
        return named

    @cached_property
    def reasons(self) -> dict[RunKey, str | None]:
        return {run.key: self.analysis.reason(run) for run in self.analysis.stored.runs}

    def calls(self, run: StoredRun) -> tuple[CallDigest, ...] | None:
        """None when the site shows no transcript of the run."""
        digest = self.analysis.digest(run) if self.transcripts else None
        return digest.calls if digest and digest.dialect else None

    @cached_property
    def _medians(self) -> dict[Cell, Measures]:
        groups = self.analysis.cells
        columns = [groups.medians[name].tolist() for name in MEASURES]
        return {Cell(*key): _measures(values) for key, *values in zip(groups.keys, *columns, strict=True)}

    def _to_baseline(self, tokens: float | None, cell: Cell) -> float | None:
        baseline = self.analysis.stored.plan.baseline
        medians = self._medians.get(Cell(cell.provider, baseline, cell.task)) if baseline else None
        return ratio(tokens, medians["total_tokens"] if medians else None)


def _measures(values: Sequence[float]) -> Measures:
    return {name: None if is_unknown(value) else value for name, value in zip(MEASURES, values, strict=True)}
