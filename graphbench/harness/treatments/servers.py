"""Making an MCP server ready for a run, and running its `setup` once for each state of the corpus."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from graphbench.harness.planning.clones import cache_folder
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.programs import Places, Program, fill_variables, is_local, resolve
from graphbench.harness.processes.scope import ProcessScope, process_scope
from graphbench.harness.treatments.indexes import LOCK, note_use, prune
from graphbench.harness.treatments.setup_commands import SetupError, run_setup
from graphbench.model import hashes
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Server
from graphbench.store.runs.writer import try_lock

_LOCK_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Endpoint:
    """A streamable HTTP server."""

    url: str
    headers: dict[str, str]

    def as_server(self) -> dict[str, object]:
        return {"url": self.url, "headers": self.headers}


def ready_server(
    server: Server, inputs: SweepInputs, scope: ProcessScope, workspace: Path, corpus_state: str
) -> tuple[Program | Endpoint, float | None]:
    """How to reach it, and the seconds that its `setup` took, now or earlier."""
    places, seconds = Places(workspace, inputs.local_paths, cache_of(server, inputs, corpus_state)), None
    if places.cache:
        try:
            seconds = _fill_cache(server, places, inputs, scope)
        except OSError as error:
            raise GraphbenchError(
                f"its cache cannot be written ({error})",
                remedy="Free some space, or set XDG_CACHE_HOME to another folder.",
            ) from error
    if not server.url:
        return resolve(server.command, server.env, places), seconds
    # A key that was pasted or read from a file often ends in a line break, which no header may hold.
    headers = {name: fill_variables(value).strip() for name, value in server.headers.items()}
    return Endpoint(fill_variables(server.url).strip(), headers), seconds


def cache_of(server: Server, inputs: SweepInputs, corpus_state: str) -> Path | None:
    """Outside the study and the temporary folder, so that it is never published and outlasts a restart."""
    if not server.setup and not any("{cache}" in word for word in (*server.command, *server.env.values())):
        return None
    scripts = [Path(inputs.local_paths.get(word, word)) for word in server.setup if is_local(word)]
    key = hashes.fingerprint(
        {
            "corpus": corpus_state,
            "server": server.model_dump(mode="json", exclude_defaults=True),
            "scripts": [hashes.content_hash(path.read_bytes()) for path in scripts if path.is_file()],
        }
    )
    name = f"{server.name}-{hashes.fingerprint(inputs.round_path)[:12]}-{key[:20]}"
    return cache_folder() / "servers" / name / "cache"


def _fill_cache(server: Server, places: Places, inputs: SweepInputs, scope: ProcessScope) -> float | None:
    assert places.cache is not None
    entry = places.cache.parent
    done = entry / "seconds.json"
    entry.mkdir(parents=True, exist_ok=True)
    with open(entry / LOCK, "w") as lock:
        while not try_lock(lock.fileno()):
            if scope.should_stop():
                raise SetupError("interrupted", interrupted=True)
            time.sleep(_LOCK_POLL_SECONDS)
        entry.mkdir(exist_ok=True)  # it may have been pruned during the wait
        note_use(entry, inputs.round_path, scope.folder)
        if not (done.exists() and places.cache.is_dir()):
            done.unlink(missing_ok=True)
            shutil.rmtree(places.cache, ignore_errors=True)  # what a killed setup left
            places.cache.mkdir(exist_ok=True)
            partial = done.with_suffix(".partial")
            partial.write_text(json.dumps(_set_up(server, places, inputs, scope) if server.setup else None))
            partial.replace(done)
            prune(entry, keep=inputs.corpus_states)
        seconds: float | None = json.loads(done.read_text())
    return seconds


def _set_up(server: Server, places: Places, inputs: SweepInputs, scope: ProcessScope) -> float:
    # On a copy, or what it leaves in the workspace would help one run and not the others.
    with process_scope(scope.should_stop) as own:
        copy = Path(shutil.copytree(places.workspace, own.folder / "workspace", symlinks=True))
        return run_setup(
            server.setup, server.env, Places(copy, places.local_paths, places.cache), inputs, own
        )
