"""The checks that hold prose against the records."""

import re
from collections.abc import Iterator
from pathlib import Path

from graphbench.analysis.metrics import select
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Subject, as_sentence, document_check
from graphbench.documents.document import Document
from graphbench.documents.markers import find_markers
from graphbench.documents.pasted import PastedTable, pasted_tables
from graphbench.markers.pasted import closest_reading, wrong_rows
from graphbench.markers.prose import Prose
from graphbench.model.finding import Finding
from graphbench.model.record import Selection
from graphbench.model.words import counted

_UNBACKED = "Readers would quote a figure that the records do not bear out."
_FROZEN = "The round is frozen, so explain it in CORRECTIONS.md."
_SUPERSEDED = re.compile(
    r"^before\b|\bbefore (?:the|a|we) |\bpre[- ]fix|\bprior to\b|\bsuperseded\b", re.IGNORECASE | re.MULTILINE
)


@document_check("error", "A marked number disagrees with the records, or its marker cannot be understood.")
def stale_number(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from number_findings(path, subject.prose(document), subject.analysis)


@document_check(
    "error", "A marked block, or a pasted table with a computed table's columns, disagrees with the records."
)
def stale_table(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from block_findings(path, subject.prose(document), subject.analysis)
    if subject.analysis is not None:
        for path, document in subject.claims.items():
            for pasted in pasted_tables(find_markers(document).authored):
                yield from _pasted_findings(path, document, pasted, subject, subject.analysis)


def number_findings(path: Path, prose: Prose, own: RoundAnalysis | None) -> Iterator[Finding]:
    stale = [number for number in prose.numbers if number.stale]
    for number in stale:
        marker = number.marker
        yield Finding(
            headline=f"{path.name} has {counted(len(stale), 'number')} that the records contradict",
            found=f"It says {marker.written}, but the records give {number.computed} "
            f"({' '.join(marker.query.split())}).",
            advice=_advice(own, "Run `graphbench refresh`, and see that the sentence still holds."),
            path=path,
            line=marker.line,
            runs=_runs(own, number.selection) if own and number.analysis is own else (),
        )
    yield from _problem_findings(path, prose, is_block=False)


def block_findings(path: Path, prose: Prose, own: RoundAnalysis | None) -> Iterator[Finding]:
    stale = [block for block in prose.blocks if block.stale]
    for block in stale:
        yield Finding(
            headline=f"{path.name} has {counted(len(stale), 'block')} out of date",
            found=f"The block '{' '.join(block.marker.query.split())}' no longer matches the records.",
            advice=_advice(own, "Run `graphbench refresh`."),
            path=path,
            line=block.marker.line,
        )
    yield from _problem_findings(path, prose, is_block=True)


def _problem_findings(path: Path, prose: Prose, *, is_block: bool) -> Iterator[Finding]:
    problems = [problem for problem in prose.problems if problem.is_block == is_block]
    for problem in problems:
        yield Finding(
            headline=f"{path.name} has {counted(len(problems), 'marker')} that cannot be computed",
            found=f"{as_sentence(problem.cause)} {problem.remedy}".strip(),
            advice="Until then, nothing checks what is written there.",
            path=path,
            line=problem.line,
        )


def _pasted_findings(
    path: Path, document: Document, pasted: PastedTable, subject: Subject, own: RoundAnalysis
) -> Iterator[Finding]:
    rows = wrong_rows(pasted, own)
    if not rows:
        return
    above = " ".join(document.lines[max(pasted.header.line - 6, 0) : pasted.header.line])
    # Right for another round is an excuse only where the text names it: it may just be left over.
    named = set(re.findall(r"\bv[0-9]+\b", above.lower()))
    others = [one for one in subject.study.rounds if one is not own and one.stored.name in named]
    if any(wrong_rows(pasted, other) == [] for other in others):
        return
    rows = closest_reading(pasted, own, rows)
    if rows and (any(row.claims_other_runs for row in rows) or _SUPERSEDED.search(pasted.context)):
        yield Finding(
            headline=f"A table in {path.name} cannot be checked",
            found=f"It seems to describe runs that the round no longer holds. For {rows[0].label}, "
            f"{'; '.join(rows[0].differences)}.",
            advice="Readers have to take it on trust. Keep replaced runs in a round of their own.",
            path=path,
            line=pasted.header.line,
            severity="caveat",
        )
        return
    for row in rows:
        yield Finding(
            headline=f"A table in {path.name} disagrees with the records in {counted(len(rows), 'row')}",
            found=f"For {row.label}, {'; '.join(row.differences)}.",
            advice=_advice(own, "Put a `table` block in its place, which `graphbench refresh` keeps right."),
            path=path,
            line=row.line,
            runs=() if row.selection is None else _runs(own, row.selection),
        )


def _advice(own: RoundAnalysis | None, if_living: str) -> str:
    return f"{_UNBACKED} {_FROZEN if own and own.stored.frozen else if_living}"


def _runs(analysis: RoundAnalysis, selection: Selection) -> tuple[str, ...]:
    if not set(selection) <= set(analysis.runs.columns):
        return ()
    return tuple(select(analysis.runs, selection)["run"])
