"""The page of one run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from graphbench.analysis.measuring.metrics import ratio
from graphbench.model.finding import Finding, grouped
from graphbench.site.runs.views import COLUMNS, CellView, Column, RoundView, RunView
from graphbench.store.upgrade import calls_counted_twice

_ARMS_LISTED = _SEEDS_LISTED = 8


class Measurement(NamedTuple):
    column: Column
    value: float | None
    against: list[tuple[str, float, float | None]]
    """An arm, its median on this task, and the run's ratio to that."""


OracleItem = tuple[str, str]
"""`found`, `missing`, `forbidden`, `extra`, or `absent` for what is forbidden and not there; and the text."""


class ToolUse(NamedTuple):
    name: str
    is_tested: bool
    calls: int | None


class RunPage:
    def __init__(self, view: RoundView, place: int) -> None:
        """`place` is the run's in `view.ordered`."""
        self._view, stored = view, view.ordered[place]
        self.record, key = stored.record, stored.key
        self.task = view.analysis.stored.tasks.get(key.task)
        self.grade = view.analysis.grade(stored) if view.transcripts else None
        self.digest = view.digest(stored)
        self.previous = view.ordered[place - 1].key if place else None
        self.next = view.ordered[place + 1].key if place + 1 < len(view.ordered) else None
        cells = view.cells(key.provider, key.task)
        self.own_cell = next(cell for cell in cells if cell.cell.arm == key.arm)
        self.run = next(run for run in self.own_cell.runs if run.key == key)
        first = sorted(cells, key=lambda cell: (cell is not self.own_cell, not cell.is_baseline))
        self.cells = sorted(first[:_ARMS_LISTED], key=lambda cell: view.arms.index(cell.cell.arm))
        """The same provider and task in its own arm, the baseline and a few others."""
        self.other_arms = len(cells) - len(self.cells)

    def figures(self) -> Iterator[Measurement]:
        """Those that are known. Money comes first."""
        values, own = self.run.values, self.own_cell
        tokens = "all_tokens" if values["total_tokens"] is None else "total_tokens"
        others = [cell for cell in self.cells if cell.is_baseline and cell is not own]
        others += [own] if len(own.runs) > 1 else []
        names = ("cost_usd", "wall_seconds", tokens, "tool_calls")
        for name in ("score",) * self._view.analysis.has_scores + names:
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
        grade, oracle = self.grade, self.task.oracle if self.task else None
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
        named, record = self._view.tools.named, self.record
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
        return calls_counted_twice(self.record, self._view.tools.names)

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

    def caveats(self) -> list[list[Finding]]:
        return grouped(self._view.findings_by_run.get(str(self.run.key), ()))


def _items(by_status: Mapping[str, Sequence[str]]) -> list[OracleItem]:
    return [(status, item) for status, items in by_status.items() for item in items]
