"""The result of grading again, in Markdown."""

from collections import Counter
from collections.abc import Sequence

from graphbench.analysis.regrading import Regrade
from graphbench.model.words import counted
from graphbench.report.text import escape_markdown, markdown_table


def regrade_markdown(results: Sequence[Regrade]) -> str:
    differing = [result for result in results if result.differs]
    skipped = Counter(result.reason for result in results if result.regraded is None)
    graded = len(results) - skipped.total()
    lines = [
        f"Graded {graded:,} of {counted(len(results), 'run')} again: "
        f"{graded - len(differing):,} the same, {len(differing):,} different. Nothing was rewritten.\n"
    ]
    if skipped:
        lines.append(
            "".join(f"- Not graded, as {escape_markdown(why)}: {n:,}\n" for why, n in skipped.items())
        )
    if differing:
        rows = ((result.run, result.stored, str(result.regraded), result.reason) for result in differing)
        lines.append(markdown_table(("run", "stored", "regraded", "reason"), rows))
    return "\n".join(lines)
