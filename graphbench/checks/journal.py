"""The runs against their journals: none may be removed or done again without an amendment."""

from collections.abc import Iterable, Iterator, Sequence

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.amended import exclude_command, ordered_runs
from graphbench.checks.check import Subject, document_check, record_check, run_names
from graphbench.checks.history import lost_journals
from graphbench.model.finding import Finding
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store.runs.matching import was_done_again
from graphbench.store.runs.staging import RunFiles
from graphbench.store.stored_round import StoredRound

_BIAS = "Dropping runs after seeing their results can turn any verdict."


def restore_or_exclude(stored: StoredRound, restore: str, keys: Iterable[RunKey]) -> str:
    """The two honest ways out."""
    if stored.frozen:
        return f"{restore} If you cannot, explain what happened in CORRECTIONS.md."
    return f"{restore} Or leave the runs out, with a reason: `{exclude_command(stored, keys)}`."


@document_check(
    "error", "A stored run is gone, or its task, arm, provider or seed has left the plan, with no amendment."
)
def runs_removed(subject: Subject) -> Iterator[Finding]:
    if subject.analysis is None:
        return
    stored = subject.analysis.stored
    held = {key: lines for key, lines in stored.journalled.items() if not stored.amendments.excluding(key)}
    gone = [key for key in held if key not in stored.by_key and not _has_file(stored, key)]
    yield from _removed(stored, gone, "deleted", "Restore the files from version control.")
    if not stored.problems:  # what cannot be read has not left the plan
        plan = {key for key in stored.plan.runs() if key.task in stored.tasks}
        planned = (key for key, lines in held.items() if any(line.entry.planned for line in lines))
        left = [key for key in planned if key in stored.by_key and key not in plan]
        yield from _removed(stored, left, "taken out of the plan", "Put back what round.yaml and tasks/ had.")
        yield from _given_up(stored)
    yield from lost_journals(subject)


def _has_file(stored: StoredRound, key: RunKey) -> bool:
    """It cannot be read, or a sweep is storing it, or was killed while it did."""
    files = RunFiles.of(stored.runs_path, key)
    return files.staged_record.exists() or files.record.exists()


def _removed(stored: StoredRound, keys: Sequence[RunKey], how: str, restore: str) -> Iterator[Finding]:
    advice = restore_or_exclude(stored, restore, keys)
    for task, own in group_by(sorted(keys), lambda key: key.task).items():
        passed = sum(stored.journalled[key][-1].entry.outcome == "pass" for key in own)
        line = stored.journalled[own[0]][-1]
        yield Finding(
            headline=f"{counted(len(keys), 'stored run')} {'was' if len(keys) == 1 else 'were'} {how}",
            found=f"{counted(len(own), 'run')} of {task}, of which {passed:,} had passed: "
            f"{joined(run_names(own), most=3)}.",
            why=_BIAS,
            advice=advice,
            path=line.path,
            line=line.line,
            runs=run_names(own),
        )


def _given_up(stored: StoredRound) -> Iterator[Finding]:
    """Without a line, a deleted run cannot be told from one that never started."""
    dropped = set(ordered_runs(stored)).difference(stored.by_key, stored.journalled, stored.plan.runs())
    dropped = {key for key in dropped if key.task not in stored.unreached}
    if keys := [key for key in dropped if not stored.amendments.excluding(key)]:
        yield Finding(
            headline="The plan was cut down after a sweep began",
            found=f"A sweep set out to do {counted(len(keys), 'run')} that the round no longer plans, and "
            f"does not have: {joined(run_names(keys), most=3)}.",
            why=f"Some planned runs were dropped, perhaps before they started. {_BIAS}",
            advice="Say why in CORRECTIONS.md."
            if stored.frozen
            else restore_or_exclude(stored, "Put them back in the plan.", keys),
            severity="caveat",
            runs=run_names(keys),
        )


@record_check("error", "A run that had passed or failed was done again.")
def rerun(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    again = {run.key: (first, run) for run in stored.runs if (first := was_done_again(stored, run))}
    advice = restore_or_exclude(stored, "Restore the first try from version control.", again)
    for key, (first, run) in again.items():
        yield Finding(
            headline=f"{counted(len(again), 'graded run')} {'was' if len(again) == 1 else 'were'} done again",
            found=f"{key} was first stored as a {first.entry.outcome}. Another try "
            f"({stored.journalled[key][-1].entry.outcome}) has taken its place.",
            why="Repeating runs until they go well makes an arm look better than it is.",
            advice=advice,
            path=run.path,
            runs=run_names([key]),
        )
