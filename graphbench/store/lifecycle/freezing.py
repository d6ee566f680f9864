"""Sealing a round, and telling what has changed since."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import FORMAT
from graphbench.model.freeze import Freeze
from graphbench.store.cache import file_cached
from graphbench.store.files.editing import edit_lines
from graphbench.store.files.jsonfile import read_json
from graphbench.store.files.listing import Lister, normal_name
from graphbench.store.files.reading import file_hash, hash_if_readable, read_bytes, read_text
from graphbench.store.files.validation import validated
from graphbench.store.files.writing import write_atomic, write_json
from graphbench.store.layout import FREEZE_FILE, SWEEPS_FOLDER
from graphbench.store.lifecycle.provenance import harness_provenance, is_this_version
from graphbench.store.lifecycle.status import freezing_edits
from graphbench.store.stored_round import StoredRound

Change = Literal["changed", "added", "removed"]

CORRECTIONS_FILE = "CORRECTIONS.md"

_UNSEALED = (FREEZE_FILE, CORRECTIONS_FILE.lower())


def evidence_files(stored: StoredRound) -> Iterator[Path]:
    """The round's evidence and its sweeps."""
    lister = Lister(stored.study_path)  # what it cannot list is among the round's problems already
    yield from lister.files(stored.path)
    yield from lister.files(stored.runs_path / SWEEPS_FOLDER)


def round_files(stored: StoredRound) -> dict[str, Path]:
    """The same, by the names that freeze.json gives them."""
    depth = len(stored.path.parts)
    return dict(sorted((normal_name("/".join(path.parts[depth:])), path) for path in evidence_files(stored)))


def freeze_round(stored: StoredRound) -> Freeze:
    """Write freeze.json. Whether the round is fit for it is the caller's business."""
    files = _sealed_files(stored)
    hashes = {name: file_hash(path) for name, path in files.items()}  # may fail, so before any write
    readme = stored.document("README")
    before = read_bytes(readme, limits.MARKDOWN_BYTES) if readme else b""
    edits = list(freezing_edits(read_text(readme))) if readme else []
    if readme and edits:
        edit_lines(readme, edits)
    hashes |= {name: file_hash(path) for name, path in files.items() if path == readme}
    harness = harness_provenance()
    freeze = Freeze(
        format=FORMAT,
        harness_version=harness.version,
        harness_commit=harness.commit,
        harness_dirty=harness.dirty,
        files=hashes,
    )
    try:
        write_json(stored.path / FREEZE_FILE, freeze.model_dump())
    except GraphbenchError:
        if readme and edits:
            write_atomic(readme.resolve(), before)
        raise
    return freeze


@file_cached
def read_freeze(path: Path) -> Freeze:
    return validated(Freeze, read_json(path), path, remedy="Restore the file from version control.")


def sealed_by_another_version(stored: StoredRound) -> bool:
    try:
        freeze = read_freeze(stored.freeze_path) if stored.freeze_path else None
    except GraphbenchError:
        return False
    return freeze is not None and not is_this_version(freeze.harness_version, freeze.harness_commit)


def changes_since(freeze: Freeze, stored: StoredRound) -> Iterator[tuple[Path, Change]]:
    files = _sealed_files(stored)
    for name in sorted(files.keys() | freeze.files.keys()):
        if name not in files:
            yield stored.path / name.lstrip("/"), "removed"
        elif name not in freeze.files:
            yield files[name], "added"
        elif hash_if_readable(files[name]) != freeze.files[name]:  # it could be read when it was sealed
            yield files[name], "changed"


def _sealed_files(stored: StoredRound) -> dict[str, Path]:
    files = {name: path for name, path in round_files(stored).items() if name.lower() not in _UNSEALED}
    for run in (run for run in stored.all_runs if run.reused):
        for path in filter(None, (run.path, run.transcript_path, run.diff_path)):
            name = Path("..", path.relative_to(stored.path.parent))
            files[normal_name(name.as_posix())] = stored.path / name
    return files
