"""What git history proves was there once: a seal, or the lines of a journal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import ValidationError

from graphbench.checks.check import Subject, document_check, run_names
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding, Impact
from graphbench.model.freeze import Freeze
from graphbench.model.words import counted, joined
from graphbench.store.cache import remembered
from graphbench.store.files.reading import read_bytes
from graphbench.store.layout import FREEZE_FILE, round_number
from graphbench.store.lifecycle.freezing import changes_since, read_freeze
from graphbench.store.lifecycle.history import Committed, History, read_history
from graphbench.store.runs.journal import JournalEntry, parse_entry
from graphbench.store.stored_round import StoredRound
from graphbench.store.study import StoredStudy

_CITED = "Whoever cited the frozen round saw something other than this."


@remembered
def _history(study: StoredStudy) -> History:
    """Asked of git once for each reading of the study, and not for each round."""
    return read_history(study.path)


def _is_held(old: Committed) -> bool:
    """The usual case, which needs no parsing."""
    try:
        return read_bytes(old.path, limits.JOURNAL_BYTES).startswith(old.data)
    except GraphbenchError:
        return False


@document_check(
    "error", "Git history shows a `freeze.json` that is now gone, or was made again after a change."
)
def seal_missing(subject: Subject) -> Iterator[Finding]:
    study, history = subject.study.stored, _history(subject.study.stored)
    if subject.analysis is None:
        yield from _deleted_rounds(study, history)
        return
    stored = subject.analysis.stored
    versions = [one for one in history.seals if one.path.parent == stored.path]
    for old, seal in _lost_seals(study, versions, stored):
        changed = {path.relative_to(stored.path).as_posix() for path, _ in changes_since(seal, stored)}
        records = {name for name in seal.files if name.lower().startswith("runs/")}
        if records and records <= changed:
            yield _replaced(stored, f"Commit {old.commit} froze a round of this name, with other runs.")
            continue
        since = f"Changed since: {joined(sorted(changed), most=5)}." if changed else ""
        state = "made again" if stored.freeze_path else "removed"
        yield Finding(
            headline=f"The round was frozen, and its seal was then {state}",
            found=f"Commit {old.commit} has a {FREEZE_FILE} that was {state}. {since}".strip(),
            why=_CITED if changed else "Without it, a change to the round would not show.",
            advice=f"Save your changes elsewhere, and run `git restore --source {old.commit} .` in the "
            "round's folder. Put corrections in CORRECTIONS.md, and new work in the next round.",
            path=old.path,
        )
        break


def _lost_seals(
    study: StoredStudy, versions: Sequence[Committed], own: StoredRound | None
) -> Iterator[tuple[Committed, Freeze]]:
    """Those before the one that `own` has today, so that putting the first back is enough.

    One that another round has is not lost: that round was renamed.
    """
    for old in versions:
        if _is_held(old):
            return
        try:
            seal = Freeze.model_validate_json(old.data)
            today = {one.path: read_freeze(one.freeze_path) for one in study.rounds if one.freeze_path}
        except (ValidationError, GraphbenchError):
            continue  # it proves nothing, and `unreadable` names today's
        holders = [path for path, other in today.items() if other.files == seal.files]
        if own and own.path in holders:
            return
        if not holders:
            yield old, seal


def _replaced(stored: StoredRound, found: str) -> Finding:
    """Nothing proves that they are one round: a demo or a trial may have had the name."""
    return Finding(
        headline=f"{stored.name} was started over",
        found=found,
        why="If the earlier runs were thrown away for their result, these are a second try.",
        advice="Say in METHOD.md why. Next time, keep the round and start another with `graphbench new`.",
        impact=Impact.LIMITING,
        severity="caveat",
    )


def _deleted_rounds(study: StoredStudy, history: History) -> Iterator[Finding]:
    present = {one.path for one in study.rounds}
    benchmarks = {path.parent for path in present}
    gone = [
        one
        for one in history.seals
        if one.path.parent not in present and one.path.parents[1] in benchmarks
        if round_number(one.path.parent.name) is not None
    ]
    for folder, old in {old.path.parent: old for old, _ in _lost_seals(study, gone, None)}.items():
        yield Finding(
            headline="A frozen round was deleted",
            found=f"Commit {old.commit} has {folder.parent.name}/{folder.name}, which is no longer there.",
            why="Readers see only the rounds that were kept.",
            advice=f"Run `git restore --source {old.commit} {folder.name}` in its benchmark's folder.",
            impact=Impact.LIMITING,
            severity="caveat",
        )


def lost_journals(subject: Subject) -> Iterator[Finding]:
    """Runs that were deleted together with their lines."""
    if subject.analysis is None:
        return
    stored = subject.analysis.stored
    for old in _history(subject.study.stored).journals:
        if stored.runs_path not in old.path.parents or _is_held(old):
            continue
        # In any round, since this one may have been renamed.
        journals = (journal for one in subject.study.stored.rounds for journal in one.journals)
        held = {entry.record_hash for journal in journals for entry in journal.entries.values()}
        entries = filter(None, map(parse_entry, old.data.splitlines()))
        lost = [one for one in entries if one.record_hash not in held]
        lost = [one for one in lost if not stored.amendments.excluding(one.key)]
        if not lost:
            continue
        found = f"Commit {old.commit} has {counted(len(lost), 'line')} that this journal now lacks"
        last = max(one.stored_at or "" for one in lost)
        if not any((run.record.started_at or last) < last for run in stored.all_runs):
            yield _started_over(stored, old, lost)
            continue
        runs = run_names(one.key for one in lost)
        yield Finding(
            headline="Runs were taken out of the journal",
            found=f"{found}, for {joined(runs, most=3)}.",
            why="Without those lines, nothing shows whether the runs were deleted, edited or done again.",
            advice=f"Run `git restore --source {old.commit} {old.path.relative_to(stored.path)}` in the "
            "round's folder. To leave runs out, use `graphbench exclude`.",
            path=old.path,
            runs=runs,
        )


def _started_over(stored: StoredRound, old: Committed, lost: Sequence[JournalEntry]) -> Finding:
    """It is the same round if the same agent had results on one of today's tasks."""
    finding = _replaced(stored, f"Commit {old.commit} has {counted(len(lost), 'run')} that it lacks now.")
    asked = {(cell.provider, cell.task) for cell in stored.full_plan.cells}
    if not any(one.outcome != "error" and (one.provider, one.task_id) in asked for one in lost):
        return finding
    return replace(
        finding,
        why="Sweeping again until the result is welcome can turn any verdict.",
        advice=f"Copy today's runs elsewhere, run `git restore --source {old.commit} runs` in the round's "
        "folder, and sweep again in the next round (`graphbench new`). Or explain it in CORRECTIONS.md.",
        impact=Impact.DECISIVE,
        severity="error",
    )
