"""Refreshing a study: documents of living rounds are rewritten, and those of frozen rounds only checked."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from graphbench.checks.check import Subject, is_corrections, labelled
from graphbench.checks.registry import with_corrections
from graphbench.checks.staleness import marker_findings
from graphbench.markers.prose import Prose
from graphbench.markers.refresh import Drift, refresh_document
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding


@dataclass
class Refreshed:
    drift: list[Drift] = field(default_factory=list)
    """What was rewritten, or would be."""
    frozen: list[Finding] = field(default_factory=list)
    """What is wrong in a frozen round, and not explained."""
    problems: list[GraphbenchError] = field(default_factory=list)


def refresh(subjects: list[Subject], *, write: bool) -> Refreshed:
    result = Refreshed()
    for subject in subjects:
        result.problems += [one for one in subject.readings.values() if isinstance(one, GraphbenchError)]
        for path, document in subject.documents.items():
            prose = subject.prose(document)
            if _is_frozen(path, subject):
                result.frozen += _unexplained(path, prose, subject)
                continue
            result.problems += [
                GraphbenchError(one.cause, path=path, line=one.line, remedy=one.remedy)
                for one in prose.problems
            ]
            try:
                result.drift += refresh_document(path, document, prose, write=write)
            except GraphbenchError as problem:
                result.problems.append(problem)
    return result


def _unexplained(path: Path, prose: Prose, subject: Subject) -> list[Finding]:
    own = subject.analysis
    found = [
        *labelled("stale-number", "error", marker_findings(path, prose, own, of_blocks=False), None),
        *labelled("stale-table", "error", marker_findings(path, prose, own, of_blocks=True), None),
    ]
    if own:  # its round's corrections apply, though only one page may have been asked for
        subject = replace(subject, paths=tuple(filter(is_corrections, own.stored.documents)))
    return [one for one in with_corrections(found, subject) if one.severity == "error"]


def _is_frozen(path: Path, subject: Subject) -> bool:
    # By where the file really lies: a link may lead into a frozen round.
    real = path.resolve()
    folders = {*path.parents, *real.parents}
    rounds = subject.study.stored.rounds
    return not is_corrections(real) and any(one.path in folders and one.frozen for one in rounds)
