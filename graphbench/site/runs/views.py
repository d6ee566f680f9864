"""What the pages of a round have in common, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from graphbench.analysis.counting import counts
from graphbench.analysis.explaining.errors import known_cause, plain_cause
from graphbench.analysis.measuring.metrics import ratio
from graphbench.analysis.measuring.units import Unit, format_value, is_unknown
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.finding import Finding
from graphbench.model.grouping import group_by
from graphbench.model.record import Cell, RunKey
from graphbench.model.task import Oracle
from graphbench.model.treatments import treatments_of
from graphbench.site.addresses import PAGES, RoundAddresses
from graphbench.site.charts.colours import ArmColours, arms_of
from graphbench.site.runs.calls import ToolsUnderTest
from graphbench.site.runs.theme import SiteTheme
from graphbench.store.cache import Cache
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest

EXCLUDED = "excluded"
"""Shown in place of a run's outcome, so that `pass` and `fail` always mean runs that count."""


class Column(NamedTuple):
    name: str
    title: str
    unit: Unit
    noun: str = ""

    def text(self, value: float | None) -> str:
        return format_value(value, self.unit, grouped=True)

    def phrase(self, value: float | None) -> str:
        return "" if value is None else f"{self.text(value)} {self.noun}".strip()


COLUMNS = {
    column.name: column
    for column in (
        Column("score", "Score", Unit.DECIMAL),
        Column("cost_usd", "Cost", Unit.USD),
        Column("wall_seconds", "Time", Unit.SECONDS),
        Column("total_tokens", "Uncached tokens", Unit.COUNT, "uncached tokens"),
        Column("all_tokens", "All tokens", Unit.COUNT, "tokens"),
        Column("tool_calls", "Tool calls", Unit.NUMBER, "calls"),
    )
}

Values = Mapping[str, float | None]
"""By the names in COLUMNS."""


def link(address: str) -> Markup:
    """An address for a template. It names `index.html`, so that it works from disk too."""
    path, mark, query = address.partition("?")
    return Markup.escape(f"{path}{'index.html' if path.endswith('/') else ''}{mark}{query}")


class RunView(NamedTuple):
    key: RunKey
    stored: StoredRun
    link: Markup
    outcome: str
    counts: bool
    values: Values
    """The run's own, also when no aggregate includes them."""


class CellView(NamedTuple):
    """One provider's runs of one task in one arm."""

    cell: Cell
    colour: str
    about: str | None
    is_baseline: bool
    runs: tuple[RunView, ...]
    absent_seeds: tuple[int, ...]
    medians: Values

    def outcomes(self, outcome: str) -> int:
        return sum(run.outcome == outcome for run in self.runs)


def cost_column(cells: Sequence[CellView]) -> Column:
    """What to compare these runs by: money where it is known, else tokens, else time."""
    for name in ("cost_usd", "total_tokens", "all_tokens"):
        known = [run.values[name] is not None for cell in cells for run in cell.runs if run.counts]
        if known and all(known):
            return COLUMNS[name]
    return COLUMNS["wall_seconds"]


@dataclass(frozen=True, eq=False)
class RoundView:
    """Works those values out as pages ask for them. A large round's would not fit in memory together."""

    analysis: RoundAnalysis
    addresses: RoundAddresses
    findings: Sequence[Finding]
    theme: SiteTheme
    colours: ArmColours
    transcripts: bool
    _latest_cells: Cache[tuple[CellView, ...]] = field(default_factory=Cache)

    @cached_property
    def name(self) -> str:
        return f"{self.analysis.stored.benchmark} {self.analysis.stored.name}"

    @cached_property
    def links(self) -> dict[str, Markup]:
        """What every page leads to."""
        return {name: link(self.addresses.page(name)) for name in PAGES} | {
            "runs": link(self.addresses.explorer())
        }

    @cached_property
    def tools(self) -> ToolsUnderTest:
        stored = self.analysis.stored
        baseline = stored.plan.given.get(stored.plan.baseline or "")
        return ToolsUnderTest(stored.tool_names, treatments_of(baseline) if baseline else ())

    @cached_property
    def arms(self) -> tuple[str, ...]:
        return arms_of(self.analysis.stored)

    @cached_property
    def providers(self) -> list[str]:
        stored = self.analysis.stored
        return sorted({*stored.plan.providers, *(run.key.provider for run in stored.all_runs)})

    @cached_property
    def ordered(self) -> list[StoredRun]:
        """Every run, excluded or not, with its latest grade. A task's arms follow one another."""
        runs = self.analysis.stored.all_runs
        return sorted(
            runs, key=lambda run: (run.key.provider, run.key.task, self.arms.index(run.key.arm), run.key.seed)
        )

    @cached_property
    def places(self) -> dict[tuple[str, str], range]:
        """By provider and task: where its runs are in `ordered`."""
        found: dict[tuple[str, str], range] = {}
        for place, run in enumerate(self.ordered):
            group = run.key.provider, run.key.task
            found[group] = range(found[group].start if group in found else place, place + 1)
        return found

    def outcome(self, run: StoredRun) -> str:
        return EXCLUDED if run.excluded else run.record.outcome

    def cells(self, provider: str, task: str) -> tuple[CellView, ...]:
        """Each arm that is planned or has runs."""
        return self._latest_cells.get(None, (provider, task), lambda: self._cells(provider, task))

    def _cells(self, provider: str, task: str) -> tuple[CellView, ...]:
        plan, cells = self.analysis.stored.full_plan, []
        ran = (self.ordered[place] for place in self.places.get((provider, task), ()))
        runs = group_by(ran, lambda run: run.key.arm)
        for arm in self.arms:
            cell, own = Cell(provider, arm, task), runs.get(arm, [])
            seeds = {run.key.seed for run in own}
            if own or cell in self._planned:
                given = self.analysis.stored.config.arms.get(arm)
                view = CellView(
                    cell,
                    self.colours.css_class(arm),
                    given.about if given else None,
                    arm == plan.baseline,
                    tuple(map(self._run_view, own)),
                    tuple(seed for seed in plan.seeds if cell in self._planned and seed not in seeds),
                    {name: self.median(name, cell) for name in COLUMNS},
                )
                cells.append(view)
        return tuple(cells)

    def _run_view(self, run: StoredRun) -> RunView:
        row = self.analysis.row(run)
        values = {name: None if is_unknown(row[name]) else row[name] for name in COLUMNS}
        return RunView(
            run.key, run, link(self.addresses.run(run.key)), self.outcome(run), counts(run), values
        )

    def median(self, name: str, cell: Cell) -> float | None:
        if cell not in self._cell_places:
            return None
        value = float(self.analysis.cells.medians(name)[self._cell_places[cell]])
        return None if is_unknown(value) else value

    def to_baseline(self, name: str, value: float | None, key: RunKey) -> float | None:
        """A value over the baseline's median for the same provider and task."""
        baseline = self.analysis.stored.plan.baseline
        return ratio(value, self.median(name, Cell(key.provider, baseline, key.task))) if baseline else None

    def digest(self, run: StoredRun) -> Digest | None:
        return self.analysis.digest(run) if self.transcripts else None

    def graded_by(self, run: StoredRun) -> Oracle | None:
        """Its task's oracle, unless the task has been edited since the run was graded."""
        stored, name = self.analysis.stored, run.key.task
        task = stored.tasks.get(name)
        return task.oracle if task and run.record.task_hash in (None, stored.task_hashes[name]) else None

    def reason(self, run: StoredRun) -> str | None:
        """As the harness or the grader worded it, which may quote the agent."""
        return self.analysis.reason(run) if self.transcripts else None

    def short_reason(self, run: StoredRun) -> str | None:
        """Why it did not pass, for a list of runs. An error's is in plain words where we have them."""
        record = run.record
        if record.outcome != "error":
            return self.reason(run) if record.outcome == "fail" else None
        return known_cause(record.diagnostic) or self.reason(run) or plain_cause("error", None)

    @cached_property
    def findings_by_run(self) -> dict[str, list[Finding]]:
        named: dict[str, list[Finding]] = {}
        for finding in self.findings:
            for name in dict.fromkeys(finding.runs):
                named.setdefault(name, []).append(finding)
        return named

    @cached_property
    def _planned(self) -> frozenset[Cell]:
        return frozenset(self.analysis.stored.full_plan.cells)

    @cached_property
    def _cell_places(self) -> dict[tuple[str, ...], int]:
        return {key: place for place, key in enumerate(self.analysis.cells.keys)}
