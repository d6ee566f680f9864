"""Whether the numbers and tables in the write-up match the records."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphbench.analysis.measuring.metrics import select
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Subject, as_sentence, document_check
from graphbench.documents.document import Document
from graphbench.documents.markers import find_markers
from graphbench.documents.pasted import PastedTable, pasted_tables
from graphbench.markers.blocks import Block
from graphbench.markers.pasted import closest_reading, wrong_rows
from graphbench.markers.prose import Number, Prose
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import Selection
from graphbench.model.words import counted

_WHY = "Readers would quote a figure that the runs do not support."
_FROZEN = "The round is frozen, so explain it in CORRECTIONS.md."
_USE_A_BLOCK = "Replace it with a `table` block, which `graphbench refresh` updates."
_REFRESH = "Run `graphbench refresh`, and check that the sentence still holds."
_SUPERSEDED = re.compile(
    r"^before\b|\bbefore (?:the|a|we) |\bpre[- ]fix|\bprior to\b|\bsuperseded\b", re.IGNORECASE | re.MULTILINE
)


@document_check("error", "A marked number does not match the records, or its marker has a mistake.")
def stale_number(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from marker_findings(path, subject.prose(document), subject.analysis, of_blocks=False)


@document_check(
    "error", "A marked block, or a pasted table with a computed table's columns, does not match the records."
)
def stale_table(subject: Subject) -> Iterator[Finding]:
    for path, document in subject.documents.items():
        yield from marker_findings(path, subject.prose(document), subject.analysis, of_blocks=True)
    if subject.analysis is not None:
        for path, document in subject.claims.items():
            for pasted in pasted_tables(find_markers(document).authored):
                yield from _pasted_findings(path, document, pasted, subject, subject.analysis)


def marker_findings(
    path: Path, prose: Prose, own: RoundAnalysis | None, *, of_blocks: bool
) -> Iterator[Finding]:
    marked: Sequence[Number | Block] = prose.blocks if of_blocks else prose.numbers
    wrong = sum(one.stale and not _is_old(own, one.analysis) for one in marked)
    for one in (one for one in marked if one.stale):
        query, line = " ".join(one.marker.query.split()), one.marker.line
        if isinstance(one, Number):
            found = f"It says {one.marker.written}, but the records give {one.computed} ({query})."
            has, advice = f"{counted(wrong, 'number')} that the records contradict", _REFRESH
        else:
            found = " ".join((f"The block '{query}' no longer matches the records.", *one.differences[:3]))
            has, advice = f"{counted(wrong, 'block')} out of date", "Run `graphbench refresh`."
        if _is_old(own, one.analysis):
            yield _old_figure(path, line, found)
            continue
        yield Finding(
            headline=f"{path.name} has {has}",
            found=found,
            why=_WHY,
            advice=_FROZEN if own and own.stored.frozen else advice,
            impact=Impact.NONE,
            path=path,
            line=line,
            runs=_runs(own, one.selection) if isinstance(one, Number) and one.analysis is own else (),
        )
    problems = [problem for problem in prose.problems if problem.is_block == of_blocks]
    for problem in problems:
        yield Finding(
            headline=f"{path.name} has {counted(len(problems), 'marker')} with a mistake",
            found=f"{as_sentence(problem.cause)} {problem.remedy}".strip(),
            advice="Fix the marker. Until then, the value written there is not checked.",
            impact=Impact.NONE,
            path=path,
            line=problem.line,
        )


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


def _pasted_findings(
    path: Path, document: Document, pasted: PastedTable, subject: Subject, own: RoundAnalysis
) -> Iterator[Finding]:
    if not (rows := wrong_rows(pasted, own)):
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
                advice=_FROZEN if own.stored.frozen else _USE_A_BLOCK,
                impact=Impact.NONE,
                path=path,
                line=row.line,
                runs=_runs(own, row.selection),
            )


def _runs(analysis: RoundAnalysis, selection: Selection | None) -> tuple[str, ...]:
    if selection is None or not set(selection) <= set(analysis.runs.columns):
        return ()
    return tuple(select(analysis.runs, selection)["run"].tolist())
