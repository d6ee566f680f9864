"""Computed results arranged for templates: the choices that are too involved to make in one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graphbench.analysis.counting import counts
from graphbench.analysis.criteria import CriterionResult, Group
from graphbench.analysis.effects import Effect
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.units import Unit
from graphbench.analysis.verdict import Verdict
from graphbench.model.finding import Finding, grouped
from graphbench.model.record import RunKey, Selection
from graphbench.report.effects import accuracy_conclusion, token_conclusion, with_interval
from graphbench.report.verdict import reading_text, sensitivity_lines

MOST_ROWS = 600
"""Of a table on a page. Its downloads hold them all."""

_HOUSEKEEPING = ("broken-link", "missing-section")
_HEADINGS = {
    "task_class": "class",
    "cost_usd": "cost",
    "cost_per_success_usd": "cost per success",
    "shell_or_fs_calls": "shell or file calls",
    "wall_seconds": "wall time",
    "median_wall_seconds": "median wall time",
}


@dataclass(frozen=True)
class Summary:
    """What the records say of a round's extent."""

    status: str
    dates: str
    models: dict[str, list[str]]
    """By provider."""
    outcomes: Counter[str]


def summary(analysis: RoundAnalysis) -> Summary:
    stored = analysis.stored
    records = [run.record for run in stored.runs]
    seen: dict[str, set[str]] = {provider: set() for provider in stored.plan.providers}
    for run in stored.runs:
        models = seen.setdefault(run.key.provider, set())
        if run.record.model and counts(run):  # An error run may know only the alias asked for.
            models.add(run.record.model)
    days = sorted({day for record in records if (day := record.day)})
    if stored.frozen:
        status = "frozen and sealed" if stored.freeze_path else "frozen, not sealed"
    else:
        status = "living" if records else "no runs yet"
    return Summary(
        status,
        " to ".join(day.isoformat() for day in dict.fromkeys(days[:1] + days[-1:])),
        {provider: sorted(models) for provider, models in seen.items()},
        Counter(record.outcome for record in records),
    )


def any_scripted(rounds: Iterable[RoundAnalysis]) -> bool:
    return any(run.record.scripted for analysis in rounds for run in analysis.stored.runs)


def heading(column: str) -> str:
    end = column.rpartition("_")[2]
    return f"95% {end}" if end in ("low", "high") else _HEADINGS.get(column, column.replace("_", " "))


@dataclass(frozen=True)
class Grid:
    """A criterion's groups, with the providers side by side where the rule splits by more than them."""

    row_dimensions: list[str]
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, Group]]


def grid(criterion_result: CriterionResult) -> Grid:
    dimensions: list[str] = [step.dimension for step in criterion_result.criterion.require]
    across = "provider" in dimensions and len(dimensions) > 1
    down = [name for name in dimensions if not (across and name == "provider")]
    rows: dict[tuple[str, ...], dict[str, Group]] = {}
    for group in criterion_result.groups:
        column = group.key["provider"] if across else "value"
        rows.setdefault(tuple(group.key[name] for name in down), {})[column] = group
    return Grid(down, list(dict.fromkeys(column for row in rows.values() for column in row)), rows)


def alternatives(verdict: Verdict) -> list[tuple[str, str, str]]:
    """Each other choice that was open: a reading's name, its description, and the verdict under it."""
    readings = [(name, reading_text(verdict, name), word) for name, word in verdict.readings.items()]
    return readings + [("", text, word) for text, word, _ in sensitivity_lines(verdict)]


@dataclass(frozen=True)
class Result:
    """One measure of an effect, in words."""

    effect: Effect
    selection: Selection
    value: str
    conclusion: str
    is_conclusive: bool


def results(analysis: RoundAnalysis) -> list[Result]:
    """Tokens, then pass rate, for each effect."""
    return [
        Result(
            effect, row.selection, with_interval(estimate, unit), words(effect), effect.is_conclusive(name)
        )
        for effect, row in zip(analysis.effects, analysis.table("effects").rows, strict=True)
        for name, estimate, unit, words in (
            ("token_ratio", effect.token_ratio, Unit.RATIO, token_conclusion),
            ("pass_rate_difference", effect.pass_rate_difference, Unit.POINTS, accuracy_conclusion),
        )
    ]


def finding_groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """For a reader: a dead link may fail the build, but it is the last thing to doubt."""
    return sorted(grouped(findings), key=lambda group: not bears_on_results(group[0]))


def bears_on_results(finding: Finding) -> bool:
    return finding.code not in _HOUSEKEEPING


def finding_selection(finding: Finding, analysis: RoundAnalysis, findings: Sequence[Finding]) -> Selection:
    """The shortest filter that gives exactly a finding's runs, though others may share its code."""
    wanted = set(finding.runs)
    with_code = {run for other in findings if other.code == finding.code for run in other.runs}
    keys = [key for key in analysis.stored.by_key if str(key) in with_code]
    selection: dict[str, tuple[str, ...]] = {"finding": (finding.code,)}
    for index, dimension in enumerate(RunKey._fields):
        own = {key[index] for key in keys if str(key) in wanted}
        if len(narrowed := [key for key in keys if key[index] in own]) < len(keys):
            keys, selection[dimension] = narrowed, tuple(sorted(map(str, own)))
    return selection if set(map(str, keys)) == wanted else {"run": finding.runs}
