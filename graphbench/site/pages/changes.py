"""How the results moved between two rounds."""

from graphbench.analysis.comparing.comparison import Comparison, compare
from graphbench.analysis.comparing.moves import Move
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.grouping import group_by
from graphbench.model.words import capitalised
from graphbench.report.comparison import move_texts
from graphbench.site.addresses import Clicked
from graphbench.site.charts.subject import token_note
from graphbench.site.pages.tables import MOST_ROWS, Cell, PageTable, key_cell
from graphbench.site.publication import Publication
from graphbench.store.cache import remembered


@remembered
def changes_to(after: RoundAnalysis, before: RoundAnalysis) -> Comparison:
    return compare(before, after)


def move_tables(
    publication: Publication, before: RoundAnalysis, after: RoundAnalysis
) -> dict[str, PageTable]:
    """By metric."""

    def row(move: Move) -> list[Cell]:
        *texts, change = move_texts(move, grouped=True)
        label = capitalised(move.metric.label)
        what = f"{label} of {move.arm}, with {move.provider}, on the tasks of both rounds"
        sides = [
            Cell(
                text,
                None
                if value is None
                else publication.runs(side, move.selection, Clicked(text, what, move.metric.name)),
                css="gb-right",
            )
            for side, value, text in zip((before, after), (move.before, move.after), texts, strict=True)
        ]
        value, _, interval = change.partition(" (")
        return [
            Cell(move.provider),
            key_cell(publication, after, "arm", move.arm),
            Cell(f"{len(move.tasks):,}", css="gb-right"),
            *sides,
            Cell(
                value,
                None,
                interval.removesuffix(")").replace(" pp", ""),
                "gb-right gb-clear" if move.is_clear else "gb-right",
            ),
        ]

    headings = ("agent", "arm", "tasks", before.stored.name, after.stored.name, "change")
    tables = {}
    for metric, moves in group_by(changes_to(after, before).moves, lambda move: move.metric.name).items():
        note = token_note(after.metric(metric))
        if len(moves) > MOST_ROWS:
            note += f" These are the first {MOST_ROWS} rows: `graphbench compare` gives all {len(moves):,}."
        rows = list(map(row, moves[:MOST_ROWS]))
        tables[metric] = PageTable(capitalised(moves[0].metric.label), headings, 2, rows, note.strip())
    return tables
