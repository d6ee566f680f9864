"""Drawing a figure.

Labels are HTML and each row's marks are an SVG placed in percent. So a chart fits any width with its text at
full size, long names wrap, and the colours come from the page's theme.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from html import escape

from graphbench.model.secrets import Redactor
from graphbench.site.charts.chart import Bar, Box, Chart, Lane, Mark, Median, Panel, Point, Row, Speck
from graphbench.site.charts.scales import Scale

_PADDING_PIXELS = 3
_NARROWEST_PLOT_PIXELS = 260
_LETTER_PIXELS = 6.5
_ROWS_ON_A_SCREEN = 8


@dataclass(frozen=True)
class Pen:
    href: Callable[[str], str]
    redactor: Redactor

    def draw(self, name: str, figure: Chart) -> str:
        legend = "".join(
            f'<span><span class="gb-swatch {css}"></span>{self._text(text)}</span>'
            for css, text in figure.legend
        )
        if figure.side_by_side:
            body = self._table(figure)
        else:
            panels = "".join(self._panel(panel, figure.lane_pixels) for panel in figure.panels if panel.rows)
            body = f'<div class="gb-legend">{legend}</div><div class="gb-panels">{panels}</div>'
        return (
            f'<figure class="gb-chart gb-chart-{name}" aria-label="{self._text(figure.title)}" '
            f'style="--gb-lane:{figure.lane_pixels}px" data-search-exclude>'
            f'<div class="gb-chart-title">{self._text(figure.title)}</div>'
            f"{body}<figcaption>{self._text(figure.caption)}</figcaption></figure>"
        )

    def _text(self, text: str) -> str:
        return escape(self.redactor.text(text))

    def _link(self, address: str | None, content: str, attributes: str = "") -> str:
        if address is None:
            return content
        return f'<a href="{escape(self.href(address))}"{attributes}>{content}</a>'

    def _table(self, figure: Chart) -> str:
        panels = figure.panels
        head = "".join(
            f'<th scope="col">{self._text(panel.title)} <small>{self._text(panel.hint)}</small></th>'
            for panel in panels
        )
        lines = []
        for rows in zip(*(panel.rows for panel in panels), strict=True):
            first = rows[0]
            label = self._link(first.address, self._text(first.label))
            label += f" <small>{self._text(first.detail)}</small>"
            cells = "".join(self._cell(*pair, figure.lane_pixels) for pair in zip(panels, rows, strict=True))
            opening = '<tr class="gb-leads">' if first.leads else "<tr>"
            lines.append(f'{opening}<th scope="row">{label}</th>{cells}</tr>')
        letters = max(len(text) for row in panels[0].rows for text in (row.label, row.detail))
        axes = "".join(f"<td>{_axis(panel.scale)}</td>" for panel in panels)
        return (
            f'<table class="gb-columns{" gb-many" * (len(panels) > 3)}" '
            f'style="--gb-columns:{len(panels)};--gb-letters:{letters}">'
            f"<thead><tr><td></td>{head}</tr></thead><tbody>{''.join(lines)}</tbody>"
            f'<tfoot aria-hidden="true"><tr><td></td>{axes}</tr></tfoot></table>'
        )

    def _cell(self, panel: Panel, row: Row, lane_pixels: int) -> str:
        (lane,) = row.lanes
        words = f'<span class="gb-value">{self._link(lane.address, self._text(lane.text))}</span>'
        if lane.aside:
            words += f' <span class="gb-aside">{self._text(lane.aside)}</span>'
        if lane.conclusion:
            words += f' <b class="{lane.tone}">{self._text(lane.conclusion)}</b>'
        opening = f'<td data-label="{self._text(panel.title)}">' if lane.text else "<td>"
        if not lane.marks:
            return f"{opening}{words}</td>"
        origin = "" if panel.origin is None else _upright(panel.scale, panel.origin, "gb-origin")
        track = '<line class="gb-grid" x2="100%" y1="50%" y2="50%"/>'
        tip = f"{row.label}: {lane.text} {lane.aside}"
        linked = (replace(mark, address=lane.address, tip=tip) for mark in lane.marks)
        marks = "".join(self._mark(mark, panel.scale, lane_pixels / 2, lane_pixels) for mark in linked)
        drawing = f'<svg width="100%" height="{lane_pixels}" aria-hidden="true">{track}{origin}{marks}</svg>'
        return f"{opening}<div>{words}</div>{drawing}</td>"

    def _panel(self, panel: Panel, lane_pixels: int) -> str:
        scale = panel.scale
        grid = "".join(_upright(scale, tick, "gb-grid") for tick in scale.ticks)
        if panel.origin is not None:
            grid += _upright(scale, panel.origin, "gb-origin")
        rows = "".join(self._row(row, scale, grid, lane_pixels) for row in panel.rows)
        axis = f'<div class="gb-axis">{_axis(scale)}</div>'
        above = axis if len(panel.rows) > _ROWS_ON_A_SCREEN else ""
        return f'<div class="gb-panel-title">{self._text(panel.title)}</div>{above}{rows}{axis}'

    def _row(self, row: Row, scale: Scale, grid: str, lane_pixels: int) -> str:
        thresholds = "".join(_upright(scale, value, "gb-threshold") for value in row.thresholds)
        marks = "".join(
            self._mark(mark, scale, _PADDING_PIXELS + (index + 0.5) * lane_pixels, lane_pixels)
            for index, lane in enumerate(row.lanes)
            for mark in lane.marks
        )
        height = len(row.lanes) * lane_pixels + 2 * _PADDING_PIXELS
        label = self._text(row.label)
        detail = f'<div class="gb-row-detail">{self._text(row.detail)}</div>' if row.detail else ""
        return (
            f'<div class="gb-row"><div class="gb-row-label">{self._link(row.address, label)}</div>'
            f'<svg width="100%" height="{height}" role="group" aria-label="{label}">'
            f"{grid}{thresholds}{marks}</svg>"
            f'<div class="gb-row-values">{"".join(map(self._value, row.lanes))}</div>{detail}</div>'
        )

    def _value(self, lane: Lane) -> str:
        aside = f' <span class="gb-aside">{self._text(lane.aside)}</span>' if lane.aside else ""
        return f"<div>{self._link(lane.address, self._text(lane.text))}{aside}</div>"

    def _mark(self, mark: Mark, scale: Scale, y: float, lane_pixels: int) -> str:
        x = f"{scale.percent(mark.value):.2f}%"
        match mark:
            case Point(span=span):
                shape = f'<circle cx="{x}" cy="{y:g}" r="5"/>'
                if span:
                    x1, x2 = map(scale.percent, span)
                    shape = f'<line x1="{x1:.2f}%" x2="{x2:.2f}%" y1="{y:g}" y2="{y:g}"/>{shape}'
            case Speck(height=height, hollow=hollow):
                spread = y + (height - 0.5) * (lane_pixels - 10)
                css = "gb-hollow" if hollow else "gb-speck"
                shape = f'<circle class="{css}" cx="{x}" cy="{spread:.1f}" r="3.5"/>'
            case Box(start=start, span=span):
                x1, x2, left, right = map(scale.percent, (*span, start, mark.value))
                shape = (
                    f'<line x1="{x1:.2f}%" x2="{x2:.2f}%" y1="{y:g}" y2="{y:g}"/><rect class="gb-box" '
                    f'x="{left:.2f}%" y="{y - 8:g}" width="{right - left:.2f}%" height="16" rx="2"/>'
                )
            case Median():
                top, bottom = y - lane_pixels / 2, y + lane_pixels / 2
                shape = f'<line class="gb-median" x1="{x}" x2="{x}" y1="{top:g}" y2="{bottom:g}"/>'
            case _:
                assert isinstance(mark, Bar)
                shape = self._bar(mark, scale, y, lane_pixels - 4)
        if mark.address is None:
            return f'<g class="{mark.colour}">{shape}</g>'
        # The keyboard reaches the same runs through the row's label and values, in far fewer stops.
        attributes = f' class="{mark.colour}" tabindex="-1"'
        return self._link(mark.address, f"<title>{self._text(mark.tip)}</title>{shape}", attributes)

    def _bar(self, bar: Bar, scale: Scale, y: float, height: int) -> str:
        left = scale.percent(bar.start)
        width = scale.percent(bar.value) - left
        shape = (
            f'<rect x="{left:.2f}%" y="{y - height / 2:g}" width="{width:.2f}%" height="{height}" rx="2"/>'
        )
        label = self.redactor.text(bar.label)
        if label and (len(label) + 1) * _LETTER_PIXELS < width / 100 * _NARROWEST_PLOT_PIXELS:
            shape += f'<text x="{left + width / 2:.2f}%" y="{y + 4:g}">{escape(label)}</text>'
        return shape


def for_instant_navigation(page: str) -> str:
    """Material's instant navigation assigns to every `href`, and fails on an SVG link's: it is read-only."""
    return re.sub(r'<a href=(?="[^"]*" class="gb-[\w-]+" tabindex="-1">)', "<a xlink:href=", page)


def _axis(scale: Scale) -> str:
    ticks = "".join(
        f'<text x="{scale.percent(tick):.2f}%" y="13">{scale.label(tick)}</text>' for tick in scale.ticks
    )
    return f'<svg width="100%" height="18" aria-hidden="true">{ticks}</svg>'


def _upright(scale: Scale, value: float, css: str) -> str:
    x = f"{scale.percent(value):.2f}%"
    return f'<line class="{css}" x1="{x}" x2="{x}" y2="100%"/>'
