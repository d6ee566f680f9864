"""Runs that a source holds more than once: retried, regraded, replayed, or in a table saved again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from graphbench.importers.source import Remarks
from graphbench.importers.trial import SPENDING, Fields, Trial, moment
from graphbench.model.errors import GraphbenchError
from graphbench.model.grouping import group_by
from graphbench.model.record import Cell, RunRecord, Source
from graphbench.model.words import counted, joined

_Row = tuple[Cell, Fields]

_MEASURED = (*SPENDING, "wall_seconds")


def latest_attempts(found: Sequence[Trial], remarks: Remarks) -> list[Trial]:
    """Of a run and its retries or regrades, the last one that has a grade. It answers to all of their ids."""
    follows = {one.id: one.series_id for one in found if one.series_id}
    series: dict[str, list[Trial]] = defaultdict(list)
    for one in found:
        if key := one.series_id:
            for _ in follows:  # a regrade of a regrade; the bound ends a loop
                if follows.get(key, key) == key:
                    break
                key = follows[key]
            series[key].append(one)
    dropped = set()
    for members in series.values():
        *earlier, last = sorted(members, key=lambda one: (one.has_grade, one.is_regrade, one.order))
        for one in (one for one in earlier if one.may_be_replaced and one.id != last.id):
            dropped.add(one)
            _replace(one, last)
    if dropped:
        runs = counted(len(dropped), "run")
        remarks.note(f"Took the latest result of {runs} that the source retried or regraded.")
    return [one for one in found if one not in dropped]


def _replace(earlier: Trial, later: Trial) -> None:
    later.replaced += (earlier.id,)
    if later.is_regrade:  # the work was the earlier one's
        fields = later.fields
        fields |= {name: earlier.fields.get(name) for name in _MEASURED if fields.get(name) is None}
        later.parked = later.parked[0] or earlier.parked[0], later.parked[1] or earlier.parked[1]


def without_copies(new: Sequence[Trial], stored: Sequence[RunRecord], remarks: Remarks) -> list[Trial]:
    """For runs that have their names: those that repeat no other run of the round."""
    rows = _rows_seen_before(new, stored, remarks)
    graded = [(record, record.source) for record in stored if record.source and record.outcome != "error"]
    if replays := _replays(new, graded):
        runs = counted(len(replays), "replay")
        remarks.note(f"Did not count {runs} from a cache: the round has those runs.")
    if originals := _originals(new, [record for record, source in graded if "replayed" in source.notes]):
        remarks.note(
            f"Did not count {counted(len(originals), 'run')} that the round has as replays from a cache. "
            "For their time and cost, import all of the files into a new round."
        )
    copies = replays | originals | rows
    return [one for one in new if one not in copies]


def _replays(new: Sequence[Trial], graded: Sequence[tuple[RunRecord, Source]]) -> set[Trial]:
    """A replay stands for its original only where the round has no other file with a graded run of it."""
    fresh = {one.cell for one in new if not one.is_replay and one.has_grade}
    fresh |= {record.key.cell for record, source in graded if "replayed" not in source.notes}
    first_file = {record.key.cell: source.hash for record, source in graded}
    return {
        one
        for one in new
        if one.is_replay
        and (one.cell in fresh or first_file.setdefault(one.cell, one.file.hash) != one.file.hash)
    }


def _originals(new: Sequence[Trial], replays: Sequence[RunRecord]) -> set[Trial]:
    """The runs that stored replays stand for: for each, one of its cell that did not start after it."""
    waiting, originals = group_by(replays, lambda record: record.key.cell), set()
    for one in sorted((one for one in new if one.has_grade and not one.is_replay), key=lambda one: one.order):
        started = moment(one.fields.get("started_at"))
        for replay in waiting.get(one.cell, ()):
            if not (started and (replayed := moment(replay.started_at)) and started > replayed):
                waiting[one.cell].remove(replay)
                originals.add(one)
                break
    return originals


def _rows_seen_before(new: Sequence[Trial], stored: Sequence[RunRecord], remarks: Remarks) -> set[Trial]:
    """Rows without seeds that an earlier table has too. Only their costs, times or tokens can prove that."""
    unseeded = (one for one in new if one.format == "table" and one.seed is None)
    tables = group_by(unseeded, lambda one: one.file.name)
    earlier: dict[str, list[_Row]] = defaultdict(list)
    for record in stored if tables else ():
        if record.source and record.source.format == "table":
            earlier[record.source.file].append((record.key.cell, vars(record)))
    copies: set[Trial] = set()
    for name, rows in tables.items():
        own = earlier.pop(name, [])
        for other, held in earlier.items():
            if found := _copied_rows(rows, own, other, held, remarks):
                remarks.note(f"Did not count {counted(len(found), 'row')} of {name} again: {other} has them.")
                copies |= found
                rows = [one for one in rows if one not in found]
        earlier[name] = own + [(one.cell, one.fields) for one in rows]
    return copies


def _copied_rows(
    rows: list[Trial], own: list[_Row], other: str, held: list[_Row], remarks: Remarks
) -> set[Trial]:
    """Those of a table's new rows that the table `other` holds. `own` are its rows that the round has."""
    given = [(one.cell, one.fields) for one in rows]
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
    file = rows[0].file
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
            copies.add(one)
        elif value[:2] in changed:
            raise GraphbenchError(
                f"{one.place} is a run that {other} has too, with another outcome",
                path=file.path,
                remedy="Import only the table that is right, into a new round.",
            )
    return copies


def note_pooled(new: Sequence[Trial], stored: Sequence[RunRecord], remarks: Remarks) -> None:
    """Separate experiments whose files do not tell them apart become one arm, but not in silence."""
    earlier = {record.key.cell for record in stored}
    origins: dict[Cell, set[str]] = defaultdict(set)
    for one in new:
        if one.arm_is_guess and one.format != "table":
            origins[one.cell].add(one.experiment or one.file.name)
    pooled: dict[str, set[str]] = defaultdict(set)
    for cell, names in origins.items():
        if len(names := names | ({"an earlier import"} if cell in earlier else set())) > 1:
            pooled[cell.arm] |= names
    for arm, names in pooled.items():
        remarks.note(
            f"The runs of {joined(sorted(names), most=4)} became repeats of one arm, {arm}. "
            "If they are different arms, name each with ARM=PATH."
        )
