"""The verdict in words. Sentences are plain text, for the caller to escape."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from graphbench.analysis.deciding.criteria import ERRORS_DECIDE, CriterionResult, Group
from graphbench.analysis.deciding.quantifiers import all_of
from graphbench.analysis.deciding.verdict import Verdict
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS
from graphbench.analysis.measuring.metrics import TOKEN_DEFINITIONS
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.record import listed_arms
from graphbench.model.rule import Decision, Quantifier, Rule
from graphbench.model.words import capitalised, counted, joined
from graphbench.report.effects import DEFAULT_AIM, RETRY
from graphbench.report.round_report import report_of
from graphbench.report.stopping import looks_note
from graphbench.report.text import escape_markdown, keeping_code, markdown_table

DESCRIPTIVE = "This round is descriptive: it has no rule, so there is no verdict."
STATUS_WORDS = {"met": "met", "unmet": "not met", "unknown": "unknown"}

_REGISTRATION = {
    "registered": "The rule was pre-registered: it was recorded before the first run.",
    "changed": "The rule or the plan has changed since the first run, so it was not pre-registered.",
    "transcribed": "We cannot tell whether this rule was written before the runs.",
    "pending": "Nothing has run yet. The rule will be recorded before the first run.",
}
_IMPORTED = "The rule was not pre-registered: the runs were imported, so it may have been written after them."
_MOST_TASKS = 1000
"""Past this, the estimate is as good as on the threshold."""
_RATES = (Unit.RATE, Unit.SHARE)
_NOUNS = {"provider": "agent", "task": "task", "task_class": "task kind"}


def answer_sentence(verdict: Verdict) -> str:
    """The answer and its main reason."""
    statuses = {result.name: result.status for result in verdict.criteria}
    ways = (way for way in verdict.rule.ways if all_of(map(statuses.__getitem__, way)) == verdict.status)
    deciders = {name for way in ways for name in way if statuses[name] == verdict.status}
    deciding = [result for result in verdict.criteria if result.name in deciders]
    names = joined([f"“{result.name}”" for result in deciding])
    subject = f"the criterion {names}" if len(deciding) == 1 else f"the criteria {names}"
    if verdict.status == "unknown":
        groups = (group for result in deciding for group in result.groups)
        why = next((group.why_unknown for group in groups if group.why_unknown), "there are no runs")
        if verdict.absent_runs:
            why = _missing(verdict)
        remedy = f" {RETRY}" if why == ERRORS_DECIDE else ""
        return f"There is no verdict yet: {subject} cannot be judged, because {why}.{remedy}"
    verb = "is" if len(deciding) == 1 else "are"
    sentence = f"The rule says {verdict.verdict}: {subject} {verb} {STATUS_WORDS[verdict.status]}."
    if len(deciding) == 1 and len(deciding[0].groups) > 1:
        return f"{sentence} {capitalised(tally(deciding[0]))}."
    return sentence


def condition_text(rule: Rule) -> str:
    """What the rule asks, to follow `only if`."""
    if len(rule.ways) == 1:
        return {1: "its criterion is met", 2: "both criteria are met"}.get(
            len(rule.criteria), "every criterion is met"
        )
    return ", or ".join(f"{joined([f'“{name}”' for name in way])} {_is(len(way))} met" for way in rule.ways)


def next_step(verdict: Verdict, effects: Sequence[Effect]) -> str:
    """How many tasks it would take, where a rule on intervals is not met."""
    if (needed := verdict.tasks_needed) and needed <= _MOST_TASKS:
        return f"If the arms differ as they did here, about {needed:,} tasks would show it."
    columns = (
        EFFECT_COLUMNS.get(result.criterion.metric) for result in verdict.criteria if result.status == "unmet"
    )
    if verdict.status != "unmet" or not any(column and column.part in ("low", "high") for column in columns):
        return ""
    arms = {result.criterion.where.arm for result in verdict.criteria}
    needs = (
        one.tasks_needed("pass_rate_difference", DEFAULT_AIM.difference) for one in effects if one.arm in arms
    )
    if (needed := max(filter(None, needs), default=None)) is None:
        return ""
    return (
        "More tasks with results like these would hardly meet it. "
        f"Showing {DEFAULT_AIM.difference * 100:g} points of pass rate takes about {needed:,} tasks."
    )


def _missing(verdict: Verdict) -> str:
    absent = len(verdict.absent_runs)
    return f"{absent:,} of {counted(verdict.planned_runs, 'planned run')} {_is(absent)} missing"


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


def criterion_sentence(result: CriterionResult) -> str:
    """What the criterion asks: `Pass rate in hybrid must be at least 90% on every task`."""
    where, other = (
        " / ".join(names) for names in (result.criterion.where.as_dict().values(), result.against)
    )
    subject, limit = result.label, threshold_text(result)
    if result.criterion.metric in EFFECT_COLUMNS:
        subject = f"for {where} against {other}, the {subject}"
    else:
        subject += f" in {where}" if where else ""
        limit += f" that of {other}" if other else ""
    return f"{capitalised(subject)} must be {limit} {scope_text(result.criterion.require)}."


def threshold_text(result: CriterionResult) -> str:
    limits = {"at least": result.criterion.at_least, "at most": result.criterion.at_most}
    written = {Unit.RATIO: "{}×", Unit.USD: "${}", Unit.SECONDS: "{} s", Unit.POINTS: "{} points"}
    template = "{}%" if result.unit in _RATES else written.get(result.unit, "{}")
    scale = 100 if result.unit in (*_RATES, Unit.POINTS) else 1
    return " and ".join(
        f"{words} {template.format(f'{limit * scale:,.10g}')}"
        for words, limit in limits.items()
        if limit is not None
    )


def scope_text(require: tuple[Quantifier, ...]) -> str:
    """`for every agent, on at least 8 tasks`."""
    parts = []
    for step in require:
        noun = _NOUNS[step.dimension]
        if step.at_least is None:
            amount = f"every {noun}" if step.all else f"at least one {noun}"
        elif step.at_least.endswith("%"):
            amount = f"at least {step.at_least} of the {counted(2, noun)[2:]}"
        else:
            amount = f"at least {counted(int(step.at_least), noun)}"
        parts.append(f"{'for' if step.dimension == 'provider' else 'on'} {amount}")
    if not require:
        return "over all runs together"
    if all(step.dimension == "provider" for step in require):
        parts.append("over all tasks together")
    return ", ".join(parts)


def tally(result: CriterionResult) -> str:
    """`only 5 of the 20 agent and task pairs are within the limit`."""
    statuses = Counter(group.status for group in result.groups)
    named = [step.dimension for step in result.criterion.require]
    varying = [name for name in named if len({group.key[name] for group in result.groups}) > 1]
    dimensions = [_NOUNS[name] for name in varying or named]
    noun = dimensions[0] if len(dimensions) == 1 else f"{' and '.join(dimensions)} pair"
    total = counted(statuses.total(), noun if 0 < len(dimensions) <= 2 else "group")
    met, unknown = statuses["met"], statuses["unknown"]
    holds = f"{_is(met or 1)} within the limit"
    if result.criterion.at_most is None:
        holds = f"{'reach' if met > 1 else 'reaches'} the threshold"
    if met == statuses.total() > 1:
        return f"{'both' + total[1:] if met == 2 else 'all ' + total} {holds}"
    count = f"{'only ' if result.status == 'unmet' else ''}{met:,}" if met else "none"
    return f"{count} of the {total} {holds}" + (
        f", and {unknown:,} {_is(unknown)} unknown" if unknown else ""
    )


def value_text(result: CriterionResult, group: Group) -> str:
    """The value, with more digits if rounding would hide that it misses the threshold."""
    if group.value is None:
        return f"unknown: {group.why_unknown}"
    unit = Unit.SHARE if result.unit in _RATES else result.unit
    text = format_value(group.value, unit, fraction=group.fraction, grouped=True)
    limits = (
        format_value(limit, unit, grouped=True) for limit in result.criterion.bounds if abs(limit) < 1e300
    )
    if group.status == "unmet" and text in limits:
        text = f"{group.value:,.7g}{'×' if unit is Unit.RATIO else ''}"
        text = f"{group.value * 100:+.7g} pp" if unit is Unit.POINTS else text
    if group.status == "unknown":
        when = "without them" if group.why_unknown == ERRORS_DECIDE else "so far"
        return f"unknown: {group.why_unknown} ({text} {when})"
    used, planned = group.cells
    return text if used == planned else f"{text}, on {used:,} of {planned:,} cells"


def margin_text(result: CriterionResult, group: Group) -> str:
    if group.margin is None or group.status == "unknown":
        return ""
    if group.margin == 0:
        return "on the threshold"
    unit = Unit.POINTS if result.unit in _RATES else result.unit
    size = format_value(abs(group.margin), unit, grouped=True).lstrip("+")
    return f"{size} to spare" if group.margin > 0 else f"misses by {size}"


class Alternative(NamedTuple):
    """Another choice that was open, and the verdict under it."""

    description: str
    verdict: str


def alternatives(verdict: Verdict) -> list[Alternative]:
    tests = verdict.sensitivity
    lines = {}
    for reading, changes in verdict.rule.readings.items():
        scopes = "; ".join(f"{name} {scope_text(require)}" for name, require in changes.items())
        lines[f"The reading “{reading}”: {scopes}"] = verdict.readings[reading]
    for name, word in tests.token_definitions.items():
        lines[f"Counting tokens as {TOKEN_DEFINITIONS[name]}"] = word
    if verdict.error_runs or not tests.without_task:
        lines[f"Counting error runs ({verdict.error_runs}) as failures"] = tests.errors_as_failures
    if tests.planned_seeds_only:
        lines["Leaving out the runs beyond the planned seeds"] = tests.planned_seeds_only
    changed = {task: word for task, word in tests.without_task.items() if word != verdict.verdict}
    if tests.without_task and not changed:
        lines["Leaving out any one task"] = verdict.verdict
    for word in dict.fromkeys(changed.values()):
        tasks = [task for task in changed if changed[task] == word]
        lines[f"Leaving out {'any one of ' if len(tasks) > 1 else ''}{joined(tasks, most=5)}"] = word
    return [Alternative(*line) for line in lines.items()]


def decision_sentence(decision: Decision, verdict: Verdict | None) -> str:
    """Without the reason, which is the authors' own text."""
    taken = f"The authors decided: {decision.outcome}."
    if verdict is None:
        return taken
    if verdict.status == "unknown":
        return f"{taken} This departs from the rule, which gives no verdict."
    if verdict.departs:
        return f"{taken} This departs from the rule, which says {verdict.verdict}."
    return f"{taken} This follows the rule."


def registration_sentence(verdict: Verdict) -> str:
    is_late = verdict.is_imported and verdict.registration == "transcribed"
    return _IMPORTED if is_late else _REGISTRATION[verdict.registration]


def unamended_sentence(analysis: RoundAnalysis) -> str | None:
    """None for a round without a verdict or with nothing changed."""
    if analysis.verdict is None or analysis.unamended is None:
        return None
    also = "also " if analysis.unamended.verdict == analysis.verdict.verdict else ""
    if analysis.plan_changes:
        changes = "; ".join(analysis.plan_changes)
        return (
            f"After the first results, {changes}. As registered, it {also}gives {analysis.unamended.verdict}."
        )
    return (
        "Runs were excluded or regraded afterwards. "
        f"Without those amendments, the verdict is {also}{analysis.unamended.verdict}."
    )


def missing_sentence(verdict: Verdict) -> str | None:
    """What the verdict could not use, if anything."""
    parts = [f"{_missing(verdict)}."] if verdict.absent_runs else []
    if errors := verdict.error_runs:
        parts.append(f"{counted(errors, 'run')} ended in an error and {_is(errors)} left out.")
    if unplanned := verdict.unplanned_runs:
        runs = f"{counted(len(unplanned), 'run')} of {listed_arms(unplanned)}"
        parts.append(f"{runs} {_is(len(unplanned))} outside the plan and not judged.")
    return " ".join(parts) or None


def verdict_markdown(analysis: RoundAnalysis) -> str:
    """The whole verdict, without headings, so that it can stand in any document."""
    verdict, decision = analysis.verdict, analysis.stored.config.decision
    decided = []
    if decision is not None:
        decided = [escape_markdown(f"{decision_sentence(decision, verdict)} {decision.reason or ''}".strip())]
    if verdict is None:
        refused = analysis.rule_problem and f"There is no verdict: {analysis.rule_problem.message}"
        return "\n\n".join([escape_markdown(refused or DESCRIPTIVE), *decided]) + "\n"
    blocks = [f"**Question.** {escape_markdown(verdict.rule.question)}"] if verdict.rule.question else []
    blocks.append(
        f"**Verdict: {escape_markdown(verdict.verdict)}.** {keeping_code(answer_sentence(verdict))}"
    )
    notes = [f"It is met only if {condition_text(verdict.rule)}."] if verdict.rule.met_when else []
    notes += filter(None, [next_step(verdict, analysis.effects), *report_of(analysis).warnings])
    blocks += [escape_markdown(" ".join(notes))] if notes else []
    blocks += [escape_markdown(amended)] if (amended := unamended_sentence(analysis)) else []
    blocks += [escape_markdown(looks)] if (looks := looks_note(analysis)) else []
    blocks += decided
    blocks.append(escape_markdown(f"{registration_sentence(verdict)} {missing_sentence(verdict) or ''}"))
    for result in verdict.criteria:
        title = f"**{escape_markdown(result.name)}: {STATUS_WORDS[result.status]}.**"
        blocks.append(f"{title} {escape_markdown(criterion_sentence(result))}")
        if result.groups:
            blocks.append(_groups_table(result))
    blocks.append(markdown_table(("if it were judged another way", "verdict"), alternatives(verdict)))
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _groups_table(result: CriterionResult) -> str:
    dimensions = [step.dimension for step in result.criterion.require]
    rows = (
        [
            *group.key.values(),
            value_text(result, group),
            margin_text(result, group),
            STATUS_WORDS[group.status],
        ]
        for group in result.groups
    )
    return markdown_table([*dimensions, "value", "margin", "status"], rows, right=[len(dimensions)])
