"""Holding a table that somebody pasted or typed against the computed table with the same columns."""

import itertools
import math
import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Row, Table
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.documents.numerals import numerals
from graphbench.documents.pasted import PastedRow, PastedTable
from graphbench.markers.values import figure_of
from graphbench.model.record import Selection
from graphbench.store.files.listing import normal_name

_OTHER_NAMES = {"fixture": "task", "task_id": "task", "class": "task_class", "verdict": "outcome"}
_UNIT = re.compile(r"\((%|pp|×|x|\$|usd|s|seconds)\)$")
_UNIT_NAMES = {"$": " usd", "usd": " usd", "s": " seconds", "seconds": " seconds"}
_DITTO = ("", '"', "〃", "”")
# Authors have causes and sources of their own, so a table with such a column is not taken for ours.
_TABLES = {name: spec for name, spec in TABLES.items() if {"cause", "source"}.isdisjoint(spec.keys)}
_KEYS = frozenset(key for spec in _TABLES.values() for key in spec.keys)
_FLAGS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class WrongRow:
    line: int
    label: str
    differences: tuple[str, ...]
    selection: Selection | None
    """None when the records have no such row."""
    claims_other_runs: bool
    """Whether it counts runs that the round does not hold, so that the records cannot refute it."""


def closest_reading(pasted: PastedTable, analysis: RoundAnalysis, whole: list[WrongRow]) -> list[WrongRow]:
    """The fewest wrong rows: `whole`, for the round, or those for a provider or arm named above it."""
    stored, columns = analysis.stored, {name for names in _columns(pasted) for name in names}
    # Where the table has the column, its rows say what they are about.
    planned = {
        key: names
        for key, names in (("provider", stored.plan.providers), ("arm", stored.plan.arms))
        if key not in columns
    }
    named = {
        key: [name for name in names if _is_named(key, name, pasted.context)]
        for key, names in planned.items()
    }
    choices: list[list[dict[str, tuple[str, ...]]]] = []
    for key, names in planned.items() if any(named.values()) else ():
        # A heading that names the provider may leave the arm unsaid, and the reverse.
        parts = [*zip(named[key]), tuple(named[key])] if named[key] else zip(names)
        choices.append([{}, *({key: part} for part in dict.fromkeys(parts))])
    readings = []
    for where in (dict(ChainMap(*parts)) for parts in itertools.product(*choices)):
        if not any(named[key] for key in where):
            continue
        runs = (run for run in stored.all_runs if all(getattr(run.key, key) in where[key] for key in where))
        rows = wrong_rows(pasted, RoundAnalysis(replace(stored, all_runs=tuple(runs))))
        if rows is not None:
            readings.append([replace(r, selection=r.selection and {**r.selection, **where}) for r in rows])
    return min([*readings, whole], key=lambda rows: sum(len(row.differences) for row in rows))


def _is_named(key: str, name: str, text: str) -> bool:
    """`Graph only` names the arm graph-only, and `Claude` the provider claude-sonnet."""
    words, said = (re.split(r"[\W_]+", _label(one)) for one in (name, text))
    return f" {' '.join(words)} " in f" {' '.join(said)} " or (key == "provider" and words[0] in said)


def wrong_rows(pasted: PastedTable, analysis: RoundAnalysis) -> list[WrongRow] | None:
    """None when the table is not one of ours, or does not say which runs each row is about."""
    keys = {key for names in _columns(pasted) if _KEYS.issuperset(names) for key in names}
    values = {names[0] for names in _columns(pasted) if len(names) == 1}
    fitting = {name: spec for name, spec in _TABLES.items() if keys and keys <= set(spec.keys)}
    # The table with the nearest keys and the most columns first; then any that has other columns of it.
    ranked = sorted(
        fitting, key=lambda name: (len(fitting[name].keys), -len(values & fitting[name].values.keys()))
    )
    merged: dict[int, WrongRow] = {}
    unchecked = set(values)
    for name in ranked:
        rows = (
            compare_table(pasted, analysis.table(name), unchecked)
            if unchecked & fitting[name].values.keys()
            else None
        )
        if rows is None:
            continue
        unchecked -= fitting[name].values.keys()
        for row in rows:
            earlier = merged[row.line].differences if row.line in merged else ()
            merged[row.line] = replace(row, differences=tuple(dict.fromkeys((*earlier, *row.differences))))
    return None if unchecked == values else [merged[line] for line in sorted(merged)]


def compare_table(pasted: PastedTable, table: Table, only: Collection[str]) -> list[WrongRow] | None:
    """Compare the columns in `only`. Rows may be fewer, and in any order. None when none can be placed."""
    columns = _columns(pasted)
    keys = [key for names in columns if _KEYS.issuperset(names) for key in names]
    known = {key: {_label(row.values[key]) for row in table.rows} for key in table.keys}
    # A key may be left out only where it has one value. Otherwise the text around the table may narrow it.
    if not set(keys) <= known.keys() or any(len(known[key]) != 1 for key in known if key not in keys):
        return None
    computed = {tuple(_label(row.values[key]) for key in keys): row for row in table.rows}
    labelled = list(_labelled(pasted, columns))
    placed = [labels for _, labels in labelled if labels in computed]
    # A repeated row is split by something that we do not know, such as a column for the round.
    if not placed or len(set(placed)) < len(placed):
        return None
    compared = {
        index: name
        for index, (name, *more) in enumerate(columns)
        if not more and name in only and name in table.columns and name not in table.keys
    }
    wrong = []
    for row, labels in labelled:
        cells = {name: row.cells[index] for index, name in compared.items()}
        found = computed.get(labels)
        if found is not None:
            differences = tuple(_differences(cells, table, found))
        else:  # a row of totals has labels that are not the round's
            is_ours = len(labels) == len(keys) and all(labels[n] in known[key] for n, key in enumerate(keys))
            claims = any(one.value for cell in cells.values() for one in numerals(cell))
            differences = ("the records have no such row",) if is_ours and claims else ()
        if differences:
            # A count of runs that is wrong beside figures that are right is a slip.
            more = found is None or (_claims_more(cells, found) and len(differences) >= min(2, len(cells)))
            wrong.append(
                WrongRow(row.line, " / ".join(labels), differences, found.selection if found else None, more)
            )
    return wrong


def _claims_more(cells: dict[str, str], row: Row) -> bool:
    """Whether `runs`, or the whole of a fraction such as `9/12`, is more than the records hold."""
    held = row.values.get("runs", math.inf) + row.values.get("error_runs", 0)
    wholes = (cell if name == "runs" else cell.partition("/")[2] for name, cell in cells.items())
    return any(one.value > held for whole in wholes for one in numerals(whole)[:1])


def _columns(pasted: PastedTable) -> list[list[str]]:
    """Each column's name; for `provider / arm`, both."""
    return [[_column_name(part) for part in cell.split("/")] for cell in pasted.header.cells]


def _column_name(heading: str) -> str:
    """`Pass rate (%)` is pass_rate, and `Cost ($)` is cost_usd."""
    words = _UNIT.sub(lambda unit: _UNIT_NAMES.get(unit[1], ""), heading.strip().lower())
    name = re.sub(r"[\s-]+", "_", words.strip())
    return _OTHER_NAMES.get(name, name)


def _labelled(
    pasted: PastedTable, columns: Sequence[list[str]]
) -> Iterator[tuple[PastedRow, tuple[str, ...]]]:
    """People leave out the first labels of a row where they repeat those of the row above."""
    above: tuple[str, ...] = ()
    for row in pasted.rows:
        labels = _labels(row, columns)
        omitted = next((index for index, label in enumerate(labels) if label not in _DITTO), 0)
        above = above[:omitted] + labels[omitted:] if len(above) == len(labels) else labels
        yield row, above


def _label(value: object) -> str:
    return normal_name(str(value)).strip().casefold()


def _labels(row: PastedRow, columns: Sequence[list[str]]) -> tuple[str, ...]:
    return tuple(
        _label(part)
        for cell, names in zip(row.cells, columns, strict=True)
        if _KEYS.issuperset(names)
        for part in cell.split("/", len(names) - 1)
    )


def _differences(cells: dict[str, str], table: Table, row: Row) -> Iterator[str]:
    for name, cell in cells.items():
        if _is_wrong(cell, table, row, name):
            yield f"{name} is {table.text(row, name, grouped=True)}, not {cell}"


def _is_wrong(cell: str, table: Table, row: Row, column: str) -> bool:
    """Only what can be read as a value is judged: a dash, a range or a remark is not."""
    value, unit = row.values[column], table.columns[column]
    if unit is Unit.FLAG:
        return cell.lower() in _FLAGS and _FLAGS[cell.lower()] is not value
    if unit is Unit.TEXT:
        return column == "outcome" and cell.lower() in ("pass", "fail", "error") and cell.lower() != value
    typed = numerals(cell)
    if value is None:
        # A 0 is how other tools print "not reported", which `unbilled` says already.
        return len(typed) == 1 and typed[0].value != 0
    fraction, has_fraction = row.fractions.get(column), re.search("/| of ", cell) is not None
    if unit is Unit.COUNT and row.values.get("runs") and has_fraction:
        fraction = value, row.values["runs"]
    figure = figure_of(value, unit, fraction)
    if not (has_fraction and any(len(one.parts) == len(typed) for one in figure.spellings)):
        # `77% (59% to 88%)` states the value first. In `23 (77%)`, that need not be so.
        lead = cell.partition("(")[0]
        stated = numerals(lead)
        if len(stated) != 1 or (len(typed) > 1 and fraction and not stated[0].unit):
            return False
        cell = lead
    return not re.search("[<>≤≥~≈]", cell) and not figure.agrees(cell)
