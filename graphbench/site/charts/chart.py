"""What a chart shows, before it is drawn: panels of labelled rows, each with lanes of marks."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from graphbench.site.charts.scales import Scale

T = TypeVar("T")
_EXTREMES = 5
BOX_NOTE = f" A box holds the middle half, and dots mark the {_EXTREMES} lowest and the {_EXTREMES} highest."


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    value: float
    colour: str
    """A CSS class."""
    address: str | None = None
    """Of the runs behind it. None where the value in writing stands beside it, and leads there."""
    tip: str = ""
    """Says all that the mark does, for a pointer and for a screen reader."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Point(Mark):
    span: tuple[float, float] | None = None
    """A line through it: an interval, or a stem from the value that means no difference."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Speck(Mark):
    """One run among many."""

    height: float = 0.5
    """From 0 to 1, to keep equal values apart."""
    hollow: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Median(Mark):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Bar(Mark):
    start: float = 0
    label: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Box(Mark):
    start: float
    span: tuple[float, float]


def summarised(points: Sequence[tuple[float, T]], speck: Callable[[float, T], Speck]) -> tuple[Mark, ...]:
    """For too many to tell apart: a line over their range, a box over the middle half, and the extremes."""
    ordered = sorted(points, key=lambda point: point[0])
    if len(ordered) <= 2 * _EXTREMES:
        return tuple(speck(*point) for point in ordered)
    ends = [speck(*point) for point in ordered[:_EXTREMES] + ordered[-_EXTREMES:]]
    low, _, high = statistics.quantiles((value for value, _ in ordered), method="inclusive")
    return Box(value=high, start=low, span=(ends[0].value, ends[-1].value), colour=ends[0].colour), *ends


@dataclass(frozen=True, slots=True)
class Lane:
    marks: tuple[Mark, ...]
    text: str
    """The value in writing, so that nothing rests on colour or position alone."""
    address: str | None = None
    aside: str = ""
    conclusion: str = ""
    tone: str = ""
    """The CSS class of the conclusion."""


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    address: str | None
    lanes: tuple[Lane, ...]
    thresholds: tuple[float, ...] = ()
    detail: str = ""
    leads: bool = False
    """Whether the rows that follow are measured against it."""


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    scale: Scale
    rows: tuple[Row, ...]
    origin: float | None = None
    """The value that means no difference."""
    hint: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Chart:
    title: str
    caption: str
    panels: tuple[Panel, ...]
    legend: tuple[tuple[str, str], ...] = ()
    """Each entry's CSS class and text."""
    lane_pixels: int = 26
    side_by_side: bool = False
    """Whether the panels are the columns of one table. They then have the same rows, of one lane each."""
