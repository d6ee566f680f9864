"""What a chart shows, before it is drawn: panels of labelled rows, each with lanes of marks."""

from dataclasses import dataclass

from graphbench.site.charts.scales import Scale


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    value: float
    colour: str
    """A CSS class."""
    address: str
    """Of the runs behind it."""
    tip: str
    """Says all that the mark does, for a pointer and for a screen reader."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Point(Mark):
    span: tuple[float, float] | None = None
    """A line through it: an interval, or a stem from the value that means no difference."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Speck(Mark):
    """One run among many."""

    height: float
    """From 0 to 1, to keep equal values apart."""
    hollow: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Median(Mark):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Bar(Mark):
    start: float = 0
    label: str = ""


@dataclass(frozen=True, slots=True)
class Lane:
    marks: tuple[Mark, ...]
    text: str
    """The value in writing, so that nothing rests on colour or position alone."""
    address: str | None = None
    aside: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    address: str
    lanes: tuple[Lane, ...]
    thresholds: tuple[float, ...] = ()
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    scale: Scale
    rows: tuple[Row, ...]
    origin: float | None = None
    """The value that means no difference."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Chart:
    title: str
    caption: str
    panels: tuple[Panel, ...]
    legend: tuple[tuple[str, str], ...]
    """Each entry's CSS class and text."""
    lane_pixels: int = 26
