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
_JOINT = re.compile(r"\b(?:out of|of(?: the| all)?|in|to|and|or|CI)\b|[\W_]", re.IGNORECASE)


@dataclass(frozen=True)
class Spelling:
    text: str
    parts: tuple[tuple[float, Unit], ...] = ()
    """The numbers in it, unrounded. None for a word, or for what is unknown."""


@dataclass(frozen=True)
class ComputedValue:
    spellings: tuple[Spelling, ...]
    """The usual one first."""

    def agrees(self, written: str) -> bool:
        """True when rounded to the digits written, whatever the separators and the words around it."""
        typed = numerals(written)
        return any(
            _same_words(written, spelling.text) or (spelling.parts and _all_agree(typed, spelling.parts))
            for spelling in self.spellings
        )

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
        signs = {Unit.RATIO: "{}×", Unit.USD: "${}", Unit.SECONDS: "{} s", Unit.POINTS: "{} pp"}
        number = f"{shown:{'+' if unit is Unit.POINTS else ''}z,.{digits}f}"
        text = signs.get(unit, "{}%" if unit in _SHARES else "{}").format(number)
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
        return ComputedValue((plain,))
    counts = spell_fraction(fraction)
    if unit not in _SHARES:
        return ComputedValue((plain, counts))
    return ComputedValue(
        (plain, counts, combined("{} = {}", counts, plain), combined("{} ({})", plain, counts))
    )


def _same_words(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _all_agree(typed: Sequence[Numeral], parts: Sequence[tuple[float, Unit]]) -> bool:
    return len(typed) == len(parts) and all(
        _agrees(one, *part) for one, part in zip(typed, parts, strict=True)
    )


def _agrees(typed: Numeral, value: float, unit: Unit) -> bool:
    if typed.unit and typed.unit not in _SIGNS.get(unit, ()):
        return False
    if typed.unit == "%" or (typed.unit and unit is Unit.POINTS):
        return _rounds_to(value * 100, typed, unit, whole=100)
    if unit in _SHARES and abs(typed.value) > 1:  # a percentage whose sign is in the column's heading
        return _rounds_to(value * 100, typed, unit, whole=100)
    if unit is Unit.QUANTILE and typed.step == 1:
        return typed.value == math.trunc(value)
    if unit in _SIGNS and unit is not Unit.SECONDS and not typed.unit and typed.step == 1:
        return math.isclose(typed.value, value)  # a bare `1` is no rounding of 77%
    return _rounds_to(value, typed, unit, whole=1)


def _rounds_to(value: float, typed: Numeral, unit: Unit, *, whole: int) -> bool:
    if any(_rounds_falsely(value, typed.value, end) for end in ((0, whole) if unit in _SHARES[:2] else ())):
        return False
    if typed.step >= 1 and _rounds_falsely(value, typed.value, 0):
        return False
    # A tie may go either way: programs round 12.5 down and people round it up.
    return abs(value - typed.value) <= typed.step / 2 * (1 + 1e-9)


def _rounds_falsely(value: float, typed: float, end: int) -> bool:
    """Rounding may not claim none or all."""
    return typed == end and not math.isclose(value, end, abs_tol=1e-12)
