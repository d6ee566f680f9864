"""Numbers as people type them: `5 089`, `5,089`, `100 %`, `$1.97`, `4.6x`, `12k`."""

import re
from dataclasses import dataclass

_SEPARATOR = "[, \u00a0\u2009\u202f'\u2019_]"
_NUMERAL = re.compile(
    rf"""
    (?<![\w.]) (?P<sign>(?<![%×])[-+\u2212])? (?P<dollar>\$)?
    (?: (?P<whole>[1-9][0-9]{{0,2}} (?:{_SEPARATOR}[0-9]{{3}}(?![0-9])){{1,6}} | [0-9]++)
        (?:[.,](?P<decimals>[0-9]++))?
      | \.(?P<bare_decimals>[0-9]++) )
    (?: (?P<multiple>[kKM])\b | \s?(?P<suffix>[%×] | (?:x|pp|points?|s)\b) )?
    """,
    re.VERBOSE,
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


@dataclass(frozen=True, slots=True)
class Numeral:
    value: float
    """With `k` and `M` applied, and not `%`."""
    step: float
    """What its last digit is worth."""
    unit: str
    """`$`, or what follows it: `%`, `×`, `x`, `pp`, `points`, `s`. Often empty."""
    start: int
    end: int


def numerals(text: str) -> list[Numeral]:
    """Every number in a text. Digits inside a word, as in `p90`, are none."""
    if (word := text.strip().lower()) in _WORDS:
        return [Numeral(_WORDS.index(word), 1, "", 0, len(text))]
    return [_numeral(match) for match in _NUMERAL.finditer(text)]


def _numeral(match: re.Match[str]) -> Numeral:
    decimals = match["decimals"] or match["bare_decimals"] or ""
    size = float(f"{re.sub('[^0-9]', '', match['whole'] or '0')}.{decimals}")
    multiple = _MULTIPLES.get(match["multiple"], 1)
    sign = 1 if match["sign"] in (None, "+") else -1
    unit = match["dollar"] or match["suffix"] or ""
    return Numeral(sign * size * multiple, multiple * 10.0 ** -len(decimals), unit, *match.span())
