"""All the findings of a round or a study: corrected, most serious first, without repeats."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.checks.check import Check, Subject, is_corrections, labelled
from graphbench.checks.corrections import Corrections
from graphbench.checks.records import RECORD_CHECKS, record_findings
from graphbench.checks.staleness import block_findings, number_findings
from graphbench.documents.document import Document
from graphbench.markers.prose import evaluate_prose
from graphbench.model.finding import Finding
from graphbench.model.registry import Registry

DOCUMENT_CHECKS: Registry[Check[Subject]] = Registry(
    "check",
    {
        "secret": "graphbench.checks.exposure:secret",
        "unreadable": "graphbench.checks.integrity:unreadable",
        "stated-count": "graphbench.checks.stated_count:stated_count",
        "stale-number": "graphbench.checks.staleness:stale_number",
        "stale-table": "graphbench.checks.staleness:stale_table",
        "broken-link": "graphbench.checks.write_up:broken_link",
        "missing-section": "graphbench.checks.write_up:missing_section",
    },
)

# Faults in the evidence come before faults in the write-up.
CHECKS: Registry[Check[Any]] = Registry(
    "check",
    {code: DOCUMENT_CHECKS.built_in[code] for code in ("secret", "unreadable")}
    | {**RECORD_CHECKS.built_in, **DOCUMENT_CHECKS.built_in},
)

# By study too: a round's documents link to, and quote, what lies outside it.
_found: WeakKeyDictionary[StudyAnalysis, dict[RoundAnalysis, tuple[Finding, ...]]] = WeakKeyDictionary()


def subject_findings(subject: Subject) -> tuple[Finding, ...]:
    from_records = record_findings(subject.analysis) if subject.analysis else ()
    return settled([*from_records, *_document_findings(subject)], subject)


def round_findings(study: StudyAnalysis, analysis: RoundAnalysis) -> tuple[Finding, ...]:
    found = _found.setdefault(study, {})
    if analysis not in found:
        found[analysis] = subject_findings(Subject(study, analysis, analysis.stored.documents))
    return found[analysis]


def outside_findings(study: StudyAnalysis) -> tuple[Finding, ...]:
    """Those about what lies in no round."""
    return subject_findings(Subject(study, None, study.stored.documents))


def prose_findings(
    path: Path, document: Document, study: StudyAnalysis, analysis: RoundAnalysis | None = None
) -> list[Finding]:
    """About one document's markers alone, before any correction."""
    prose, stored = evaluate_prose(document, study, analysis), analysis.stored if analysis else None
    return [
        *labelled("stale-number", "error", number_findings(path, prose, analysis), stored),
        *labelled("stale-table", "error", block_findings(path, prose, analysis), stored),
    ]


def settled(findings: Iterable[Finding], subject: Subject) -> tuple[Finding, ...]:
    """With the subject's corrections applied, in order."""
    codes = CHECKS.names()
    corrections = Corrections(
        {path: one for path, one in subject.documents.items() if is_corrections(path)}, codes
    )

    def seriousness(one: Finding) -> tuple[bool, int, str, int]:
        return one.severity != "error", codes.index(one.code), str(one.path or ""), one.line or 0

    return tuple(sorted(dict.fromkeys(map(corrections.apply, findings)), key=seriousness))


def _document_findings(subject: Subject) -> Iterator[Finding]:
    stored = subject.analysis.stored if subject.analysis else None
    for code in DOCUMENT_CHECKS.names():
        one = DOCUMENT_CHECKS[code]
        yield from labelled(code, one.severity, one.find(subject), stored)
