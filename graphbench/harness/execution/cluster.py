"""Runs on a Dask cluster. Workers get all that they need over the wire, and only the driver writes."""

import dataclasses
import logging
import os
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from graphbench.harness.execution.job import A, Job, R, Work
from graphbench.harness.planning.corpus import File, Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop, process_scope
from graphbench.model.errors import GraphbenchError
from graphbench.store.lifecycle.provenance import harness_provenance

_CONNECT_SECONDS = 30
_STOP_POLL_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class _Parcel:
    inputs: SweepInputs
    """Its `local_paths` are relative to `files`."""
    files: Snapshot
    stop_event: str


class ClusterPool:
    def __init__(self, inputs: SweepInputs, address: str, jobs: int | None) -> None:
        if find_spec("distributed") is None:
            raise GraphbenchError(
                "--scheduler needs Dask", remedy="Install it with: pip install 'mkdocs-graphbench[cluster]'"
            )
        import distributed

        dask: Any = distributed  # only partly typed
        # Dask logs a lost connection with tracebacks. We meet the same failure and name it.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        parcel = _pack(inputs)
        self._running: set[Any] = set()
        self._interrupted = False
        with _reaching(f"the scheduler at {address} cannot be reached"):
            # Before the client, which would take a minute to close after a malformed address.
            dask.comm.get_address_host(address)
            self._client = dask.Client(address, set_as_default=False)
        try:
            with _reaching(f"no worker joined the scheduler at {address}"):
                self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except GraphbenchError:
            self._client.close()
            raise
        self._threads: dict[str, int] = self._client.nthreads()
        self.size = jobs or sum(self._threads.values())
        self._stop = dask.Event(parcel.stop_event, client=self._client)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task and not `scatter`: the scheduler can then send it again after losing a worker.
            self._parcel = self._client.submit(_unchanged, parcel, pure=False)

    def on_each_machine(self, work: Work[A, R], argument: A) -> list[R]:
        with _reaching("the workers cannot be inspected"):
            _refuse_other_versions(self._client.run(_version))
            futures = [
                self._submit(work, argument, workers=[worker], allow_other_workers=True)
                for worker in self._threads
            ]
            return list(self._client.gather(futures))

    def call(self, work: Work[A, R], argument: A) -> Future[R]:
        result: Future[R] = Future()

        def deliver(remote: Any) -> None:
            try:
                with _reaching(
                    f"the cluster lost the run {argument.key}"
                    if isinstance(argument, Job)
                    else "the cluster lost a task"
                ):
                    result.set_result(remote.result())
            except Exception as error:  # for the driver's thread to raise
                result.set_exception(error)
            self._running.discard(remote)

        with _reaching("the scheduler is gone"):
            remote = self._submit(work, argument)
        self._running.add(remote)  # Dask forgets a task whose future is dropped
        remote.add_done_callback(deliver)
        return result

    def _submit(self, work: Callable[..., Any], argument: object, **placing: Any) -> Any:
        return self._client.submit(_on_worker, partial(work, argument), self._parcel, pure=False, **placing)

    def interrupt(self) -> None:
        if self._interrupted:
            return
        self._interrupted = True
        with suppress(Exception):  # without a scheduler, the futures fail by themselves
            self._stop.set()
            if not self._client.nthreads():
                self._client.cancel(list(self._running))

    def close(self) -> None:
        if self._running:
            self.interrupt()
        self._client.close()


@contextmanager
def _reaching(failure: str) -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (OSError, ValueError, RuntimeError, ImportError, CancelledError, KilledWorker) as error:
        raise GraphbenchError(
            f"{failure} ({error or type(error).__name__})",
            remedy="Check the cluster, and that each worker has graphbench; the same command then resumes.",
        ) from error


def _version() -> str | None:
    return harness_provenance().version


def _refuse_other_versions(versions: Mapping[str, str | None]) -> None:
    for worker, version in versions.items():
        if version != _version():
            raise GraphbenchError(
                f"the worker {worker} has graphbench {version}, and this is {_version()}",
                remedy="Install one version everywhere.",
            )


def _pack(inputs: SweepInputs) -> _Parcel:
    """Take along the files and folders that round.yaml names with `./`, in their places among each other."""
    paths = {argument: Path(path) for argument, path in inputs.local_paths.items()}
    root = os.path.commonpath([path.parent for path in paths.values()] or [Path("/")])
    try:
        files = {
            str(file.relative_to(root)): File(
                "program" if os.access(file, os.X_OK) else "file", file.read_bytes()
            )
            for path in paths.values()
            for file in (path, *path.rglob("*"))
            if file.is_file()
            and (file == path or not any(map(file.resolve().is_relative_to, inputs.answers)))
        }
    except OSError as error:
        raise GraphbenchError(f"a file for the workers cannot be read ({error})") from error
    relative = {argument: str(path.relative_to(root)) for argument, path in paths.items()}
    inputs = dataclasses.replace(inputs, local_paths=relative)
    return _Parcel(inputs, Snapshot(files), f"graphbench-stop-{uuid.uuid4().hex}")


def _unchanged(parcel: _Parcel) -> _Parcel:
    return parcel


def _on_worker(work: Callable[[SweepInputs, ShouldStop], Any], parcel: _Parcel) -> Any:
    import distributed

    dask: Any = distributed
    event = dask.Event(parcel.stop_event, client=dask.get_client())
    next_poll = 0.0

    def should_stop() -> bool:
        nonlocal next_poll
        if time.monotonic() < next_poll:
            return False
        next_poll = time.monotonic() + _STOP_POLL_SECONDS
        return bool(event.is_set())

    with process_scope(should_stop) as scope:
        parcel.files.write(scope.folder)
        paths = {argument: str(scope.folder / path) for argument, path in parcel.inputs.local_paths.items()}
        return work(dataclasses.replace(parcel.inputs, local_paths=paths), should_stop)
