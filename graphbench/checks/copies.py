"""Runs that are copies of other runs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import earlier_rounds, record_check, run_names, scan
from graphbench.checks.journal import restore_or_exclude
from graphbench.model.finding import Finding
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey
from graphbench.store import layout
from graphbench.store.runs.matching import line_of
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import scan_file
from graphbench.store.stored_round import StoredRound


class _Copy(NamedTuple):
    path: Path
    found: str
    proven: bool


@record_check(
    "error", "Two runs share a nonce, even across rounds, or a transcript that cannot be the same by chance."
)
def duplicate_run(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    runs = [*stored.all_runs, *stored.strays]
    copies: dict[RunKey, _Copy] = {}
    marks = {
        "nonce": group_by(runs, lambda run: run.record.nonce),
        "transcript": group_by(runs, lambda run: _transcript(stored, run)),
    }
    for what, alike in marks.items():
        for group in (group for mark, group in alike.items() if mark and len(group) > 1):
            original, *others = sorted(group, key=lambda run: _is_refuted(stored, run))
            for run in others:
                proven = _is_refuted(stored, run, transcript_only=what == "transcript")
                if proven or what == "nonce" or _cannot_be_chance(stored, run, original):
                    found = f"{run.key} has the same {what} as {original.key}."
                    copies.setdefault(run.key, _Copy(run.path, found, proven))
    copies |= _misplaced_copies(stored) | _from_earlier_rounds(analysis)
    keys = [key for key in sorted(copies) if not stored.amendments.excluding(key)]
    advice = restore_or_exclude(stored, "Restore what was there from version control.", keys)
    for key in keys:
        path, found, proven = copies[key]
        yield Finding(
            headline=f"Some runs {'are' if proven else 'seem to be'} copies of others",
            found=found,
            why="One result counts twice, which hides how much runs vary.",
            advice=advice,
            path=path,
            runs=run_names([key]),
            severity="error" if proven else "caveat",
        )


def _transcript(stored: StoredRound, run: StoredRun) -> str | None:
    return scan(stored, run).file.content_hash


def _is_refuted(stored: StoredRound, run: StoredRun, *, transcript_only: bool = False) -> bool:
    """Whether the journals show that this is not what was stored in its place."""
    lines = stored.journalled.get(run.key)
    if lines is None:
        # A record whose line was lost may honestly have a deterministic agent's one transcript.
        return not transcript_only and run.key not in stored.all_by_key
    if all(line.entry.transcript_hash != _transcript(stored, run) for line in lines):
        return True
    return not transcript_only and line_of(stored, run) is None


def _cannot_be_chance(stored: StoredRound, run: StoredRun, other: StoredRun) -> bool:
    """A deterministic agent repeats itself honestly, but not with one session id or at one instant."""
    started = run.record.started_at
    at_once = started is not None and started == other.record.started_at and line_of(stored, run) is None
    return scan(stored, run).has_session_id or at_once


def _from_earlier_rounds(analysis: RoundAnalysis) -> dict[RunKey, _Copy]:
    copies = {}
    for earlier in earlier_rounds(analysis):
        for run in analysis.stored.all_runs:
            same = earlier.all_by_key.get(run.key)
            if same and run.record.nonce and same.record.nonce == run.record.nonce and same.path != run.path:
                found = (
                    f"{run.key} is a copy of that run in {earlier.name}. To reuse runs, see `new --reuse`."
                )
                copies[run.key] = _Copy(run.path, found, proven=run.key in earlier.journalled)
    return copies


def _misplaced_copies(stored: StoredRound) -> dict[RunKey, _Copy]:
    """A record that was copied as it is names its old place, so it is not read as a run."""
    unread = {problem.path for problem in stored.problems}
    if not unread:
        return {}
    origins = {line.entry.record_hash: key for key, lines in stored.journalled.items() for line in lines}
    copies = {}
    for key in {*stored.plan.runs(), *stored.journalled} - stored.all_by_key.keys():
        path = layout.record_path(stored.runs_path, key)
        if path in unread and (origin := origins.get(scan_file(path).content_hash or "", key)) != key:
            copies[key] = _Copy(path, f"{key} is a copy of {origin}.", proven=True)
    return copies
