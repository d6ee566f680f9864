"""A round's runs as a data frame."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import pandas as pd

from graphbench.analysis.counting import counts
from graphbench.model.record import RunRecord
from graphbench.model.tools import ToolNames
from graphbench.store.rounds import StoredRound

DIMENSIONS = ("provider", "arm", "task", "task_class")
LABELS = ("run", *DIMENSIONS, "seed", "model", "outcome")
_TOKENS = ("input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens", "total_tokens")
VALUES = (
    "passed",
    *_TOKENS,
    "fresh_tokens",
    "all_tokens",
    "cost_usd",
    "wall_seconds",
    "tool_calls",
    "graph_calls",
    "shell_or_fs_calls",
    "used_graph",
)
UNKNOWN_MODEL = "unknown"


def run_frame(stored: StoredRound) -> pd.DataFrame:
    """One row for each run, error runs included. What a record does not say is NaN."""
    classes, names = stored.plan.classes, stored.tool_names
    rows = [_row(run.record, classes, names) for run in stored.runs]
    frame = pd.DataFrame(rows, columns=[*LABELS, *VALUES])
    # Plain objects: pandas' string type is slower to group, and differs between its versions.
    types = dict.fromkeys(LABELS, "object") | {"seed": "int64"} | dict.fromkeys(VALUES, "float64")
    frame = frame.astype(types)
    frame["fresh_tokens"] = frame["total_tokens"] + frame["cache_creation_tokens"]
    frame["all_tokens"] = frame["fresh_tokens"] + frame["cache_read_tokens"]
    return frame


def counted_frame(runs: pd.DataFrame, stored: StoredRound) -> pd.DataFrame:
    """The frame that metrics read: error runs keep their row, to be counted, and lose their values."""
    counted = pd.Series([counts(run) for run in stored.runs], dtype="bool")
    frame = runs.copy()
    frame.loc[~counted, list(VALUES)] = float("nan")
    frame["counted"] = counted.astype("float64")
    return frame


def _row(record: RunRecord, classes: Mapping[str, str], names: ToolNames) -> tuple[Any, ...]:
    calls: tuple[int | None, ...] = (None,) * 4
    if record.tool_calls is not None:
        by_kind = {"graph": 0, "files": 0, "other": 0}
        for tool, count in record.tool_calls.items():
            by_kind[names.kind(tool)] += count
        calls = sum(by_kind.values()), by_kind["graph"], by_kind["files"], int(by_kind["graph"] > 0)
    return (
        record.name,
        *record.key.cell,
        classes[record.task_id],
        record.seed,
        record.model or UNKNOWN_MODEL,
        record.outcome,
        int(record.outcome == "pass"),
        *attrgetter(*_TOKENS)(record),
        None,
        None,
        record.cost_usd,
        record.wall_seconds,
        *calls,
    )
