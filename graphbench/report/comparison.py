"""A comparison of two rounds, in words, Markdown and JSON."""

from dataclasses import asdict
from typing import Any

from graphbench.analysis.comparing.comparison import Comparison
from graphbench.analysis.comparing.moves import Move
from graphbench.analysis.measuring.intervals import interval_values, level_text
from graphbench.analysis.measuring.units import UNKNOWN, Unit, format_value
from graphbench.model.words import counted, joined
from graphbench.report.effects import with_interval
from graphbench.report.text import escape_markdown, markdown_table

_PLAIN_SUBJECTS = {
    "providers": "agents",
    "provider settings": "agent settings",
    "corpus": "repository or commit",
    "seeds": "number of repeats",
}


def subject_text(subject: str) -> str:
    """What changed, in a reader's words. The JSON keeps the names of round.yaml."""
    return _PLAIN_SUBJECTS.get(subject, subject)


def summary_sentence(comparison: Comparison) -> str:
    """How many things changed, and so whether a difference in the results can be traced to one."""
    variables = [subject_text(subject) for subject in comparison.variables]
    if not comparison.shares_a_provider:
        return "The rounds have no agent in common, so their results cannot be compared."
    if not variables:
        return (
            "Nothing recorded changed that can affect results on the tasks in common, "
            "so any difference is chance or has a cause that was not recorded."
        )
    if len(variables) == 1:
        return (
            f"One recorded thing changed that can affect results: the {variables[0]}. "
            "Unrecorded changes cannot be ruled out."
        )
    return (
        f"Several things changed at once ({joined(variables)}), "
        "so a difference in the results cannot be traced to one of them."
    )


def moved_sentence(comparison: Comparison) -> str:
    """The clear changes."""
    if not comparison.moves:
        return "The two rounds have no results that can be compared."
    has_several = len({move.provider for move in comparison.moves}) > 1
    clear: dict[str, list[str]] = {}
    for move in comparison.moves:
        if move.is_clear:
            way = "rose" if move.has_risen else "fell"
            whom = f"“{move.arm}”" + f" with {move.provider}" * has_several
            clear.setdefault(f"the {move.metric.label} {way}", []).append(whom)
    tasks = f"the {counted(len(comparison.tasks), 'task')} in common"
    changes = "; ".join(f"{change} for {joined(whom, most=3)}" for change, whom in clear.items())
    return f"On {tasks}, {changes}." if clear else f"No clear change in quality, cost or time on {tasks}."


def move_texts(move: Move, *, grouped: bool = False) -> tuple[str, str, str]:
    """Before, after, and the change with its interval."""
    unit = Unit.SHARE if move.metric.unit is Unit.RATE else move.metric.unit
    before, after = (
        UNKNOWN if without_success else format_value(value, unit, grouped=grouped)
        for value, without_success in zip((move.before, move.after), move.without_success, strict=True)
    )
    return before, after, with_interval(move.estimate, Unit.POINTS if move.metric.is_fraction else Unit.RATIO)


def comparison_markdown(comparison: Comparison) -> str:
    old, new = comparison.before.name, comparison.after.name
    changes = "".join(
        f"- **{subject_text(change.subject)}**: {escape_markdown('; '.join(change.details))}\n"
        for change in comparison.changes
    )
    rows = [
        (move.provider, move.arm, move.metric.name, str(len(move.tasks)), *move_texts(move))
        for move in comparison.moves
    ]
    moved = f"change ({level_text(comparison.level)} interval)"
    moves = markdown_table(("provider", "arm", "metric", "tasks", old, new, moved), rows, right=range(3, 7))
    blocks = (
        f"# {escape_markdown(old)} to {escape_markdown(new)}\n",
        f"{summary_sentence(comparison)}\n",
        changes,
        f"## On the {counted(len(comparison.tasks), 'task')} in common\n",
        moves if rows else "No provider, arm and task has runs in both rounds.\n",
    )
    return "\n".join(filter(None, blocks))


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "before": comparison.before.name,
        "after": comparison.after.name,
        "single_variable": comparison.shares_a_provider and len(comparison.variables) == 1,
        "changes": [asdict(change) for change in comparison.changes],
        "tasks": comparison.tasks,
        "metrics": [_move_data(move) for move in comparison.moves],
    }


def _move_data(move: Move) -> dict[str, Any]:
    fields = {name: getattr(move, name) for name in ("provider", "arm", "metric", "tasks", "before", "after")}
    change = interval_values("difference" if move.metric.is_fraction else "ratio", move.estimate)
    return fields | {"metric": move.metric.name, "tasks": len(move.tasks)} | change
