"""Printing results and problems. Results go to stdout, and everything else to stderr."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from graphbench.model.errors import GraphbenchError

if TYPE_CHECKING:
    from graphbench.analysis.round_data import RoundData

F = TypeVar("F", bound=Callable[..., Any])

_SHOWN = 50


def format_option(*formats: str) -> Callable[[F], F]:
    return click.option(
        "--format", "style", type=click.Choice(formats), default=formats[0], show_default=True
    )


def note(message: str) -> None:
    from graphbench.report.text import one_line

    click.echo(one_line(message), err=True)


def note_missing_settings(data: "RoundData", *, needs_baseline: bool = True) -> None:
    """Say why a result may be all zeros, or empty."""
    from graphbench.analysis.round_data import NAME_THE_TOOLS

    if data.unrecognised_tools:
        note(f"{data.unrecognised_tools} {NAME_THE_TOOLS}")
    plan = data.stored.plan
    if needs_baseline and plan.baseline is None and len(plan.arms) > 1:
        note("No arm is the baseline, so there are no ratios or effects. Set `baseline` in round.yaml.")


def exit_on_problems(problems: Sequence[GraphbenchError]) -> None:
    """Name the data that could not be read, and exit 1 if there is any."""
    for problem in problems[:_SHOWN]:
        note(f"error: {problem}")
    if len(problems) > _SHOWN:
        note(f"error: and {len(problems) - _SHOWN:,} more, which `graphbench check` lists")
    if problems:
        raise click.exceptions.Exit(1)
