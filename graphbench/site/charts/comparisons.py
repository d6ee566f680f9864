"""The charts that compare: each task against the baseline, paired effects, and round against round."""

from graphbench.analysis.effects import RATIO_METRIC, Effect, paired_effects
from graphbench.analysis.intervals import Estimate
from graphbench.analysis.metrics import get_metric, ratio
from graphbench.analysis.units import Unit, format_value
from graphbench.model.rule import Criterion
from graphbench.model.words import counted
from graphbench.report.effects import accuracy_conclusion, token_conclusion, with_interval
from graphbench.site.charts.chart import Bar, Chart, Lane, Panel, Point, Row
from graphbench.site.charts.scales import linear_scale, log_scale
from graphbench.site.charts.subject import Subject, threshold_entry, thresholds


def ratios(subject: Subject) -> Chart | None:
    plan = subject.analysis.stored.plan
    baseline = plan.baseline
    if baseline is None:
        return None
    relative = [criterion for criterion in subject.criteria if _compares_with(criterion, baseline)]
    # A criterion that is judged task by task comes first. A pooled rate says little on single tasks.
    per_task = [item for item in relative if any(step.dimension == "task" for step in item.require)]
    drawn = per_task or [item for item in relative if get_metric(item.metric).share_of is None]
    metric = get_metric(subject.metric or (drawn[0].metric if drawn else RATIO_METRIC))
    criteria = [criterion for criterion in relative if criterion.metric == metric.name]
    values = subject.with_all_arms().groups("provider", "arm", "task").values(metric.name)
    arms = [arm for arm in subject.arms if arm != baseline]
    tasks = sorted(set(subject.frame["task"].tolist()))
    factors = {
        (provider, arm, task): ratio(
            values.get((provider, arm, task)), values.get((provider, baseline, task))
        )
        for provider in subject.providers
        for arm in arms
        for task in tasks
    }
    known = [factor for factor in factors.values() if factor is not None]
    if not known:
        return None

    def lane(provider: str, arm: str, task: str) -> Lane:
        factor = factors[provider, arm, task]
        if factor is None:
            return Lane((), _times(factor))
        address = subject.runs(provider=provider, arm=(arm, baseline), task=task)
        own, base = (
            format_value(values[provider, side, task], metric.unit, grouped=True) for side in (arm, baseline)
        )
        tip = f"{provider}, {arm}, {task}: {_times(factor)} ({own} against {base})"
        colour = subject.colours.css_class(arm)
        point = Point(value=factor, span=(1, factor), colour=colour, address=address, tip=tip)
        return Lane((point,), _times(factor), address)

    def row(provider: str, task: str) -> Row:
        lanes = tuple(lane(provider, arm, task) for arm in arms)
        labels = {"provider": provider, "task": task, "task_class": plan.classes[task]}
        return Row(task, subject.addresses.task(task), lanes, thresholds(criteria, labels))

    scale = log_scale([1, *known, *thresholds(criteria, {})], Unit.RATIO)
    rules = (threshold_entry(criterion, _times, ("provider", "task")) for criterion in criteria)
    return Chart(
        title=f"{_sentence_case(metric.label)} on each task, against {baseline}",
        caption=f"Log axis: 1× equals {baseline}. Arms are in the legend's order. "
        "A point leads to the runs of both arms, and a task's name to their calls side by side.",
        panels=tuple(
            Panel(provider, scale, tuple(row(provider, task) for task in tasks), origin=1)
            for provider in subject.providers
        ),
        legend=(*subject.legend(arms), *rules),
        lane_pixels=16 if len(arms) > 1 else 22,
    )


def _compares_with(criterion: Criterion, baseline: str) -> bool:
    return criterion.relative_to is not None and criterion.relative_to.as_dict() == {"arm": baseline}


def _times(factor: float | None) -> str:
    return format_value(factor, Unit.RATIO, grouped=True)


def _sentence_case(label: str) -> str:
    return label if label.startswith("p90") else label[:1].upper() + label[1:]


def effects(subject: Subject) -> Chart | None:
    baseline = subject.analysis.stored.plan.baseline
    frame = subject.with_all_arms().frame
    every = paired_effects(frame, subject.analysis.stored) if subject.where else subject.analysis.effects
    shown = [effect for effect in every if effect.arm in subject.arms]
    shown.sort(key=lambda effect: (effect.provider, subject.arms.index(effect.arm)))
    if not any(effect.tasks for effect in shown):
        return None
    tokens = [_effect_row(subject, e, e.token_ratio, Unit.RATIO, token_conclusion(e)) for e in shown]
    passes = [
        _effect_row(subject, e, e.pass_rate_difference, Unit.POINTS, accuracy_conclusion(e)) for e in shown
    ]
    # An interval from two or three tasks can be astronomically wide. It runs off the axis instead.
    factors = [end for e in shown for end in _ends(e.token_ratio, within=100)]
    differences = [end for e in shown for end in _ends(e.pass_rate_difference)]
    return Chart(
        title=f"Each arm against {baseline}, paired by task",
        caption="The geometric mean of the tasks' token ratios, and the mean difference in pass rate, with "
        "95% t intervals over the tasks. An interval that crosses the solid line is inconclusive.",
        panels=(
            Panel("Tokens, as a ratio (log axis)", log_scale([1, *factors], Unit.RATIO), tuple(tokens), 1),
            Panel(
                "Pass rate, in percentage points", linear_scale(differences, Unit.POINTS), tuple(passes), 0
            ),
        ),
        legend=subject.legend(arm for arm in subject.arms if arm != baseline),
    )


def _ends(estimate: Estimate | None, within: float | None = None) -> list[float]:
    if estimate is None:
        return []
    ends = [end for end in (estimate.value, estimate.low, estimate.high) if end is not None]
    if within is None:
        return ends
    return [min(max(end, estimate.value / within), estimate.value * within) for end in ends]


def _effect_row(
    subject: Subject, effect: Effect, estimate: Estimate | None, unit: Unit, conclusion: str
) -> Row:
    labels = {"provider": (effect.provider,), "arm": (effect.arm, effect.baseline)}
    if 0 < len(effect.tasks) < len(subject.analysis.stored.plan.tasks):
        labels["task"] = effect.tasks
    address, label = subject.runs(**labels), f"{effect.provider} · {effect.arm}"
    written = with_interval(estimate, unit)
    if estimate is None:
        return Row(label, address, (Lane((), written),))
    point = Point(
        value=estimate.value,
        span=None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high),
        colour=subject.colours.css_class(effect.arm),
        address=address,
        tip=f"{label}: {written} on {counted(estimate.n, 'task')}, {conclusion}",
    )
    value = format_value(estimate.value, unit, grouped=True)
    return Row(label, address, (Lane((point,), value, address, written.removeprefix(value).strip()),))


def rounds(subject: Subject) -> Chart | None:
    metric = get_metric(subject.metric or RATIO_METRIC)
    history = subject.history
    values = [one.groups("provider", "arm").values(metric.name) for one in history]
    known = [value for found in values for value in found.values() if value is not None]
    if not known:
        return None
    arms = list(dict.fromkeys(arm for one in history for arm in one.arms))

    def lane(one: Subject, provider: str, arm: str, value: float | None) -> Lane:
        text = format_value(value, metric.unit, grouped=True)
        if value is None:
            return Lane((), text)
        address = one.runs(provider=provider, arm=arm)
        tip = f"{one.analysis.stored.name}, {provider}, {arm}: {text}"
        bar = Bar(value=value, colour=subject.colours.css_class(arm), address=address, tip=tip)
        return Lane((bar,), text, address)

    def panel(provider: str) -> Panel:
        rows = tuple(
            Row(
                one.analysis.stored.name,
                one.addresses.overview,
                tuple(lane(one, provider, arm, found.get((provider, arm))) for arm in arms),
            )
            for one, found in zip(history, values, strict=True)
            if provider in one.providers
        )
        own = [value for found in values for key, value in found.items() if key[0] == provider and value]
        return Panel(provider, linear_scale(own, metric.unit), rows)

    providers = sorted({provider for one in history for provider in one.providers})
    tasks_differ = len({frozenset(one.frame["task"].tolist()) for one in history}) > 1
    return Chart(
        title=f"{_sentence_case(metric.label)} in each round",
        caption="Arms are in the legend's order, with all tasks pooled."
        + (" Each provider has its own axis." if len(providers) > 1 else "")
        + (" The rounds do not have the same tasks, so they are not like for like." if tasks_differ else ""),
        panels=tuple(map(panel, providers)),
        legend=subject.legend(arms),
        lane_pixels=16,
    )
