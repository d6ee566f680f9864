"""Whether the numbers and tables in the write-up match the records."""

import re
from collections.abc import Iterator
from pathlib import Path

from graphbench.analysis.measuring.metrics import select
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Subject, as_sentence, document_check
from graphbench.documents.document import Document
from graphbench.documents.markers import find_markers
from graphbench.documents.pasted import PastedTable, pasted_tables
from graphbench.markers.pasted import closest_reading, wrong_rows
from graphbench.markers.prose import Prose
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import Selection
from graphbench.model.words import counted

_WHY = "Readers would quote a figure that the runs do not support."
_REFRESH = "Run `graphbench refresh`, and check that the sentence still holds."
_SUPERSEDED = re.compile(
    r"^before\b|\bbefore (?:the|a|we) |\bpre[- ]fix|\bprior to\b|\bsuperseded\b", re.IGNORECASE | re.MULTILINE
)


@document_check("error", "A marked number does not match the records, or its marker has a mistake.")
def stale_number(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from number_findings(path, subject.prose(document), subject.analysis)


@document_check(
    "error", "A marked block, or a pasted table with a computed table's columns, does not match the records."
)
def stale_table(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from block_findings(path, subject.prose(document), subject.analysis)
    if subject.analysis is not None:
        for path, document in subject.claims.items():
            for pasted in pasted_tables(find_markers(document).authored):
                yield from _pasted_findings(path, document, pasted, subject, subject.analysis)


def number_findings(path: Path, prose: Prose, own: RoundAnalysis | None) -> Iterator[Finding]:
    wrong = sum(number.stale and not _is_old(own, number.analysis) for number in prose.numbers)
    for number in (number for number in prose.numbers if number.stale):
        marker = number.marker
        found = f"It says {marker.written}, but the records give {number.computed} ({_tidy(marker.query)})."
        if _is_old(own, number.analysis):
            yield _old_figure(path, marker.line, found)
            continue
        yield Finding(
            headline=f"{path.name} has {counted(wrong, 'number')} that the records contradict",
            found=found,
            why=_WHY,
            advice=_advice(own, _REFRESH),
            impact=Impact.NONE,
            path=path,
            line=marker.line,
            runs=_runs(own, number.selection) if own and number.analysis is own else (),
        )
    yield from _problem_findings(path, prose, is_block=False)


def block_findings(path: Path, prose: Prose, own: RoundAnalysis | None) -> Iterator[Finding]:
    wrong = sum(block.stale and not _is_old(own, block.analysis) for block in prose.blocks)
    for block in (block for block in prose.blocks if block.stale):
        name, line = _tidy(block.marker.query), block.marker.line
        found = " ".join((f"The block '{name}' no longer matches the records.", *block.differences[:3]))
        if _is_old(own, block.analysis):
            yield _old_figure(path, line, found)
            continue
        yield Finding(
            headline=f"{path.name} has {counted(wrong, 'block')} out of date",
            found=found,
            why=_WHY,
            advice=_advice(own, "Run `graphbench refresh`."),
            impact=Impact.NONE,
            path=path,
            line=line,
        )
    yield from _problem_findings(path, prose, is_block=True)


def _is_old(own: RoundAnalysis | None, quoted: RoundAnalysis) -> bool:
    """Seals guard the text and the runs, so only the reading of them can have changed."""
    return own is not None and own.has_old_seal and quoted.stored.frozen


def _old_figure(path: Path, line: int, found: str) -> Finding:
    return Finding(
        headline=f"{path.name} has figures from an earlier version of graphbench",
        found=found,
        why="That version froze the round, and this one reads the same runs differently.",
        advice="Nothing needs doing: the site shows both values.",
        impact=Impact.NONE,
        path=path,
        line=line,
        severity="caveat",
        blocks_freeze=True,  # so that an explanation in CORRECTIONS.md is still shown
    )


def _problem_findings(path: Path, prose: Prose, *, is_block: bool) -> Iterator[Finding]:
    problems = [problem for problem in prose.problems if problem.is_block == is_block]
    for problem in problems:
        yield Finding(
            headline=f"{path.name} has {counted(len(problems), 'marker')} with a mistake",
            found=f"{as_sentence(problem.cause)} {problem.remedy}".strip(),
            advice="Fix the marker. Until then, the value written there is not checked.",
            impact=Impact.NONE,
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
    if not (rows := closest_reading(pasted, own, rows)):
        return
    facts = [f"For {row.label}, {'; '.join(row.differences)}." for row in rows]
    if any(row.claims_other_runs for row in rows) or _SUPERSEDED.search(pasted.context):
        yield Finding(
            headline=f"A table in {path.name} cannot be checked",
            found=f"It seems to describe runs that the round no longer holds. {facts[0]}",
            why="Readers have to take it on trust.",
            advice="Keep replaced runs in a round of their own.",
            impact=Impact.NONE,
            path=path,
            line=pasted.header.line,
            severity="caveat",
        )
    elif own.has_old_seal:
        yield from (_old_figure(path, row.line, fact) for row, fact in zip(rows, facts, strict=True))
    else:
        for row, fact in zip(rows, facts, strict=True):
            yield Finding(
                headline=f"A table in {path.name} disagrees with the records in {counted(len(rows), 'row')}",
                found=fact,
                why=_WHY,
                advice=_advice(own, "Replace it with a `table` block, which `graphbench refresh` updates."),
                impact=Impact.NONE,
                path=path,
                line=row.line,
                runs=() if row.selection is None else _runs(own, row.selection),
            )


def _tidy(query: str) -> str:
    return " ".join(query.split())


def _advice(own: RoundAnalysis | None, if_living: str) -> str:
    return "The round is frozen, so explain it in CORRECTIONS.md." if own and own.stored.frozen else if_living


def _runs(analysis: RoundAnalysis, selection: Selection) -> tuple[str, ...]:
    if not set(selection) <= set(analysis.runs.columns):
        return ()
    return tuple(select(analysis.runs, selection)["run"].tolist())
