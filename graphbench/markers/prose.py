"""A document's marked numbers and blocks, computed again."""

from dataclasses import dataclass, field
from functools import partial

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.documents.document import Document
from graphbench.documents.markers import MarkerProblem, NumberMarker, find_markers
from graphbench.markers.blocks import Block, evaluate_block
from graphbench.markers.quantities import answer
from graphbench.markers.query import RecordFindings, parse_query
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Selection
from graphbench.store.cache import remembered


@dataclass(frozen=True, eq=False)
class Number:
    marker: NumberMarker
    analysis: RoundAnalysis
    """The round that it quotes."""
    selection: Selection
    computed: str
    """What is written, if that is right to its own digits; else what should be."""

    @property
    def stale(self) -> bool:
        return self.computed != self.marker.written


@dataclass
class Prose:
    numbers: list[Number] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    problems: list[MarkerProblem] = field(default_factory=list)


@remembered  # The checks and the site ask for the same documents.
def evaluate(
    study: StudyAnalysis, document: Document, analysis: RoundAnalysis | None, findings: RecordFindings
) -> Prose:
    """`analysis` is the round that holds the document, if any. A bad marker raises nothing."""
    ask = partial(parse_query, study=study, own=analysis, findings=findings)
    sealed = analysis is not None and analysis.stored.freeze_path is not None
    markers = find_markers(document)
    prose = Prose(problems=list(markers.problems))
    for number in markers.numbers:
        try:
            figure, selection = answer(query := ask(number.query))
            prose.numbers.append(Number(number, query.analysis, selection, figure.corrected(number.written)))
        except GraphbenchError as error:
            prose.problems.append(MarkerProblem(number.line, error.cause, error.remedy))
    for block in markers.blocks:
        try:
            prose.blocks.append(evaluate_block(block, ask(block.query), sealed=sealed))
        except GraphbenchError as error:
            prose.problems.append(MarkerProblem(block.line, error.cause, error.remedy, is_block=True))
    prose.problems.sort(key=lambda problem: problem.line)
    return prose
