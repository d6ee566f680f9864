"""The verdict in words. Sentences are plain text, for the caller to escape."""

from graphbench.analysis.criteria import CriterionResult, Group
from graphbench.analysis.metrics import TOKEN_DEFINITIONS, get_metric
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.units import Unit, format_value
from graphbench.analysis.verdict import Verdict
from graphbench.model.record import listed_arms
from graphbench.model.rule import Decision, Quantifier
from graphbench.model.words import counted, joined
from graphbench.report.text import escape_markdown, markdown_table

DESCRIPTIVE = "This round is descriptive: it has no rule, so it reaches no verdict."
STATUS_WORDS = {"met": "met", "unmet": "not met", "unknown": "unknown"}

_REGISTRATION = {
    "registered": "The rule was registered before the first run: its hash is in every sweep.",
    "changed": "The rule has changed since the runs: the sweeps stamped a different one.",
    "transcribed": "The rule was transcribed afterwards: not every sweep holds its hash, "
    "so the records cannot show that it came first.",
    "pending": "Nothing has run yet. Each sweep will stamp the rule's hash.",
}
_RATES = (Unit.RATE, Unit.SHARE)


def answer_sentence(verdict: Verdict) -> str:
    """The answer and its ground, in one sentence."""
    deciding = [result for result in verdict.criteria if result.status == verdict.status]
    names = joined([result.name for result in deciding])
    subject = f"the {names} criterion is" if len(deciding) == 1 else f"the {names} criteria are"
    if verdict.status == "unknown":
        return f"The rule gives no verdict yet: {subject} still open for lack of data."
    opening = "On the runs so far, the rule" if verdict.absent_runs else "The rule"
    sentence = f"{opening} says {verdict.verdict}: {subject} {STATUS_WORDS[verdict.status]}"
    if len(deciding) == 1 and len(deciding[0].groups) > 1:
        return f"{sentence} ({tally(deciding[0])})."
    return f"{sentence}."


def criterion_sentence(result: CriterionResult) -> str:
    """What the criterion asks, with its threshold."""
    criterion = result.criterion
    where = " / ".join(criterion.where.as_dict().values())
    subject = get_metric(criterion.metric).label + (f" in {where}" if where else "")
    other = (
        f" that of {' / '.join(criterion.relative_to.as_dict().values())}" if criterion.relative_to else ""
    )
    demand = f"{threshold_text(result)}{other}, {scope_text(criterion.require)}"
    return f"{subject[0].upper()}{subject[1:]}: {demand}."


def threshold_text(result: CriterionResult) -> str:
    limits = {"at least": result.criterion.at_least, "at most": result.criterion.at_most}
    written = {Unit.RATIO: "{:,.10g}×", Unit.USD: "${:,.10g}", Unit.SECONDS: "{:,.10g} s"}
    template, scale = ("{:.10g}%", 100) if result.unit in _RATES else (written.get(result.unit), 1)
    return " and ".join(
        f"{words} {(template or '{:,.10g}').format(limit * scale)}"
        for words, limit in limits.items()
        if limit is not None
    )


def scope_text(require: tuple[Quantifier, ...]) -> str:
    """`for every provider, on at least 8 tasks`."""
    parts = []
    for step in require:
        noun = step.dimension.replace("_", " ")
        if step.at_least is None:
            amount = f"every {noun}" if step.all else f"at least one {noun}"
        elif step.at_least.endswith("%"):
            amount = f"at least {step.at_least} of the {counted(2, noun)[2:]}"
        else:
            amount = f"at least {counted(int(step.at_least), noun)}"
        parts.append(f"{'for' if step.dimension == 'provider' else 'on'} {amount}")
    if not any(step.dimension == "task" for step in require):
        parts.append("tasks pooled" if require else "all runs pooled")
    return ", ".join(parts)


def tally(result: CriterionResult) -> str:
    """`it holds for 5 of 20 provider–task pairs`, or with one provider, `for 6 of 10 tasks`."""
    statuses = [group.status for group in result.groups]
    named = [step.dimension for step in result.criterion.require]
    varying = [name for name in named if len({group.key[name] for group in result.groups}) > 1]
    dimensions = [name.replace("_", " ") for name in varying or named]
    noun = dimensions[0] if len(dimensions) == 1 else f"{'–'.join(dimensions)} pair"
    total = counted(len(statuses), noun if 0 < len(dimensions) <= 2 else "group")
    unknown = f", {statuses.count('unknown')} unknown" if "unknown" in statuses else ""
    return f"it holds for {statuses.count('met')} of {total}{unknown}"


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
    used, planned = group.cells
    return text if used == planned else f"{text}, on {used:,} of {planned:,} cells"


def margin_text(result: CriterionResult, group: Group) -> str:
    if group.margin is None:
        return ""
    if group.margin == 0:
        return "on the threshold"
    unit = Unit.POINTS if result.unit in _RATES else result.unit
    size = format_value(abs(group.margin), unit, grouped=True).lstrip("+")
    return f"{size} to spare" if group.margin > 0 else f"misses by {size}"


def reading_text(verdict: Verdict, reading: str) -> str:
    """How a reading differs from the rule."""
    changes = verdict.rule.readings[reading]
    return "; ".join(f"{name} {scope_text(require)}" for name, require in changes.items())


def sensitivity_lines(verdict: Verdict) -> list[tuple[str, str, bool]]:
    """Each other choice, the verdict under it, and whether that is the same verdict."""
    tests = verdict.sensitivity
    lines = [
        (f"Counting tokens as {TOKEN_DEFINITIONS[name]}", word, word == verdict.verdict)
        for name, word in tests.token_definitions.items()
    ]
    word = tests.errors_as_failures
    lines.append((f"Counting error runs ({verdict.error_runs}) as failures", word, word == verdict.verdict))
    if planned := tests.planned_seeds_only:
        lines.append(("Leaving out the runs beyond the planned seeds", planned, planned == verdict.verdict))
    changed = {task: word for task, word in tests.without_task.items() if word != verdict.verdict}
    if tests.without_task and not changed:
        lines.append(("Leaving out any one task", verdict.verdict, True))
    for word in dict.fromkeys(changed.values()):
        tasks = [task for task in changed if changed[task] == word]
        lines.append(
            (f"Leaving out {'any one of ' if len(tasks) > 1 else ''}{joined(tasks, most=5)}", word, False)
        )
    return lines


def decision_sentence(decision: Decision, verdict: Verdict | None) -> str:
    """Without the reason, which is the people's own text."""
    taken = f"People decided: {decision.outcome}."
    if verdict is None:
        return taken
    if verdict.status == "unknown":
        return f"{taken} This departs from the rule, which gives no verdict."
    if verdict.departs:
        return f"{taken} This departs from the rule, which says {verdict.verdict}."
    return f"{taken} This follows the rule."


def registration_sentence(verdict: Verdict) -> str:
    return _REGISTRATION[verdict.registration]


def missing_sentence(verdict: Verdict) -> str | None:
    """What the verdict could not use, if anything."""
    parts = []
    if verdict.absent_runs:
        parts.append(
            f"Absent: {len(verdict.absent_runs):,} of {counted(verdict.planned_runs, 'planned run')}."
        )
    if verdict.error_runs:
        parts.append(f"Left out: {counted(verdict.error_runs, 'error run')}.")
    if verdict.unplanned_runs:
        groups = listed_arms(verdict.unplanned_runs)
        parts.append(
            f"Outside the plan, so not judged: {counted(len(verdict.unplanned_runs), 'run')} of {groups}."
        )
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
        f"**Verdict: {escape_markdown(verdict.verdict)}.** {escape_markdown(answer_sentence(verdict))}"
    )
    blocks += decided
    blocks.append(escape_markdown(f"{registration_sentence(verdict)} {missing_sentence(verdict) or ''}"))
    for result in verdict.criteria:
        title = f"**{escape_markdown(result.name)}: {STATUS_WORDS[result.status]}.**"
        blocks.append(f"{title} {escape_markdown(criterion_sentence(result))}")
        if result.groups:
            blocks.append(_groups_table(result))
    others = [
        (f"Reading {name}: {reading_text(verdict, name)}", word) for name, word in verdict.readings.items()
    ]
    others += [(choice, word) for choice, word, _ in sensitivity_lines(verdict)]
    blocks.append(markdown_table(("had we chosen", "verdict"), others))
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
