"""The overview's chart as an image that stands alone: for a blog post, a slide or a link's preview."""

import re
import textwrap
from collections.abc import Sequence
from html import escape

from graphbench.model.secrets import Redactor
from graphbench.report.text import one_line
from graphbench.site.charts.chart import Chart, Lane, Panel, Point

_WIDTH, _MARGIN, _LABELS = 960, 28, 190
_INK, _SOFT, _FAINT, _WASH = "#1f2933", "#59636e", "#d5d9de", "#f3f4f6"
_TONES = {"gb-better": "#0b6b3f", "gb-worse": "#b3261e", "gb-unclear": "#6b7581"}
_NEUTRAL = "#0072b2"
_LETTER = 0.58
"""The width of a letter over the font's size. It is generous, since viewers' fonts differ."""
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _Canvas:
    def __init__(self, redactor: Redactor) -> None:
        self.shapes: list[str] = []
        self._redactor = redactor

    def plain(self, text: str) -> str:
        return _NOT_XML.sub("\ufffd", one_line(self._redactor.text(text)))

    def text(
        self, text: str, x: float, y: float, width: float, size: int, style: str = "", *, most: int = 2
    ) -> float:
        """Wrapped to `width`, from `y` down. Returns where it ends."""
        letters = int(width / size / _LETTER)
        for line in textwrap.wrap(self.plain(text), letters, max_lines=most, placeholder="…"):
            y += size * 1.3
            self.shapes.append(
                f'<text x="{x:g}" y="{y:.1f}" font-size="{size}" {style}>{escape(line)}</text>'
            )
        return y

    def line(self, x1: float, x2: float, y1: float, y2: float, colour: str, width: float = 1) -> None:
        ends = f'x1="{x1:.1f}" x2="{x2:.1f}" y1="{y1:.1f}" y2="{y2:.1f}"'
        self.shapes.append(f'<line {ends} stroke="{colour}" stroke-width="{width}"/>')


def _style(colour: str = _INK, anchor: str = "start", *, bold: bool = False) -> str:
    return f'fill="{colour}" text-anchor="{anchor}"' + ' font-weight="bold"' * bold


def picture(chart: Chart | None, title: str, notes: Sequence[str], redactor: Redactor) -> str:
    """SVG, on white whatever is around it. `notes` stand under the title."""
    canvas, inner = _Canvas(redactor), _WIDTH - 2 * _MARGIN
    y = canvas.text(title, _MARGIN, _MARGIN - 10, inner, 20, _style(bold=True), most=5) + 4
    for note in notes:
        y = canvas.text(note, _MARGIN, y, inner, 14, _style(_SOFT), most=3)
    if chart:
        y = canvas.text(chart.title, _MARGIN, y + 16, inner, 15, _style(bold=True))
        y = _table(canvas, chart.panels, y + 8)
        y = canvas.text(chart.caption, _MARGIN, y + 8, inner, 12, _style(_SOFT), most=10)
    size = f'width="{_WIDTH}" height="{round(y + _MARGIN)}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {round(y + _MARGIN)}" '
        f'role="img" font-family="Helvetica,Arial,sans-serif"><title>{escape(canvas.plain(title))}</title>\n'
        f'<rect {size} fill="#fff"/>\n' + "\n".join(canvas.shapes) + "\n</svg>\n"
    )


def as_png(svg: str, width: int = 2 * _WIDTH) -> bytes:
    """By default at twice the size, for sharp text."""
    import novasvg  # type: ignore[import-untyped]

    document = novasvg.Document.load_from_data(svg)
    assert document is not None
    return bytes(document.render_to_bitmap(width, -1, novasvg.Color("#fff")).to_png())


def _table(canvas: _Canvas, panels: Sequence[Panel], y: float) -> float:
    step = (_WIDTH - 2 * _MARGIN - _LABELS) / len(panels)
    columns = [(panel, _MARGIN + _LABELS + step * number + 10) for number, panel in enumerate(panels)]
    width = step - 20

    def heading(panel: Panel, x: float) -> float:
        end = canvas.text(panel.title, x + width / 2, y, width, 14, _style(_INK, "middle", bold=True))
        return canvas.text(panel.hint, x + width / 2, end, width, 11, _style(_SOFT, "middle"))

    y = max(heading(*column) for column in columns) + 8
    for number, row in enumerate(panels[0].rows):
        behind = len(canvas.shapes)
        end = canvas.text(row.label, _MARGIN + 8, y + 2, _LABELS - 8, 14, _style(bold=row.leads))
        end = canvas.text(row.detail, _MARGIN + 8, end, _LABELS - 8, 11, _style(_SOFT))
        lanes = [(panel, x, panel.rows[number].lanes[0]) for panel, x in columns]
        words = max(_words(canvas, lane, x, y + 2, width) for _, x, lane in lanes)
        for panel, x, lane in lanes:
            _marks(canvas, panel, lane, x, words + 14, width)
        end = max(end, words + 18 * any(lane.marks for *_, lane in lanes)) + 9
        if row.leads:
            box = f'x="{_MARGIN}" y="{y:.1f}" width="{_WIDTH - 2 * _MARGIN}" height="{end - y:.1f}"'
            canvas.shapes.insert(behind, f'<rect {box} fill="{_WASH}"/>')
        y = end
    for panel, x in columns:
        for tick in panel.scale.ticks:
            share = panel.scale.percent(tick) / 100
            anchor = "start" if share < 0.01 else "end" if share > 0.99 else "middle"
            canvas.text(panel.scale.label(tick), x + share * width, y - 4, width, 11, _style(_SOFT, anchor))
    return y + 14


def _words(canvas: _Canvas, lane: Lane, x: float, y: float, width: float) -> float:
    middle, colour = x + width / 2, _TONES.get(lane.tone, _INK)
    is_clear = lane.tone in ("gb-better", "gb-worse")
    value = " · ".join(filter(None, (lane.text, lane.conclusion)))
    style = _style(colour if is_clear else _INK, "middle", bold=is_clear)
    y = canvas.text(value, middle, y, width, 14, style, most=3)
    return canvas.text(lane.aside, middle, y, width, 11, _style(_SOFT, "middle"))


def _marks(canvas: _Canvas, panel: Panel, lane: Lane, left: float, y: float, width: float) -> None:
    def at(value: float) -> float:
        return left + panel.scale.percent(value) / 100 * width

    for mark in lane.marks:
        colour = _TONES.get(mark.colour, _NEUTRAL)
        canvas.line(left, left + width, y, y, _FAINT)
        if panel.origin is not None:
            canvas.line(at(panel.origin), at(panel.origin), y - 8, y + 8, _SOFT)
        if not isinstance(mark, Point):
            canvas.line(at(0), at(mark.value), y, y, colour, 10)
            continue
        if mark.span:
            canvas.line(at(mark.span[0]), at(mark.span[1]), y, y, colour, 2)
        canvas.shapes.append(f'<circle cx="{at(mark.value):.1f}" cy="{y:.1f}" r="5" fill="{colour}"/>')
