"""The runs against their journals: none may be removed, done again or copied without an amendment."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.amended import ordered_runs
from graphbench.checks.check import Subject, document_check, record_check, run_names, scan
from graphbench.checks.history import lost_journals
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store import layout
from graphbench.store.rounds import StoredRound
from graphbench.store.runs.journal import JournalLine
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import resaved_hashes, scan_file
from graphbench.store.runs.staging import RunFiles

_BIAS = "Dropping runs after seeing their results can turn any verdict."


def restore_or_exclude(stored: StoredRound, restore: str, flags: str) -> str:
    """The two honest ways out. `flags` are those of `graphbench exclude`."""
    if stored.frozen:
        return f"{restore} If you cannot, explain what happened in CORRECTIONS.md."
    return f"{restore} Or leave the runs out, with a reason: `graphbench exclude {flags} --reason TEXT`."


def run_flag(keys: Sequence[RunKey]) -> str:
    return f"--run {shlex.quote(str(keys[0]))}" if len(keys) == 1 else "--run PROVIDER/ARM/TASK/SEED"


def line_of(stored: StoredRound, run: StoredRun) -> JournalLine | None:
    """The first line that has the hash of the run's record."""
    lines = stored.journalled.get(run.key)
    if not lines:
        return None
    by_hash = {line.entry.record_hash: line for line in reversed(lines)}
    found = by_hash.get(scan_file(run.path).content_hash or "")
    return found or next(filter(None, map(by_hash.get, resaved_hashes(run.path))), None)


def _unexcluded(stored: StoredRound) -> Iterator[tuple[RunKey, list[JournalLine]]]:
    return ((key, lines) for key, lines in stored.journalled.items() if not stored.amendments.excluding(key))


@document_check(
    "error", "A stored run is gone, or its task, arm, provider or seed has left the plan, with no amendment."
)
def runs_removed(subject: Subject) -> Iterator[Finding]:
    if subject.analysis is None:
        return
    stored = subject.analysis.as_stored
    gone = [key for key, _ in _unexcluded(stored) if key not in stored.by_key and not _has_file(stored, key)]
    yield from _removed(stored, gone, "deleted", "Restore the files from version control.")
    if not stored.problems:  # what cannot be read has not left the plan
        plan = {key for key in stored.plan.runs() if key.task in stored.tasks}
        left = [
            key
            for key, lines in _unexcluded(stored)
            if key in stored.by_key and key not in plan and any(line.entry.planned for line in lines)
        ]
        yield from _removed(stored, left, "taken out of the plan", "Put back what round.yaml and tasks/ had.")
        yield from _given_up(stored)
    yield from lost_journals(subject)


def _has_file(stored: StoredRound, key: RunKey) -> bool:
    """It cannot be read, or a sweep is storing it, or was killed while it did."""
    files = RunFiles.of(stored.runs_path, key)
    return files.staged_record.exists() or files.record.exists()


def _removed(stored: StoredRound, keys: Sequence[RunKey], how: str, restore: str) -> Iterator[Finding]:
    by_task: dict[str, list[RunKey]] = {}
    for key in sorted(keys):
        by_task.setdefault(key.task, []).append(key)
    whole = sorted(by_task.keys() - stored.tasks.keys())
    flags = (
        " ".join(f"--task {shlex.quote(task)}" for task in whole) if 0 < len(whole) <= 10 else run_flag(keys)
    )
    for task, own in by_task.items():
        passed = sum(stored.journalled[key][-1].entry.outcome == "pass" for key in own)
        line = stored.journalled[own[0]][-1]
        yield Finding(
            headline=f"{counted(len(keys), 'stored run')} {'was' if len(keys) == 1 else 'were'} {how}",
            found=f"{counted(len(own), 'run')} of {task}, of which {passed:,} had passed: "
            f"{joined(run_names(own), most=3)}.",
            why=_BIAS,
            advice=restore_or_exclude(stored, restore, flags),
            impact=Impact.DECISIVE,
            path=line.path,
            line=line.line,
            runs=run_names(own),
        )


def _given_up(stored: StoredRound) -> Iterator[Finding]:
    """Without a line, a deleted run cannot be told from one that never started."""
    dropped = set(ordered_runs(stored)).difference(stored.by_key, stored.journalled, stored.plan.runs())
    if keys := [key for key in dropped if not stored.amendments.excluding(key)]:
        yield Finding(
            headline="The plan was cut down after a sweep began",
            found=f"A sweep set out to do {counted(len(keys), 'run')} that the round no longer plans, and "
            f"does not have: {joined(run_names(keys), most=3)}.",
            why=f"They may never have started. {_BIAS}",
            advice="Say why in CORRECTIONS.md."
            if stored.frozen
            else restore_or_exclude(stored, "Put them back in the plan.", "--task TASK"),
            impact=Impact.DECISIVE,
            severity="caveat",
            runs=run_names(keys),
        )


@record_check("error", "A run that had passed or failed was done again.")
def rerun(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.as_stored
    again: dict[RunKey, tuple[JournalLine, StoredRun]] = {}
    for key, lines in _unexcluded(stored):
        first = next((line for line in lines if line.entry.outcome != "error"), None)
        run = stored.by_key.get(key)
        if len(lines) == 1 or first is None or run is None:
            continue
        # Putting the first result back undoes it, and a record that matches no line is `record-mismatch`.
        if (now := line_of(stored, run)) and now.entry.record_hash != first.entry.record_hash:
            again[key] = first, run
    for key, (first, run) in again.items():
        yield Finding(
            headline=f"{counted(len(again), 'graded run')} {'was' if len(again) == 1 else 'were'} done again",
            found=f"{key} was first stored as a {first.entry.outcome}. Another try "
            f"({run.record.outcome}) has taken its place.",
            why="Repeating runs until they go well makes an arm look better than it is.",
            advice=restore_or_exclude(
                stored, "Restore the first try from version control.", run_flag([*again])
            ),
            impact=Impact.DECISIVE,
            path=run.path,
            runs=run_names([key]),
        )


@record_check("error", "Two runs share a nonce, or a transcript that cannot be the same by chance.")
def duplicate_run(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.as_stored
    runs = [*stored.runs, *stored.strays]
    copies: dict[RunKey, Finding] = {}
    for what, mark in (("nonce", _nonce), ("transcript", _transcript)):
        alike: dict[str, list[StoredRun]] = {}
        for run in runs:
            if value := mark(stored, run):
                alike.setdefault(value, []).append(run)
        for group in (group for group in alike.values() if len(group) > 1):
            original, *others = sorted(group, key=lambda run: _is_refuted(stored, run))
            for run in others:
                proven = _is_refuted(stored, run, transcript_only=what == "transcript")
                if proven or what == "nonce" or _cannot_be_chance(stored, run, original):
                    found = f"{run.key} has the same {what} as {original.key}."
                    copies.setdefault(run.key, _copy(stored, run.key, run.path, found, proven=proven))
    copies |= _misplaced_copies(stored)
    return (copies[key] for key in sorted(copies) if not stored.amendments.excluding(key))


def _nonce(stored: StoredRound, run: StoredRun) -> str | None:
    return run.record.nonce


def _transcript(stored: StoredRound, run: StoredRun) -> str | None:
    return scan(stored, run).file.content_hash


def _is_refuted(stored: StoredRound, run: StoredRun, *, transcript_only: bool = False) -> bool:
    """Whether the journals show that this is not what was stored in its place."""
    lines = stored.journalled.get(run.key)
    if lines is None:
        return run.key not in stored.by_key
    if all(line.entry.transcript_hash != _transcript(stored, run) for line in lines):
        return True
    return not transcript_only and line_of(stored, run) is None


def _cannot_be_chance(stored: StoredRound, run: StoredRun, other: StoredRun) -> bool:
    """A deterministic agent repeats itself honestly, but not with one session id or at one instant."""
    started = run.record.started_at
    at_once = started is not None and started == other.record.started_at and line_of(stored, run) is None
    return scan(stored, run).has_session_id or at_once


def _misplaced_copies(stored: StoredRound) -> dict[RunKey, Finding]:
    """A record that was copied as it is names its old place, so it is not read as a run."""
    unread = {problem.path for problem in stored.problems}
    if not unread:
        return {}
    origins = {line.entry.record_hash: key for key, lines in stored.journalled.items() for line in lines}
    copies = {}
    for key in {*stored.plan.runs(), *stored.journalled} - stored.by_key.keys():
        path = layout.record_path(stored.runs_path, key)
        if path in unread and (origin := origins.get(scan_file(path).content_hash or "", key)) != key:
            copies[key] = _copy(stored, key, path, f"{key} is a copy of {origin}.", proven=True)
    return copies


def _copy(stored: StoredRound, key: RunKey, path: Path, found: str, *, proven: bool) -> Finding:
    return Finding(
        headline="Some runs are copies of others" if proven else "Some runs seem to be copies of others",
        found=found,
        why="One result counts twice, which hides how much runs vary.",
        advice=restore_or_exclude(
            stored, "Restore the run that was there, from version control.", run_flag([])
        ),
        impact=Impact.DECISIVE,
        path=path,
        runs=run_names([key]),
        severity="error" if proven else "caveat",
    )
