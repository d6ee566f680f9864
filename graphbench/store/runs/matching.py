"""Which journal line a stored run is."""

from graphbench.store.files.reading import file_hash
from graphbench.store.runs.journal import JournalLine
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import resaved_hashes, scan_file
from graphbench.store.runs.staging import RunFiles
from graphbench.store.stored_round import StoredRound


def line_of(stored: StoredRound, run: StoredRun) -> JournalLine | None:
    """The first line that has the hash of the run's record."""
    if run.reused:
        return run.reused.line
    lines = stored.journalled.get(run.key)
    if not lines:
        return None
    by_hash = {line.entry.record_hash: line for line in reversed(lines)}
    found = by_hash.get(scan_file(run.path).content_hash or "")
    return found or next(filter(None, map(by_hash.get, resaved_hashes(run.path))), None)


def was_done_again(stored: StoredRound, run: StoredRun) -> JournalLine | None:
    """The line of its first pass or fail, if a later try has taken that one's place."""
    lines = stored.journalled.get(run.key, ())
    first = next((line for line in lines if line.entry.outcome != "error"), None) if len(lines) > 1 else None
    now = first and line_of(stored, run)
    if not first or not now or now.entry.record_hash == first.entry.record_hash:
        return None
    # A retry that was killed after its line leaves the error in place, until the next command moves it in.
    staged = RunFiles.of(stored.runs_path, run.key).staged_record
    is_waiting = (
        now.entry.outcome == "error" and staged.exists() and file_hash(staged) == first.entry.record_hash
    )
    return None if is_waiting else first
