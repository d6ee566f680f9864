"""The page "Why". Each list has a limit, so its size does not grow with the round."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from graphbench.analysis.counting import counted_only
from graphbench.analysis.explaining.causes import Failure
from graphbench.analysis.explaining.task_gaps import TaskGap, spending_measure, task_gaps
from graphbench.analysis.explaining.token_sources import Use, mean_runs
from graphbench.analysis.explaining.tool_use import CALLED, FAILED, WORKED, ArmUse, tool_use
from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import UNKNOWN, Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.record import Selection
from graphbench.model.words import counted, cut
from graphbench.report.why import Source, gap_sentence, sources
from graphbench.site.addresses import Clicked
from graphbench.site.pages.tables import Cell, PageTable, key_cell
from graphbench.site.publication import Publication

_MOST_ARMS, _MOST_COMPARISONS, _MOST_CAUSES, _MOST_NEXT = 12, 8, 6, 2
_LONGEST_MESSAGE = 200
_PER_RUN = {
    "cost_usd": ("Cost", Unit.USD),
    "wall_seconds": ("Time", Unit.SECONDS),
    "requests": ("Requests to the model", Unit.NUMBER),
    "tool_calls": ("Tool calls", Unit.NUMBER),
}


class Breakdown(NamedTuple):
    provider: str
    arms: tuple[str, ...]
    """One, or the arm compared against and then the other."""
    sentence: str
    sources: list[Source]
    totals: list[Cell]
    """For each arm, and then the gap."""
    others: list[tuple[str, list[str]]]
    is_estimated: bool
    lacks_transcripts: bool

    @property
    def widest(self) -> int:
        return max(abs(source.gap) for source in self.sources) or 1


@dataclass(frozen=True)
class WhyPage:
    publication: Publication
    analysis: RoundAnalysis

    @property
    def effects(self) -> list[Effect]:
        return [effect for effect in self.analysis.effects if effect.tasks][:_MOST_COMPARISONS]

    @property
    def comparisons_left_out(self) -> int:
        return sum(bool(effect.tasks) for effect in self.analysis.effects) - len(self.effects)

    def use(self) -> PageTable:
        arms = tool_use(self.analysis).arms
        rows = [[*self._keys(*key), *self._use_cells(*key, arms[key])] for key in islice(arms, _MOST_ARMS)]
        headings = (
            "agent",
            "arm",
            "runs that had it",
            "called it",
            "had a call succeed",
            "calls that failed",
        )
        note = _first_of(len(rows), len(arms), "arm")
        return PageTable("Use of the tools", (*headings, "first used at call, median"), 2, rows, note)

    def _use_cells(self, provider: str, arm: str, use: ArmUse) -> Iterator[Cell]:
        where = counted_only({"provider": (provider,), "arm": (arm,)})
        unknown = Cell(UNKNOWN if use.runs[CALLED] or not use.is_known else "–", css="gb-right")
        yield self._count(use.offered, where)
        called = self._count(use.runs[CALLED], {**where, "use": (CALLED,)})
        yield called._replace(note=_unknown_for(use.unknown)) if use.is_known else unknown
        if use.first_call is None:
            yield from [unknown] * 3
            return
        note = _unknown_for(use.runs[CALLED] - len(use.first_calls))
        yield self._count(use.runs[WORKED], {**where, "use": (WORKED,)})._replace(note=note)
        failed = f"{use.failed_calls:,} of {use.calls:,}"
        clicked = Clicked(failed, f"Failed calls of the tools under test, in {arm} with {provider}")
        address = self._runs({**where, "use": (FAILED,)}, clicked) if use.failed_calls else None
        yield Cell(failed, address, css="gb-right")
        yield Cell(format_value(use.first_call, Unit.NUMBER), css="gb-right")

    def next_steps(self) -> Iterator[tuple[str, list[tuple[str, Cell]]]]:
        """For each arm, the other tools that its runs turned to first."""
        for (provider, arm), use in islice(tool_use(self.analysis).arms.items(), _MOST_ARMS):
            where = counted_only({"provider": (provider,), "arm": (arm,)})
            steps = Counter(
                {label: runs for label, runs in sorted(use.runs.items()) if label.startswith("then ")}
            )
            said = [
                (label.removeprefix("then "), self._count(runs, {**where, "use": (label,)}, "run"))
                for label, runs in steps.most_common(_MOST_NEXT + 1)
            ]
            yield from [(f"{arm}, with {provider}", said)] if said else []

    def errors(self) -> PageTable:
        rows = []
        for group in tool_use(self.analysis).errors:
            where, calls = counted_only({"use": (group.label,)}), f"{group.messages.total():,}"
            said = self._cut(group.example) if self.publication.transcripts else "Not published"
            clicked = Clicked(calls, f"Calls of {self._cut(group.tool)} that failed with this error")
            rows.append(
                [
                    Cell(self._cut(group.tool)),
                    Cell(said or "No message", css="gb-text"),
                    Cell(calls, self._runs(where, clicked), css="gb-right"),
                    self._count(len(group.runs), where),
                ]
            )
        return PageTable("Commonest errors", ("tool", "error, for example", "calls", "runs"), 1, rows)

    def breakdowns(self) -> Iterator[Breakdown]:
        """Where no two arms are compared, of each arm alone."""
        subjects: list[tuple[tuple[str, ...], Selection]] = [
            ((effect.against, effect.arm), effect.selection) for effect in self.effects
        ]
        for provider, arm in [] if subjects else self.analysis.groups("provider", "arm").keys:
            subjects.append(((arm,), counted_only({"provider": (provider,)})))
        for arms, where in subjects[:_MOST_COMPARISONS]:
            provider = where["provider"][0]
            uses = mean_runs(self.analysis, provider, arms)
            parts, others = sources(uses), list(_per_run(uses))
            sentence = gap_sentence(arms[1], arms[0], parts, uses) if parts and len(arms) > 1 else ""
            is_estimated = len(parts) > 1 and any(use.requests is None for use in uses)
            if parts or others:
                totals = self._totals(where, arms, parts)
                lacks = any(use.lacks_transcripts for use in uses)
                yield Breakdown(provider, arms, sentence, parts, totals, others, is_estimated, lacks)

    def _totals(self, where: Selection, arms: tuple[str, ...], parts: Sequence[Source]) -> list[Cell]:
        def cell(text: str, what: str, own: tuple[str, ...]) -> Cell:
            how = f"All tokens of a run, {what}: the mean on each task, averaged"
            return Cell(text, self._runs({**where, "arm": own}, Clicked(text, how, against=arms[0])))

        totals = [sum(part.tokens[place] for part in parts) for place in range(len(arms))]
        cells = [cell(f"{total:,}", f"in {arm}", (arm,)) for arm, total in zip(arms, totals, strict=True)]
        if len(arms) > 1:
            cells.append(cell(signed(totals[1] - totals[0]), f"{arms[1]} less {arms[0]}", arms))
        return cells

    def causes(self) -> PageTable:
        found = self.publication.public(self.analysis.table("causes")).rows
        by_arm = groupby(found, lambda row: (row.values["provider"], row.values["arm"]))
        arms = {key: Counter({row.values["cause"]: row.values["runs"] for row in own}) for key, own in by_arm}
        rows = []
        for (provider, arm), causes in islice(arms.items(), _MOST_ARMS):
            for cause, runs in self._main_causes(causes):
                count = self._count(runs, {"provider": (provider,), "arm": (arm,), "cause": (cause,)})
                rows.append([*self._keys(provider, arm), Cell(cause, css="gb-text"), count])
        is_cut = any(len(causes) > _MOST_CAUSES for causes in arms.values())
        note = "An arm with many causes shows its commonest kinds, then the commonest causes within them. "
        note = note * is_cut + _first_of(min(len(arms), _MOST_ARMS), len(arms), "arm")
        return PageTable("Causes", ("agent", "arm", "cause", "runs"), 2, rows, note.strip())

    def _main_causes(self, causes: Counter[str]) -> list[tuple[str, int]]:
        if len(causes) <= _MOST_CAUSES or not self.publication.transcripts:
            return causes.most_common(_MOST_CAUSES)
        kinds = Counter[str]()
        for cause, runs in causes.items():
            kinds[Failure(cause.partition(": ")[0]).any_of_its_kind] += runs
        detailed = Counter({cause: runs for cause, runs in causes.items() if ": " in cause})
        return [*kinds.most_common(_MOST_CAUSES), *detailed.most_common(_MOST_CAUSES // 2)]

    def tasks(self) -> Iterator[tuple[Effect, PageTable]]:
        for effect in self.effects:
            if rows := [list(self._gap_cells(effect, gap)) for gap in task_gaps(self.analysis, effect)]:
                measure = spending_measure(effect)
                headings = ["task", f"passed, {effect.arm}", f"passed, {effect.against}"]
                headings += [f"{MEASURES[measure].label}, ratio of medians"] if measure else []
                label = f"Tasks, {effect.arm} against {effect.against}, with {effect.provider}"
                yield effect, PageTable(label, headings, 1, rows)

    def _gap_cells(self, effect: Effect, gap: TaskGap) -> Iterator[Cell]:
        def cell(text: str, what: str, metric: str, *arms: str) -> Cell:
            where = counted_only({"provider": (effect.provider,), "arm": arms, "task": (gap.task,)})
            clicked = Clicked(text, f"{what} of {' against '.join(arms)}", metric, *arms[1:])
            return Cell(text, self._runs(where, clicked), css="gb-right")

        arms = effect.arm, effect.against
        yield key_cell(self.publication, self.analysis, "task", gap.task)
        for arm, (passes, runs) in zip(arms, gap.passes, strict=True):
            yield cell(f"{passes}/{runs}", "Pass rate", "pass_rate", arm)
        if name := spending_measure(effect):
            text, measure = format_value(gap.ratio, Unit.RATIO), MEASURES[name]
            known = cell(text, f"Median {measure.label}", measure.metric, *arms)
            yield known if gap.ratio else known._replace(address=None)

    def _keys(self, provider: str, arm: str) -> list[Cell]:
        return [Cell(provider), key_cell(self.publication, self.analysis, "arm", arm)]

    def _count(self, runs: int, where: Selection, noun: str = "") -> Cell:
        text = counted(runs, noun) if noun else f"{runs:,}"
        return Cell(text, self._runs(where) if runs else None, css="gb-right")

    def _runs(self, where: Selection, clicked: Clicked | None = None) -> str:
        return self.publication.runs(self.analysis, where, clicked)

    def _cut(self, text: str) -> str:
        return cut(self.publication.redactor.text(text), _LONGEST_MESSAGE)


def signed(number: float, unit: Unit = Unit.COUNT) -> str:
    text = format_value(abs(number), unit, grouped=True)
    return text if text == format_value(0, unit) else f"{'+' if number > 0 else '−'}{text}"


def _per_run(uses: Sequence[Use]) -> Iterator[tuple[str, list[str]]]:
    for name, (label, unit) in _PER_RUN.items():
        values = [getattr(use, name) for use in uses]
        if None not in values:
            texts = [format_value(value, unit, grouped=True) for value in values]
            yield label, texts + [signed(own - values[0], unit) for own in values[1:]]


def _unknown_for(runs: int) -> str:
    return f"unknown for {runs:,}" if runs else ""


def _first_of(shown: int, total: int, noun: str) -> str:
    return f"These are the first {shown} of {counted(total, noun)}." if shown < total else ""
