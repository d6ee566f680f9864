"""Fitting runs into a round: which are there already, which conflict, and which seed each new one takes."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphbench.importers.naming import clean
from graphbench.importers.source import Remarks
from graphbench.importers.trial import SPENDING, Trial
from graphbench.model.errors import GraphbenchError, display_path
from graphbench.model.fields import FORMAT
from graphbench.model.record import Cell, RunKey, RunRecord
from graphbench.model.words import counted
from graphbench.store import layout
from graphbench.store.files.validation import validated
from graphbench.store.stored_round import StoredRound

_GRADE = ("verdict", "score")
_COMPARED = (*_GRADE, *SPENDING, "wall_seconds", "tool_calls", "metrics")

Known = list[tuple[Trial, RunRecord]]


def split_known(found: Sequence[Trial], stored: StoredRound, remarks: Remarks) -> tuple[list[Trial], Known]:
    """The new runs, and those that an earlier import stored, with their records."""
    records = [(run.record.source, run.original) for run in stored.all_runs if run.record.source]
    by_id = {source.id: record for source, record in records}
    by_content = {
        (content, arm): record
        for source, record in records
        if (content := _content(source.format, source.hash, source.place, vars(record)))
        for arm in (record.arm, None)
    }
    by_series = {
        key: record for source, record in records for key in (source.series, *source.replaces) if key
    }
    new: dict[str, Trial] = {}
    known: dict[RunKey, tuple[Trial, RunRecord]] = {}
    for trial in found:
        content = _content(trial.format, trial.file.hash, trial.place, trial.fields)
        ids = dict.fromkeys((trial.id, *trial.replaced, trial.series_id))
        matches = [by_id[key] for key in ids if key and key in by_id]
        if not matches and (alike := by_content.get((content, None if trial.arm_is_guess else trial.arm))):
            matches = [alike]
        if not matches and (other := by_series.get(trial.id) or by_series.get(trial.series_id or "")):
            if _is_replaced(trial, other):
                remarks.note("Kept the round's results of runs that the source later retried or regraded.")
                known.setdefault(other.key, (trial, other))
                continue
            matches = [other] if other.outcome == "error" or trial.is_regrade else []
        if matches:
            if difference := _stored_otherwise(trial, *matches):
                cause = f"{trial.place or 'this'} is the same run as the stored run {matches[0].name}"
                raise _needs_new_round(trial, matches[0], f"{cause}, but {difference}", stored)
            known[matches[0].key] = (trial, matches[0])
        elif (first := new.setdefault(trial.id, trial)) is not trial:
            _refuse_unless_copy(trial, first)
    _refuse_lost_runs(found, [record for _, record in records if record.key not in known], stored)
    _refuse_merged_arms(list(known.values()), stored)
    if twice := len(found) - len(new) - len(known):
        remarks.note(f"Counted once: {counted(twice, 'run')} that the files hold again.")
    return list(new.values()), list(known.values())


def _is_replaced(trial: Trial, record: RunRecord) -> bool:
    """Whether a stored run of the same series has the result that counts."""
    if not trial.has_grade or (record.source and trial.id in record.source.replaces):
        return True
    is_earlier = not trial.is_regrade or (record.source is not None and record.source.series == trial.id)
    return record.outcome != "error" and trial.may_be_replaced and is_earlier


def _content(format: str, file_hash: str, place: str | None, fields: dict[str, Any]) -> tuple[Any, ...]:
    """What shows a run without an id to be a stored one, after its file or folder was renamed."""
    if format in ("table", "promptfoo") or (format == "skill-creator" and place):
        return file_hash, place
    # Two SWE-bench runs that pass have the same report, but not the same usage.
    if format == "swebench" and fields.get("output_tokens"):
        return file_hash, place, fields["output_tokens"], fields.get("total_cost_usd")
    return ()


def _stored_otherwise(one: Trial, record: RunRecord, *others: RunRecord) -> str | None:
    if others:
        return f"it is one run with {others[0].name}, and the round counts both"
    if one.format == "promptfoo" and record.source and record.source.id != one.id:
        return "it belongs to another task here"
    if one.format == "skill-creator" and not clean(one.task).endswith(record.task_id):
        return f"its task is {one.task} here"
    # plugin eval keeps its traces in a temporary folder, and what they said goes with them.
    lost_trace = one.format == "plugin-eval" and record.dialect and one.fields.get("tool_calls") is None
    compared = _GRADE if lost_trace or one.is_regrade else _COMPARED
    return _difference(one, record.arm, vars(record), compared)


def _refuse_lost_runs(found: Sequence[Trial], unmatched: Sequence[RunRecord], stored: StoredRound) -> None:
    """A stored run that its own file no longer gives, such as a table's row of means."""
    files = {one.file.hash: one for one in found}
    places = {(one.file.hash, one.place) for one in found}
    for record in unmatched:
        source = record.source
        if not source or source.hash not in files or (source.hash, source.place) in places:
            continue
        one = files[source.hash]
        if (source.format, one.format) != ("swebench", "swebench"):  # its reports can be alike by chance
            cause = f"the stored run {record.name} came from this file, which holds no such run"
            raise _needs_new_round(one, record, cause, stored)


def _refuse_merged_arms(known: Known, stored: StoredRound) -> None:
    first: dict[str, Trial] = {}
    for trial, record in known:
        other = first.setdefault(record.arm, trial)
        # An arm that the user named has runs of several setups in the round too.
        is_same_guess = trial.arm_is_guess and other.arm_is_guess and trial.arm.startswith(record.arm)
        if is_same_guess and (other.arm, other.setup) != (trial.arm, trial.setup):
            cause = f"the stored arm {record.arm} holds this run and {other.where}, which are two arms"
            raise _needs_new_round(trial, record, cause, stored)


def _needs_new_round(trial: Trial, record: RunRecord, cause: str, stored: StoredRound) -> GraphbenchError:
    numbers = (layout.round_number(path.name) or 0 for path in stored.path.parent.iterdir())
    following = display_path(stored.path.with_name(f"v{max(numbers) + 1}"))
    remedy = f"Stored runs are never rewritten: import into a new round, with --into {following}."
    if record.source and record.source.hash == trial.file.hash:
        remedy = f"This file is unchanged, but this version or these options read it differently. {remedy}"
    return GraphbenchError(cause, path=trial.file.path, remedy=remedy)


def _refuse_unless_copy(trial: Trial, first: Trial) -> None:
    """For two new runs with one id."""
    is_by_name = trial.format == "table" and (trial.seed is None or trial.arm_is_guess)
    is_other_task = trial.task != first.task or len({trial.prompt, first.prompt} - {None, ""}) > 1
    # `plain/runs.csv` and `skill/runs.csv` may be two arms, two repeats, or two copies of one table.
    if is_by_name and trial.file.path.parent != first.file.path.parent:
        cause = f"{first.file.path} has the same name, and nothing in their rows tells their runs apart"
        remedy = "If they are arms, name each with ARM=PATH. If they are repeats, rename one of the files."
    # Every skill has an `iteration-1`, and in it an eval 1.
    elif trial.format == "skill-creator" and is_other_task:
        cause = f"{first.file.path} has the same iteration and eval id, but is about another task"
        remedy = "Import each skill into a benchmark of its own, or rename one iteration's folder."
    elif difference := _difference(trial, first.arm, first.fields, _COMPARED):
        cause = f"{trial.place or 'this'} is the same run as {first.where}, but {difference}"
        remedy = "Keep one of the two. If they are repeats in a table, give each its own seed."
    else:
        return
    raise GraphbenchError(cause, path=trial.file.path, remedy=remedy)


def _difference(trial: Trial, arm: str, fields: dict[str, Any], compared: Sequence[str]) -> str | None:
    pairs = {name: (trial.fields.get(name), fields.get(name)) for name in compared}
    if not trial.arm_is_guess:
        pairs["arm"] = (trial.arm, arm)
    for name, (here, there) in pairs.items():
        if here != there and (here, there) not in (({}, None), (None, {})):
            absent = "no result" if name == "verdict" else "unknown"
            here, there = (absent if value is None else value for value in (here, there))
            return f"its {name.replace('verdict', 'outcome')} is {here} here and {there} there"
    return None


def make_records(new: Sequence[Trial], stored: StoredRound, import_id: str) -> list[RunRecord]:
    """In the order of `new`. Repeats without a seed take the next free ones, the earliest run first."""
    taken: dict[Cell, set[int]] = defaultdict(set)
    for key in (*stored.journalled, *(run.key for run in stored.all_runs)):
        taken[key.cell].add(key.seed)
    for trial in sorted(new, key=lambda trial: (trial.seed is None, trial.order)):
        seeds = taken[trial.cell]
        if trial.seed in seeds:
            cause = f"{trial.place} would be the run {trial.cell}/{trial.seed}, and another run has that name"
            remedy = "Give it another seed or arm, or import into a new round."
            raise GraphbenchError(cause, path=trial.file.path, remedy=remedy)
        if trial.seed is None:
            trial.seed = next(seed for seed in itertools.count(len(seeds) + 1) if seed not in seeds)
        seeds.add(trial.seed)
    return [_record(trial, import_id) for trial in new]


def _record(trial: Trial, import_id: str) -> RunRecord:
    file = trial.file
    source: dict[str, Any] = {"format": trial.format, "file": file.name, "hash": file.hash, "id": trial.id}
    source |= {"place": trial.place, "setup": trial.setup, "settings": trial.settings, "notes": trial.notes}
    source |= {"series": trial.series_id} if trial.series_id not in (None, trial.id) else {}
    source |= {"replaces": trial.replaced} if trial.replaced else {}
    data = trial.fields | {
        "format": FORMAT,
        "provider": trial.provider,
        "arm": trial.arm,
        "task_id": trial.task,
        "seed": trial.seed,
        "metrics": trial.fields.get("metrics") or None,
        "requested_model": trial.model,
        "dialect": "command" if trial.parked[0] else None,
        "sweep_id": import_id,
        "source": source,
    }
    return validated(RunRecord, data, file.path, line=lambda *_: None)
