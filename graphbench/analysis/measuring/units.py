"""Units, and how a value in each is written."""

import math
from enum import StrEnum
from typing import Any

UNKNOWN = "n/a"
NOT_REPORTED = "not reported"


class Unit(StrEnum):
    TEXT = "text"
    FLAG = "flag"
    COUNT = "count"
    TOKENS = "tokens"
    """A mean, rounded."""
    QUANTILE = "quantile"
    """A median or p90 of tokens or characters, truncated to a whole number."""
    NUMBER = "number"
    DECIMAL = "decimal"
    """A score, or a number of the user's own, whose size cannot be foreseen."""
    RATE = "rate"
    SHARE = "share"
    """A rate that is written with its fraction."""
    BOUND = "bound"
    """One end of a rate's interval."""
    POINTS = "points"
    """A difference of two rates."""
    RATIO = "ratio"
    USD = "usd"
    SECONDS = "seconds"


def is_unknown(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def format_value(
    value: Any, unit: Unit, *, fraction: tuple[int, int] | None = None, grouped: bool = False
) -> str:
    """`fraction` is a share's numerator and denominator; `grouped` separates thousands."""
    if is_unknown(value):
        return NOT_REPORTED if unit is Unit.USD else UNKNOWN
    comma = "," if grouped else ""
    match unit:
        case Unit.TEXT:
            return str(value)
        case Unit.FLAG:
            return "yes" if value else "no"
        case Unit.COUNT | Unit.QUANTILE:
            return f"{int(value):{comma}}"
        case Unit.TOKENS:
            return f"{value:{comma}.0f}"
        case Unit.NUMBER:
            return f"{value:{comma}.1f}".removesuffix(".0")
        case Unit.DECIMAL:
            return _decimal(value, comma)
        case Unit.RATE:
            # Rounding may not claim that none or all did.
            text = f"{value:.0%}"
            return f"{value:.2%}" if text in ("0%", "100%") and 0 < value < 1 else text
        case Unit.SHARE:
            return f"{fraction[0]}/{fraction[1]} = {value:.1%}" if fraction else f"{value:.1%}"
        case Unit.BOUND:
            return f"{value:.1%}"
        case Unit.POINTS:
            return f"{value * 100:+z.1f} pp".replace("+0.0", "0.0")
        case Unit.RATIO:
            return f"{value:.2g}×" if 0 < value < 0.005 else f"{value:{comma}.2f}×"
        case Unit.USD:
            return f"${value:{comma}.{_decimals(value, 4)}f}"
        case Unit.SECONDS:
            return f"{value:{comma}.{_decimals(value, 1)}f} s"


def _decimals(value: float, usual: int) -> int:
    """Enough for two significant digits, where the usual number would make a small amount read as zero."""
    return 1 - math.floor(math.log10(value)) if 1e-12 < value < 0.5 / 10**usual else usual


def _decimal(value: float, comma: str) -> str:
    """With at least three significant digits."""
    if 0 < abs(value) < 1e-4:
        return f"{value:.3g}"
    if value == int(value) or abs(value) >= 1000:
        return f"{value:z{comma}.0f}"
    return f"{value:.{max(1, 2 - math.floor(math.log10(abs(value))))}f}"
