"""What a check is, and what it is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.documents.document import Document
from graphbench.markers.prose import Prose, evaluate
from graphbench.markers.query import RecordFindings
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding, Severity
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey
from graphbench.model.secrets import Redactor
from graphbench.model.treatments import Treatment
from graphbench.model.words import capitalised
from graphbench.store.cache import context
from graphbench.store.files.markdown import read_document
from graphbench.store.lifecycle.freezing import CORRECTIONS_FILE
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import TranscriptScan, scan_transcript
from graphbench.store.stored_round import StoredRound

T = TypeVar("T")
_Find = Callable[[T], Iterable[Finding]]

_LONGEST = 1000
_NO_TRANSCRIPT = TranscriptScan()


@dataclass(frozen=True, eq=False)
class Subject:
    """Some documents, the round that they belong to if any, and the study around them."""

    study: StudyAnalysis
    analysis: RoundAnalysis | None
    paths: tuple[Path, ...]
    record_findings: RecordFindings

    def prose(self, document: Document) -> Prose:
        return evaluate(self.study, document, self.analysis, self.record_findings)

    @cached_property
    def readings(self) -> dict[Path, Document | GraphbenchError]:
        readings: dict[Path, Document | GraphbenchError] = {}
        for path in self.paths:
            try:
                readings[path] = read_document(path)
            except GraphbenchError as problem:
                readings[path] = problem
        return readings

    @property
    def documents(self) -> dict[Path, Document]:
        """Those that can be read."""
        return {path: one for path, one in self.readings.items() if isinstance(one, Document)}

    @property
    def claims(self) -> dict[Path, Document]:
        """Less the corrections, which quote wrong figures on purpose."""
        return {path: one for path, one in self.documents.items() if not is_corrections(path)}


@dataclass(frozen=True)
class Check:
    reads_documents: bool
    """One that reads none is given only the round, so a document can quote what it finds."""
    severity: Severity
    """At worst: a check that cannot prove an error says `severity="caveat"` in that finding."""
    description: str
    """One line of Markdown, for the reference."""
    find: _Find[Any]


def record_check(severity: Severity, description: str) -> Callable[[_Find[RoundAnalysis]], Check]:
    return partial(Check, False, severity, description)


def document_check(severity: Severity, description: str) -> Callable[[_Find[Subject]], Check]:
    return partial(Check, True, severity, description)


def is_corrections(path: Path) -> bool:
    return path.name.lower() == CORRECTIONS_FILE.lower()


def labelled(
    code: str, severity: Severity, found: Iterable[Finding], stored: StoredRound | None
) -> Iterator[Finding]:
    """A check's findings with what they all share. They quote files, so they are redacted."""
    redact = Redactor().text
    for one in found:
        yield replace(
            one,
            code=code,
            severity="caveat" if one.severity == "caveat" else severity,
            benchmark=stored.benchmark if stored else None,
            round=stored.name if stored else None,
            headline=redact(one.headline),
            found=shortened(redact(one.found)),
            why=redact(one.why),
            advice=redact(one.advice),
        )


def shortened(text: str) -> str:
    """Cut only what is redacted already: half a key is no longer recognised."""
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST].rsplit(' ', 1)[0]} …"


def scan(stored: StoredRound, run: StoredRun) -> TranscriptScan:
    """Empty for a run without a transcript."""
    # Many checks ask for each scan, and looking whether its file has changed costs a system call.
    scans: dict[RunKey, TranscriptScan] = context().get(scan, stored.path, stored, dict)
    if run.key not in scans:
        path, names = run.transcript_path, stored.tool_names
        scans[run.key] = scan_transcript(path, run.record.dialect, names) if path else _NO_TRANSCRIPT
    return scans[run.key]


def counted_by_provider(stored: StoredRound) -> dict[str, list[StoredRun]]:
    return group_by(counted_runs(stored), lambda run: run.key.provider)


def treatment_words(treatments: Iterable[Treatment]) -> str:
    """`the server ours or the skill navigate`."""
    return " or ".join(one.phrase for one in sorted(set(treatments)))


def earlier_rounds(analysis: RoundAnalysis) -> Iterator[StoredRound]:
    """The latest first."""
    while analysis.previous is not None:
        analysis = analysis.previous
        yield analysis.stored


def run_names(runs: Iterable[StoredRun | RunKey]) -> tuple[str, ...]:
    return tuple(map(str, sorted({run if isinstance(run, RunKey) else run.key for run in runs})))


def as_sentence(text: str) -> str:
    return capitalised(text) + ("" if text.endswith((".", "?")) else ".")
