"""The charts by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.resources import files

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.model.record import Selection
from graphbench.site.addresses import ASSETS, RoundAddresses
from graphbench.site.charts import comparisons, distributions, effects
from graphbench.site.charts.chart import Chart
from graphbench.site.charts.colours import ArmColours
from graphbench.site.charts.drawing import Pen
from graphbench.site.charts.subject import Subject
from graphbench.site.content import Asset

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


class Charts:
    """Draws the charts of one study, with the same colour for an arm in all of them."""

    def __init__(self, study: StudyAnalysis, addresses_of: Callable[[RoundAnalysis], RoundAddresses]) -> None:
        self.colours = ArmColours.of(analysis.stored for analysis in study.rounds)
        self._addresses_of = addresses_of

    def render(
        self,
        name: str,
        analysis: RoundAnalysis,
        href: Callable[[str], str],
        *,
        where: Selection | None = None,
        metric: str | None = None,
    ) -> str:
        """A `<figure>`, or "" when there is nothing to draw. `href` turns an address into the page's link."""
        subject = Subject(analysis, self._addresses_of, self.colours, where or {}, metric)
        figure = _ALL[name](subject)
        if figure is None:
            return ""
        if any(map(_is_scripted, comparisons.history(subject) if name == "rounds" else [subject])):
            figure = replace(
                figure,
                caption=f"{figure.caption} Scripted runs follow a fixed policy with no language model.",
            )
        drawn = Pen(href, subject.addresses.redactor).draw(name, figure)
        # Together they would be too wide for one figure.
        return drawn + (self.render("spending", analysis, href, where=where) if name == "effects" else "")


def _is_scripted(subject: Subject) -> bool:
    runs = subject.analysis.stored.runs
    return any(run.record.scripted and run.key.provider in subject.providers for run in runs)


def chart_stylesheet() -> Asset:
    return Asset(f"{ASSETS}/charts.css", files("graphbench.site.charts").joinpath("charts.css").read_bytes)
