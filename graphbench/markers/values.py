"""A computed value, the ways it may be written, and whether what somebody wrote is one of them."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.documents.numerals import Numeral, numerals
from graphbench.model.errors import GraphbenchError

_SHARES = (Unit.RATE, Unit.SHARE, Unit.BOUND, Unit.POINTS)
_SIGNS = {
    Unit.RATIO: ("×", "x", "%"),
    Unit.USD: ("$",),
    Unit.SECONDS: ("s",),
    Unit.POINTS: ("pp", "point", "points", "%"),
} | dict.fromkeys((Unit.RATE, Unit.SHARE, Unit.BOUND), ("%",))
_DIGITS = re.compile(r"[-+]?[0-9][0-9,.]*(?:e[-+][0-9]+)?")
_JOINT = re.compile(r"\b(?:out of|of(?: the| all)?|in|to|and|or|CI)\b|[\W_]", re.IGNORECASE)


@dataclass(frozen=True)
class Spelling:
    text: str
    parts: tuple[tuple[float, Unit], ...] = ()
    """The numbers in it, unrounded. None for a word, or for what is unknown."""

    def is_written_as(self, written: str, typed: Sequence[Numeral]) -> bool:
        if written.casefold().split() == self.text.casefold().split():
            return True
        pairs = zip(typed, self.parts, strict=True)
        return len(typed) == len(self.parts) > 0 and all(_agrees(one, *part) for one, part in pairs)


class ComputedValue:
    def __init__(self, *spellings: Spelling) -> None:
        """The usual one first."""
        self.spellings = spellings

    def agrees(self, written: str) -> bool:
        """True when rounded to the digits written, whatever the separators and the words around it."""
        typed = numerals(written)
        return any(spelling.is_written_as(written, typed) for spelling in self.spellings)

    def corrected(self, written: str) -> str:
        """What should stand in its place. Words around it are kept, or GraphbenchError is raised."""
        if self.agrees(written):
            return written
        typed = numerals(written)
        self._refuse_to_garble(written, typed)
        spelling = next((one for one in self.spellings if len(one.parts) == len(typed) > 0), None)
        if spelling is None:
            return self.spellings[0].text
        before, after = written[: typed[0].start], written[typed[-1].end :]
        if spelling.text.endswith(")"):
            after = after.removeprefix(")")
        kept = f"{before}{spelling.text}{after}"
        return kept if self.agrees(kept) else spelling.text  # as when a stray `%` would change its meaning

    def _refuse_to_garble(self, written: str, typed: Sequence[Numeral]) -> None:
        usual = self.spellings[0]
        if not usual.parts:
            return
        if any(_JOINT.sub("", written[a.end : b.start]) for a, b in itertools.pairwise(typed)):
            raise GraphbenchError(
                f"'{written}' holds several numbers with words between them, and the value is {usual.text}",
                remedy="Put only the one that you mean in bold.",
            )
        if len(typed) == len(usual.parts) == 1:
            (one,), ((value, unit),) = typed, usual.parts
            if value < 0 and written[one.start] != "+" and one.value > 0 and _agrees(one, -value, unit):
                raise GraphbenchError(
                    f"'{written}' lacks the sign of {usual.text}",
                    remedy="Write the sign. For “so much less”, ask for as=saving or swap the two sides.",
                )


def spell(value: float | str | None, unit: Unit, digits: int | None = None) -> Spelling:
    """`digits` is the number of decimals; by default the unit's own."""
    text = format_value(value, unit, grouped=True)
    if value is None or isinstance(value, str) or unit in (Unit.TEXT, Unit.FLAG):
        return Spelling(text)
    if digits is not None:
        shown = value * 100 if unit in _SHARES else value
        shown = math.trunc(shown) if unit is Unit.QUANTILE and not digits else shown
        text = _DIGITS.sub(f"{shown:{'+' if unit is Unit.POINTS else ''}z,.{digits}f}", text)
    return Spelling(text, ((value, unit),))


def combined(template: str, *spellings: Spelling) -> Spelling:
    """Several numbers in one span, such as `{} to {}`."""
    known = all(one.parts for one in spellings)
    parts = tuple(part for one in spellings for part in one.parts) if known else ()
    return Spelling(template.format(*(one.text for one in spellings)), parts)


def spell_fraction(fraction: tuple[int, int]) -> Spelling:
    return combined("{}/{}", *(spell(number, Unit.COUNT) for number in fraction))


def figure_of(
    value: float | str | None, unit: Unit, fraction: tuple[int, int] | None = None, digits: int | None = None
) -> ComputedValue:
    """A rate may also be written as its fraction, or as both; a count as so many of the whole."""
    plain = spell(value, unit, digits)
    if fraction is None or value is None:
        return ComputedValue(plain)
    counts = spell_fraction(fraction)
    if unit not in _SHARES:
        return ComputedValue(plain, counts)
    both = combined("{} = {}", counts, plain), combined("{} ({})", plain, counts)
    return ComputedValue(plain, counts, *both)


def _agrees(typed: Numeral, value: float, unit: Unit) -> bool:
    if typed.unit and typed.unit not in _SIGNS.get(unit, ()):
        return False
    # A percentage's sign may be in the column's heading.
    if typed.unit == "%" or (unit in _SHARES and (typed.unit or abs(typed.value) > 1)):
        return _rounds_to(value * 100, typed, unit, whole=100)
    if unit is Unit.QUANTILE and typed.step == 1:
        return typed.value == math.trunc(value)
    if unit in _SIGNS and unit is not Unit.SECONDS and not typed.unit and typed.step == 1:
        return math.isclose(typed.value, value)  # a bare `1` is no rounding of 77%
    return _rounds_to(value, typed, unit, whole=1)


def _rounds_to(value: float, typed: Numeral, unit: Unit, *, whole: int) -> bool:
    # Rounding may not claim none or all.
    ends = (0, whole) if unit in (Unit.RATE, Unit.SHARE) else (0,) if typed.step >= 1 else ()
    if typed.value in ends and not math.isclose(value, typed.value, abs_tol=1e-12):
        return False
    # A tie may go either way: programs round 12.5 down and people round it up.
    return abs(value - typed.value) <= typed.step / 2 * (1 + 1e-9)
