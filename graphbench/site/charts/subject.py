"""The runs that a chart is about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from graphbench.analysis.counting import counted_only
from graphbench.analysis.frame import Frame
from graphbench.analysis.metrics import Groups, select
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.record import Selection
from graphbench.model.rule import Criterion
from graphbench.site.addresses import RoundAddresses
from graphbench.site.charts.colours import ArmColours, arms_of


@dataclass(frozen=True)
class Subject:
    analysis: RoundAnalysis
    addresses_of: Callable[[RoundAnalysis], RoundAddresses]
    colours: ArmColours
    where: Selection
    metric: str | None

    @cached_property
    def addresses(self) -> RoundAddresses:
        return self.addresses_of(self.analysis)

    @cached_property
    def frame(self) -> Frame:
        return select(self.analysis.frame, self.where)

    @cached_property
    def providers(self) -> list[str]:
        return sorted(set(self.frame["provider"].tolist()))

    @cached_property
    def arms(self) -> list[str]:
        present = set(self.frame["arm"].tolist())
        return [arm for arm in arms_of(self.analysis.stored) if arm in present]

    @property
    def criteria(self) -> list[Criterion]:
        """Of a rule that is sound."""
        rule = self.analysis.stored.config.rule
        return [] if rule is None or self.analysis.rule_problem else list(rule.criteria.values())

    @property
    def history(self) -> list["Subject"]:
        """The rounds up to this one that have runs, oldest first."""
        earlier = replace(self, analysis=self.analysis.previous).history if self.analysis.previous else []
        return [*earlier, self] if self.providers else earlier

    @property
    def is_scripted(self) -> bool:
        runs = self.analysis.stored.runs
        return any(run.record.scripted and run.key.provider in self.providers for run in runs)

    def with_all_arms(self) -> "Subject":
        """A comparison needs its baseline, whichever arms are shown."""
        return replace(self, where={key: values for key, values in self.where.items() if key != "arm"})

    def groups(self, *by: str) -> Groups:
        return Groups(self.frame, by) if self.where else self.analysis.groups(*by)

    def runs(self, **labels: str | tuple[str, ...]) -> str:
        """The address of the counted runs that have these labels."""
        chosen = {key: (value,) if isinstance(value, str) else value for key, value in labels.items()}
        return self.addresses.explorer(counted_only({**self.where, **chosen}))

    def legend(self, arms: Iterable[str]) -> tuple[tuple[str, str], ...]:
        return tuple((self.colours.css_class(arm), arm) for arm in arms)


def thresholds(criteria: Iterable[Criterion], labels: Mapping[str, str]) -> tuple[float, ...]:
    """The bounds of the criteria that a row with these labels falls under."""
    return tuple(
        bound
        for criterion in criteria
        if all(labels.get(key, value) == value for key, value in criterion.where.as_dict().items())
        for bound in (criterion.at_least, criterion.at_most)
        if bound is not None
    )


def threshold_entry(
    criterion: Criterion, written: Callable[[float], str], split_by: Iterable[str]
) -> tuple[str, str]:
    """The legend's entry for a criterion. It says so where the rule pools what the chart splits."""
    ends = (("at least", criterion.at_least), ("at most", criterion.at_most))
    bounds = " and ".join(f"{words} {written(value)}" for words, value in ends if value is not None)
    named = {step.dimension for step in criterion.require} | criterion.where.as_dict().keys()
    pooled = " and ".join(f"{dimension}s" for dimension in split_by if dimension not in named)
    text = " ".join(("rule:", *criterion.where.as_dict().values(), bounds))
    return "gb-key-threshold", text + (f", {pooled} pooled" if pooled else "")
