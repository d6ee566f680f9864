"""The rule's values, for its page."""

from graphbench.analysis.deciding.criteria import CriterionResult, Group
from graphbench.analysis.deciding.verdict import Verdict
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.words import counted
from graphbench.report.verdict import alternatives, margin_text, value_text
from graphbench.site.addresses import Clicked
from graphbench.site.pages.tables import MOST_ROWS, SHOWN_ROWS, Cell, PageTable, heading, key_cell
from graphbench.site.publication import Publication

_MOST_ACROSS = 4


def alternatives_table(verdict: Verdict) -> PageTable:
    rows = [
        (
            Cell(one.description),
            Cell(one.verdict)
            if one.verdict == verdict.verdict
            else Cell(one.verdict, None, "differs", "gb-departs"),
        )
        for one in alternatives(verdict)
    ]
    return PageTable("The verdict under other choices", ("another choice", "verdict"), 1, rows)


def criterion_table(publication: Publication, analysis: RoundAnalysis, result: CriterionResult) -> PageTable:
    """A few providers stand side by side, where the rule splits by more than them."""
    groups, note = _extremes(result)
    dimensions: list[str] = [step.dimension for step in result.criterion.require]
    providers = list(dict.fromkeys(group.key.get("provider", "") for group in groups))
    across = "provider" in dimensions and len(dimensions) > 1 and len(providers) <= _MOST_ACROSS and not note
    down = [name for name in dimensions if not (across and name == "provider")]
    columns = providers if across else ["value"]
    grid: dict[tuple[str, ...], dict[str, Cell]] = {}
    for group in groups:
        cells = grid.setdefault(tuple(group.key[name] for name in down), {})
        cells[group.key["provider"] if across else "value"] = value_cell(publication, analysis, result, group)
    rows = [
        [key_cell(publication, analysis, *pair) for pair in zip(down, labels, strict=True)]
        + [cells.get(column, Cell("not planned", css="gb-quiet")) for column in columns]
        for labels, cells in grid.items()
    ]
    return PageTable(f"The values of {result.name}", [*map(heading, down), *columns], len(down), rows, note)


def value_cell(
    publication: Publication, analysis: RoundAnalysis, result: CriterionResult, group: Group
) -> Cell:
    text, criterion = value_text(result, group), result.criterion
    other = criterion.relative_to.as_dict() if criterion.relative_to else {}
    what = f"The criterion “{result.name}”" + (f", for {', '.join(group.key.values())}" if group.key else "")
    if criterion.metric not in analysis.metrics:  # an effect
        other = other or {"arm": analysis.stored.plan.baseline or ""}
    basis = (criterion.metric, other.get("arm", "")) if other.keys() <= {"arm"} else ()
    clicked = None if group.value is None else Clicked(text, what, *basis)
    # 5× misses 1.3× by 3.7, which is not 3.7 times.
    note = margin_text(result, group).replace("×", "")
    return Cell(
        text, publication.runs(analysis, group.selection, clicked), note, f"gb-group gb-{group.status}"
    )


def _extremes(result: CriterionResult) -> tuple[list[Group], str]:
    if len(result.groups) <= MOST_ROWS:
        return list(result.groups), ""
    ranked = sorted(result.groups, key=lambda group: (group.margin is not None, group.margin or 0))
    half = SHOWN_ROWS // 2
    note = f"Of {counted(len(ranked), 'value')}, these are the {half} worst or unknown, and the {half} best."
    return ranked[:half] + ranked[-half:], note
