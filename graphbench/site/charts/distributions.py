"""The charts of what each arm did: its rates, every run's tokens, and its mix of tools."""

from collections import Counter
from dataclasses import replace

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.metrics import TOKEN_DEFINITIONS, get_metric
from graphbench.analysis.units import UNKNOWN, Unit, format_value, is_unknown
from graphbench.model.record import RunKey
from graphbench.model.rule import Criterion
from graphbench.model.tools import ToolKind
from graphbench.model.words import counted
from graphbench.site.charts.chart import Bar, Chart, Lane, Mark, Median, Panel, Point, Row, Speck
from graphbench.site.charts.scales import linear_scale, log_scale
from graphbench.site.charts.subject import Subject, threshold_entry, thresholds

_KINDS: dict[ToolKind, str] = {
    "graph": "graph tools",
    "files": "shell and file tools",
    "other": "other tools",
}
_GOLDEN = 0.6180339887
"""Its multiples spread evenly between 0 and 1, without a random generator."""
_MOST_TOOLS_LISTED = 12


def rates(subject: Subject) -> Chart | None:
    if not (subject.frame["counted"] > 0).any():
        return None
    given = subject.analysis.stored.plan.given
    used = subject.groups("provider", "arm").values("graph_call_rate")
    with_graph = [
        arm
        for arm in subject.arms
        if (arm in given and given[arm].has_server)
        or any(used.get((provider, arm)) for provider in subject.providers)
    ]
    criteria = [
        criterion
        for criterion in subject.criteria
        if criterion.metric in ("pass_rate", "graph_call_rate") and criterion.relative_to is None
    ]
    rules = (threshold_entry(criterion, _percent, ("provider",)) for criterion in criteria)
    return Chart(
        title="Pass rate and use of the graph tools",
        caption="Shares of the runs that passed or failed, with 95% intervals.",
        panels=(
            _rate_panel(subject, "Runs that passed", "pass_rate", subject.arms, criteria),
            _rate_panel(subject, "Runs that called a graph tool", "graph_call_rate", with_graph, criteria),
        ),
        legend=(*subject.legend(subject.arms), *rules),
    )


def _percent(rate: float) -> str:
    return format_value(rate, Unit.RATE)


def _rate_panel(
    subject: Subject, title: str, metric: str, arms: list[str], criteria: list[Criterion]
) -> Panel:
    groups = subject.groups("provider", "arm")
    fractions, estimates = groups.fractions(metric), groups.intervals(metric)
    own = [criterion for criterion in criteria if criterion.metric == metric]

    def row(provider: str, arm: str) -> Row:
        label, address = f"{provider} · {arm}", subject.runs(provider=provider, arm=arm)
        part, whole = fractions.get((provider, arm), (0, 0))
        lane = Lane((), UNKNOWN)
        if (rate := estimates.get((provider, arm))) and rate.low is not None and rate.high is not None:
            low, high = (format_value(end, Unit.BOUND) for end in (rate.low, rate.high))
            point = Point(
                value=rate.value,
                span=(rate.low, rate.high),
                colour=subject.colours.css_class(arm),
                address=address,
                tip=f"{label}: {part} of {whole} {title.lower()}, {_percent(rate.value)} ({low} to {high})",
            )
            lane = Lane((point,), _percent(rate.value), address, f"{part}/{whole}")
        return Row(label, address, (lane,), thresholds(own, {"provider": provider, "arm": arm}))

    rows = tuple(row(provider, arm) for provider in subject.providers for arm in arms)
    return Panel(title, linear_scale((), get_metric(metric).unit), rows)


def tokens(subject: Subject) -> Chart | None:
    column = (get_metric(subject.metric).tokens if subject.metric else None) or "total_tokens"
    metric = get_metric(f"median_{column}")
    specks: dict[tuple[str, str], list[Mark]] = {}
    columns = (subject.frame[name].tolist() for name in (*RunKey._fields, "outcome", column))
    for provider, arm, task, seed, outcome, spent in zip(*columns, strict=True):
        if not is_unknown(spent):
            key, lane = RunKey(provider, arm, task, seed), specks.setdefault((provider, arm), [])
            speck = Speck(
                value=spent,
                height=(0.5 + len(lane) * _GOLDEN) % 1,
                hollow=outcome == "fail",
                colour=subject.colours.css_class(arm),
                address=subject.addresses.run(key),
                tip=f"{key}: {format_value(spent, Unit.COUNT, grouped=True)} tokens, {outcome}",
            )
            lane.append(speck)
    if not specks:
        return None
    medians = subject.groups("provider", "arm").values(metric.name)

    def row(provider: str, arm: str) -> Row:
        address, median = subject.runs(provider=provider, arm=arm), medians.get((provider, arm))
        text = format_value(median, metric.unit, grouped=True)
        if median is None:
            return Row(arm, address, (Lane((), text),))
        middle = Median(
            value=median, colour="gb-ink", address=address, tip=f"{provider}, {arm}: median {text}"
        )
        return Row(arm, address, (Lane((*specks[provider, arm], middle), text, address, "median"),))

    spent = [speck.value for lane in specks.values() for speck in lane]
    scale = log_scale(spent, metric.unit)
    left_out = len(subject.frame) - len(spent)
    return Chart(
        title=f"{column.replace('_', ' ').capitalize()} of every run",
        caption=f"Log axis; {TOKEN_DEFINITIONS[column]}. A dot leads to its run."
        + (" Zeros are at the left edge." if 0 in spent else "")
        + (f" Left out: {counted(left_out, 'run')} with an error or no count." if left_out else ""),
        panels=tuple(
            Panel(provider, scale, tuple(row(provider, arm) for arm in subject.arms))
            for provider in subject.providers
        ),
        legend=(*subject.legend(subject.arms), ("gb-key-hollow", "failed"), ("gb-key-median", "median")),
        lane_pixels=34,
    )


def tools(subject: Subject) -> Chart | None:
    stored = subject.analysis.stored
    names, chosen = stored.tool_names, set(subject.frame["run"].tolist())
    calls: dict[tuple[str, str], Counter[tuple[ToolKind, str]]] = {}
    for run in counted_runs(stored):
        record = run.record
        if record.tool_calls is not None and record.name in chosen:
            counts = calls.setdefault((record.provider, record.arm), Counter())
            for tool, count in record.tool_calls.items():
                counts[names.kind(tool), names.graph_tool(tool) or tool] += count
    kinds = {kind for counts in calls.values() for kind, _ in +counts}
    if not kinds:
        return None
    scale = linear_scale((), Unit.RATE)
    return Chart(
        title="The mix of tools",
        caption="Each tool's share of an arm's calls. A graph tool leads to the runs that called it.",
        panels=tuple(
            Panel(
                provider,
                scale,
                tuple(_mix(subject, provider, arm, calls.get((provider, arm))) for arm in subject.arms),
            )
            for provider in subject.providers
        ),
        legend=tuple((f"gb-kind-{kind}", label) for kind, label in _KINDS.items() if kind in kinds),
    )


def _mix(subject: Subject, provider: str, arm: str, counts: Counter[tuple[ToolKind, str]] | None) -> Row:
    row = Row(arm, subject.runs(provider=provider, arm=arm), (Lane((), UNKNOWN),))
    if counts is None:
        return row
    ordered = sorted(
        (+counts).items(), key=lambda item: (list(_KINDS).index(item[0][0]), -item[1], item[0][1])
    )
    bars, before, total = [], 0, counts.total()
    for (kind, tool), count in ordered:
        bar = Bar(
            start=before / total,
            value=(before + count) / total,
            label=tool,
            colour=f"gb-kind-{kind}",
            address=subject.runs(provider=provider, arm=arm, tool=tool) if kind == "graph" else row.address,
            tip=f"{provider}, {arm}: {tool}, {count:,} of {counted(total, 'call')}",
        )
        bars.append(bar)
        before += count
    listed = [f"{tool}\N{NO-BREAK SPACE}{count:,}" for (_, tool), count in ordered[:_MOST_TOOLS_LISTED]]
    if len(ordered) > len(listed):
        listed.append(f"{len(ordered) - len(listed)} more")
    lane = Lane(tuple(bars), counted(total, "call"), row.address)
    return replace(row, lanes=(lane,), detail=" · ".join(listed))
