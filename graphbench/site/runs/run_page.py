"""The page of one run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphbench.analysis.measuring.metrics import ratio
from graphbench.grading.oracles import Grade
from graphbench.model.amendments import Amendment
from graphbench.model.finding import grouped
from graphbench.model.record import RunKey, RunRecord
from graphbench.model.task import Oracle
from graphbench.site.runs.views import COLUMNS, CellView, Column, Layout, RoundView, RunFiles, RunView
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest
from graphbench.store.upgrade import calls_counted_twice

_ARMS_LISTED = _SEEDS_LISTED = 8
_FINDINGS_LISTED = 5


class Measurement(NamedTuple):
    column: Column
    value: float | None
    against: list[tuple[str, float, float | None]]
    """An arm, its median on this task, and the run's ratio to that."""


OracleItem = tuple[str, str]
"""`found`, `missing`, `forbidden`, `extra`, or `absent` for what is forbidden and not there; and the text."""


class Caveat(NamedTuple):
    code: str
    severity: str
    headline: str
    paragraphs: tuple[str, ...]


class ToolUse(NamedTuple):
    name: str
    is_tested: bool
    calls: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class RunPage:
    layout: Layout
    run: RunView
    record: RunRecord
    files: RunFiles
    prompt: str | None
    oracle: Oracle | None
    graded_by: Oracle | None
    reason: str | None
    grade: Grade | None
    digest: Digest | None
    is_list_priced: bool
    excluded_by: Amendment | None
    regraded: tuple[str, Amendment] | None
    """The outcome that it had at first, and what changed it."""
    caveats: tuple[Caveat, ...]
    cells: tuple[CellView, ...]
    """The same provider and task in its own arm, the baseline and a few others."""
    other_arms: int
    previous: RunKey | None
    next: RunKey | None

    @property
    def own_cell(self) -> CellView:
        return next(cell for cell in self.cells if cell.cell == self.run.key.cell)

    def figures(self) -> Iterator[Measurement]:
        """Those that are known. Money comes first."""
        values, own = self.run.values, self.own_cell
        tokens = "all_tokens" if values["total_tokens"] is None else "total_tokens"
        others = [cell for cell in self.cells if cell.is_baseline and cell is not own]
        others += [own] if len(own.runs) > 1 else []
        for name in ("score",) * self.layout.has_scores + ("cost_usd", "wall_seconds", tokens, "tool_calls"):
            if (value := values[name]) is None:
                continue
            comparable = value if self.run.counts and name != "score" else None
            against = [
                (cell.cell.arm, median, ratio(comparable, median))
                for cell in others
                if (median := cell.medians[name]) is not None
            ]
            yield Measurement(COLUMNS[name], value, against)

    def unknown(self) -> list[str]:
        values = self.run.values
        tokens = values["all_tokens"] if values["total_tokens"] is None else values["total_tokens"]
        named = {"cost": values["cost_usd"], "time": values["wall_seconds"], "tokens": tokens}
        return [
            name for name, value in (named | {"tool calls": values["tool_calls"]}).items() if value is None
        ]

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
        """Those offered and those used, the most used first."""
        named, record = self.layout.tools.named, self.record
        offered = record.allowed_tools or (self.digest.tools_offered if self.digest else None) or ()
        calls = Counter(dict.fromkeys((named(tool) for tool in offered if "*" not in tool), 0))
        for tool, count in record.named_calls.items():
            calls[named(tool)] += count
        for kind in ("program", "skill", "plugin"):
            own = getattr(record, f"{kind}_calls")
            calls.update({(f"{kind} {name}", True): count for name, count in (own or {}).items()})
        return [
            ToolUse(name, is_tested, None if record.tool_calls is None else count)
            for (name, is_tested), count in sorted(calls.items(), key=lambda item: (-item[1], item[0][::-1]))
        ]

    @property
    def calls_through_shell(self) -> int:
        return calls_counted_twice(self.record, self.layout.tools.names)

    def tool_patterns(self) -> list[str]:
        """Format 0 may offer a whole family, such as `orbit.graph.*`."""
        return [tool for tool in self.record.allowed_tools or () if "*" in tool]

    def details(self) -> list[tuple[str, object]]:
        record, seconds = self.record, COLUMNS["wall_seconds"].phrase
        facts = {
            "Model": record.model,
            "Agent version": record.cli_version,
            **{f"Server {name}": version for name, version in (record.server_versions or {}).items()},
            **{
                f"Set-up of {name}": seconds(took)
                for name, took in (record.server_setup_seconds or {}).items()
            },
            "Set-up of the arm": seconds(record.arm_setup_seconds),
            "Set-up of the code": seconds(record.corpus_setup_seconds),
            "Turns": record.turns,
            "Started": record.started_at or (None if record.source else record.day),  # not the import's day
            "Batch": None if record.source else record.sweep_id,
            "Code at commit": record.corpus_commit,
            "Harness commit": record.harness_commit,
        }
        return [(label, value) for label, value in facts.items() if value not in (None, "")]


def run_page(view: RoundView, place: int) -> RunPage:
    """`place` is the run's in `view.ordered`."""
    analysis, stored, run = view.analysis, view.analysis.stored, view.ordered[place]
    key, files, task = run.key, view.files(run), stored.tasks.get(run.key.task)
    cells = view.cells(key.provider, key.task)
    shown = next(one for cell in cells for one in cell.runs if one.key == key)
    first = sorted(cells, key=lambda cell: (cell.cell.arm != key.arm, not cell.is_baseline))[:_ARMS_LISTED]
    listed = tuple(sorted(first, key=lambda cell: view.arms.index(cell.cell.arm)))
    return RunPage(
        layout=view.layout,
        run=shown,
        record=run.record,
        files=files,
        prompt=task.prompt if task else None,
        oracle=task.oracle if task else None,
        graded_by=view.graded_by(run),
        reason=view.reason(run),
        grade=analysis.grade(run) if files.transcript else None,
        digest=analysis.digest(run) if files.transcript else None,
        is_list_priced=run.record.cost_usd is None and shown.values["cost_usd"] is not None,
        excluded_by=run.excluded,
        regraded=run.regraded and (run.original.outcome, run.regraded.amendment),
        caveats=_caveats(view, run),
        cells=listed,
        other_arms=len(cells) - len(listed),
        previous=view.ordered[place - 1].key if place else None,
        next=view.ordered[place + 1].key if place + 1 < len(view.ordered) else None,
    )


def _items(by_status: Mapping[str, Sequence[str]]) -> list[OracleItem]:
    return [(status, item) for status, items in by_status.items() for item in items]


def _caveats(view: RoundView, run: StoredRun) -> tuple[Caveat, ...]:
    caveats = []
    for group in grouped(view.findings_by_run.get(str(run.key), ())):
        first, said = group[0], [finding.found for finding in group[:_FINDINGS_LISTED]]
        if len(group) > _FINDINGS_LISTED:
            said.append(f"And {len(group) - _FINDINGS_LISTED} more like these.")
        # What to do about it is for the author, who has a page for that.
        closing = first.closing if first.correction else first.why
        caveats.append(Caveat(first.code, first.severity, first.headline, (*said, closing)))
    return tuple(caveats)
