"""Writing computed numbers and blocks back into the documents of living rounds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.checks.check import Subject, is_corrections
from graphbench.checks.registry import prose_findings, settled
from graphbench.documents.document import Document
from graphbench.markers.prose import Prose, evaluate_prose
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.report.text import escape_markdown, one_line
from graphbench.store.files.editing import Edit, edit_lines


@dataclass(frozen=True)
class Drift:
    path: Path
    line: int
    description: str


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
            if _is_frozen(path, subject):
                found = settled(
                    prose_findings(path, document, subject.study, subject.analysis), _whole(subject)
                )
                result.frozen += [one for one in found if one.severity == "error"]
                continue
            prose = evaluate_prose(document, subject.study, subject.analysis)
            result.problems += [
                GraphbenchError(one.cause, path=path, line=one.line, remedy=one.remedy)
                for one in prose.problems
            ]
            try:
                result.drift += _refresh_document(path, document, prose, write=write)
            except GraphbenchError as problem:
                result.problems.append(problem)
    return result


def _whole(subject: Subject) -> Subject:
    """With the corrections of its round, though only one page was asked for."""
    own = subject.analysis
    return (
        Subject(subject.study, own, tuple(filter(is_corrections, own.stored.documents))) if own else subject
    )


def _is_frozen(path: Path, subject: Subject) -> bool:
    # By where the file really lies: a link may lead into a frozen round.
    real = path.resolve()
    places = (
        one for one in subject.study.stored.rounds if any(p.is_relative_to(one.path) for p in (path, real))
    )
    return not is_corrections(real) and any(one.frozen for one in places)


def _refresh_document(path: Path, document: Document, prose: Prose, *, write: bool) -> list[Drift]:
    changes = sorted(_changes(path, document, prose, write=write), key=lambda change: change[0])
    quoted = [one.analysis for one in prose.numbers if one.stale] + [
        one.analysis for one in prose.blocks if one.needs_refresh
    ]
    if damaged := next((one.stored for one in quoted if one.stored.problems), None):
        cause = f"it is left as it is, since some of {damaged.name} cannot be read"
        raise GraphbenchError(cause, path=path, remedy=f"First mend {damaged.problems[0]}")
    if changes and write:
        edit_lines(path, [edit for edit, _ in changes], expected=document.text)
    return [drift for _, drift in changes]


def _changes(path: Path, document: Document, prose: Prose, *, write: bool) -> Iterator[tuple[Edit, Drift]]:
    for number in prose.numbers:
        if number.stale:
            marker, place = number.marker, number.marker.place
            text = one_line(number.computed) if marker.is_code else escape_markdown(number.computed)
            drift = Drift(path, place.line, f"{marker.written} → {number.computed}")
            yield Edit(place.line, place.start, place.line, place.end, text.strip()), drift
    for block in prose.blocks:
        # An empty block in a round that has not run is waiting, and has not drifted.
        if block.needs_refresh and (write or block.stale or block.analysis.stored.runs):
            first, last = block.marker.first_body_line, block.marker.end_line
            # In a quotation or a list item, every line needs what stands before the closing comment.
            margin = re.match(r"[ \t>]*", document.lines[last - 1])
            prefix = margin[0] if margin else ""
            body = "".join(
                f"{prefix}{line}".rstrip() + "\n" for line in block.markdown.rstrip("\n").split("\n")
            )
            yield Edit(first, 0, last, 0, body), Drift(path, block.marker.line, block.marker.query)
