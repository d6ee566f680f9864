"""A stored run's tool calls, for grading it again."""

from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import read_transcript
from graphbench.transcripts.neutral import Call


def stored_calls(run: StoredRun) -> list[Call] | None:
    """None when its agent did not report them."""
    if run.transcript_path is None or run.record.tool_calls is None:
        return None
    return read_transcript(run.transcript_path, run.record.dialect).calls
