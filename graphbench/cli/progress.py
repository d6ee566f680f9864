"""A sweep's progress: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from graphbench.harness.execution.spending import Spending
from graphbench.model.record import RunKey, RunRecord
from graphbench.model.words import counted, duration
from graphbench.report.text import one_line

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


def describe(record: RunRecord) -> str:
    """`fail, 1,200 tokens, 3 calls, 4.2 s (missing: a.py)`."""
    parts: list[str] = [record.outcome]
    if record.score not in (None, record.outcome == "pass"):
        parts.append(f"score {record.score:.2f}")
    if record.total_tokens is not None:
        parts.append(f"{record.total_tokens:,} tokens")
    if record.tool_calls is not None:
        parts.append(counted(sum(record.tool_calls.values()), "call"))
    if record.cost_usd is not None:
        parts.append(f"${record.cost_usd:.4f}")
    if record.wall_seconds is not None:
        parts.append(f"{record.wall_seconds:.1f} s")
    reason = f" ({record.diagnostic})" if record.outcome != "pass" and record.diagnostic else ""
    return ", ".join(parts) + reason


class Progress:
    def __init__(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._done = 0
        self._look: int | None = None
        self._bar: Bar | None = None

    def began(self, runs: int, spending: Spending) -> None:
        self._total, self._spending, self._started = runs, spending, time.monotonic()
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.BarColumn(bar_width=20),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                transient=True,
            )
            self._task = self._bar.add_task("", total=runs)
            self._bar.start()

    def looks_after(self, runs: int | None) -> None:
        self._look = None if runs is None else self._done + runs

    def close(self) -> None:
        if self._bar:
            with suppress(OSError):
                self._bar.stop()

    @property
    def tally(self) -> str:
        """Outcomes and spend so far."""
        outcomes = ", ".join(f"{self._outcomes[name]} {name}" for name in ("pass", "fail", "error"))
        spending = self._spending
        cost = "cost not reported" if spending.cost_usd is None else f"${spending.cost_usd:.2f}"
        if spending.cost_usd is not None and spending.unpriced:
            cost += f" and {spending.unpriced} unpriced"
        if (budget := spending.budget) and budget.limit_usd is not None:
            cost += f"; ${budget.spent_usd:,.2f} of the ${budget.limit_usd:,.2f} budget"
        is_unknown = spending.uncounted and not spending.tokens
        tokens = "tokens not reported" if is_unknown else f"{spending.tokens:,} tokens in all"
        return f"{outcomes}; {tokens}, {cost}"

    def tell(self, message: str) -> None:
        with suppress(OSError):  # a closed terminal or a full log must not cost the runs under way
            if self._bar:
                self._bar.console.print(one_line(message), markup=False, highlight=False, emoji=False)
            else:
                click.echo(one_line(message), err=True)

    def finished(self, key: RunKey, record: RunRecord | None) -> None:
        self._done += 1
        if record is not None:
            self._outcomes[record.outcome] += 1
        status = self.tally
        if self._look and self._look > self._done:
            status += f"; next look in {counted(self._look - self._done, 'run')}"
        if (left := self._total - self._done) and self._outcomes:
            pace = (time.monotonic() - self._started) / self._outcomes.total()
            status += f"; {duration(pace * left)} left"
        line = f"{key}: {describe(record) if record else 'taken by another sweep'}"
        if self._bar:
            self._bar.update(self._task, completed=self._done, description=status)
            self.tell(line)
        elif self._total > 1 or record is None:
            self.tell(f"[{self._done}/{self._total}] {line} | {status}")
