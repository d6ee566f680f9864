"""Each record against its journal line, and against what its transcript and task give."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from graphbench.analysis.counting import counts
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import record_check, run_names, scan
from graphbench.checks.journal import restore_or_exclude
from graphbench.grading.oracles import TEXT_ORACLES, grade
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import TOKEN_COUNTS, RunKey, RunRecord
from graphbench.model.words import counted, joined
from graphbench.store.layout import JOURNAL_FILE
from graphbench.store.lifecycle.provenance import is_this_version
from graphbench.store.runs.journal import JournalEntry
from graphbench.store.runs.matching import line_of
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import resaved_hashes, scan_file
from graphbench.store.stored_round import StoredRound

_Edit = tuple[Path, str]

_WHY = "The figures may not show what the agent did."


@record_check(
    "error", "A run differs from its journal line, or its record from what its transcript and task give."
)
def record_mismatch(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    edits: dict[RunKey, _Edit] = {}
    unproven: dict[RunKey, str] = {}
    lacking: list[StoredRun] = []
    for run in stored.runs:
        entry = line.entry if (line := line_of(stored, run)) else None
        differences = " ".join(_differences(stored, run))
        if edit := _edit(stored, run, entry, differences):
            edits[run.key] = edit
        elif differences:
            unproven[run.key] = differences
        if entry and any(then and not path for _, path, then in _files(run, entry)):
            lacking.append(run)

    advice = restore_or_exclude(stored, "Restore the files from version control.", edits)
    for key, (path, found) in edits.items():
        yield Finding(
            headline=f"{counted(len(edits), 'run')} changed after being stored",
            found=found,
            why=_WHY,
            advice=advice if stored.frozen else f"{advice} To fix a grade, use `graphbench regrade --apply`.",
            path=path,
            runs=run_names([key]),
        )
    yield from _strays(analysis.stored)
    yield from _unproven(stored, unproven)
    yield from _missing_files(stored, lacking)


def _edit(stored: StoredRound, run: StoredRun, entry: JournalEntry | None, said: str) -> _Edit | None:
    """The file and the fault, where a journal proves one. `entry` is the line that matches the record."""
    if entry is None:
        if run.key not in stored.journalled:
            return None
        return run.path, f"The record of {run.key} is not the one that was stored. {said}".strip()
    for what, path, then in _files(run, entry):
        if path is not None:
            now = (scan(stored, run).file if what == "transcript" else scan_file(path)).content_hash
            if now not in (None, then) and then not in [*resaved_hashes(path)]:
                return path, f"The {what} of {run.key} is not the one that was stored."
    # This version stored it as it reads it, so a journal line that says otherwise was rewritten too.
    if said and not entry.adopted and is_this_version(run.record.harness_version, run.record.harness_commit):
        return run.path, f"The record of {run.key} contradicts its transcript. {said}"
    return None


def _files(run: StoredRun, entry: JournalEntry) -> Iterator[tuple[str, Path | None, str | None]]:
    """Each with the hash that it was stored with."""
    yield "transcript", run.transcript_path, entry.transcript_hash
    yield "diff", run.diff_path, entry.diff_hash


def _differences(stored: StoredRound, run: StoredRun) -> Iterator[str]:
    """Only where both say. An import's totals are its source's, and an error run's count nowhere."""
    record, reading = run.record, scan(stored, run).reading
    if reading is None or record.source or not counts(run):
        return
    tokens = zip(TOKEN_COUNTS, reading.tokens, strict=True)
    pairs: dict[str, tuple[object, object]] = {name: (getattr(record, name), read) for name, read in tokens}
    if reading.cost_usd and record.cost_usd:
        pairs["total_cost_usd"] = round(record.cost_usd, 6), round(reading.cost_usd, 6)
    pairs["tool_calls"] = _calls(stored, run)
    pairs["verdict"] = record.outcome, _outcome(stored, record, reading.answer)
    for name, pair in pairs.items():
        if None not in pair and pair[0] != pair[1]:
            ours, read = (f"{value:,}" if isinstance(value, int) else value for value in pair)
            yield f"Its {name} is {ours}; the transcript gives {read}."


def _calls(stored: StoredRound, run: StoredRun) -> tuple[object, object]:
    seen, recorded, names = scan(stored, run), run.record.tool_calls, stored.tool_names
    made = Counter(call.tool for call in seen.digest.calls) if seen.digest else None
    if recorded is None or made is None or made == recorded:
        return None, None

    def tally(calls: Mapping[str, int]) -> str:
        # Other harnesses spell a server's tools their own way, and count those that a shell command ran.
        total: Counter[str] = Counter()
        for tool, count in calls.items():
            short = names.server_tool(tool)
            total[short or tool] += 0 if short and seen.through_shell else count
        return joined([f"{count:,} of {tool}" for tool, count in sorted(total.items()) if count]) or "none"

    return tally(recorded), tally(made)


def _outcome(stored: StoredRound, record: RunRecord, answer: str | None) -> str | None:
    """None unless the answer alone decides it, under the task that the run had."""
    task = stored.tasks.get(record.task_id)
    oracle = task.oracle if task and not (record.timed_out or record.cut_short) else None
    if (
        answer is None
        or "answer" in (record.hidden_in or ())
        or not oracle
        or oracle.kind not in TEXT_ORACLES
    ):
        return None
    if record.task_hash not in (None, stored.task_hashes[record.task_id]):
        return None  # `task-drift` says so
    return "pass" if grade(oracle, answer).passed else "fail"


def _strays(stored: StoredRound) -> Iterator[Finding]:
    strays = [run for run in stored.strays if not stored.amendments.excluding(run.key)]
    for run in strays:
        yield Finding(
            headline=f"runs/ holds {counted(len(strays), 'record')} that no sweep stored",
            found=f"No journal has a line for {run.key}, so it is not counted as a run.",
            why="It may have been copied, typed in, or written by an agent.",
            advice="If a sweep did store it, restore that sweep's folder under runs/_sweeps. Otherwise "
            "delete the file. Results from elsewhere come in through `graphbench import`.",
            impact=Impact.LIMITING,
            path=run.path,
        )


def _unproven(stored: StoredRound, runs: Mapping[RunKey, str]) -> Iterator[Finding]:
    if runs:
        key, differences = next(iter(runs.items()))
        regrade = "" if stored.frozen else " `graphbench regrade --apply` takes today's grades."
        yield Finding(
            headline=f"The records of {counted(len(runs), 'run')} differ from what the transcripts show",
            found=f"One is {key}. {differences}",
            why=f"They were edited, or read or graded by earlier rules. {_WHY}",
            advice=f"Compare them with version control.{regrade}",
            severity="caveat",
            runs=run_names(runs),
        )


def _missing_files(stored: StoredRound, lacking: Sequence[StoredRun]) -> Iterator[Finding]:
    kept = {journal.path.parent for journal in stored.journals}
    for sweep in stored.sweeps:
        path = sweep.path.with_name(JOURNAL_FILE)
        if sweep.order.journal and path.parent not in kept and not path.exists():
            yield Finding(
                headline="A sweep's journal is missing",
                found=f"The sweep {path.parent.name} kept one, and it is no longer there.",
                why="Without it, nothing shows whether its runs were deleted, edited or done again.",
                advice="Restore it from version control, and check that git does not ignore *.jsonl.",
                severity="caveat",
                blocks_freeze=True,
                path=path,
            )
    if lacking:  # not an error: they can be too large, or too private, to commit
        yield Finding(
            headline=f"{counted(len(lacking), 'run')} lost a transcript or diff",
            found=f"It was stored, and is not here, for {joined(run_names(lacking), most=3)}.",
            why="Readers cannot see what the agent did in those runs.",
            advice="Restore the files from version control, unless you keep them out of it on purpose.",
            impact=Impact.NONE,
            severity="caveat",
            runs=run_names(lacking),
        )
