"""Work without agents, spread over a pool."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from graphbench.harness.execution.job import A, R, Work
from graphbench.harness.execution.pool import Pool
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.programs import is_local
from graphbench.store.stored_round import StoredRound


def grading_inputs(stored: StoredRound, corpus: Snapshot) -> SweepInputs:
    """For a pool that runs no agent, and so no server or arm."""
    command = stored.config.judge.command if stored.config.judge else ()
    paths = {word: os.path.normpath(stored.path / word) for word in filter(is_local, command)}
    return SweepInputs(corpus, {}, stored.tool_names, paths, prices=stored.config.prices)


def in_order(pool: Pool, work: Work[A, R], arguments: Iterable[A]) -> Iterator[R]:
    """Each result in turn. An argument may hold a commit's files, so it is made only when there is room."""
    running: deque[Future[R]] = deque()
    for argument in arguments:
        running.append(pool.call(work, argument))
        while len(busy := [future for future in running if not future.done()]) >= pool.size:
            wait(busy, return_when=FIRST_COMPLETED)
        while running and running[0].done():
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
