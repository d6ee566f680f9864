"""The result of grading again, in Markdown."""

from collections import Counter
from collections.abc import Sequence

from graphbench.analysis.regrading import Regrade
from graphbench.model.record import score_of
from graphbench.model.words import counted
from graphbench.report.text import escape_markdown, markdown_table


def regrade_markdown(results: Sequence[Regrade]) -> str:
    differing = [result for result in results if result.differs]
    skipped = Counter(result.reason for result in results if not result.grade)
    graded = len(results) - skipped.total()
    lines = [
        f"Graded {graded:,} of {counted(len(results), 'run')} again: "
        f"{graded - len(differing):,} the same, {len(differing):,} different. No record was rewritten.\n"
    ]
    if skipped:
        lines.append(
            "".join(f"- Not graded, as {escape_markdown(why)}: {n:,}\n" for why, n in skipped.items())
        )
    if differing:
        rows = (
            (
                str(result.run.key),
                _grade(result.run.record.outcome, score_of(result.run.record)),
                _grade(str(result.outcome), result.grade["score"]),
                result.reason,
            )
            for result in differing
        )
        lines.append(markdown_table(("run", "stored", "regraded", "reason"), rows))
    return "\n".join(lines)


def _grade(outcome: str, score: float | None) -> str:
    """The score only where the outcome does not tell it."""
    return outcome if score in (None, outcome == "pass") else f"{outcome} ({score:.2f})"
