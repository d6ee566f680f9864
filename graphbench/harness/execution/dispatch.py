"""The loop that starts jobs, retries them and knows when to stop."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Protocol, TypeVar

from graphbench.harness.execution.faults import backoff_seconds
from graphbench.harness.execution.job import Attempt
from graphbench.harness.execution.pool import Pool
from graphbench.harness.execution.spending import Spending
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider

_TICK_SECONDS = 0.2
_OUTAGE_RUNS = 3
"""So many runs in a row that use up their retries are an outage, which need not burn the rest."""


class Attemptable(Protocol):
    is_probe: ClassVar[bool]

    @property
    def key(self) -> RunKey: ...

    @property
    def provider(self) -> Provider: ...

    def attempt(self, inputs: SweepInputs, should_stop: ShouldStop) -> Attempt: ...


J = TypeVar("J", bound=Attemptable, contravariant=True)


class Keeper(Protocol[J]):
    """What becomes of jobs: of the probes, or of the runs."""

    def take(self, job: J) -> bool:
        """Whether the job is ours to do."""

    def finish(self, job: J, attempt: Attempt) -> None:
        """Its last attempt."""

    def set_aside(self, job: J, attempt: Attempt) -> None:
        """Any other attempt."""


@dataclass
class Dispatcher:
    pool: Pool
    spending: Spending
    spacing_seconds: float
    tell: Callable[[str], None]
    interrupted: bool = False
    """Set from a signal handler."""
    stops: list[GraphbenchError] = field(default_factory=list)
    """Why no more jobs start."""
    _next_start: float = 0
    _retries: Counter[RunKey] = field(default_factory=Counter)
    _exhausted_in_a_row: int = 0

    def work_through(self, jobs: Iterable[J], keeper: Keeper[J]) -> None:
        """After a stop, the jobs under way still finish and are kept: they are paid for."""
        self._retries.clear()
        # Taken one at a time, since a job may carry all the files of its commit.
        later, waiting = iter(jobs), deque[J]()
        running: dict[Future[Attempt], J] = {}

        def has_next() -> bool:
            if not waiting and not self.stops and not self.interrupted:
                try:
                    waiting.extend(islice(later, 1))
                except GraphbenchError as error:
                    self.stops.append(error)
            return bool(waiting) and not self.stops and not self.interrupted

        while running or has_next():
            if self.interrupted:
                self.pool.interrupt()
            try:
                while has_next() and self._may_start(len(running)):
                    if keeper.take(job := waiting.popleft()):
                        running[self.pool.call(type(job).attempt, job)] = job
                        self._pause(self.spacing_seconds)
                for future in self._await(running):
                    job = running.pop(future)
                    if self._needs_retry(job, future.result(), keeper):
                        waiting.appendleft(job)
            except GraphbenchError as error:
                self.stops.append(error)

    def _may_start(self, running: int) -> bool:
        if self.stops or self.interrupted or running >= self.pool.size:
            return False
        if reason := self.spending.reason_to_stop(running):
            if running:
                return False
            raise reason
        return time.monotonic() >= self._next_start

    def _await(self, running: Iterable[Future[Attempt]]) -> set[Future[Attempt]]:
        pause = self._next_start - time.monotonic()
        if not running:
            time.sleep(max(0, min(pause, _TICK_SECONDS)))
            return set()
        return wait(running, pause if 0 < pause < _TICK_SECONDS else _TICK_SECONDS, FIRST_COMPLETED).done

    def _pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def _needs_retry(self, job: J, attempt: Attempt, keeper: Keeper[J]) -> bool:
        try:
            self.spending.add(attempt, is_probe=job.is_probe)
        except GraphbenchError as error:  # it is paid for, and is still to be stored
            self.stops.append(error)
        reason, retries = attempt.record.diagnostic, self._retries[job.key]
        if attempt.next_step == "record":
            self._exhausted_in_a_row = 0
            keeper.finish(job, attempt)
        elif attempt.next_step != "retry":
            keeper.set_aside(job, attempt)
            if attempt.next_step == "stop":
                remedy = "Once that is settled, run the same command to resume."
                raise GraphbenchError(f"{job.key.provider}: {reason}", remedy=remedy)
        elif retries < job.provider.retries:
            keeper.set_aside(job, attempt)
            self._retries[job.key] += 1
            seconds = backoff_seconds(job.provider, retries)
            self._pause(seconds)  # for every job, since they share the limit
            self.tell(f"{job.key}: retry {retries + 1} of {job.provider.retries} in {seconds:g} s ({reason})")
            return True
        else:
            keeper.finish(job, attempt)
            self._exhausted_in_a_row += 1
            if self._exhausted_in_a_row == _OUTAGE_RUNS:
                raise GraphbenchError(
                    f"{_OUTAGE_RUNS} runs in a row used up their retries ({reason})",
                    remedy="Resume later with --retry-errors, and perhaps fewer --jobs or more --spacing.",
                )
        return False
