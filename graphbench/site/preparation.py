"""From a stored study to one that is analysed and checked, ready to publish."""

import contextlib
from functools import partial

from mkdocs.config.defaults import MkDocsConfig

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis, analyse_rounds
from graphbench.checks.check import scan
from graphbench.checks.registry import author_notes, main_caveats
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import counted
from graphbench.report.findings_text import place_of
from graphbench.report.text import one_line
from graphbench.site.options import Options
from graphbench.site.progress import log
from graphbench.site.publication import Publication
from graphbench.store.cache import context
from graphbench.store.files.markdown import read_document
from graphbench.store.runs.scanning import TranscriptScan, scan_file
from graphbench.store.stored_round import StoredRound
from graphbench.store.study import StoredStudy


def analyse(stored: StoredStudy) -> StudyAnalysis:
    """Does the slowest of the work that needs no transcript, while a worker may be scanning them.

    Under `serve`, a round keeps its analysis while no file has changed in it, or in a round before it.
    """

    def cached(one: StoredRound, previous: RoundAnalysis | None) -> RoundAnalysis:
        return context().get(RoundAnalysis, one.path, (one, previous), partial(RoundAnalysis, one, previous))

    study = analyse_rounds(stored, cached)
    for analysis in study.rounds:
        _ = analysis.verdict, analysis.effects, analysis.table("accuracy")
        for document in analysis.stored.documents:
            with contextlib.suppress(GraphbenchError):  # The checks report it.
                read_document(document)
    return study


def checked(study: StudyAnalysis, config: MkDocsConfig, options: Options) -> Publication:
    publication = Publication(study, config, options)
    _report(publication)
    context().forget(scan, scan_file, TranscriptScan)
    return publication


def _report(publication: Publication) -> None:
    """Errors are warnings, which fail a strict build. The rest is on the pages, and only counted here."""
    for analysis in (None, *publication.study.rounds):
        findings = publication.findings(analysis)
        for finding in findings:
            if finding.severity == "error":
                place = place_of(finding) or finding.round
                log.warning("%s", one_line(f"{place}: {finding.code}: {finding.message}"))
        name = f"{analysis.stored.benchmark}/{analysis.stored.name}" if analysis else "The study"
        for groups, noun, whose in (
            (main_caveats(findings), "caveat", ""),
            (author_notes(findings), "note", " for its authors"),
        ):
            if codes := [group[0].code for group in groups if group[0].severity != "error"]:
                listed = ", ".join(dict.fromkeys(codes))
                log.info("%s", one_line(f"{name} has {counted(len(codes), noun)}{whose}: {listed}"))
