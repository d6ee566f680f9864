"""All that is said of a round as a whole. Pages, commands and markers render it, and choose no words."""

from collections.abc import Iterator
from functools import cached_property

from graphbench.analysis.deciding.quantifiers import Status
from graphbench.analysis.deciding.verdict import tokens_counted
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Row, Table
from graphbench.report import answer
from graphbench.store.cache import remembered


class Report:
    """Texts are plain, for the renderer to redact and escape."""

    def __init__(self, analysis: RoundAnalysis) -> None:
        self.analysis = analysis

    @property
    def title(self) -> str:
        """The question that it was to decide, or else what it found."""
        rule = self.analysis.stored.config.rule
        return (rule and rule.question) or self.headline

    @cached_property
    def headline(self) -> str:
        """Without a full stop."""
        return answer.headline(self.analysis)

    @cached_property
    def differences(self) -> list[str]:
        return answer.differences(self.analysis)

    @property
    def tone(self) -> Status | None:
        """The colour of the verdict."""
        analysis = self.analysis
        is_doubtful = analysis.verdict_moved or analysis.failing_treatments
        return analysis.verdict and ("unknown" if is_doubtful else analysis.verdict.status)

    @property
    def flags(self) -> list[str]:
        """What must go with the verdict where it is seen without its page."""
        stored = self.analysis.stored
        flags = {
            "plan changed": self.analysis.verdict_moved,
            "amended": stored.amendments,
            "scripted": any(run.record.scripted for run in stored.runs),
        }
        return list(filter(flags.get, flags))

    @property
    def token_warning(self) -> str:
        """For a rule that is judged by a count which leaves out the cache."""
        analysis, groups = self.analysis, self.analysis.groups("provider")
        if not analysis.verdict or "total_tokens" not in tokens_counted(analysis, analysis.verdict.rule):
            return ""
        uncached, used = groups.values("total_tokens"), groups.values("all_tokens")
        shares = [(part / whole, key[0]) for key, whole in used.items() if whole and (part := uncached[key])]
        share, provider = min(shares, default=(1, ""))
        least = f": for {provider} they are only {format_value(share, Unit.RATE)} of all tokens"
        return f"Uncached tokens (`total_tokens`) leave out cache writes and reads{least * (share < 0.5)}."

    def tables(self) -> Iterator[Table]:
        """Those for programs, then the values of each criterion. Each row has the runs behind it."""
        analysis = self.analysis
        yield from map(analysis.table, analysis.exported_tables)
        for number, result in enumerate(analysis.verdict.criteria if analysis.verdict else (), start=1):
            keys = tuple(step.dimension for step in result.criterion.require)
            values = {"value": result.unit, "margin": result.unit, "status": Unit.TEXT}
            rows = (
                Row(one.key | {n: getattr(one, n) for n in values}, one.selection) for one in result.groups
            )
            columns = dict.fromkeys(keys, Unit.TEXT) | values
            yield Table(f"criterion-{number}", result.name, "", keys, columns, tuple(rows), tuple(columns))


@remembered
def report_of(analysis: RoundAnalysis) -> Report:
    return Report(analysis)
