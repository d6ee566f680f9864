"""Reading every source. Transcripts wait in a temporary file, so memory does not grow with their size."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO

from graphbench.importers.formats import FORMATS
from graphbench.importers.source import Source
from graphbench.importers.trial import Trial, transcript_bytes
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import fingerprint

Span = tuple[int, int] | None


@dataclass(frozen=True, slots=True)
class Incoming:
    """A run that has been read, with its transcript and diff set down in the spool."""

    trial: Trial
    format: str
    id: str
    transcript: Span
    diff: Span


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0

    def put(self, data: bytes | None) -> Span:
        if data is None:
            return None
        start = self._end
        self._end += self._file.write(data)
        return start, len(data)

    def get(self, span: Span) -> bytes | None:
        if span is None:
            return None
        self._file.seek(span[0])
        return self._file.read(span[1])


def read_sources(
    sources: Sequence[tuple[str, Source]], spool: Spool, progress: Callable[[int], None]
) -> list[Incoming]:
    found = []
    for name, source in sources:
        for trial in FORMATS[name].read(source):
            transcript = _within(
                limits.TRANSCRIPT_BYTES, "transcript", transcript_bytes(trial), trial, source
            )
            diff = _within(
                limits.DIFF_BYTES, "diff", trial.diff.encode() if trial.diff else None, trial, source
            )
            trial.steps = trial.answer = trial.diff = None
            trial.prompt = trial.prompt and sys.intern(trial.prompt)  # every repeat has the same
            trial.setup = fingerprint(trial.setup)[:12]
            run_id = fingerprint([name, *trial.identity])[:24]
            found.append(Incoming(trial, name, run_id, spool.put(transcript), spool.put(diff)))
            progress(len(found))
            if len(found) > limits.RUNS:
                cause = f"there are over {limits.RUNS:,} runs to import, the limit for a study"
                raise GraphbenchError(cause, path=trial.file.path, remedy="Import them into several studies.")
    return found


def _within(limit: int, what: str, data: bytes | None, trial: Trial, source: Source) -> bytes | None:
    longest = limits.TRANSCRIPT_LINE_BYTES
    if data and (len(data) > limit or (len(data) > longest and max(map(len, data.split(b"\n"))) > longest)):
        source.leave_out(trial.where, f"its {what} has {len(data):,} bytes; the run is imported without it")
        return None
    return data
