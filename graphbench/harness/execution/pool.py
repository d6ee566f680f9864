"""Where runs are done: by default, in threads of this process."""

from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Protocol

from graphbench.harness.execution.job import A, R, Work
from graphbench.harness.planning.inputs import SweepInputs


class Pool(Protocol):
    size: int
    """How many runs go at once."""

    def on_each_machine(self, work: Work[A, R], argument: A) -> list[R]: ...

    def call(self, work: Work[A, R], argument: A) -> Future[R]:
        """`work` is a module's own function, so that a cluster's worker can import it."""

    def interrupt(self) -> None:
        """Cut the running agents short. Their futures still finish."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, inputs: SweepInputs, size: int) -> None:
        self.size = size
        self._inputs = inputs
        self._threads = ThreadPoolExecutor(size)
        self._stop = Event()

    def on_each_machine(self, work: Work[A, R], argument: A) -> list[R]:
        return [work(argument, self._inputs, self._stop.is_set)]

    def call(self, work: Work[A, R], argument: A) -> Future[R]:
        return self._threads.submit(work, argument, self._inputs, self._stop.is_set)

    def interrupt(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self.interrupt()
        self._threads.shutdown()


def open_pool(inputs: SweepInputs, *, jobs: int | None = None, scheduler: str | None = None) -> Pool:
    if scheduler is None:
        return LocalPool(inputs, jobs or 1)
    from graphbench.harness.execution.cluster import ClusterPool

    return ClusterPool(inputs, scheduler, jobs)
