"""The charts by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from graphbench.site.charts import comparisons, distributions, effects
from graphbench.site.charts.chart import Chart
from graphbench.site.charts.drawing import Pen
from graphbench.site.charts.subject import Subject

CHARTS: Mapping[str, Callable[[Subject], Chart | None]] = {
    "ratios": comparisons.ratios,
    "effects": effects.effects,
    "rates": distributions.rates,
    "tokens": distributions.tokens,
    "tools": distributions.tools,
    "rounds": comparisons.rounds,
}
"""Those that a document can ask for."""
_ALL = {
    **CHARTS,
    "answer": effects.answer,
    "spending": effects.spending,
    "levels": effects.levels,
    "usage": distributions.usage,
}


def draw_chart(name: str, subject: Subject, href: Callable[[str], str]) -> str:
    """A `<figure>`, or "" when there is nothing to draw. `href` turns an address into the page's link."""
    if (figure := _ALL[name](subject)) is None:
        return ""
    if any(map(_is_scripted, comparisons.history(subject) if name == "rounds" else [subject])):
        caption = f"{figure.caption} Scripted runs follow a fixed policy with no language model."
        figure = replace(figure, caption=caption)
    drawn = Pen(href, subject.addresses.redactor).draw(name, figure)
    # Together they would be too wide for one figure.
    return drawn + (draw_chart("spending", subject, href) if name == "effects" else "")


def _is_scripted(subject: Subject) -> bool:
    runs = subject.analysis.stored.runs
    return any(run.record.scripted and run.key.provider in subject.providers for run in runs)
