"""What every computation on a round starts from."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from graphbench.analysis.counting import absent_runs
from graphbench.analysis.measuring.cell_values import CellValues
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.intervals import LEVEL
from graphbench.analysis.measuring.metrics import (
    SERVER_CALLS,
    USED_SERVER,
    Groups,
    Metric,
    get_metric,
    round_metrics,
)
from graphbench.analysis.measuring.paired import Effect, paired_effects
from graphbench.analysis.measuring.run_values import RunValues, counted_frame
from graphbench.grading.oracles import TEXT_ORACLES, Grade, grade
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.model.treatments import UNNAMED_SERVER
from graphbench.model.words import joined
from graphbench.store.cache import remembered
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest, read_digest
from graphbench.store.stored_round import StoredRound

NAME_THE_TOOLS = "If those are the tools under test, name them in round.yaml under `graph_tools`."


class RoundData:
    """A round's runs as frames, and its transcripts in digest. Each part is computed when first asked for."""

    def __init__(self, stored: StoredRound, level: float = LEVEL, final_level: float = LEVEL) -> None:
        self.stored = stored
        self.level = level
        """The confidence level of the round's effects, criteria and claims."""
        self.final_level = final_level
        """The level if it runs to its end, by which a round with the same looks is sized."""
        self._digests: dict[RunKey, Digest | None] = {}
        self.transcript_problems: dict[RunKey, GraphbenchError] = {}
        """Of the transcripts asked for so far."""

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        return round_metrics(self.stored.config)

    def metric(self, name: str) -> Metric:
        return get_metric(name, self.metrics)

    @cached_property
    def _values(self) -> RunValues:
        return RunValues(self.stored, self.digest)

    def row(self, run: StoredRun) -> dict[str, Any]:
        """The values of any run, an excluded one too, under the columns of `runs`. None is unknown."""
        return self._values.of(run)

    @cached_property
    def runs(self) -> Frame:
        """Every run with its own values, error runs included."""
        return self._values.frame(self.stored.runs)

    @cached_property
    def frame(self) -> Frame:
        """What metrics read: error runs have no values."""
        return counted_frame(self.runs, self.stored)

    @remembered
    def groups(self, *by: str) -> Groups:
        return Groups(self.frame, by)

    @property
    def cells(self) -> Groups:
        return self.groups("provider", "arm", "task")

    @remembered
    def cell_values(self, metric: str, of_every_run: bool = False) -> CellValues:
        return CellValues(self.cells, metric, of_every_run=of_every_run)

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return paired_effects(self.frame, self.stored, self.level, self.final_level)

    @cached_property
    def absent_runs(self) -> tuple[RunKey, ...]:
        return absent_runs(self.stored)

    @cached_property
    def list_priced(self) -> frozenset[str]:
        """The providers with a run whose cost comes from `prices`."""
        return frozenset(self.runs.where(self.runs["list_priced"] == 1)["provider"].tolist())

    @cached_property
    def has_scores(self) -> bool:
        """Whether scores say more than outcomes do."""
        return bool((abs(self.frame["score"] - self.frame["passed"]) > 0).any())

    @cached_property
    def is_imported(self) -> bool:
        return any(run.record.source for run in self.stored.all_runs)

    @cached_property
    def call_kinds(self) -> tuple[str, ...]:
        """Which of the metrics `KIND_calls` and `KIND_call_rate` say something here, the main one first."""
        plan = self.stored.plan
        is_unplanned = not (plan.given or self.is_imported) and (self.runs[USED_SERVER] == 1).any()
        kinds = {
            SERVER_CALLS: UNNAMED_SERVER in plan.tested or self.stored.config.graph_tools or is_unplanned,
            "treatment": plan.tested - {UNNAMED_SERVER},
        }
        return tuple(filter(kinds.get, kinds))

    @property
    def has_servers(self) -> bool:
        plan = self.stored.plan
        return SERVER_CALLS in self.call_kinds or any(arm.servers for arm in plan.given.values())

    @cached_property
    def unrecognised_tools(self) -> str | None:
        """A warning, when "no call of a server" may only mean that its tools were not named."""
        stored = self.stored
        if (stored.config.arms or self.is_imported) and not self.has_servers:
            return None
        calls = (run.record.tool_calls or {} for run in stored.runs)
        tools = stored.tool_names.unrecognised({tool for one in calls for tool in one if one[tool]})
        return f"No call counts as a server's, though runs called {joined(tools, most=3)}." if tools else None

    @cached_property
    def failing_treatments(self) -> dict[tuple[str, str], tuple[int, int]]:
        """By provider and arm, where most calls of its treatment failed: those, and all its calls."""
        plan, calls = self.stored.plan, dict[tuple[str, str], list[bool]]()
        own = {arm: set(plan.treatments(arm)) for arm in plan.given}
        for run, used in zip(self.stored.runs, self.runs["used_treatment"].tolist(), strict=True):
            if used == 1 and (digest := self.digest(run)):
                failed = (call.failed for call in digest.calls if own[run.key.arm].intersection(call.uses))
                calls.setdefault(run.key[:2], []).extend(failed)
        return {
            key: (sum(failed), len(failed)) for key, failed in calls.items() if 2 * sum(failed) > len(failed)
        }

    def digest(self, run: StoredRun) -> Digest | None:
        """None when the transcript is absent, or unreadable and then noted in `transcript_problems`."""
        if run.key not in self._digests:
            try:
                self._digests[run.key] = read_digest(run, self.stored.tool_names)
            except GraphbenchError as problem:
                self._digests[run.key] = None
                self.transcript_problems[run.key] = problem
        return self._digests[run.key]

    def grade(self, run: StoredRun) -> Grade | None:
        """The stored answer, graded again. None without a task, a text oracle or an answer."""
        task = self.stored.tasks.get(run.key.task)
        if task is None or task.oracle is None or task.oracle.kind not in TEXT_ORACLES:
            return None
        digest = self.digest(run)
        return None if digest is None or digest.answer is None else grade(task.oracle, digest.answer)

    def reason(self, run: StoredRun) -> str | None:
        """Why a run has its outcome. Where the record gives no reason, its answer is graded again."""
        record = run.record
        if record.outcome == "error":
            return record.diagnostic
        if record.oracle_reason:
            return record.oracle_reason
        again = self.grade(run)
        if again is not None and again.passed == (record.outcome == "pass"):
            return again.reason
        return record.diagnostic
