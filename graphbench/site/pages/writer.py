"""Filling templates for one page. Every value is redacted and escaped, and every link is made relative."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from graphbench.analysis.counting import counted_only
from graphbench.analysis.measuring.effects import POWER
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.registry import author_notes, main_caveats, record_caveats
from graphbench.model.finding import Finding, grouped
from graphbench.model.record import Selection
from graphbench.model.words import counted, joined
from graphbench.report import verdict
from graphbench.report.comparison import moved_sentence, subject_text, summary_sentence
from graphbench.report.round_report import report_of
from graphbench.site.addresses import Clicked
from graphbench.site.charts.catalogue import draw_chart
from graphbench.site.charts.subject import Subject, token_note
from graphbench.site.content import Place
from graphbench.site.pages import rule
from graphbench.site.pages.arms import arm_details
from graphbench.site.pages.caveats import caveat_count, finding_selection, records_state, why
from graphbench.site.pages.changes import changes_to, move_tables
from graphbench.site.pages.setting import GRADING, any_scripted, setting_of
from graphbench.site.pages.sharing import reader_commands
from graphbench.site.pages.tables import heading, listed_tasks, page_table, planning_table
from graphbench.site.pages.why import WhyPage, signed
from graphbench.site.publication import Publication
from graphbench.site.runs.notices import SCRIPTED_NOTICE
from graphbench.site.templating import Templates

_FUNCTIONS = (
    *(any_scripted, setting_of, arm_details, listed_tasks, planning_table, reader_commands, WhyPage, signed),
    *(changes_to, move_tables, moved_sentence, summary_sentence, Clicked),
    *(author_notes, main_caveats, grouped, record_caveats, caveat_count, records_state, why),
    *(counted_only, heading, joined, subject_text, page_table, token_note),
)
_VOCABULARY = {function.__name__: function for function in _FUNCTIONS} | {
    "report": report_of,
    "POWER": POWER,
    "rule": rule,
    "words": verdict,
    "GRADING": GRADING,
    "SCRIPTED_NOTICE": SCRIPTED_NOTICE,
}
_TEMPLATES = Templates("graphbench.site.pages", lambda _: _VOCABULARY)


class PageWriter:
    """Templates know it as `page`."""

    def __init__(self, publication: Publication, place: Place) -> None:
        self.publication = publication
        self.place = place

    def render(self, template: str, /, **values: Any) -> Callable[[], str]:
        """A page's HTML, made when it is first needed."""
        return cache(lambda: str(_TEMPLATES.render(template, self.publication.redactor, page=self, **values)))

    def part(self, macro: str, /, *arguments: Any) -> str:
        """One macro of parts.html, for a page that is not itself a template."""
        return str(_TEMPLATES.macro("parts.html", macro, self.publication.redactor)(self, *arguments)).strip()

    def href(self, address: str) -> Markup:
        return escape(self.place.href(address))

    def to(self, analysis: RoundAnalysis, name: str) -> Markup:
        """The link to a page of a round, by its name in `PAGES`."""
        return self.href(self.publication.addresses(analysis).page(name))

    def task(self, analysis: RoundAnalysis, task: str) -> Markup:
        return self.href(self.publication.addresses(analysis).task(task))

    def file(self, analysis: RoundAnalysis, name: str) -> Markup:
        return self.href(self.publication.addresses(analysis).file(name))

    def download(self, analysis: RoundAnalysis, table: str) -> Markup:
        """The link to a table's file, without its suffix."""
        return self.file(analysis, f"tables/{table}")

    def runs(
        self, analysis: RoundAnalysis, selection: Selection | None = None, clicked: Clicked | None = None
    ) -> Markup:
        return self.href(self.publication.runs(analysis, selection or {}, clicked))

    def finding_link(self, analysis: RoundAnalysis, finding: Finding) -> tuple[Markup, str] | None:
        """The link to a finding's runs, if any is stored, and its text. That has a count only if exact."""
        if set(finding.runs).isdisjoint(map(str, analysis.stored.all_by_key)):
            return None
        selection = finding_selection(finding, analysis, self.findings(analysis))
        if selection is None:
            return self.runs(analysis, {"finding": (finding.code,)}), "See the runs with this caveat"
        runs = len(set(finding.runs))
        return self.runs(analysis, selection), f"See the {counted(runs, 'run') if runs > 1 else 'run'}"

    def findings(self, analysis: RoundAnalysis | None) -> Sequence[Finding]:
        return self.publication.findings(analysis)

    def anchor(self, analysis: RoundAnalysis) -> Markup:
        """A round's id on a page of the whole study."""
        return escape(quote(self.publication.addresses(analysis).folder).replace("/", "-").replace("%", ""))

    def source(self, path: Path, line: int | None) -> str:
        """A finding's place, from the top of the study."""
        study = self.publication.study.stored.path
        name = path.relative_to(study).as_posix() if path.is_relative_to(study) else path.name
        return f"{name}:{line}" if line else name

    def chart(
        self, name: str, analysis: RoundAnalysis, where: Selection | None = None, metric: str | None = None
    ) -> Markup:
        subject = Subject(analysis, self.publication.addresses, self.publication.colours, where or {}, metric)
        figure = draw_chart(name, subject, self.place.href)
        return Markup(f'<section data-search-exclude="true">{figure}</section>' if figure else "")
