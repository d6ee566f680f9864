"""Runs that a source holds more than once: retried, regraded, replayed, or in a table saved again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphbench.importers.reading import Incoming
from graphbench.importers.source import Remarks
from graphbench.importers.trial import SPENDING, Fields
from graphbench.model.grouping import group_by
from graphbench.model.record import Cell, RunRecord
from graphbench.model.words import counted, joined

_MEASURED = (*SPENDING, "wall_seconds")


def latest_attempts(found: Sequence[Incoming], remarks: Remarks) -> list[Incoming]:
    """Of a run and its retries or regrades, the last one that has a grade. It answers to all of their ids."""
    follows = {one.id: one.series for one in found if one.series}
    series: dict[str, list[Incoming]] = defaultdict(list)
    for one in found:
        if key := one.series:
            for _ in follows:  # a regrade of a regrade; the bound ends a loop
                if follows.get(key, key) == key:
                    break
                key = follows[key]
            series[key].append(one)
    kept = {id(one): one for one in found}
    for members in (members for members in series.values() if len(members) > 1):
        members.sort(key=lambda one: (one.trial.has_grade, one.trial.is_regrade, one.trial.order))
        *earlier, last = members
        for one in (one for one in earlier if one.trial.may_be_replaced and one.id != last.id):
            del kept[id(one)]
            kept[id(last)] = _replacing(kept[id(last)], one)
    if dropped := len(found) - len(kept):
        remarks.note(
            f"Took the latest result of {counted(dropped, 'run')} that the source retried or regraded."
        )
    return list(kept.values())


def _replacing(later: Incoming, earlier: Incoming) -> Incoming:
    later = replace(later, replaced=(*later.replaced, earlier.id))
    if not later.trial.is_regrade:
        return later
    fields = later.trial.fields  # the work was the earlier one's
    fields |= {name: earlier.trial.fields.get(name) for name in _MEASURED if fields.get(name) is None}
    return replace(later, transcript=later.transcript or earlier.transcript, diff=later.diff or earlier.diff)


def without_copies(new: Sequence[Incoming], stored: Sequence[RunRecord], remarks: Remarks) -> list[Incoming]:
    """For runs that have their names: those that repeat no other run of the round."""
    replays, rows = _replays(new, stored), _rows_seen_before(new, stored, remarks)
    if replays:
        remarks.note(
            f"Did not count {counted(len(replays), 'replay')} from a cache: the round has those runs."
        )
    return [one for one in new if one.id not in replays and one.id not in rows]


def _cell(one: Incoming) -> Cell:
    return Cell(str(one.trial.provider), one.trial.arm, one.trial.task)


def _replays(new: Sequence[Incoming], stored: Sequence[RunRecord]) -> set[str]:
    """A replay stands for its original only where the round has no other file with a graded run of it."""
    if not any(one.trial.is_replay for one in new):
        return set()
    fresh = {_cell(one) for one in new if not one.trial.is_replay and one.trial.has_grade}
    first_file = {one.key.cell: one.source.hash for one in stored if one.source and one.outcome != "error"}
    fresh |= {
        one.key.cell
        for one in stored
        if one.source and one.outcome != "error" and "replayed" not in one.source.notes
    }
    return {
        one.id
        for one in new
        if one.trial.is_replay
        and (cell := _cell(one))
        and (cell in fresh or first_file.setdefault(cell, one.trial.file.hash) != one.trial.file.hash)
    }


def _values(cell: Cell, fields: Fields) -> tuple[Any, ...]:
    return cell, fields["verdict"], fields.get("score"), tuple(fields.get(name) for name in _MEASURED)


def _rows_seen_before(new: Sequence[Incoming], stored: Sequence[RunRecord], remarks: Remarks) -> set[str]:
    """Rows without seeds that an earlier table has too. Only their costs, times or tokens can prove that."""
    unseeded = (one for one in new if one.format == "table" and one.trial.seed is None)
    tables = group_by(unseeded, lambda one: one.trial.file.name)
    earlier: dict[str, Counter[tuple[Any, ...]]] = defaultdict(Counter)
    for record in stored if tables else ():
        if record.source and record.source.format == "table":
            earlier[record.source.file][_values(record.key.cell, vars(record))] += 1
    copies = set()
    for name, rows in tables.items():
        values = {one.id: _values(_cell(one), one.trial.fields) for one in rows}
        for other, held in earlier.items():
            shared = held & Counter(values.values())
            if other == name or 2 * shared.total() <= min(held.total(), len(rows)):
                continue
            if len({value[-1] for value in shared}) < 2:
                remarks.note(
                    f"{other} has the arm, task and values of {counted(shared.total(), 'new run')}, taken as "
                    f"repeats. If {name} is a renamed copy, that counts twice: import it into a new round."
                )
                continue
            remarks.note(f"Did not count {counted(shared.total(), 'row')} of {name} again: {other} has them.")
            for key, value in list(values.items()):
                if shared[value] > 0:
                    shared[value] -= 1
                    copies.add(key)
                    del values[key]
        earlier[name].update(values.values())
    return copies


def note_pooled(new: Sequence[Incoming], stored: Sequence[RunRecord], remarks: Remarks) -> None:
    """Separate experiments whose files do not tell them apart become one arm, but not in silence."""
    earlier = {record.key.cell for record in stored}
    origins: dict[Cell, set[str]] = defaultdict(set)
    for one in new:
        if one.trial.arm_is_guess and one.format != "table":
            origins[_cell(one)].add(one.trial.experiment or one.trial.file.name)
    pooled: dict[str, set[str]] = defaultdict(set)
    for cell, names in origins.items():
        if len(names := names | ({"an earlier import"} if cell in earlier else set())) > 1:
            pooled[cell.arm] |= names
    for arm, names in pooled.items():
        remarks.note(
            f"The runs of {joined(sorted(names), most=4)} became repeats of one arm, {arm}. "
            "If they are different arms, name each with ARM=PATH."
        )
