"""A round with its tables and verdict, and a study of such rounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphbench.analysis.deciding.looks import take_looks
from graphbench.analysis.deciding.rules import unusable_settings, validate_rule
from graphbench.analysis.deciding.verdict import Verdict, reach_verdict
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.tabulating.table import Table
from graphbench.analysis.tabulating.tables import TABLES, compute_table
from graphbench.model.errors import GraphbenchError
from graphbench.store import layout
from graphbench.store.cache import remembered
from graphbench.store.lifecycle.freezing import sealed_by_another_version
from graphbench.store.registration import plan_changes, unamended
from graphbench.store.rounds import read_round
from graphbench.store.stored_round import StoredRound
from graphbench.store.study import StoredStudy, read_study


class RoundAnalysis(RoundData):
    """Everything computed from one reading of a round. To see a change on disk, read it again."""

    def __init__(self, stored: StoredRound, previous: "RoundAnalysis | None" = None) -> None:
        looked, self.stop = take_looks(stored)
        super().__init__(looked.stored, looked.level, looked.final_level)
        self.whole = stored
        """As it is stored, with the tasks after a stop."""
        self.previous = previous

    @cached_property
    def has_old_seal(self) -> bool:
        """If so, a figure in it that today's reading changes is a caveat that shows both values."""
        return sealed_by_another_version(self.stored)

    @cached_property
    def table_names(self) -> tuple[str, ...]:
        """The tables that have something to say about this round."""
        return tuple(name for name, spec in TABLES.items() if spec.applies(self))

    @cached_property
    def exported_tables(self) -> tuple[str, ...]:
        """Programs get every table, except the one about servers' tools where there is no server."""
        return tuple(name for name in TABLES if name != "utilization" or self.has_servers)

    @remembered
    def table(self, name: str) -> Table:
        return compute_table(self, name)

    @cached_property
    def rule_problem(self) -> GraphbenchError | None:
        """Why there can be no verdict: round.yaml is unreadable, or its rule is refused."""
        try:
            validate_rule(self.stored)
        except GraphbenchError as problem:
            return problem
        return None

    @cached_property
    def verdict(self) -> Verdict | None:
        """None for a descriptive round, and when there is a `rule_problem`."""
        rule = self.stored.config.rule
        return None if rule is None or self.rule_problem else reach_verdict(self, rule)

    @property
    def plan_changes(self) -> tuple[str, ...]:
        """A phrase for each change since the first graded run."""
        return plan_changes(self.stored)

    @cached_property
    def unamended_round(self) -> "RoundAnalysis | None":
        """The round under its registered plan, without amendments. None when that is this one."""
        differs = self.stored.amendments or self.plan_changes
        return RoundAnalysis(unamended(self.whole)) if differs else None

    @property
    def unamended(self) -> Verdict | None:
        return self.unamended_round.verdict if self.unamended_round else None

    @property
    def verdict_moved(self) -> bool:
        """Whether the plan has changed, and the registered one does not give this verdict."""
        if not self.plan_changes or self.verdict is None:
            return False
        was, now = self.unamended, self.verdict
        return was is None or (was.verdict, was.status) != (now.verdict, now.status)

    @property
    def loading_problems(self) -> list[GraphbenchError]:
        """What could not be read, transcripts aside, and settings that are refused."""
        found = list(self.stored.problems)
        if self.rule_problem and self.rule_problem not in found:
            found.append(self.rule_problem)
        return found + list(unusable_settings(self.stored))

    @property
    def problems(self) -> list[GraphbenchError]:
        """All that could not be read. Transcripts are among them once their digest has been asked for."""
        return self.loading_problems + [
            self.transcript_problems[key] for key in sorted(self.transcript_problems)
        ]


@dataclass(frozen=True, eq=False)
class StudyAnalysis:
    stored: StoredStudy
    rounds: tuple[RoundAnalysis, ...]
    """By benchmark, then oldest first."""


def analyse_study(path: Path) -> StudyAnalysis:
    return analyse_rounds(read_study(path), RoundAnalysis)


def analyse_rounds(
    stored: StoredStudy, analyse: Callable[[StoredRound, RoundAnalysis | None], RoundAnalysis]
) -> StudyAnalysis:
    """`analyse` is given each round, and the analysis of the one before it."""
    rounds: list[RoundAnalysis] = []
    for one in stored.rounds:
        follows = bool(rounds) and rounds[-1].stored.benchmark == one.benchmark
        rounds.append(analyse(one, rounds[-1] if follows else None))
    return StudyAnalysis(stored, tuple(rounds))


def analyse_round(path: Path) -> tuple[StudyAnalysis, RoundAnalysis]:
    """A round with the study around it, which its checks need: prose may quote other rounds."""
    path = path.resolve()
    if layout.study_of(path) != path:
        study = analyse_study(layout.study_of(path))
        for analysis in study.rounds:
            if analysis.stored.path == path:
                return study, analysis
    alone = RoundAnalysis(read_round(path))
    return StudyAnalysis(StoredStudy(path, (alone.stored,), (), ()), (alone,)), alone
