"""Every tool call of a round, for a notebook."""

from collections.abc import Iterator
from typing import Any

from graphbench.analysis.round_data import RoundData
from graphbench.store.runs.transcripts import read_transcript

CALL_COLUMNS = (
    *("run", "provider", "arm", "task", "seed", "outcome", "call", "tool", "name", "is_treatment"),
    *("arguments", "failed", "error", "output_chars", "tokens", "tokens_measured"),
)


def call_rows(data: RoundData) -> Iterator[tuple[Any, ...]]:
    """In the order of CALL_COLUMNS. A run whose transcript is absent or unreadable has none."""
    for run in data.stored.runs:
        if run.transcript_path is None or (digest := data.digest(run)) is None:
            continue
        own = set(data.stored.plan.treatments(run.key.arm))
        calls = read_transcript(run.transcript_path, run.record.dialect).calls
        added = digest.added(run.record)
        for number, (call, known, tokens) in enumerate(zip(calls, digest.calls, added, strict=True), 1):
            failed = known.error is not None
            yield (
                *(str(run.key), *run.key, run.record.outcome, number, call.tool, known.name),
                *(not own.isdisjoint(known.uses), call.input_text, failed, call.output if failed else None),
                *(known.output_chars, *tokens),
            )
