"""The only way into `runs/`: claims on runs, and writes that a kill or a full disk cannot damage."""

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import fingerprint
from graphbench.model.record import RunKey, RunRecord
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic, write_json, writing
from graphbench.store.runs.records import read_record

ATTEMPTS_FOLDER = "_attempts"
_CLAIMS_FOLDER = ".claims"


@dataclass(frozen=True, kw_only=True)
class NewRun:
    record: RunRecord
    transcript: bytes
    readable: bool = True
    """Whether the transcript can be parsed. One that cannot is kept beside the record, and not read."""


class RunWriter:
    def __init__(self, round_path: Path, runs: Path) -> None:
        self.runs = runs
        self._round = round_path
        self._claims: dict[RunKey, int] = {}

    def claim(self, key: RunKey, *, replacing: str | None) -> bool:
        """Take a run, unless another sweep has it or has finished it.

        `replacing` is the nonce of the error that a retry means to replace. The system releases the lock of
        a killed sweep, so there is never a stale one to clear.
        """
        if key in self._claims:
            return True
        folder = self.runs / _CLAIMS_FOLDER
        with writing(folder):
            if not (folder / ".gitignore").exists():
                write_atomic(folder / ".gitignore", b"*\n")
            self._claims[key] = os.open(folder / fingerprint(key), os.O_RDWR | os.O_CREAT, 0o666)
            mine = _try_lock(self._claims[key])
        path = layout.record_path(self.runs, key)
        if mine and (not path.exists() or (read_record(path, key).nonce or "") == replacing):
            return True
        self.release(key)
        return False

    def release(self, key: RunKey) -> None:
        if key in self._claims:
            os.close(self._claims.pop(key))

    def release_all(self) -> None:
        for key in list(self._claims):
            self.release(key)

    def record(self, attempt: NewRun) -> None:
        """Make it the run's outcome. The record moves in last: until then, the run is still to do."""
        key = attempt.record.key
        record, transcript = layout.record_path(self.runs, key), layout.transcript_path(self.runs, key)
        new_record, new_transcript = (
            path.with_name(f".{path.name}.partial") for path in (record, transcript)
        )
        unreadable = transcript.with_name(f"_{transcript.name}")  # kept, but not as evidence
        with self._rescuing(attempt), writing(record):
            number, replaces = self._next_number(key), record.exists()
            _write(attempt, new_record, new_transcript, number + replaces)
            if replaces:
                old_record, old_transcript = self._attempt_paths(key, number)
                old_record.parent.mkdir(exist_ok=True)
                record.replace(old_record)
                for earlier in filter(Path.exists, (unreadable, transcript)):
                    earlier.replace(old_transcript)
            transcript.unlink(missing_ok=True)
            new_transcript.replace(transcript if attempt.readable else unreadable)
            new_record.replace(record)

    def set_aside(self, attempt: NewRun) -> None:
        """Keep an attempt that is not the run's outcome."""
        with self._rescuing(attempt):
            number = self._next_number(attempt.record.key)
            _write(attempt, *self._attempt_paths(attempt.record.key, number), number)

    def _attempt_paths(self, key: RunKey, number: int) -> tuple[Path, Path]:
        folder = layout.record_path(self.runs, key).with_name(ATTEMPTS_FOLDER)
        return folder / f"{key.seed}.{number}.json", folder / f"{key.seed}.{number}{layout.TRANSCRIPT_SUFFIX}"

    def _next_number(self, key: RunKey) -> int:
        folder = self._attempt_paths(key, 1)[0].parent
        names = os.listdir(folder) if folder.is_dir() else ()
        matches = (re.fullmatch(rf"{key.seed}\.(\d{{1,9}})\.json", name) for name in names)
        return 1 + max((int(match[1]) for match in matches if match), default=0)

    @contextlib.contextmanager
    def _rescuing(self, attempt: NewRun) -> Iterator[None]:
        """What was paid for and cannot go into the round is saved elsewhere."""
        try:
            if (self._round / layout.FREEZE_FILE).exists():
                raise GraphbenchError("the round was frozen during the sweep", path=self._round)
            yield
        except GraphbenchError as error:
            if folder := keep_elsewhere(attempt):
                error.remedy = f"{error.remedy} The run {attempt.record.name} is saved in {folder}.".strip()
            raise


def keep_elsewhere(attempt: NewRun) -> Path | None:
    """Save an attempt in a new temporary folder, laid out like `runs/`. None if that fails too."""
    key = attempt.record.key
    try:
        folder = Path(tempfile.mkdtemp(prefix="graphbench-saved-"))
        _write(attempt, layout.record_path(folder, key), layout.transcript_path(folder, key), 1)
    except (OSError, GraphbenchError):
        return None
    return folder


def _write(attempt: NewRun, record: Path, transcript: Path, number: int) -> None:
    write_atomic(transcript, attempt.transcript)
    write_json(record, attempt.record.model_dump(mode="json") | {"attempts": number})


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def open_writer(round_path: Path, runs: Path) -> Iterator[RunWriter]:
    """Sweeps share a lock on the round's folder, and the last to leave clears away what any has left."""
    writer = RunWriter(round_path, runs)
    with writing(round_path):
        presence = os.open(round_path, os.O_RDONLY)
        fcntl.flock(presence, fcntl.LOCK_SH)
    try:
        yield writer
    finally:
        writer.release_all()
        with contextlib.suppress(OSError):
            if _try_lock(presence):
                shutil.rmtree(runs / _CLAIMS_FOLDER, ignore_errors=True)
                for partial in runs.rglob(".*.partial"):
                    partial.unlink()
        os.close(presence)
