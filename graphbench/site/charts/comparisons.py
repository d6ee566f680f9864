"""The charts that compare task by task, and round by round."""

import statistics
from dataclasses import replace

from graphbench.analysis.measuring.metrics import Metric, ratio
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.model.rule import Criterion
from graphbench.model.words import capitalised, counted
from graphbench.site.addresses import Clicked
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
from graphbench.site.charts.subject import Subject, threshold_entry, thresholds, token_note

_SPENDING = ("median_total_tokens", "median_cost_usd", "median_all_tokens", "median_wall_seconds")
_MOST_TASK_ROWS = 60
_MOST_ROUNDS = 8


def _spending(subject: Subject) -> str:
    """The first measure of effort that the runs report."""
    return next((name for name in _SPENDING if any(subject.values(name).values())), _SPENDING[0])


def ratios(subject: Subject) -> Chart | None:
    analysis = subject.analysis
    plan = analysis.stored.plan
    baseline = plan.baseline
    if baseline is None:
        return None
    relative = [
        one for one in subject.criteria if one.metric in analysis.metrics and _is_against(one, baseline)
    ]
    # A criterion that is judged task by task comes first. A pooled rate says little on single tasks.
    per_task = [item for item in relative if any(step.dimension == "task" for step in item.require)]
    drawn = per_task or [item for item in relative if analysis.metric(item.metric).share_of is None]
    metric = analysis.metric(subject.metric or (drawn[0].metric if drawn else _spending(subject)))
    criteria = [criterion for criterion in relative if criterion.metric == metric.name]
    values = subject.with_all_arms().groups("provider", "arm", "task").values(metric.name)
    arms = [arm for arm in subject.arms if arm != baseline]
    factors: dict[tuple[str, str], dict[str, float]] = {}
    for (provider, arm, task), value in values.items():
        if arm in arms and (factor := ratio(value, values.get((provider, baseline, task)))) is not None:
            factors.setdefault((provider, arm), {})[task] = factor
    if not factors:
        return None

    def tip(provider: str, arm: str, task: str) -> str:
        own, base = (
            format_value(values[provider, side, task], metric.unit, grouped=True) for side in (arm, baseline)
        )
        return f"{provider}, {arm}, {task}: {_times(factors[provider, arm][task])} ({own} against {base})"

    def address(provider: str, arm: str, task: str) -> str:
        what = f"{capitalised(metric.label)} of {arm} against {baseline}, on one task"
        clicked = Clicked(_times(factors[provider, arm][task]), what, metric.name, baseline)
        return subject.link({"provider": (provider,), "arm": (arm, baseline), "task": (task,)}, clicked)

    def lane(provider: str, arm: str, task: str) -> Lane:
        factor = factors.get((provider, arm), {}).get(task)
        if factor is None:
            return Lane((), _times(factor))
        link, colour = address(provider, arm, task), subject.colours.css_class(arm)
        point = Point(
            value=factor, span=(1, factor), colour=colour, address=link, tip=tip(provider, arm, task)
        )
        return Lane((point,), _times(factor), link)

    def task_row(provider: str, task: str) -> Row:
        lanes = tuple(lane(provider, arm, task) for arm in arms)
        labels = {"provider": provider, "task": task, "task_class": plan.classes[task]}
        return Row(task, subject.addresses.task(task), lanes, thresholds(criteria, labels))

    def arm_row(provider: str, arm: str) -> Row:
        own, colour = factors[provider, arm], subject.colours.css_class(arm)
        marks = summarised(
            [(factor, task) for task, factor in own.items()],
            lambda factor, task: Speck(
                value=factor,
                colour=colour,
                address=address(provider, arm, task),
                tip=tip(provider, arm, task),
            ),
        )
        middle = Median(value=statistics.median(own.values()), colour="gb-ink")
        link = subject.link({"provider": (provider,), "arm": (arm, baseline)})
        lanes = (Lane((*marks, middle), counted(len(own), "task")),)
        return Row(arm, link, lanes, thresholds(criteria, {"provider": provider, "arm": arm}))

    is_large = len(subject.tasks) * len(subject.providers) > _MOST_TASK_ROWS

    def rows(provider: str) -> tuple[Row, ...]:
        if is_large:
            return tuple(arm_row(provider, arm) for arm in arms if (provider, arm) in factors)
        return tuple(task_row(provider, task) for task in subject.tasks)

    known = [factor for own in factors.values() for factor in own.values()]
    scale = log_scale([1, *known, *thresholds(criteria, {})], Unit.RATIO)
    rules = (threshold_entry(criterion, _times, ("provider", "task")) for criterion in criteria)
    return Chart(
        title=f"{capitalised(metric.label)} on each task, against {baseline}",
        caption=f"Log axis: 1× is the same as {baseline}.{token_note(metric)}"
        + (BOX_NOTE if is_large else " A task's name opens its arms side by side.")
        + " A dot opens the runs behind it.",
        panels=tuple(Panel(provider, scale, rows(provider), origin=1) for provider in subject.providers),
        legend=(*subject.legend(arms), *([("gb-key-median", "median")] if is_large else []), *rules),
        lane_pixels=30 if is_large else 24,
    )


def _is_against(criterion: Criterion, baseline: str) -> bool:
    return criterion.relative_to is not None and criterion.relative_to.as_dict() == {"arm": baseline}


def _times(factor: float | None) -> str:
    return format_value(factor, Unit.RATIO, grouped=True)


def history(subject: Subject) -> list[Subject]:
    """The latest rounds that have runs, oldest first."""
    found = [subject]
    while len(found) < _MOST_ROUNDS and (earlier := found[0].analysis.previous) is not None:
        found.insert(0, replace(subject, analysis=earlier))
    return [one for one in found if one.providers]


def rounds(subject: Subject) -> Chart | None:
    metric = subject.analysis.metric(subject.metric or _spending(subject))
    shown = [one for one in history(subject) if metric.name in one.analysis.metrics]
    if all(value is None for one in shown for value in one.values(metric.name).values()):
        return None
    arms = list(dict.fromkeys(arm for one in shown for arm in one.arms))

    def panel(provider: str) -> Panel:
        rows = tuple(
            Row(
                one.analysis.stored.name,
                one.addresses.page("overview"),
                tuple(_round_lane(one, metric, provider, arm) for arm in arms),
            )
            for one in shown
            if provider in one.providers
        )
        own = [mark.value for row in rows for lane in row.lanes for mark in lane.marks]
        return Panel(provider, linear_scale(own, metric.unit), rows)

    providers = sorted({provider for one in shown for provider in one.providers})
    tasks_differ = len({tuple(one.tasks) for one in shown}) > 1
    return Chart(
        title=f"{capitalised(metric.label)} in each round",
        caption=f"Over all of a round's tasks.{token_note(metric)}"
        + (" Each agent has its own axis." if len(providers) > 1 else "")
        + (" The rounds do not have the same tasks, so they are not like for like." if tasks_differ else "")
        + (f" Only the last {len(shown)} rounds are shown." if shown[0].analysis.previous else ""),
        panels=tuple(map(panel, providers)),
        legend=subject.legend(arms),
        lane_pixels=24,
    )


def _round_lane(subject: Subject, metric: Metric, provider: str, arm: str) -> Lane:
    value = subject.values(metric.name).get((provider, arm))
    if value is None:
        return Lane((), format_value(value, metric.unit))
    text, address = subject.number(metric, value, provider=provider, arm=arm)
    tip = f"{subject.analysis.stored.name}, {provider}, {arm}: {text}"
    return Lane(
        (Bar(value=value, colour=subject.colours.css_class(arm), address=address, tip=tip),), text, address
    )
