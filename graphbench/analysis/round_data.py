"""What every computation on a round starts from."""

from functools import cached_property

import pandas as pd

from graphbench.analysis.effects import Effect, paired_effects
from graphbench.analysis.frame import counted_frame, run_frame
from graphbench.analysis.metrics import Groups
from graphbench.grading.oracles import TEXT_ORACLES, Grade, grade
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.model.words import joined
from graphbench.store.rounds import StoredRound
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest, read_digest

NAME_THE_TOOLS = "If those are the tools under test, name them in round.yaml under `graph_tools`."


class RoundData:
    """A round's runs as frames, and its transcripts in digest. Each part is computed when first asked for."""

    def __init__(self, stored: StoredRound) -> None:
        self.stored = stored
        self._groups: dict[tuple[str, ...], Groups] = {}
        self._digests: dict[RunKey, Digest | None] = {}
        self.transcript_problems: dict[RunKey, GraphbenchError] = {}
        """Of the transcripts asked for so far."""

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Every run with its own values, error runs included."""
        return run_frame(self.stored)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """What metrics read: error runs have no values."""
        return counted_frame(self.runs, self.stored)

    def groups(self, *by: str) -> Groups:
        if by not in self._groups:
            self._groups[by] = Groups(self.frame, by)
        return self._groups[by]

    @property
    def cells(self) -> Groups:
        return self.groups("provider", "arm", "task")

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return paired_effects(self.cells, self.stored.plan.baseline)

    @cached_property
    def unrecognised_tools(self) -> str | None:
        """A warning, when "no graph call" may only mean that the server's tools were not named."""
        calls = (run.record.tool_calls or {} for run in self.stored.runs)
        tools = self.stored.tool_names.unrecognised({tool for one in calls for tool in one if one[tool]})
        return (
            f"No call counts as a graph call, though runs called {joined(tools, most=3)}." if tools else None
        )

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
        """Why a run has its outcome. Format 0 says only that it was rejected, so its answer is regraded."""
        record = run.record
        if record.outcome == "error":
            return record.diagnostic
        if record.oracle_reason:
            return record.oracle_reason
        again = self.grade(run)
        if again is not None and again.passed == (record.outcome == "pass"):
            return again.reason
        return record.diagnostic
