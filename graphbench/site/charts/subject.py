"""The runs that a chart is about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import Estimate
from graphbench.analysis.measuring.metrics import TOKEN_DEFINITIONS, Groups, Metric, select
from graphbench.analysis.measuring.summaries import Key
from graphbench.analysis.measuring.units import format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.record import Selection
from graphbench.model.rule import Criterion
from graphbench.model.words import capitalised
from graphbench.site.addresses import Clicked, RoundAddresses, shortened
from graphbench.site.charts.chart import Panel, Row
from graphbench.site.charts.colours import ArmColours, arms_of
from graphbench.site.charts.scales import Scale
from graphbench.store.cache import remembered
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True)
class Subject:
    analysis: RoundAnalysis
    addresses_of: Callable[[RoundAnalysis], RoundAddresses]
    colours: ArmColours
    where: Selection = field(default_factory=dict)
    metric: str | None = None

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
    def tasks(self) -> list[str]:
        return sorted(set(self.frame["task"].tolist()))

    @cached_property
    def arms(self) -> list[str]:
        present = set(self.frame["arm"].tolist())
        return [arm for arm in arms_of(self.analysis.stored) if arm in present]

    @property
    def criteria(self) -> list[Criterion]:
        """Of a rule that is sound."""
        rule = self.analysis.stored.config.rule
        return [] if rule is None or self.analysis.rule_problem else list(rule.criteria.values())

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Each provider with each of the arms that it ran."""
        ran = self.values("all_runs")
        return [(provider, arm) for provider in self.providers for arm in self.arms if (provider, arm) in ran]

    def panels(self, scale: Scale, row: Callable[[str, str], Row]) -> tuple[Panel, ...]:
        """A panel for each provider, with a row for each of its arms."""
        by_provider = groupby(self.pairs, lambda pair: pair[0])
        return tuple(Panel(name, scale, tuple(row(*pair) for pair in own)) for name, own in by_provider)

    def with_all_arms(self) -> "Subject":
        """A comparison needs its baseline, whichever arms are shown."""
        if "arm" not in self.where:
            return self
        return replace(self, where={key: values for key, values in self.where.items() if key != "arm"})

    def groups(self, *by: str) -> Groups:
        return Groups(self.frame, by) if self.where else self.analysis.groups(*by)

    @remembered
    def values(self, metric: str) -> dict[Key, float | None]:
        """By provider and arm."""
        return self.groups("provider", "arm").values(metric)

    @remembered
    def intervals(self, rate: str) -> dict[Key, Estimate]:
        """By provider and arm."""
        return self.groups("provider", "arm").intervals(rate)

    def link(self, selection: Selection, clicked: Clicked | None = None) -> str:
        """The address of these runs, among the chart's own."""
        chosen = counted_only({**self.where, **selection})
        return self.addresses.explorer(shortened(chosen, self.analysis.stored.plan.tasks, clicked), clicked)

    def runs(self, **labels: str) -> str:
        return self.link({key: (value,) for key, value in labels.items()})

    def number(self, metric: Metric, value: float, *, provider: str, arm: str) -> tuple[str, str]:
        """An arm's value as it is written, and the address that explains it."""
        text = format_value(value, metric.unit, grouped=True)
        clicked = Clicked(text, f"{capitalised(metric.label)} of {arm}, with {provider}", metric.name)
        return text, self.link({"provider": (provider,), "arm": (arm,)}, clicked)

    def legend(self, arms: Iterable[str]) -> tuple[tuple[str, str], ...]:
        return tuple((self.colours.css_class(arm), arm) for arm in arms)


@remembered
def tool_labels(stored: StoredRound) -> dict[str, str]:
    """Each called tool's name in charts and the explorer. A server's tool has its short name to itself."""
    called = {tool for run in stored.all_runs for tool in run.record.named_calls}
    short = {tool: name for tool in called if (name := stored.tool_names.server_tool(tool))}
    return {tool: f"{tool} (built in)" if tool in short.values() else tool for tool in called} | short


def token_note(metric: Metric) -> str:
    """Which tokens it counts, as a sentence to follow another."""
    left_out = ": cache writes and reads are left out" if metric.tokens == "total_tokens" else ""
    return f" Tokens here are {TOKEN_DEFINITIONS[metric.tokens]}{left_out}." if metric.tokens else ""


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
    pooled = " and ".join(f"{name}s" for name in split_by if name not in named).replace("provider", "agent")
    text = " ".join(("rule:", *criterion.where.as_dict().values(), bounds))
    return "gb-key-threshold", text + (f", all {pooled} together" if pooled else "")
