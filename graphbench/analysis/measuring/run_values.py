"""Each run's numbers: from its record, with list prices and treatment calls filled in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphbench.analysis.counting import counts
from graphbench.analysis.measuring.frame import DIMENSIONS, UNKNOWN_MODEL, Frame
from graphbench.analysis.measuring.metrics import OWN_PREFIX
from graphbench.model.plan import UNKNOWN_CLASS
from graphbench.model.prices import list_price
from graphbench.model.record import UNNAMED_TOOL, RunRecord, score_of
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest
from graphbench.store.stored_round import StoredRound
from graphbench.store.upgrade import calls_counted_twice

_LABELS = ("run", *DIMENSIONS, "seed", "model", "outcome")
_NUMBERS = (
    *("passed", "input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens"),
    *("total_tokens", "fresh_tokens", "all_tokens", "cost_usd", "wall_seconds"),
    *("tool_calls", "graph_calls", "shell_or_fs_calls", "used_graph", "treatment_calls", "used_treatment"),
    *("score", "gross_input_tokens", "judge_cost_usd", "list_priced"),
)


class RunValues:
    def __init__(self, stored: StoredRound, digest: Callable[[StoredRun], Digest | None]) -> None:
        self._stored, self._digest = stored, digest
        self._own = tuple(stored.config.metrics)
        self._numbers = (*_NUMBERS, *(OWN_PREFIX + name for name in self._own))
        self._treatments = {arm: stored.plan.treatments(arm) for arm in stored.plan.given}
        self._judged = {name for name, task in stored.tasks.items() if task.oracle and task.oracle.judged}

    def frame(self, runs: tuple[StoredRun, ...]) -> Frame:
        """One row for each run, error runs included."""
        return Frame.of(_LABELS, self._numbers, list(map(self._row, runs)))

    def of(self, run: StoredRun) -> dict[str, Any]:
        """By column. None is unknown."""
        return dict(zip((*_LABELS, *self._numbers), self._row(run), strict=True))

    def _row(self, run: StoredRun) -> tuple[Any, ...]:
        record, prices = run.record, self._stored.config.prices
        cost = record.cost_usd
        listed = list_price(record, prices) if cost is None and prices else None
        fresh = _sum(record.total_tokens, record.cache_creation_tokens)
        every = _sum(fresh, record.cache_read_tokens)
        every = _sum(record.gross_input_tokens, record.output_tokens) if every is None else every
        treatment_calls = self._treatment_calls(run)
        return (
            str(run.key),
            *run.key[:3],
            self._stored.full_plan.classes.get(record.task_id, UNKNOWN_CLASS),
            record.seed,
            record.model or UNKNOWN_MODEL,
            record.outcome,
            int(record.outcome == "pass"),
            record.input_tokens,
            record.output_tokens,
            record.cache_creation_tokens,
            record.cache_read_tokens,
            record.total_tokens,
            fresh,
            record.all_tokens if every is None else every,
            listed if cost is None else cost,
            record.wall_seconds,
            *self._calls(record),
            treatment_calls,
            None if treatment_calls is None else int(treatment_calls > 0),
            score_of(record),
            record.gross_input_tokens,
            self._judge_cost(record),
            int(listed is not None),
            *((record.metrics or {}).get(name) for name in self._own),
        )

    def _calls(self, record: RunRecord) -> tuple[int | None, ...]:
        if record.tool_calls is None:
            return (None,) * 4
        if record.source and record.tool_calls.get(UNNAMED_TOOL):
            return sum(record.tool_calls.values()), None, None, None
        by_kind = {"server": 0, "files": 0, "other": 0}
        for tool, count in record.tool_calls.items():
            by_kind[self._stored.tool_names.kind(tool)] += count
        made = sum(by_kind.values()) - calls_counted_twice(record, self._stored.tool_names)
        return made, by_kind["server"], by_kind["files"], int(by_kind["server"] > 0)

    def _treatment_calls(self, run: StoredRun) -> int | None:
        """None for an arm that has nothing to call, such as one that only adds instructions."""
        treatments = self._treatments.get(run.key.arm)
        if not treatments:
            return None
        recorded = _sum(*(self._stored.tool_names.recorded_uses(run.record, one) for one in treatments))
        if recorded is not None or all(one.kind == "server" for one in treatments):
            return recorded
        digest = self._digest(run)  # a record from another harness has no count of programs and skills
        return sum(one in treatments for call in digest.calls for one in call.uses) if digest else None

    def _judge_cost(self, record: RunRecord) -> float | None:
        """In a round that has a judge, a task that is graded without it costs nothing."""
        is_free = self._judged and record.task_id not in self._judged
        return 0 if record.judge_cost_usd is None and is_free else record.judge_cost_usd


def counted_frame(runs: Frame, stored: StoredRound) -> Frame:
    """The frame that metrics read: error runs keep their row, to be counted, and lose their values."""
    counted = np.array([counts(run) for run in stored.runs], dtype=bool)
    values = {name: np.where(counted, column, np.nan) for name, column in runs.numbers.items()}
    error_cost = np.where(counted, np.nan, runs.numbers["cost_usd"])
    return runs.with_numbers(values | {"counted": counted.astype(np.float64), "error_cost_usd": error_cost})


def extreme_endings(frame: Frame) -> list[tuple[Frame, Frame]]:
    """For the two sides of a comparison: the error runs of one passed and those of the other failed.

    Then the reverse. Nothing for a counted frame without error runs.
    """
    if not np.isnan(frame["passed"]).any():
        return []
    passed, failed = (
        frame.with_numbers(
            {name: np.nan_to_num(frame.numbers[name], nan=end) for name in ("passed", "score")}
        )
        for end in (1, 0)
    )
    return [(passed, failed), (failed, passed)]


def _sum(*counts: int | None) -> int | None:
    """Unknown if any part is."""
    return None if None in counts else sum(filter(None, counts))
