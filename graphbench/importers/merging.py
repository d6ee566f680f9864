"""Fitting runs into a round: which are there already, which conflict, and which seed each new one takes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphbench.importers.reading import Incoming
from graphbench.importers.source import Remarks
from graphbench.importers.trial import TOKEN_COUNTS, Trial
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import FORMAT
from graphbench.model.record import Cell, RunKey, RunRecord
from graphbench.model.words import counted
from graphbench.store.files.validation import validated
from graphbench.store.stored_round import StoredRound

_COMPARED = (
    *("verdict", "score", *TOKEN_COUNTS, "gross_input_tokens"),
    *("total_cost_usd", "wall_seconds", "tool_calls", "metrics"),
)
# Their runs have no ids, and are known by the names of files and folders.
_WITHOUT_IDS = ("table", "swebench")
_NEW_ROUND = "Stored runs are never rewritten: to take the new values, import into a new round."


def split_known(
    found: Sequence[Incoming], stored: StoredRound, remarks: Remarks
) -> tuple[list[Incoming], list[RunRecord]]:
    """The new runs, and the records of those that an earlier import stored."""
    records = [(run.record.source, run.original) for run in stored.all_runs if run.record.source]
    by_id = {source.id: record for source, record in records}
    by_content = {
        (content, arm): record
        for source, record in records
        if (content := _content(source.format, source.hash, source.place, vars(record)))
        for arm in (record.arm, None)
    }
    new: dict[str, Incoming] = {}
    known: dict[RunKey, RunRecord] = {}
    for one in found:
        trial = one.trial
        arm = None if trial.arm_is_guess else trial.arm
        content = _content(one.format, trial.file.hash, trial.place, trial.fields)
        if record := by_id.get(one.id) or (content and by_content.get((content, arm))):
            _refuse_difference(trial, record.arm, vars(record), f"the stored run {record.name}", _NEW_ROUND)
            known[record.key] = record
        elif (first := new.setdefault(one.id, one).trial) is not trial:
            if one.format == "table":
                _refuse_namesakes(trial, first)
            remedy = "Keep one of the two. If they are repeats in a table, give each its own seed."
            _refuse_difference(trial, first.arm, first.fields, first.where, remedy)
            remarks.left_out.append({"file": trial.where, "reason": f"it is the same run as {first.where}"})
    return list(new.values()), list(known.values())


def _content(format: str, file_hash: str, place: str | None, fields: dict[str, Any]) -> tuple[Any, ...]:
    """What shows a run without an id to be a stored one, after its file or folder was renamed."""
    if format == "table":
        return file_hash, place
    # Two SWE-bench runs that pass have the same report, but not the same usage.
    if format == "swebench" and fields.get("output_tokens"):
        return file_hash, place, fields["output_tokens"], fields.get("total_cost_usd")
    return ()


def _refuse_namesakes(trial: Trial, first: Trial) -> None:
    """`plain/runs.csv` and `skill/runs.csv` may be two arms, two repeats, or two copies of one table."""
    is_by_name = trial.seed is None or trial.arm_is_guess
    if is_by_name and trial.file.path.parent != first.file.path.parent:
        raise GraphbenchError(
            f"{first.file.path} has the same name, and nothing in their rows tells their runs apart",
            path=trial.file.path,
            remedy="If they are arms, name each with ARM=PATH. If they are repeats, rename one of the files.",
        )


def _refuse_difference(trial: Trial, arm: str, fields: dict[str, Any], other: str, remedy: str) -> None:
    pairs = {name: (trial.fields.get(name), fields.get(name)) for name in _COMPARED}
    if not trial.arm_is_guess:
        pairs["arm"] = (trial.arm, arm)
    for name, (here, there) in pairs.items():
        if here != there and (here, there) not in (({}, None), (None, {})):
            here, there = ("unknown" if value is None else value for value in (here, there))
            raise GraphbenchError(
                f"{trial.place or 'this'} is the same run as {other}, but its "
                f"{name.replace('verdict', 'outcome')} is {here} here and {there} there",
                path=trial.file.path,
                remedy=remedy,
            )


def make_records(new: Sequence[Incoming], stored: StoredRound, import_id: str) -> list[RunRecord]:
    """In the order of `new`. Repeats without a seed take the next free ones, the earliest run first."""
    taken: dict[Cell, set[int]] = defaultdict(set)
    for key in (*stored.journalled, *(run.key for run in stored.all_runs)):
        taken[key.cell].add(key.seed)
    seeds: dict[str, int] = {}
    for one in sorted(new, key=lambda one: (one.trial.seed is None, one.trial.order)):
        trial = one.trial
        cell = Cell(str(trial.provider), trial.arm, trial.task)
        seed = trial.seed
        if seed in taken[cell]:
            raise GraphbenchError(
                f"{trial.place} would be the run {cell}/{seed}, and another run has that name",
                path=trial.file.path,
                remedy="Give it another seed or arm, or import into a new round.",
            )
        if seed is None:
            seed = len(taken[cell]) + 1
            while seed in taken[cell]:
                seed += 1
        taken[cell].add(seeds.setdefault(one.id, seed))
    return [_record(one, seeds[one.id], import_id) for one in new]


def note_likely_copies(
    new: Sequence[Incoming], records: Sequence[RunRecord], stored: StoredRound, remarks: Remarks
) -> None:
    """A table that grew and was saved under another name cannot be told from one of further repeats."""

    def values(record: RunRecord) -> tuple[Any, ...]:
        return record.key.cell, repr([getattr(record, name) for name in _COMPARED])

    unnumbered = [
        record
        for one, record in zip(new, records, strict=True)
        if one.format in _WITHOUT_IDS and one.trial.seed is None
    ]
    earlier = {values(run.original) for run in stored.all_runs} if unnumbered else ()
    if earlier and (alike := sum(values(record) in earlier for record in unnumbered)):
        remarks.note(
            f"The round already has the arm, task and values of {counted(alike, 'new run')}, now taken as "
            "repeats. If these results are a renamed copy, that counts twice: import them into a new round."
        )


def _record(one: Incoming, seed: int, import_id: str) -> RunRecord:
    trial = one.trial
    source = {"format": one.format, "file": trial.file.name, "hash": trial.file.hash, "id": one.id}
    data = trial.fields | {
        "format": FORMAT,
        "provider": trial.provider,
        "arm": trial.arm,
        "task_id": trial.task,
        "seed": seed,
        "metrics": trial.fields.get("metrics") or None,
        "requested_model": trial.model,
        "dialect": "command" if one.transcript else None,
        "sweep_id": import_id,
        "source": source | {"place": trial.place, "setup": trial.setup, "notes": trial.notes},
    }
    return validated(RunRecord, data, trial.file.path, line=lambda *_: None)
