"""How the results moved between two rounds."""

from graphbench.analysis.comparing.comparison import Comparison
from graphbench.analysis.comparing.moves import Move
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import counted, joined
from graphbench.report.comparison import move_texts
from graphbench.site.addresses import Clicked
from graphbench.site.charts.subject import capitalised, token_note
from graphbench.site.pages.sheets import MOST_ROWS, Cell, Sheet, key_cell
from graphbench.site.publication import Publication

_HEADLINES = {
    "pass_rate": "the pass rate",
    "mean_score": "the score",
    "cost_per_success_usd": "the cost of a pass",
    "median_wall_seconds": "time",
    "graph_call_rate": "use of the graph tools",
    "treatment_call_rate": "use of the arm's own tools",
    "median_total_tokens": "uncached tokens",
}


def moved(comparison: Comparison) -> str:
    """The clear changes as a sentence or two."""
    if not comparison.moves:
        return "The two rounds have no results that can be compared."
    has_several = len({move.provider for move in comparison.moves}) > 1
    clear: dict[tuple[str, str], list[str]] = {}
    for metric, label in _HEADLINES.items():
        for move in comparison.moves:
            if move.metric == metric and move.is_conclusive:
                way = "rose" if (move.after or 0) > (move.before or 0) else "fell"
                clear.setdefault((label, way), []).append(
                    f"“{move.arm}”" + f" with {move.provider}" * has_several
                )
    tasks = f"the {counted(len(comparison.tasks), 'task')} in common"
    if not clear:
        return f"No clear change in quality, cost or time on {tasks}."
    changes = [f"{label} {way} for {joined(whom, most=3)}" for (label, way), whom in clear.items()]
    return f"On {tasks}, {'; '.join(changes)}."


def move_sheets(
    publication: Publication, before: RoundAnalysis, after: RoundAnalysis, comparison: Comparison
) -> dict[str, Sheet]:
    """By metric."""

    def row(move: Move) -> list[Cell]:
        *texts, change = move_texts(move, grouped=True)
        what = f"{capitalised(move.label)} of {move.arm}, with {move.provider}, on the tasks of both rounds"
        sides = [
            Cell(
                text,
                None
                if value is None
                else publication.runs(side, move.selection, Clicked(text, what, move.metric)),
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
                "gb-right gb-clear" if move.is_conclusive else "gb-right",
            ),
        ]

    by_metric: dict[str, list[Move]] = {}
    for move in comparison.moves:
        by_metric.setdefault(move.metric, []).append(move)
    headings = ("agent", "arm", "tasks", before.stored.name, after.stored.name, "change")
    sheets = {}
    for metric, moves in by_metric.items():
        note = token_note(after.metric(metric))
        if len(moves) > MOST_ROWS:
            note += f" These are the first {MOST_ROWS} rows: `graphbench compare` gives all {len(moves):,}."
        rows = list(map(row, moves[:MOST_ROWS]))
        sheets[metric] = Sheet(capitalised(moves[0].label), headings, 2, rows, note.strip())
    return sheets
