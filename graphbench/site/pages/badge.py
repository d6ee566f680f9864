"""A round's verdict as a small picture, for a README."""

from html import escape

from graphbench.analysis.round import RoundAnalysis
from graphbench.model.secrets import Redactor
from graphbench.report.round_report import report_of
from graphbench.report.text import one_line

_COLOURS = {"met": "#1a7f37", "unmet": "#b3261e", "unknown": "#8a5a00", None: "#59636e"}
_LETTER_PIXELS, _PADDING_PIXELS, _MOST_LETTERS = 6.6, 12, 48


def badge(analysis: RoundAnalysis, redactor: Redactor, *, has_errors: bool) -> str:
    """It is seen without its page, so it names failed checks, amendments and scripted runs."""
    stored, verdict, report = analysis.stored, analysis.verdict, report_of(analysis)
    label, word = (
        one_line(redactor.text(text))[:_MOST_LETTERS]
        for text in (f"{stored.benchmark} {stored.name}", verdict.verdict if verdict else "no verdict")
    )
    if notes := ", ".join(["checks fail"] * has_errors + report.flags):
        word += f" ({notes})"
    colour = _COLOURS["unknown" if has_errors else report.tone]
    left, right = (round(len(text) * _LETTER_PIXELS) + _PADDING_PIXELS for text in (label, word))

    def half(start: int, width: int, fill: str, text: str) -> str:
        return (
            f'<rect x="{start}" width="{width}" height="20" fill="{fill}"/>'
            f'<text x="{start + width / 2:g}" y="14" fill="#fff" textLength="{width - _PADDING_PIXELS}" '
            f'lengthAdjust="spacingAndGlyphs">{escape(text)}</text>'
        )

    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" '
        'font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">'
        f"<title>{escape(label)}: {escape(word)}</title>"
        f"{half(0, left, '#3e4c59', label)}{half(left, right, colour, word)}</svg>\n"
    )
