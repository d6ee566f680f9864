"""The picture of a round's answer: each arm's quality, cost and time, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from graphbench.analysis.deciding.claims import claims_of
from graphbench.analysis.measuring.effects import MEASURES, topics
from graphbench.analysis.measuring.intervals import Estimate, level_text
from graphbench.analysis.measuring.paired import Effect, paired_effects
from graphbench.analysis.measuring.units import UNKNOWN, Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import capitalised, counted, joined
from graphbench.site.addresses import Clicked
from graphbench.site.charts.chart import Bar, Chart, Lane, Panel, Point, Row
from graphbench.site.charts.scales import balanced_scale, linear_scale
from graphbench.site.charts.subject import Subject

T = TypeVar("T")
Column = tuple[str, ...]
"""Names of measures. Each provider is shown in the first that it reports."""

_NOT_REPORTED = Lane((), "not reported")
_OVERVIEW_ROWS, _MOST_ROWS = 8, 200
_LANE_PIXELS = 16


def answer_columns(analysis: RoundAnalysis) -> list[Column]:
    """Quality, cost and time. Tokens stand in for money only where no price is known."""
    columns = [tuple(measure.name for measure in topic) for topic in topics()]
    return [column for column in columns if analysis.has_scores or column != ("score_difference",)]


def measure_in(column: Column, effects: Sequence[Effect]) -> str | None:
    return next((name for name in column if any(effect.estimate(name) for effect in effects)), None)


def answer(subject: Subject) -> Chart | None:
    columns = answer_columns(subject.analysis)
    return _against(subject, columns, _OVERVIEW_ROWS) or _alone(subject, columns, _OVERVIEW_ROWS)


def effects(subject: Subject) -> Chart | None:
    return _against(subject, answer_columns(subject.analysis), _MOST_ROWS)


def spending(subject: Subject) -> Chart | None:
    """Every measure that can stand in for another, each under its own name."""
    distinct = {name for effect in subject.analysis.effects for name in effect.distinct_measures}
    columns: list[Column] = [
        (name,) for name, one in MEASURES.items() if one.stands_in_for and name in distinct
    ]
    chart = _against(subject, columns, _MOST_ROWS, are_main=False)
    return replace(chart, title="Other ways to count what each arm spent") if chart and chart.panels else None


def levels(subject: Subject) -> Chart | None:
    return _alone(subject, answer_columns(subject.analysis), _MOST_ROWS)


def _against(subject: Subject, columns: list[Column], most: int, *, are_main: bool = True) -> Chart | None:
    stored = subject.analysis.stored
    every = (
        paired_effects(subject.with_all_arms().frame, stored, subject.analysis.level)
        if subject.where
        else subject.analysis.effects
    )
    paired = [effect for effect in every if effect.tasks and effect.arm in subject.arms]
    if not paired:
        return None
    baseline = stored.plan.baseline
    ranked = sorted(paired, key=lambda one: one.summaries["pass_rate_difference"].change.mean)
    shown = _ends(ranked, most)
    shown.sort(key=lambda one: (one.provider, one.against != baseline, subject.arms.index(one.arm)))
    providers = {provider: list(own) for provider, own in groupby(shown, lambda one: one.provider)}

    panels, used = [], {}
    for column in columns:
        measures = {provider: measure_in(column, own) for provider, own in providers.items()}
        if title := next((name for name in column if name in measures.values()), None):
            used[title] = measures
            panels.append(_effects_panel(subject, title, measures, providers))
    caption = [
        f"Lines are {level_text(subject.analysis.level)} intervals. "
        + (
            "Colour marks a clear difference, allowing for the number of comparisons. "
            "Grey does not mean equal."
            if _is_whole(subject)
            else "These are some of the tasks, so no difference is called clear."
        ),
        *(_gaps(subject, used) if are_main else ()),
        *_notes(used),
    ]
    if len(shown) < len(paired):
        caption.append(f"Of {len(paired):,} comparisons, these are the best and the worst by pass rate.")
    if alone := [one.arm for one in every if not one.tasks and one.arm in subject.arms]:
        caption.append(f"No task to compare on: {joined(list(dict.fromkeys(alone)), most=3)}.")
    against = joined(list(dict.fromkeys(effect.against for effect in shown)), most=2)
    return side_by_side(f"Each arm against {against}, on the same tasks", caption, panels)


def _effects_panel(
    subject: Subject, title: str, measures: dict[str, str | None], providers: dict[str, list[Effect]]
) -> Panel:
    baseline, rows = subject.analysis.stored.plan.baseline, []
    for provider, own in providers.items():
        name = measures[provider]
        if baseline and any(effect.against == baseline for effect in own):
            level = _level(subject.with_all_arms(), provider, baseline, name, drawn=False)
            rows.append(Row(provider, None, (level,), detail=f"baseline: {baseline}", leads=True))
        else:
            rows.append(Row(provider, None, (Lane((), ""),), leads=True))
        for effect in own:
            detail = "" if effect.against == baseline else f"against {effect.against} "
            if len(effect.tasks) < len(subject.tasks):
                detail += f"on {len(effect.tasks):,} of {counted(len(subject.tasks), 'task')}"
            rows.append(Row(effect.arm, None, (effect_lane(subject, effect, name, title),), detail=detail))
    hint = (
        "ratio; lower is better"
        if MEASURES[title].is_ratio
        else "in percentage points (pp); higher is better"
    )
    return balanced_panel(title, rows, hint)


def balanced_panel(name: str, rows: Sequence[Row], hint: str) -> Panel:
    """For a measure, with "no difference" in the middle."""
    points = (mark for row in rows for mark in row.lanes[0].marks if isinstance(mark, Point))
    measure, ends = MEASURES[name], [end for point in points for end in (point.value, *(point.span or ()))]
    return Panel(_title(name), balanced_scale(ends, measure.unit), tuple(rows), measure.no_difference, hint)


def effect_lane(subject: Subject, effect: Effect, name: str | None, title: str) -> Lane:
    if name is None or (estimate := effect.estimate(name)) is None:
        return _NOT_REPORTED if _is_unreported(subject, name or title, effect.provider) else Lane((), UNKNOWN)
    unit = MEASURES[name].unit
    claim = claims_of(subject.analysis).of(effect, name) if _is_whole(subject) else None
    tone = "gb-unclear" if claim is None else "gb-better" if claim.better else "gb-worse"
    text = format_value(estimate.value, unit, grouped=True)
    what = f"{_title(name)} of {effect.arm} against {effect.against}, with {effect.provider}"
    is_partial = estimate.n < len(effect.tasks)
    # A stand-in must not be read as what its column is headed.
    words = claim.words.short if claim else MEASURES[name].label if name != title else ""
    return Lane(
        (_point(estimate, tone),),
        text,
        subject.link(effect.selection_of(name), Clicked(text, what, name, effect.against)),
        _interval(estimate, unit) + (f" on {counted(estimate.n, 'task')}" if is_partial else ""),
        words,
        tone,
    )


def _is_whole(subject: Subject) -> bool:
    """Claims are about all of a round's tasks."""
    return subject.where.keys() <= {"provider", "arm"}


def _alone(subject: Subject, columns: list[Column], most: int) -> Chart | None:
    """Each arm's own values, which need no baseline."""
    rates = subject.values("pass_rate")
    ranked = sorted((key for key in rates if rates[key] is not None), key=lambda key: -(rates[key] or 0))
    if not ranked:
        return None
    tasks: dict[tuple[str, str], set[str]] = {key: set() for key in ranked}
    for (provider, arm, task), runs in subject.groups("provider", "arm", "task").values("runs").items():
        if runs:
            tasks[provider, arm].add(task)
    is_ranked = bool(set.intersection(*tasks.values()))
    shown = _ends(ranked, most)
    # Arms read best under their own agent.
    if not is_ranked or (len(shown) == len(ranked) and len(subject.arms) > 1):
        shown = [pair for pair in subject.pairs if rates[pair] is not None][:most]
    panels, used = [], {}
    for column in columns:
        known = (name for name in column if any(subject.values(MEASURES[name].metric)[key] for key in shown))
        if (name := column[0] if column == columns[0] else next(known, None)) is None:
            continue
        used[name] = dict.fromkeys((provider for provider, _ in shown), name)
        rows = tuple(
            Row(arm, None, (_level(subject, agent, arm, name),), detail=agent) for agent, arm in shown
        )
        values = [mark.value for row in rows for mark in row.lanes[0].marks]
        measure = MEASURES[name]
        scale = linear_scale(
            values, subject.analysis.metric(measure.metric).unit if measure.is_ratio else Unit.RATE
        )
        hint = f"{'higher' if measure.higher_is_better else 'lower'} is better"
        panels.append(Panel(_title(name), replace(scale, ticks=(scale.low, scale.high)), rows, hint=hint))
    caption = [
        "A line is a 95% interval. Each arm is measured on all of its own tasks"
        + ("." if is_ranked else ", and they have none in common, so they cannot be compared."),
        *_gaps(subject, used),
        *_notes(used),
    ]
    if len(shown) < len(ranked):
        which = "the best and the worst by pass rate" if is_ranked else "the first"
        caption.append(f"Of {len(ranked):,} arms and agents, these are {which}.")
    return side_by_side("Each arm's own results", caption, panels)


def _level(subject: Subject, provider: str, arm: str, name: str | None, *, drawn: bool = True) -> Lane:
    """The metric that a measure compares, on one arm."""
    if name is None or (value := subject.values(MEASURES[name].metric).get((provider, arm))) is None:
        return _NOT_REPORTED
    metric, colour = subject.analysis.metric(MEASURES[name].metric), subject.colours.css_class(arm)
    text, address = subject.number(metric, value, provider=provider, arm=arm)
    aside = {"pass_rate_difference": "passed", "score_difference": "on average"}.get(
        name, "in all" if metric.is_sum else "per run (median)"
    )
    lane = Lane((), text, address, f"tokens {aside}" if metric.tokens else aside)
    if not drawn:
        return lane
    if metric.share_of and (rate := subject.intervals(metric.name).get((provider, arm))):
        return replace(lane, marks=(_point(rate, colour),), aside=f"{aside} {_interval(rate, Unit.BOUND)}")
    return replace(lane, marks=(Bar(value=value, colour=colour),))


def _is_unreported(subject: Subject, measure: str, provider: str | None = None) -> bool:
    """As opposed to zero, which gives no ratio."""
    values = subject.with_all_arms().values(MEASURES[measure].metric)
    return all(value is None for key, value in values.items() if provider in (None, key[0]))


def _title(measure: str) -> str:
    return capitalised(MEASURES[measure].label)


def _ends(ranked: list[T], most: int) -> list[T]:
    return ranked if len(ranked) <= most else ranked[: most // 2] + ranked[-most // 2 :]


def _point(estimate: Estimate, colour: str) -> Point:
    span = None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high)
    return Point(value=estimate.value, span=span, colour=colour)


def _interval(estimate: Estimate, unit: Unit) -> str:
    if estimate.low is None:
        return "(no interval)"
    low, high = (format_value(end, unit, grouped=True) for end in (estimate.low, estimate.high))
    return f"({low} to {high})".replace(" pp", "").replace("×", "")


def _gaps(subject: Subject, used: Mapping[str, Mapping[str, str | None]]) -> list[str]:
    """`used` has each column's measure, and the one that each provider is shown in."""
    costs = used.get("cost_ratio", {})
    notes = []
    if unpriced := [provider for provider, name in costs.items() if name not in (None, "cost_ratio")]:
        notes.append(f"Tokens stand in for missing costs with {joined(unpriced, most=3)}.")
    if listed := sorted(subject.analysis.list_priced & costs.keys()):
        notes.append(f"Cost is worked out from list prices for {joined(listed, most=3)}.")
    unused = (name for name in ("cost_ratio", "time_ratio") if name not in used)
    if missing := [MEASURES[name].label for name in unused if _is_unreported(subject, name)]:
        notes.append(f"The runs report no {' or '.join(missing)}.")
    return notes


def _notes(used: Mapping[str, Mapping[str, str | None]]) -> list[str]:
    shown = {name for measures in used.values() for name in measures.values()}
    return [one.note for name, one in MEASURES.items() if name in shown and one.note]


def side_by_side(title: str, caption: list[str], panels: list[Panel]) -> Chart:
    return Chart(
        title=title,
        caption=" ".join(caption),
        panels=tuple(panels),
        lane_pixels=_LANE_PIXELS,
        side_by_side=True,
    )
