"""Runs that a source holds more than once: retried, regraded, replayed, or in a table saved again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from graphbench.importers.reading import Incoming
from graphbench.importers.source import Remarks
from graphbench.importers.trial import SPENDING, Fields, moment
from graphbench.model.errors import GraphbenchError
from graphbench.model.grouping import group_by
from graphbench.model.record import Cell, RunRecord
from graphbench.model.words import counted, joined

_Row = tuple[Cell, Fields]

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
    if originals := _originals(new, stored):
        remarks.note(
            f"Did not count {counted(len(originals), 'run')} that the round has as replays from a cache. "
            "For their time and cost, import all of the files into a new round."
        )
    copies = replays | originals | rows
    return [one for one in new if one.id not in copies]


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


def _originals(new: Sequence[Incoming], stored: Sequence[RunRecord]) -> set[str]:
    """The runs that stored replays stand for: for each, one of its cell that did not start after it."""
    replays: dict[Cell, list[RunRecord]] = defaultdict(list)
    for record in stored:
        if record.source and "replayed" in record.source.notes and record.outcome != "error":
            replays[record.key.cell].append(record)
    originals = set()
    for one in sorted(new, key=lambda one: one.trial.order) if replays else ():
        started, waiting = moment(one.trial.fields.get("started_at")), replays[_cell(one)]
        for replay in waiting if one.trial.has_grade and not one.trial.is_replay else ():
            if not (started and (replayed := moment(replay.started_at)) and started > replayed):
                waiting.remove(replay)
                originals.add(one.id)
                break
    return originals


def _rows_seen_before(new: Sequence[Incoming], stored: Sequence[RunRecord], remarks: Remarks) -> set[str]:
    """Rows without seeds that an earlier table has too. Only their costs, times or tokens can prove that."""
    unseeded = (one for one in new if one.format == "table" and one.trial.seed is None)
    tables = group_by(unseeded, lambda one: one.trial.file.name)
    earlier: dict[str, list[_Row]] = defaultdict(list)
    for record in stored if tables else ():
        if record.source and record.source.format == "table":
            earlier[record.source.file].append((record.key.cell, vars(record)))
    copies: set[str] = set()
    for name, rows in tables.items():
        own = earlier.pop(name, [])
        for other, held in earlier.items():
            if found := _copied_rows(rows, own, other, held, remarks):
                remarks.note(f"Did not count {counted(len(found), 'row')} of {name} again: {other} has them.")
                copies |= found
                rows = [one for one in rows if one.id not in found]
        earlier[name] = own + [(_cell(one), one.trial.fields) for one in rows]
    return copies


def _copied_rows(
    rows: list[Incoming], own: list[_Row], other: str, held: list[_Row], remarks: Remarks
) -> set[str]:
    """Those of a table's new rows that the table `other` holds. `own` are its rows that the round has."""
    given = [(_cell(one), one.trial.fields) for one in rows]
    # A column that only one of the two has says nothing.
    names = [
        name
        for name in _MEASURED
        if all(any(fields.get(name) is not None for _, fields in table) for table in (given, held))
    ]

    def values(table: list[_Row]) -> list[tuple[Cell, Any, str]]:
        return [(cell, tuple(map(fields.get, names)), fields["verdict"]) for cell, fields in table]

    here, there = values(given), Counter(values(held))
    shared = there & Counter(here)
    if 2 * shared.total() <= min(len(held), len(rows)):
        return set()
    file = rows[0].trial.file
    if len({measured for _, measured, _ in shared}) < 2:
        scored = [
            Counter((cell, fields["verdict"], fields.get("score")) for cell, fields in table)
            for table in (held, own + given)
        ]
        if scored[0] <= scored[1] or scored[1] <= scored[0]:
            raise GraphbenchError(
                f"{other} has the same results for {counted(shared.total(), 'row')}, and nothing tells "
                "whether they are the same runs",
                path=file.path,
                remedy=f"If this is that table saved again, call it {PurePath(other).name}. "
                "If these are further repeats, number them in a `seed` column.",
            )
        remarks.note(f"Took the rows of {file.name} as further repeats of those of {other}.")
        return set()
    copies, changed = set(), {value[:2] for value in there - shared if any(value[1])}
    for one, value in zip(rows, here, strict=True):
        if shared[value] > 0:
            shared[value] -= 1
            copies.add(one.id)
        elif value[:2] in changed:
            raise GraphbenchError(
                f"{one.trial.place} is a run that {other} has too, with another outcome",
                path=file.path,
                remedy="Import only the table that is right, into a new round.",
            )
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
