"""Reading every source. Transcripts wait on disk, so memory does not grow with their size."""

import sys
from collections.abc import Callable, Sequence

from graphbench.importers.formats import FORMATS
from graphbench.importers.outcomes import decide_outcome
from graphbench.importers.source import Source
from graphbench.importers.tokens import MISMATCH, without_false_zeros
from graphbench.importers.trial import Trial, transcript_bytes
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import fingerprint
from graphbench.store.runs.staging import Parked
from graphbench.store.runs.writer import Batch


def read_sources(
    sources: Sequence[tuple[str, Source]], batch: Batch | None, progress: Callable[[int], None]
) -> list[Trial]:
    """A dry run has no batch, and keeps no transcript."""
    found = []
    for name, source in sources:
        for trial in FORMATS[name].read(source):
            _complete(trial, name)
            _park(trial, source, batch)
            found.append(trial)
            progress(len(found))
            if len(found) > limits.RUNS:
                cause = f"there are over {limits.RUNS:,} runs to import, the limit for a study"
                raise GraphbenchError(cause, path=trial.file.path, remedy="Import them into several studies.")
    return found


def _complete(trial: Trial, format: str) -> None:
    if trial.is_replay:
        trial.notes.append("replayed")
    if trial.fields.pop(MISMATCH, None):
        trial.notes.append(MISMATCH)
        trial.shows_every_reply = False  # it did spend tokens
    trial.fields = without_false_zeros(trial.fields)
    decide_outcome(trial)
    trial.prompt = trial.prompt and sys.intern(trial.prompt)  # every repeat has the same
    settings = trial.settings if trial.splits_by_settings else None
    trial.setup = fingerprint([trial.setup, settings] if settings else trial.setup)[:12]
    trial.format, trial.id = format, fingerprint([format, *trial.identity])[:24]
    trial.series_id = fingerprint([format, *trial.series])[:24] if trial.series else None


def _park(trial: Trial, source: Source, batch: Batch | None) -> None:
    def parked(what: str, data: bytes, limit: int) -> Parked | None:
        longest = limits.TRANSCRIPT_LINE_BYTES
        if len(data) > limit or (len(data) > longest and max(map(len, data.split(b"\n"))) > longest):
            reason = f"its {what} has {len(data):,} bytes; the run is imported without it"
            source.leave_out(trial.where, reason)
            return None
        return batch.park(data) if batch and data else None

    transcript = parked("transcript", transcript_bytes(trial), limits.TRANSCRIPT_BYTES)
    trial.parked = transcript, parked("diff", (trial.diff or "").encode(), limits.DIFF_BYTES)
    trial.steps = trial.answer = trial.diff = None
