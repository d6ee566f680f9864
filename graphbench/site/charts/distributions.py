"""The charts of what each arm did: its rates, every run's tokens, and its mix of tools."""

from collections import Counter
from dataclasses import replace

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.measuring.metrics import SERVER_CALLS
from graphbench.analysis.measuring.units import UNKNOWN, Unit, format_value, is_unknown
from graphbench.model.record import RunKey
from graphbench.model.tools import ToolKind
from graphbench.model.words import counted
from graphbench.site.charts.chart import (
    BOX_NOTE,
    Bar,
    Chart,
    Lane,
    Median,
    Panel,
    Point,
    Row,
    Speck,
    summarised,
)
from graphbench.site.charts.scales import linear_scale, log_scale
from graphbench.site.charts.subject import Subject, threshold_entry, thresholds, token_note, tool_labels
from graphbench.store.upgrade import calls_counted_twice

_KINDS: dict[ToolKind, str] = {
    "server": "the servers' tools",
    "files": "shell and file tools",
    "other": "other tools",
}
_STYLES = {"server": "gb-kind-server", "files": "gb-kind-files", "other": "gb-kind-other"}
_RATES = {
    "pass_rate": "runs that passed",
    "graph_call_rate": "runs that called a graph tool",
    "treatment_call_rate": "runs that used the arm's own server, program or skill",
}
_GOLDEN = 0.6180339887
"""Its multiples spread evenly between 0 and 1, without a random generator."""
_MOST_DOTS = 600
_MOST_TOOLS_LISTED = 12


def rates(subject: Subject) -> Chart | None:
    return _rates(subject, "How often the runs passed, and used their tools", {"pass_rate": subject.arms})


def usage(subject: Subject) -> Chart | None:
    return _rates(subject, "Did the agents use what they were given?", {})


def _rates(subject: Subject, title: str, arms: dict[str, list[str]]) -> Chart | None:
    """`arms` are those to show for each rate, besides the use of their treatments."""
    analysis, given = subject.analysis, subject.analysis.stored.plan.given
    if analysis.call_kinds == (SERVER_CALLS,):
        used = {arm for (_, arm), rate in subject.values("graph_call_rate").items() if rate}
        used |= {name for name, arm in given.items() if arm.has_server}
        arms["graph_call_rate"] = [arm for arm in subject.arms if arm in used]
    else:
        arms["treatment_call_rate"] = list(filter(analysis.stored.plan.treatments, subject.arms))
    if not any(arms.values()) or all(rate is None for rate in subject.values("pass_rate").values()):
        return None
    criteria = [one for one in subject.criteria if one.metric in arms and one.relative_to is None]

    def row(name: str, provider: str, arm: str) -> Row:
        label, lane = f"{provider} · {arm}", Lane((), UNKNOWN)
        rate = subject.intervals(name).get((provider, arm))
        if rate and rate.low is not None and rate.high is not None:
            part, whole = fractions[name][provider, arm]
            metric = replace(analysis.metric(name), unit=Unit.RATE)
            text, address = subject.number(metric, rate.value, provider=provider, arm=arm)
            low, high = (format_value(end, Unit.BOUND) for end in (rate.low, rate.high))
            point = Point(
                value=rate.value,
                span=(rate.low, rate.high),
                colour=subject.colours.css_class(arm),
                address=address,
                tip=f"{label}: {part} of {whole} {_RATES[name]}, {text} ({low} to {high})",
            )
            lane = Lane((point,), text, address, f"{part:,}/{whole:,}")
        bounds = thresholds(
            (one for one in criteria if one.metric == name), {"provider": provider, "arm": arm}
        )
        return Row(label, subject.runs(provider=provider, arm=arm), (lane,), bounds)

    fractions = {name: subject.groups("provider", "arm").fractions(name) for name in arms}
    scale = linear_scale((), Unit.RATE)
    panels = (
        Panel(
            _RATES[name].capitalize(), scale, tuple(row(name, *key) for key in subject.pairs if key[1] in own)
        )
        for name, own in arms.items()
    )
    rules = (
        threshold_entry(one, lambda rate: format_value(rate, Unit.RATE), ("provider",)) for one in criteria
    )
    return Chart(
        title=title,
        caption="A line is a 95% interval. Runs that ended in an error are left out.",
        panels=tuple(panels),
        legend=(*subject.legend(dict.fromkeys(arm for own in arms.values() for arm in own)), *rules),
    )


def tokens(subject: Subject) -> Chart | None:
    analysis = subject.analysis
    has_total = any(subject.values("median_total_tokens").values())
    column = subject.metric and analysis.metric(subject.metric).tokens
    metric = analysis.metric(f"median_{column or ('total_tokens' if has_total else 'all_tokens')}")
    lanes: dict[tuple[str, str], list[tuple[float, tuple[RunKey, str]]]] = {}
    columns = (subject.frame[name].tolist() for name in (*RunKey._fields, "outcome", metric.column))
    for provider, arm, task, seed, outcome, spent in zip(*columns, strict=True):
        if not is_unknown(spent):
            lanes.setdefault((provider, arm), []).append(
                (spent, (RunKey(provider, arm, task, seed), outcome))
            )
    if not lanes:
        return None
    known = [spent for lane in lanes.values() for spent, _ in lane]
    is_large = len(known) > _MOST_DOTS

    def speck(spent: float, run: tuple[RunKey, str], height: float = 0.5) -> Speck:
        key, outcome = run
        return Speck(
            value=spent,
            height=height,
            hollow=outcome == "fail",
            colour=subject.colours.css_class(key.arm),
            address=subject.addresses.run(key),
            tip=f"{key}: {format_value(spent, Unit.COUNT, grouped=True)} tokens, {outcome}",
        )

    def row(provider: str, arm: str) -> Row:
        runs, median = (
            subject.runs(provider=provider, arm=arm),
            subject.values(metric.name).get((provider, arm)),
        )
        if median is None:
            return Row(arm, runs, (Lane((), UNKNOWN),))
        text, address = subject.number(metric, median, provider=provider, arm=arm)
        lane = lanes[provider, arm]
        spread = (speck(*point, (0.5 + index * _GOLDEN) % 1) for index, point in enumerate(lane))
        marks = (*(summarised(lane, speck) if is_large else spread), Median(value=median, colour="gb-ink"))
        return Row(arm, runs, (Lane(marks, text, address, "median"),))

    scale = log_scale(known, metric.unit)
    left_out = len(subject.frame) - len(known)
    return Chart(
        title="Tokens of every run",
        caption=f"Log axis.{token_note(metric)}{BOX_NOTE * is_large} A dot opens its run."
        + (" Zeros are at the left edge." if 0 in known else "")
        + (f" Left out: {counted(left_out, 'run')} with an error or no count." if left_out else ""),
        panels=subject.panels(scale, row),
        legend=(*subject.legend(subject.arms), ("gb-key-hollow", "failed"), ("gb-key-median", "median")),
        lane_pixels=34,
    )


def tools(subject: Subject) -> Chart | None:
    stored = subject.analysis.stored
    names, chosen = stored.tool_names, set(subject.frame["run"].tolist())
    calls: dict[tuple[str, str], Counter[tuple[ToolKind, str]]] = {}
    for run in counted_runs(stored):
        record = run.record
        if record.tool_calls == record.named_calls and record.name in chosen:
            counts = calls.setdefault((record.provider, record.arm), Counter())
            twice = calls_counted_twice(record, names)
            for tool, count in record.named_calls.items():
                repeated = min(count, twice) if names.kind(tool) == "files" else 0
                counts[names.kind(tool), tool_labels(stored)[tool]] += count - repeated
                twice -= repeated
    kinds = {kind for counts in calls.values() for kind, _ in +counts}
    if not kinds:
        return None
    return Chart(
        title="Which tools the agents called",
        caption="Each tool's share of an arm's calls. A bar opens the runs that called it.",
        panels=subject.panels(
            linear_scale((), Unit.RATE), lambda *key: _mix(subject, key[0], key[1], calls.get(key))
        ),
        legend=tuple((_STYLES[kind], label) for kind, label in _KINDS.items() if kind in kinds),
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
            colour=_STYLES[kind],
            address=subject.runs(provider=provider, arm=arm, tool=tool),
            tip=f"{provider}, {arm}: {tool}, {count:,} of {counted(total, 'call')}",
        )
        bars.append(bar)
        before += count
    listed = [f"{tool}\N{NO-BREAK SPACE}{count:,}" for (_, tool), count in ordered[:_MOST_TOOLS_LISTED]]
    if len(ordered) > len(listed):
        listed.append(f"{len(ordered) - len(listed)} more")
    text, address = subject.number(subject.analysis.metric("tool_calls"), total, provider=provider, arm=arm)
    lane = Lane(tuple(bars), text, address, "call" if total == 1 else "calls")
    return replace(row, lanes=(lane,), detail=" · ".join(listed))
