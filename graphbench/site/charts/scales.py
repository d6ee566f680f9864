"""Axes: where a value falls, and which round values are labelled."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from graphbench.analysis.measuring.units import Unit

_MOST_TICKS = 7
"""What fits side by side on a phone."""
_LOG_RANGE = (1e-12, 1e18)
_SIGNS = {Unit.RATIO: "{}×", Unit.USD: "${}", Unit.SECONDS: "{} s"}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: tuple[float, ...]
    unit: Unit
    logarithmic: bool = False

    def percent(self, value: float) -> float:
        """From 0 at the left to 100. What lies outside, such as 0 on a log axis, is put at the edge."""
        along = math.log if self.logarithmic else float
        inside = min(max(value, self.low), self.high)
        return 100 * (along(inside) - along(self.low)) / (along(self.high) - along(self.low))

    def label(self, tick: float) -> str:
        match self.unit:
            case Unit.RATE | Unit.SHARE:
                return f"{tick * 100:g}%"
            case Unit.POINTS:
                return f"{tick * 100:+g}".replace("-", "−") if tick else "0"
            case _:
                return _SIGNS.get(self.unit, "{}").format(compact(tick))


def compact(number: float) -> str:
    """Three digits at most: `950`, `1.25k`, `30M`."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def log_scale(values: Iterable[float], unit: Unit) -> Scale:
    known = list(values)
    positive = [min(max(value, _LOG_RANGE[0]), _LOG_RANGE[1]) for value in known if value > 0] or [1]
    low, high = min(positive) / 1.15, max(positive) * 1.15
    if 0 in known:
        low /= 3  # so that a zero at the edge stands apart from the smallest value
    if high / low < 6:  # Any less might hold only one tick.
        spare = math.sqrt(6 * low / high)
        low, high = low / spare, high * spare
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    every = math.ceil(len(powers) / _MOST_TICKS)
    choices = (
        [step * 10.0**power for power in powers for step in (1, 2, 5)],
        [step * 10.0**power for power in powers for step in (1, 3)],
        [10.0**power for power in powers if power % every == 0],
    )
    inside = (tuple(tick for tick in choice if low <= tick <= high) for choice in choices)
    return Scale(low, high, next(ticks for ticks in inside if len(ticks) <= _MOST_TICKS), unit, True)


def balanced_scale(values: Iterable[float], unit: Unit) -> Scale:
    """For effects: "no difference" is in the middle. An interval too wide for it runs off the edge."""
    if unit is Unit.RATIO:
        widest = max((max(value, 1 / value) for value in values if value > 0), default=1)
        reach = next((step for step in (1.25, 2, 4, 10, 20) if widest <= step), 100)
        return Scale(1 / reach, reach, (1 / reach, 1, reach), unit, True)
    widest = max(map(abs, values), default=0)
    reach = next((step for step in (0.05, 0.1, 0.25, 0.5) if widest <= step), 1)
    return Scale(-reach, reach, (-reach, 0, reach), unit)


def linear_scale(values: Iterable[float], unit: Unit) -> Scale:
    """Always includes zero, and for a rate runs to 100%."""
    if unit in (Unit.RATE, Unit.SHARE):
        return Scale(0, 1, (0, 0.25, 0.5, 0.75, 1), unit)
    known = [0, *values]
    low, high = min(known), max(known)
    if high - low < 1e-9:
        low, high = (-0.1, 0.1) if unit is Unit.POINTS else (0, 1)
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(size * power for size in (1, 2, 5, 10) if (high - low) / (size * power) <= 5)
    ticks = tuple(step * n for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1))
    return Scale(ticks[0], ticks[-1], ticks, unit)
