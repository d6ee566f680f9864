"""One build's view of a study: what every page needs to know about it and about the site."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.checks.registry import outside_findings, round_findings
from graphbench.documents.document import Document
from graphbench.model.finding import Finding
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey, Selection
from graphbench.site.addresses import FOLDER, Clicked, RoundAddresses, shortened
from graphbench.site.charts.colours import ArmColours
from graphbench.site.content import Place
from graphbench.site.options import Options
from graphbench.site.repository import RepositoryBrowser
from graphbench.site.runs.withholding import (
    document_without_agent_text,
    study_redactor,
    table_without_agent_text,
)
from graphbench.store.cache import remembered
from graphbench.store.files.listing import normal_name


class Publication:
    def __init__(self, study: StudyAnalysis, config: MkDocsConfig, options: Options) -> None:
        self.study = study
        self.redactor = study_redactor(study, options.redact)
        self.browser = RepositoryBrowser.from_config(config, study.stored.path, self.redactor)
        self.colours = ArmColours.of(analysis.stored for analysis in study.rounds)
        self.transcripts = options.transcripts
        self.has_url = bool(config.site_url)
        self.benchmarks = group_by(study.rounds, lambda analysis: analysis.stored.benchmark)
        """Each benchmark's rounds, oldest first."""
        self._rounds = {analysis.stored.path: analysis for analysis in study.rounds}
        is_packed = options.run_pages == "packed"
        self._top = RoundAddresses(FOLDER, config.use_directory_urls, self.redactor, is_packed)

    @remembered
    def addresses(self, analysis: RoundAnalysis) -> RoundAddresses:
        return replace(self._top, folder=self.site_path(analysis.stored.path))

    def runs(self, analysis: RoundAnalysis, selection: Selection, clicked: Clicked | None = None) -> str:
        """The address of exactly these runs: the explorer, or the run's own page if they are named as one."""
        addresses = self.addresses(analysis)
        if not clicked and all(len(selection.get(field, ())) == 1 for field in RunKey._fields):
            provider, arm, task, seed = (selection[field][0] for field in RunKey._fields)
            if seed.isdecimal() and (key := RunKey(provider, arm, task, int(seed))) in analysis.stored.by_key:
                return addresses.run(key)
        return addresses.explorer(shortened(selection, analysis.stored.plan.tasks, clicked), clicked)

    def public(self, table: Table) -> Table:
        """Without transcripts, a table does not quote the agents either."""
        return table if self.transcripts else table_without_agent_text(table)

    def public_document(self, document: Document) -> Document:
        return document if self.transcripts else document_without_agent_text(document)

    def findings(self, analysis: RoundAnalysis | None) -> Sequence[Finding]:
        """A round's findings, or with None those of the documents outside the rounds."""
        return outside_findings(self.study) if analysis is None else round_findings(self.study, analysis)

    def round_of(self, path: Path) -> RoundAnalysis | None:
        """The round that a file or folder of the study lies in, or is."""
        return next((self._rounds[above] for above in (path, *path.parents) if above in self._rounds), None)

    def site_path(self, path: Path) -> str:
        """Where a file or folder of the study stands on the site."""
        parts = [normal_name(part) for part in path.relative_to(self.study.stored.path).parts]
        if analysis := self.round_of(path):
            parts[1] = analysis.stored.name
        shown = [self._top.filter_value(part) for part in parts]
        if parts and shown[-1] != parts[-1] and self.redactor.text(path.suffix) == path.suffix:
            shown[-1] += path.suffix
        return "/".join([FOLDER, *shown])

    def place(self, source: str) -> Place:
        return Place.of(source, self._top.directory_urls)

    def document(self, path: Path) -> Place:
        """Where a round's METHOD or RESULTS stands."""
        return self.place(self.site_path(path).removesuffix(path.suffix) + path.suffix.lower())
