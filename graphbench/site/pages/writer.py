"""Filling templates for one page. Every value is redacted and escaped, and every link is made relative."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from graphbench.analysis.metrics import METRICS
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.registry import record_caveats
from graphbench.model.finding import Finding
from graphbench.model.record import RunKey, Selection
from graphbench.model.words import joined
from graphbench.report import effects, verdict
from graphbench.site.content import Place
from graphbench.site.pages import views
from graphbench.site.publication import Publication
from graphbench.site.runs.notices import SCRIPTED_NOTICE
from graphbench.site.templating import Templates

_VOCABULARY = {
    "views": views,
    "words": verdict,
    "effect_words": effects,
    "record_caveats": record_caveats,
    "joined": joined,
    "metrics": METRICS,
    "SCRIPTED_NOTICE": SCRIPTED_NOTICE,
}
_TEMPLATES = Templates("graphbench.site.pages", lambda _: _VOCABULARY)


class PageWriter:
    """Templates know it as `page`."""

    def __init__(self, publication: Publication, place: Place) -> None:
        self.publication = publication
        self.place = place

    def render(self, template: str, /, **values: Any) -> str:
        return str(_TEMPLATES.render(template, self.publication.redactor, page=self, **values))

    def part(self, macro: str, /, *arguments: Any) -> str:
        """One macro of parts.html, for a page that is not itself a template."""
        return str(_TEMPLATES.macro("parts.html", macro, self.publication.redactor)(self, *arguments)).strip()

    def href(self, address: str) -> Markup:
        return escape(self.place.href(address))

    def to(self, analysis: RoundAnalysis, name: str) -> Markup:
        """The link to a round's `overview`, `tables`, `tasks` or `comparison`."""
        return self.href(getattr(self.publication.addresses(analysis), name))

    def task(self, analysis: RoundAnalysis, task: str) -> Markup:
        return self.href(self.publication.addresses(analysis).task(task))

    def runs(self, analysis: RoundAnalysis, selection: Selection | None = None) -> Markup:
        """The link to exactly these runs: the explorer, or the run's own page if they are named as one."""
        addresses = self.publication.addresses(analysis)
        if selection and all(len(selection.get(field, ())) == 1 for field in RunKey._fields):
            provider, arm, task, seed = (selection[field][0] for field in RunKey._fields)
            if seed.isdecimal() and (key := RunKey(provider, arm, task, int(seed))) in analysis.stored.by_key:
                return self.href(addresses.run(key))
        return self.href(addresses.explorer(selection))

    def finding_runs(self, analysis: RoundAnalysis, finding: Finding) -> Markup:
        return self.runs(analysis, views.finding_selection(finding, analysis, self.findings(analysis)))

    def findings(self, analysis: RoundAnalysis | None) -> Sequence[Finding]:
        return self.publication.findings(analysis)

    def source(self, path: Path, line: int | None) -> str:
        """A finding's place, from the top of the study."""
        study = self.publication.study.stored.path
        name = path.relative_to(study).as_posix() if path.is_relative_to(study) else path.name
        return f"{name}:{line}" if line else name

    def chart(
        self, name: str, analysis: RoundAnalysis, where: Selection | None = None, metric: str | None = None
    ) -> Markup:
        figure = self.publication.charts.render(
            name, analysis, self.place.href, where=where or {}, metric=metric
        )
        return Markup(f'<section data-search-exclude="true">{figure}</section>' if figure else "")

    def arm(self, name: str) -> Markup:
        """An arm's name behind its colour."""
        colour = self.publication.charts.colours.css_class(name)
        return Markup('<span class="gb-swatch {}"></span>{}').format(
            colour, self.publication.redactor.text(name)
        )
