"""Reading every source. Transcripts wait on disk, so memory does not grow with their size."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class Incoming:
    """A run that has been read."""

    trial: Trial
    format: str
    id: str
    transcript: Parked | None
    diff: Parked | None
    series: str | None = None
    replaced: tuple[str, ...] = ()
    """The ids of its earlier attempts or grades."""


def read_sources(
    sources: Sequence[tuple[str, Source]], batch: Batch | None, progress: Callable[[int], None]
) -> list[Incoming]:
    """A dry run has no batch, and keeps no transcript."""
    found = []
    for name, source in sources:
        for trial in FORMATS[name].read(source):
            _complete(trial)
            contents = (
                _within(limits.TRANSCRIPT_BYTES, "transcript", transcript_bytes(trial), trial, source),
                _within(
                    limits.DIFF_BYTES, "diff", trial.diff.encode() if trial.diff else None, trial, source
                ),
            )
            transcript, diff = (batch.park(data) if batch and data else None for data in contents)
            trial.steps = trial.answer = trial.diff = None
            trial.prompt = trial.prompt and sys.intern(trial.prompt)  # every repeat has the same
            settings = trial.settings if trial.splits_by_settings else None
            trial.setup = fingerprint([trial.setup, settings] if settings else trial.setup)[:12]
            series = trial.series and fingerprint([name, *trial.series])[:24]
            run_id = fingerprint([name, *trial.identity])[:24]
            found.append(Incoming(trial, name, run_id, transcript, diff, series or None))
            progress(len(found))
            if len(found) > limits.RUNS:
                cause = f"there are over {limits.RUNS:,} runs to import, the limit for a study"
                raise GraphbenchError(cause, path=trial.file.path, remedy="Import them into several studies.")
    return found


def _complete(trial: Trial) -> None:
    if trial.is_replay:
        trial.notes.append("replayed")
    if trial.fields.pop(MISMATCH, None):
        trial.notes.append(MISMATCH)
        trial.shows_every_reply = False  # it did spend tokens
    trial.fields = without_false_zeros(trial.fields)
    decide_outcome(trial)


def _within(limit: int, what: str, data: bytes | None, trial: Trial, source: Source) -> bytes | None:
    longest = limits.TRANSCRIPT_LINE_BYTES
    if data and (len(data) > limit or (len(data) > longest and max(map(len, data.split(b"\n"))) > longest)):
        source.leave_out(trial.where, f"its {what} has {len(data):,} bytes; the run is imported without it")
        return None
    return data
