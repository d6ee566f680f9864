"""A round's report as JSON, and as Markdown that is short enough for a pull request."""

from collections.abc import Callable, Sequence
from typing import Any

from graphbench.analysis.measuring.effects import Measure, topics
from graphbench.analysis.measuring.intervals import level_text
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import NOT_REPORTED
from graphbench.model.finding import Finding
from graphbench.model.words import counted, cut, joined
from graphbench.report import verdict as words
from graphbench.report.effects import RETRY, with_interval
from graphbench.report.round_report import Report
from graphbench.report.text import keeping_code, markdown_table

_MOST_ROWS, _MOST_CAVEATS, _MOST_SENTENCES = 8, 3, 3
_LONGEST_REASON = 500


def report_data(report: Report, findings: Sequence[Finding], redact: Callable[[str], str]) -> dict[str, Any]:
    verdict, before = report.analysis.verdict, report.unamended
    codes = {
        f"{severity}s": list(dict.fromkeys(one.code for one in findings if one.severity == severity))
        for severity in ("caveat", "error")
    }
    claims = [
        dict(
            zip(("provider", "arm", "against", "measure"), map(redact, claim.key), strict=True),
            better=claim.better,
        )
        for claim in report.claims.made
    ]
    unamended = before and {
        "headline": redact(before.headline),
        "verdict": before.analysis.verdict and before.analysis.verdict.verdict,
    }
    return {
        "headline": redact(report.headline),
        "verdict": verdict and verdict.verdict,
        **codes,
        "claims": claims,
        "unamended": unamended,
    }


def report_markdown(
    report: Report, caveats: Sequence[Sequence[Finding]], link: str, redact: Callable[[str], str]
) -> str:
    """`caveats` are in groups, the most serious first. `link` is Markdown."""

    def shown(text: str) -> str:
        return keeping_code(redact(text))

    analysis, verdict = report.analysis, report.analysis.verdict
    answer = []
    if verdict:
        flags = f" ({', '.join(report.flags)})" if report.flags else ""
        reason = f"{words.answer_sentence(verdict)} {words.next_step(verdict, analysis.effects)}".strip()
        answer.append(f"**Verdict: {shown(verdict.verdict)}{flags}.** {shown(reason)}")
        if verdict.decision and verdict.departs:
            why = keeping_code(cut(redact(verdict.decision.reason or ""), _LONGEST_REASON))
            answer.append(f"**{shown(words.decision_sentence(verdict.decision, verdict))}** {why}".strip())
    elif analysis.rule_problem:
        answer.append(shown(f"There is no verdict: {analysis.rule_problem.message}"))
    sentences = report.sentences[report.title == report.headline : _MOST_SENTENCES]
    notes = [
        *report.warnings,
        report.looks_note,
        report.other_differences(_MOST_SENTENCES),
        report.errors_note.removesuffix(RETRY * (RETRY in "".join(answer))).strip(),
        report.before_amendments,
    ]
    answer.append(shown(" ".join([*(f"{one}." for one in sentences), *filter(None, notes)])))
    listed = [
        f"- {'Failed check: ' * (first.severity == 'error')}{shown(first.headline)}."
        for first, *_ in caveats[:_MOST_CAVEATS]
    ]
    listed += [f"- And {len(caveats) - _MOST_CAVEATS:,} more."] * (len(caveats) > _MOST_CAVEATS)
    blocks = (
        f"## {shown(report.title)}",
        *answer,
        f"**Tested:** {shown(_tested(report))}" if analysis.stored.runs else "",
        _effects(report, redact),
        "**What could change the answer:**\n\n" + "\n".join(listed)
        if listed
        else "The checks found no caveat.",
        link,
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def _tested(report: Report) -> str:
    analysis, plan = report.analysis, report.analysis.stored.plan
    arms = [f"“{arm}”" + " (the baseline)" * (arm == plan.baseline) for arm in plan.arms]
    agents = f" with {joined(list(report.agents.values()), most=3)}" if plan.providers else ""
    counts = f"{counted(len(plan.tasks), 'task')}, {counted(len(analysis.stored.runs), 'run')}"
    return f"{joined(arms, most=6)}{agents}; {counts}{', imported' * analysis.is_imported}."


def _effects(report: Report, redact: Callable[[str], str]) -> str:
    """Quality and cost per pass lead. Each other topic is given in the first measure that is known."""
    effects = report.effects[:_MOST_ROWS]
    if not effects:
        return ""
    shown = [
        topic
        for topic in topics()
        if any(_measure(effect, topic) and topic[0].name in effect.distinct_measures for effect in effects)
    ]
    figures = [
        {one.label: " against ".join(side.text for side in one.sides) for one in report.figures(effect)}
        for effect in effects
    ]
    levels = dict.fromkeys(label for own in figures for label in own)
    rows = [
        [redact(effect.provider), redact(f"{effect.arm} against {effect.against}")]
        + [own.get(label, "n/a") for label in levels]
        + [_cell(report, effect, topic) for topic in shown]
        for effect, own in zip(effects, figures, strict=True)
    ]
    names = [f"{topic[0].label} {'ratio' if topic[0].is_ratio else 'difference'}" for topic in shown]
    header = ("agent", "arms", *levels, *names)
    left = len(report.effects) - len(effects)
    level = level_text(report.analysis.level)
    note = f"Paired by task, with {level} intervals. A word marks a clear difference."
    return f"{markdown_table(header, rows)}\n{note}" + (
        f" {counted(left, 'more pair')} not shown." if left else ""
    )


def _measure(effect: Effect, topic: Sequence[Measure]) -> Measure | None:
    return next((one for one in topic if effect.estimate(one.name)), None)


def _cell(report: Report, effect: Effect, topic: Sequence[Measure]) -> str:
    if (measure := _measure(effect, topic)) is None:
        return NOT_REPORTED
    text = with_interval(effect.estimate(measure.name), measure.unit)
    text += f" in {measure.label}" if measure is not topic[0] else ""
    claim = report.claims.of(effect, measure.name)
    return f"{text}, {claim.words.short}" if claim else text
