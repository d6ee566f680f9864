"""Outcomes, names and numbers as people type them. What cannot be read raises ValueError with the cause."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from graphbench.importers.tables.rows import is_blank
from graphbench.importers.trial import number
from graphbench.model.blame import Cause, cause_of

_OUTCOMES: dict[bool | Cause, str] = {
    True: "pass passed success succeeded ok true yes y resolved solved correct 1 1.0 1,0 100% ✓ ✔ ✅",
    False: "fail failed failure false no n unresolved unsolved incorrect wrong 0 0.0 0,0 0% ✗ ✘ ❌",
    Cause.CRASH: "error errored err crash crashed exception",
    Cause.TIME: "timeout timed-out time-out",
    Cause.INVALIDATED: "invalid invalidated",
    Cause.UNGRADED: "skipped ungraded not-graded pending",
}
_OUTCOME_OF = {word: outcome for outcome, words in _OUTCOMES.items() for word in words.split()}
_SUMMARIES = {
    *["total", "totals", "subtotal", "overall", "sum", "mean", "median", "average", "avg", "stdev", "stddev"]
}
_BESIDE_A_SUMMARY = {
    *[
        "grand",
        "sub",
        "of",
        "all",
        "per",
        "for",
        "the",
        "arm",
        "arms",
        "run",
        "runs",
        "task",
        "tasks",
        "score",
        "cost",
        "pass",
        "rate",
    ]
}
_UNKNOWN = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "–", "—", "?"}
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)\s*(?P<before>(?:us)?\$|usd)?\s*"
    r"(?P<digits>[-+]?[\d.,][\d.,'’ ]{0,40}?(?:e[-+]?\d+)?)\s*(?P<after>[^\d\s.,'’].*)?"
)
_PLAIN = re.compile(r"\d+")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}'’ ]\d{{2,3}})*[{group}'’ ]\d{{3}})([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
COUNT: dict[str, float] = {}
DOLLARS = {"$": 1.0, "us$": 1.0, "usd": 1.0}
SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001, "min": 60.0}
PERCENT = {"%": 0.01}
ANY_UNIT = DOLLARS | PERCENT


def _spelled(cell: Any) -> str:
    return " ".join(str(cell).replace("−", "-").split()).lower().removeprefix("'")


def is_unknown(cell: Any) -> bool:
    return is_blank(cell) or cell != cell or (isinstance(cell, str) and _spelled(cell) in _UNKNOWN)


def as_name(cell: Any) -> str | None:
    """A spreadsheet holds the task `5` as 5.0."""
    if isinstance(cell, list):
        raise ValueError("is a list, not a name")
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return None if is_blank(cell) else str(cell).lower() if isinstance(cell, bool) else str(cell).strip()


def as_outcome(cell: Any) -> bool | Cause | None:
    """Whether the run passed, or what happened to it."""
    if is_unknown(cell):
        return None
    word = re.sub(r"[ _]", "-", _spelled(cell)).removesuffix("\ufe0f")
    if (found := _OUTCOME_OF.get(word, cause_of(word))) is None:
        raise ValueError("is not an outcome. Write pass, fail or error, or read the column as a score")
    return found


def is_summary(label: str, arms: Iterable[str]) -> bool:
    """`Mean`, `Total (2 runs)` or `Average of plain`, but not `sum-of-squares`."""
    words = set(_words(re.sub(r"\(.*\)|\d+ (runs?|tasks?)\b", "", label)))
    if words.isdisjoint(_SUMMARIES):
        return False
    return not words.difference(_SUMMARIES, _BESIDE_A_SUMMARY, *map(_words, arms))


def is_outcome_word(cell: Any) -> bool:
    """A row that sums up others has a number there, or nothing."""
    return isinstance(cell, bool) or (_spelled(cell) in _OUTCOME_OF and not _spelled(cell)[0].isdigit())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


class Numbers:
    """Reads one table's numbers. `1,234` goes by how its other numbers are written."""

    def __init__(self, cells: Iterable[Any], separator: str | None) -> None:
        shown = set()
        for cell in set(filter(lambda cell: isinstance(cell, str), cells)):
            if (found := _NUMBER.fullmatch(_spelled(cell))) and len(marks := _marks(found["digits"])) == 1:
                shown.update(marks)
        self._mark = shown.pop() if len(shown) == 1 else None
        self._usual = None if shown or separator == ";" else "."

    def amount(self, cell: Any, units: dict[str, float]) -> float | None:
        if is_unknown(cell):
            return None
        if isinstance(cell, timedelta) and units is SECONDS:  # a workbook's duration
            return cell.total_seconds()
        if isinstance(cell, str) and _spelled(cell) in ("true", "false"):
            cell = _spelled(cell) == "true"
        if (value := number(self._parsed(cell, units) if isinstance(cell, str) else cell)) is None:
            raise ValueError("is not a number, or is too large")
        if units is COUNT and not value.is_integer():
            raise ValueError("is not a whole number")
        return value

    def _parsed(self, cell: str, units: dict[str, float]) -> float | None:
        if _PLAIN.fullmatch(cell):
            return float(cell)
        if not (found := _NUMBER.fullmatch(_spelled(cell))) or not (marks := _marks(found["digits"])):
            return None
        unit, digits = found["before"] or found["after"], found["digits"]
        if unit and unit not in units:
            raise ValueError(f"has the unit '{unit}', which this column cannot have. Write a plain number")
        mark = marks[0]
        if len(marks) == 2 and _EITHER_WAY.fullmatch(digits.lstrip("+-")):
            mark = self._decide(digits, whole=units is COUNT)
        value = float(found["sign"] + re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", "."))
        scale = units.get(unit, 1.0)
        return value * scale if scale >= 1 else value / round(1 / scale)  # dividing keeps 85% exactly 0.85

    def _decide(self, digits: str, *, whole: bool) -> str:
        written, other = (",", ".") if "," in digits else (".", ",")
        if self._mark:
            return self._mark
        if whole and (written == "," or not digits.endswith("000")):
            return other
        if written == self._usual:
            return written
        thousands = digits.replace(written, "")
        raise ValueError(
            f"could mean {thousands} or {digits.replace(',', '.')}. Write {thousands} or {digits}0"
        )


def _marks(digits: str) -> list[str]:
    """The decimal marks under which this is a number."""
    digits = digits.lstrip("+-")
    return [
        mark for mark, shape in _WITH_MARK.items() if shape.fullmatch(digits) and re.match(r"[.,]?\d", digits)
    ]
