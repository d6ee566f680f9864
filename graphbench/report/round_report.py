"""All that is said of a round as a whole. Pages, commands and markers render it, and choose no words."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from graphbench.analysis.counting import counts
from graphbench.analysis.deciding.claims import Claims, claims_of
from graphbench.analysis.deciding.criteria import ERRORS_DECIDE
from graphbench.analysis.deciding.quantifiers import Status
from graphbench.analysis.deciding.verdict import tokens_counted
from graphbench.analysis.measuring.effects import EFFECT_COLUMNS
from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Row, Table
from graphbench.model.record import Selection
from graphbench.model.words import counted, joined
from graphbench.report import answer
from graphbench.report.effects import RETRY
from graphbench.report.stopping import looks_note
from graphbench.store.cache import remembered


class Side(NamedTuple):
    arm: str
    text: str
    selection: Selection | None
    """The runs behind it. None for what is unknown."""


class Figure(NamedTuple):
    """A metric of an arm, then of the one that it is set against, on the tasks that they share."""

    metric: str
    label: str
    sides: tuple[Side, ...]


class Report:
    """Texts are plain, for the renderer to redact and escape."""

    def __init__(self, analysis: RoundAnalysis) -> None:
        self.analysis = analysis

    @property
    def claims(self) -> Claims:
        return claims_of(self.analysis)

    @property
    def title(self) -> str:
        """The question that it was to decide, or else what it found."""
        rule = self.analysis.stored.config.rule
        return (rule and rule.question) or self.headline

    @cached_property
    def headline(self) -> str:
        """Without a full stop."""
        return answer.headline(self.analysis, self._met_unclaimed)

    @cached_property
    def _met_unclaimed(self) -> str:
        """To follow "no clear difference" where the rule found one: it pays for no other comparison."""
        verdict = self.analysis.verdict
        labels = [
            column.measure.label
            for result in (verdict.criteria if verdict and verdict.status == "met" else ())
            if result.status == "met" and (column := EFFECT_COLUMNS.get(result.criterion.metric))
            for effect in self.analysis.effects
            if effect.key[1:] == (result.criterion.where.arm, *result.against)
            and self.claims.why_unclaimed(effect, column.measure.name) == "chance"
        ]
        if not labels:
            return ""
        return (
            f" once all {self.claims.comparisons:,} comparisons are allowed for, "
            f"though the rule's own test of {joined(list(dict.fromkeys(labels)))} is met"
        )

    @cached_property
    def sentences(self) -> list[str]:
        """The headline, then one for each other pair of arms with a claim."""
        return [self.headline, *answer.differences(self.analysis)[1:]]

    def other_differences(self, shown: int) -> str:
        """To follow so many of the sentences."""
        if not self.claims.made:
            return ""
        if (left := len(self.sentences) - shown) > 0:
            return f"{counted(left, 'more pair')} of arms differ{'s' * (left == 1)} clearly."
        return (
            f"Nothing else is clear in comparing {answer.compared_pairs(self.analysis)}{self._met_unclaimed}."
        )

    @cached_property
    def effects(self) -> list[Effect]:
        """Those that share a task: the arms of the first claim first, and else those of the rule."""
        rule = self.analysis.stored.config.rule
        judged = {criterion.where.arm for criterion in rule.criteria.values()} if rule else set()
        lead = [claim.effect.key[1:] for claim in self.claims.made[:1]]
        paired = (effect for effect in self.analysis.effects if effect.tasks)
        return sorted(paired, key=lambda one: (one.key[1:] not in lead, one.arm not in judged, one.key[1:]))

    def figures(self, effect: Effect) -> Iterator[Figure]:
        """What an answer leads with: quality, and where it is known, the cost of a pass."""
        for metric in (METRICS["pass_rate"], METRICS["cost_per_success_usd"]):
            values = answer.side_values(self.analysis, effect, metric.name)
            sides = (
                Side(arm, "n/a", None)
                if value is None
                else Side(arm, answer.amount(value, metric.unit), {**effect.selection, "arm": (arm,)})
                for arm, value in zip(effect.key[1:], values, strict=True)
            )
            if values != (None, None):
                yield Figure(metric.name, metric.label, tuple(sides))

    @cached_property
    def agents(self) -> dict[str, str]:
        """Each provider with its models. An import that names no agent has its format as the provider."""
        stored, found = self.analysis.stored, {}
        for provider in stored.plan.providers:
            runs = [run for run in stored.runs if run.key.provider == provider]
            # An error run may know only the alias that was asked for.
            models = {run.record.model for run in runs if counts(run)}
            if not runs and provider in stored.config.providers:
                models = {stored.config.providers[provider].model}
            names = joined(sorted(filter(None, models - {provider})), most=3)
            if any(run.record.scripted for run in runs):
                names = "a fixed policy, no language model"
            is_unnamed = runs and all(
                run.record.source and run.record.source.format == provider for run in runs
            )
            found[provider] = (
                (names or "an agent that is not recorded")
                if is_unnamed
                else provider + f" ({names})" * bool(names)
            )
        return found

    @property
    def errors_note(self) -> str:
        everything = self.analysis.groups()
        if not (errors := int(everything.values("error_runs").get((), 0) or 0)):
            return ""
        cost = float(everything.sums("error_cost_usd")[0])
        least = "at least " if everything.values("error_cost_usd")[()] is None else ""
        spent = f", at a cost of {least}{answer.amount(cost, Unit.USD)} (not counted)" if cost else ""
        note = f"{counted(errors, 'run')} ended in an error{spent}."
        criteria = self.analysis.verdict.criteria if self.analysis.verdict else ()
        decide = any(group.why_unknown == ERRORS_DECIDE for result in criteria for group in result.groups)
        decide |= any(map(self.claims.errors_could_hide, self.effects))
        return f"{note} How they would have ended could change the answer. {RETRY}" if decide else note

    @property
    def looks_note(self) -> str:
        return looks_note(self.analysis) or ""

    @property
    def unamended(self) -> "Report | None":
        """Under the registered plan and without amendments, if that is another round."""
        before = self.analysis.unamended_round
        return report_of(before) if before else None

    @property
    def before_amendments(self) -> str:
        if (before := self.unamended) is None or before.headline == self.headline:
            return ""
        if before.effects and self.effects and not (before.claims.made or self.claims.made):
            return ""  # no difference either way, on another number of tasks
        when = "the plan changed" if self.analysis.plan_changes else "runs were excluded or regraded"
        return f"Before {when}, the answer was: {before.headline}."

    @cached_property
    def _warnings(self) -> dict[str, str]:
        """Why a rule that is met does not show that the arms which it judges help. By a flag for each."""
        analysis, verdict = self.analysis, self.analysis.verdict
        if verdict is None or verdict.status != "met":
            return {}
        judged = {criterion.where.arm for criterion in verdict.rule.criteria.values()}
        passes = analysis.groups("provider", "arm").values("passes")
        idle = [key for key, count in passes.items() if count == 0 and judged & {None, key[1]}]
        is_idle = bool(idle) and not analysis.has_scores and (None not in judged or len(idle) == len(passes))
        failing = [key for key in analysis.failing_treatments if judged & {None, key[1]}]
        found = {
            "nothing passed": ("no run passed", idle * is_idle),
            "tools failing": ("most calls of the tools under test failed", failing),
        }
        return {
            flag: f"But {what} in {_arms(keys)}, so do not rely on this verdict."
            for flag, (what, keys) in found.items()
            if keys
        }

    @property
    def warnings(self) -> list[str]:
        """To follow the verdict."""
        return list(self._warnings.values())

    @property
    def tone(self) -> Status | None:
        """The colour of the verdict, and its exit code."""
        if (verdict := self.analysis.verdict) is None:
            return None
        return "unknown" if self.analysis.verdict_moved or self._warnings else verdict.status

    @property
    def flags(self) -> list[str]:
        """What must go with the verdict where it is seen without its page."""
        stored = self.analysis.stored
        flags = {
            "plan changed": self.analysis.verdict_moved,
            "amended": stored.amendments,
            "scripted": any(run.record.scripted for run in stored.runs),
        }
        return [*self._warnings, *filter(flags.get, flags)]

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


def _arms(keys: Iterable[tuple[str, ...]]) -> str:
    return joined([f"“{arm}” with {agent}" for agent, arm in keys], most=2)


@remembered
def report_of(analysis: RoundAnalysis) -> Report:
    return Report(analysis)
