"""Fitting runs into a round: which are there already, which conflict, and which seed each new one takes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphbench.importers.naming import clean
from graphbench.importers.reading import Incoming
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


def split_known(
    found: Sequence[Incoming], stored: StoredRound, remarks: Remarks
) -> tuple[list[Incoming], list[tuple[Trial, RunRecord]]]:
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
    new: dict[str, Incoming] = {}
    known: dict[RunKey, tuple[Trial, RunRecord]] = {}
    for one in found:
        trial = one.trial
        content = _content(one.format, trial.file.hash, trial.place, trial.fields)
        matches = [
            by_id[key] for key in dict.fromkeys((one.id, *one.replaced, one.series)) if key and key in by_id
        ]
        if not matches and (alike := by_content.get((content, None if trial.arm_is_guess else trial.arm))):
            matches = [alike]
        if not matches and (other := by_series.get(one.id) or by_series.get(one.series or "")):
            if _is_replaced(one, other):
                remarks.note("Kept the round's results of runs that the source later retried or regraded.")
                known.setdefault(other.key, (trial, other))
                continue
            matches = [other] if other.outcome == "error" or trial.is_regrade else []
        if matches:
            if difference := _stored_otherwise(one, matches):
                cause = f"{trial.place or 'this'} is the same run as the stored run {matches[0].name}"
                raise _needs_new_round(trial, matches[0], f"{cause}, but {difference}", stored)
            known[matches[0].key] = (trial, matches[0])
        elif (first := new.setdefault(one.id, one).trial) is not trial:
            if one.format == "table":
                _refuse_namesakes(trial, first)
            elif one.format == "skill-creator":
                _refuse_other_skill(trial, first)
            if difference := _difference(trial, first.arm, first.fields, _COMPARED):
                raise GraphbenchError(
                    f"{trial.place or 'this'} is the same run as {first.where}, but {difference}",
                    path=trial.file.path,
                    remedy="Keep one of the two. If they are repeats in a table, give each its own seed.",
                )
    _refuse_lost_runs(found, [record for _, record in records if record.key not in known], stored)
    _refuse_merged_arms(list(known.values()), stored)
    if twice := len(found) - len(new) - len(known):
        remarks.note(f"Counted once: {counted(twice, 'run')} that the files hold again.")
    return list(new.values()), list(known.values())


def _is_replaced(one: Incoming, record: RunRecord) -> bool:
    """Whether a stored run of the same series has the result that counts."""
    trial = one.trial
    if not trial.has_grade or (record.source and one.id in record.source.replaces):
        return True
    is_earlier = not trial.is_regrade or (record.source is not None and record.source.series == one.id)
    return record.outcome != "error" and trial.may_be_replaced and is_earlier


def _content(format: str, file_hash: str, place: str | None, fields: dict[str, Any]) -> tuple[Any, ...]:
    """What shows a run without an id to be a stored one, after its file or folder was renamed."""
    if format in ("table", "promptfoo") or (format == "skill-creator" and place):
        return file_hash, place
    # Two SWE-bench runs that pass have the same report, but not the same usage.
    if format == "swebench" and fields.get("output_tokens"):
        return file_hash, place, fields["output_tokens"], fields.get("total_cost_usd")
    return ()


def _stored_otherwise(one: Incoming, records: Sequence[RunRecord]) -> str | None:
    record, *others = records
    if others:
        return f"it is one run with {others[0].name}, and the round counts both"
    if one.format == "promptfoo" and record.source and record.source.id != one.id:
        return "it belongs to another task here"
    if one.format == "skill-creator" and not clean(one.trial.task).endswith(record.task_id):
        return f"its task is {one.trial.task} here"
    # plugin eval keeps its traces in a temporary folder, and what they said goes with them.
    lost_trace = one.format == "plugin-eval" and record.dialect and one.trial.fields.get("tool_calls") is None
    return _difference(
        one.trial, record.arm, vars(record), _GRADE if lost_trace or one.trial.is_regrade else _COMPARED
    )


def _refuse_lost_runs(found: Sequence[Incoming], unmatched: Sequence[RunRecord], stored: StoredRound) -> None:
    """A stored run that its own file no longer gives, such as a table's row of means."""
    files = {one.trial.file.hash: one for one in found}
    places = {(one.trial.file.hash, one.trial.place) for one in found}
    for record in unmatched:
        source = record.source
        if not source or source.hash not in files or (source.hash, source.place) in places:
            continue
        one = files[source.hash]
        if (source.format, one.format) != ("swebench", "swebench"):  # its reports can be alike by chance
            cause = f"the stored run {record.name} came from this file, which holds no such run"
            raise _needs_new_round(one.trial, record, cause, stored)


def _refuse_merged_arms(known: Sequence[tuple[Trial, RunRecord]], stored: StoredRound) -> None:
    first: dict[str, Trial] = {}
    for trial, record in known:
        other = first.setdefault(record.arm, trial)
        # An arm that the user named has runs of several setups in the round too.
        is_same_guess = trial.arm_is_guess and other.arm_is_guess and trial.arm.startswith(record.arm)
        if is_same_guess and (other.arm, other.setup) != (trial.arm, trial.setup):
            cause = f"the stored arm {record.arm} holds this run and {other.where}, which are two arms"
            raise _needs_new_round(trial, record, cause, stored)


def _needs_new_round(trial: Trial, record: RunRecord, cause: str, stored: StoredRound) -> GraphbenchError:
    is_same_file = record.source and record.source.hash == trial.file.hash
    why = "This file is unchanged, but this version or these options read it differently. " * bool(
        is_same_file
    )
    numbers = (layout.round_number(path.name) or 0 for path in stored.path.parent.iterdir())
    following = display_path(stored.path.with_name(f"v{max(numbers) + 1}"))
    return GraphbenchError(
        cause,
        path=trial.file.path,
        remedy=f"{why}Stored runs are never rewritten: import into a new round, with --into {following}.",
    )


def _refuse_namesakes(trial: Trial, first: Trial) -> None:
    """`plain/runs.csv` and `skill/runs.csv` may be two arms, two repeats, or two copies of one table."""
    is_by_name = trial.seed is None or trial.arm_is_guess
    if is_by_name and trial.file.path.parent != first.file.path.parent:
        raise GraphbenchError(
            f"{first.file.path} has the same name, and nothing in their rows tells their runs apart",
            path=trial.file.path,
            remedy="If they are arms, name each with ARM=PATH. If they are repeats, rename one of the files.",
        )


def _refuse_other_skill(trial: Trial, first: Trial) -> None:
    """Every skill has an `iteration-1`, and in it an eval 1."""
    if trial.task != first.task or (trial.prompt and first.prompt and trial.prompt != first.prompt):
        raise GraphbenchError(
            f"{first.file.path} has the same iteration and eval id, but is about another task",
            path=trial.file.path,
            remedy="Import each skill into a benchmark of its own, or rename one iteration's folder.",
        )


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


def _record(one: Incoming, seed: int, import_id: str) -> RunRecord:
    trial = one.trial
    source: dict[str, Any] = {
        "format": one.format,
        "file": trial.file.name,
        "hash": trial.file.hash,
        "id": one.id,
    }
    source |= {"place": trial.place, "setup": trial.setup, "settings": trial.settings, "notes": trial.notes}
    source |= {"series": one.series} if one.series not in (None, one.id) else {}
    source |= {"replaces": one.replaced} if one.replaced else {}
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
        "source": source,
    }
    return validated(RunRecord, data, trial.file.path, line=lambda *_: None)
