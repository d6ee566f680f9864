"""Reading on a second core the transcripts that the tables will ask for."""

import contextlib
from collections.abc import Iterator

from graphbench.model.errors import GraphbenchError
from graphbench.site.worker import Worker
from graphbench.store.cache import context, file_inputs
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import Digest, read_digest
from graphbench.store.stored_round import StoredRound


@contextlib.contextmanager
def reading_ahead(stored: StoredRound) -> Iterator[None]:
    """Once the block has ended, the cache holds those of the runs that called a server."""
    names = stored.tool_names

    def read(run: StoredRun) -> Digest | None:
        try:
            return read_digest(run, names)
        except GraphbenchError:
            return None  # the table that needs it reads it again, and names it

    runs = {
        run.transcript_path: run
        for run in stored.runs
        if run.transcript_path and any(map(names.server_tool, run.record.tool_calls or ()))
    }
    inputs = [file_inputs(path, run.record.dialect, names) for path, run in runs.items()]
    worker = Worker(read, list(runs.values()))
    try:
        yield
        for path, state, digest in zip(runs, inputs, worker.finish(), strict=True):
            if digest is not None:
                context().caches[Digest].put(path, state, digest)
    finally:
        worker.stop()
