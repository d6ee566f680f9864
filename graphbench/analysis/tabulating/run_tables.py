"""The rows of the tables that look inside single runs: tools, failures and anomalies."""

from collections import Counter
from collections.abc import Iterator

from graphbench.analysis.counting import counted_only, counted_runs, counts
from graphbench.analysis.measuring.effects import RATIO_METRIC
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.metrics import ratio
from graphbench.analysis.measuring.summaries import EachGroup
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.tabulating.table import Row, having
from graphbench.model.arms import Arm
from graphbench.model.words import counted, joined
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import CallDigest

OUTLIER_FACTOR = 5


def tool_rows(data: RoundData) -> Iterator[Row]:
    """Invocations come from the records. The rest needs transcripts, and covers the calls found in them."""
    invocations: Counter[str] = Counter()
    answered: dict[str, list[CallDigest]] = {}
    for run in counted_runs(data.stored):
        recorded = _recorded_server_calls(data, run)
        invocations += recorded
        for call in _server_calls(data, run) if recorded else ():
            # A shell command that runs several has one result, and records count it once.
            tool = call.server_tools[0]
            if recorded[tool] > 0 and call.output_chars is not None:
                recorded[tool] -= 1
                answered.setdefault(tool, []).append(call)
    for tool in sorted(invocations):
        calls = answered.get(tool, [])
        sizes = [call.output_chars for call in calls if not call.failed]
        replies = EachGroup(Frame.of((), ["chars"], [[size] for size in sizes]))
        values = {
            "tool": tool,
            "invocations": invocations[tool],
            "succeeded": len(sizes) if calls else None,
            "failed": len(calls) - len(sizes) if calls else None,
            "median_response_chars": replies.medians("chars").item() if sizes else None,
            "p90_response_chars": replies.p90("chars").item() if sizes else None,
        }
        yield Row(values, counted_only({"tool": (tool,)}))


def failure_rows(data: RoundData) -> Iterator[Row]:
    for run in data.stored.runs:
        if run.record.outcome != "pass":
            yield _run_row(run, reason=data.reason(run))


def anomaly_rows(data: RoundData) -> Iterator[Row]:
    plan, medians = data.stored.plan, data.cells.values(RATIO_METRIC)
    for run, used in zip(data.stored.runs, data.runs["used_treatment"].tolist(), strict=True):
        if not counts(run):
            continue
        record, (provider, arm, task, _) = run.record, run.key
        given, flags = plan.given.get(arm, Arm()), []
        calls = _recorded_server_calls(data, run)
        if calls and (failed := sum(call.failed for call in _server_calls(data, run))):
            flags.append(counted(failed, "failed server call"))
        factor = ratio(record.total_tokens, medians.get((provider, plan.baseline, task)))
        if factor is not None and factor > OUTLIER_FACTOR:
            flags.append(f"{factor:.1f}× its baseline's median tokens")
        if record.outcome == "fail" and given.has_server and not (given.has_files or given.has_shell):
            flags.append("failed with server tools only")
        if record.outcome == "pass" and used == 0:
            flags.append(
                f"passed in {arm} without using {joined([one.phrase for one in plan.treatments(arm)])}"
            )
        if flags:
            yield _run_row(run, flags="; ".join(flags))


def _run_row(run: StoredRun, **values: str | None) -> Row:
    keys = run.key._asdict()
    return Row({**keys, "outcome": run.record.outcome, **values}, having(keys))


def _recorded_server_calls(data: RoundData, run: StoredRun) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, count in (run.record.tool_calls or {}).items():
        if count and (tool := data.stored.tool_names.server_tool(name)) is not None:
            counts[tool] += count
    return counts


def _server_calls(data: RoundData, run: StoredRun) -> list[CallDigest]:
    digest = data.digest(run)
    return [call for call in digest.calls if call.server_tools] if digest else []
