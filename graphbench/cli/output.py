"""Printing results and problems. Results go to stdout, and everything else to stderr."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from graphbench.model.errors import GraphbenchError

F = TypeVar("F", bound=Callable[..., Any])

_SHOWN = 50


def format_option(*formats: str) -> Callable[[F], F]:
    return click.option(
        "--format", "style", type=click.Choice(formats), default=formats[0], show_default=True
    )


def note(message: str) -> None:
    from graphbench.report.text import one_line

    click.echo(one_line(message), err=True)


def exit_on_problems(problems: Sequence[GraphbenchError]) -> None:
    """Name the evidence that could not be read, and exit 1 if there is any."""
    for problem in problems[:_SHOWN]:
        note(f"error: {problem}")
    if len(problems) > _SHOWN:
        note(f"error: and {len(problems) - _SHOWN:,} more, which `graphbench check` lists")
    if problems:
        raise click.exceptions.Exit(1)
