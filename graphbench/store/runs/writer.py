"""The only way into `runs/`: claims on runs, and writes that a kill or a full disk cannot damage."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import content_hash, fingerprint
from graphbench.model.record import RunKey
from graphbench.store import layout
from graphbench.store.files.reading import file_hash
from graphbench.store.files.writing import write_atomic, write_json, writing
from graphbench.store.runs import journal
from graphbench.store.runs.journal import JournalEntry
from graphbench.store.runs.records import StoredRun, read_record
from graphbench.store.runs.staging import NewRun as NewRun
from graphbench.store.runs.staging import Parked, ParkedFiles, RunFiles, entry_for, staged_runs
from graphbench.store.stored_round import StoredRound

if sys.platform != "win32":
    import fcntl

_CLAIMS_FOLDER = ".claims"


class RunWriter:
    def __init__(self, round_path: Path, runs: Path) -> None:
        self.runs = runs
        self._round = round_path
        self._claims: dict[RunKey, int] = {}
        self._known: set[RunKey] = set()
        """The runs that some journal names, as far as each has been read."""
        self._hashes: set[str] = set()
        self._planned: set[RunKey] = set()
        self._stored: StoredRound | None = None
        self._read_to: dict[Path, int] = {}

    def begin(self, stored: StoredRound, folder: Path, order: Mapping[str, Any]) -> None:
        """Start a sweep's folder, or take up one that exists.

        Runs that have no journal enter this one as adopted, so that any record without a line is a stray.
        """
        self._stored, self._planned = stored, set(stored.plan.runs())
        self._read_journals()
        with writing(folder):
            own = (run for run in stored.all_runs if not run.reused)
            self._append(folder, [_adopted(run) for run in own if run.key not in self._known])
        if not (folder / layout.ORDER_FILE).exists():
            write_json(folder / layout.ORDER_FILE, {**order, "journal": True})

    def claim(self, key: RunKey, *, replacing: str | None) -> bool:
        """Take a run, unless another sweep has it or has finished it.

        `replacing` is the nonce of the error that a retry means to replace. The system releases the lock of
        a killed sweep, so there is never a stale one to clear.
        """
        if key in self._claims:
            return True
        if self._lock(key):
            files = RunFiles.of(self.runs, key)
            with writing(files.record):
                self._finish(files)
                if files.record.exists() and replacing is None and key not in self.journalled():
                    files.set_aside_stray()
            if not files.record.exists() or (read_record(files.record, key).nonce or "") == replacing:
                return True
        self.release(key)
        return False

    def release(self, key: RunKey) -> None:
        if key in self._claims:
            os.close(self._claims.pop(key))

    def release_all(self) -> None:
        for key in list(self._claims):
            self.release(key)

    def record(self, run: NewRun) -> None:
        """Make it the run's outcome, in the journal of the sweep that its record names."""
        key = run.record.key
        sweep = layout.sweep_path(self.runs, key.provider, run.record.sweep_id or "single")
        files = RunFiles.of(self.runs, key)
        with self._rescuing(run), writing(files.record):
            if files.record.exists() and key not in self.journalled():  # its own agent wrote it
                files.set_aside_stray()
            entry = files.stage(run, replaces=files.record.exists())
            programs = self._stored.program_hashes(key) if self._stored else None
            self._append(sweep, [replace(entry, programs=programs or None)])
            files.move_in()

    def batch(self) -> "contextlib.closing[Batch]":
        """Many runs at once. Those that were not committed when the block ends are removed."""
        return contextlib.closing(Batch(self))

    def journalled(self) -> set[RunKey]:
        """The runs that some journal names by now."""
        self._read_journals()
        return self._known

    def set_aside(self, run: NewRun) -> None:
        """Keep an attempt that is not the run's outcome."""
        with self._rescuing(run):
            RunFiles.of(self.runs, run.record.key).keep_attempt(run)

    def finish_interrupted(self) -> None:
        """Move in the runs that a killed command had journalled."""
        for key in staged_runs(self.runs):
            if self._lock(key):
                with writing(self.runs):
                    self._finish(RunFiles.of(self.runs, key))
            self.release(key)

    def _finish(self, files: RunFiles) -> None:
        if files.staged_record.exists():
            self._read_journals()
            if file_hash(files.staged_record) in self._hashes:
                files.move_in()
            files.discard()

    @cached_property
    def _scratch(self) -> Path:
        folder = self.runs / _CLAIMS_FOLDER
        with writing(folder):
            if not (folder / ".gitignore").exists():
                write_atomic(folder / ".gitignore", b"*\n")
        return folder

    def _lock(self, key: RunKey) -> bool:
        folder = self._scratch
        with writing(folder):
            self._claims[key] = os.open(folder / fingerprint(key), os.O_RDWR | os.O_CREAT, 0o666)
            return try_lock(self._claims[key])

    def _read_journals(self) -> None:
        """Only what was added since the last time: another sweep may be writing beside this one."""
        for path in (self.runs / layout.SWEEPS_FOLDER).glob(f"*/*/{layout.JOURNAL_FILE}"):
            with writing(path), open(path, "rb") as file:
                start = file.seek(self._read_to.get(path, 0))
                data = file.read()
            self._read_to[path] = start + data.rfind(b"\n") + 1
            for entry in filter(None, map(journal.parse_entry, data.splitlines())):
                self._known.add(entry.key)
                self._hashes.add(entry.record_hash)

    def _append(self, sweep: Path, entries: Iterable[JournalEntry]) -> None:
        entries = (replace(entry, planned=True) if entry.key in self._planned else entry for entry in entries)
        sweep.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(sweep / layout.JOURNAL_FILE, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            journal.append_entries(descriptor, entries)
        finally:
            os.close(descriptor)

    @contextlib.contextmanager
    def _rescuing(self, run: NewRun) -> Iterator[None]:
        """What was paid for and cannot go into the round is saved elsewhere."""
        try:
            if (self._round / layout.FREEZE_FILE).exists():
                raise GraphbenchError("the round was frozen during the sweep", path=self._round)
            yield
        except GraphbenchError as error:
            if folder := keep_elsewhere(run):
                error.remedy = f"{error.remedy} The run {run.record.name} is saved in {folder}.".strip()
            raise


class Batch:
    """New runs that are stored together or not at all. It needs a writer that is alone in its round."""

    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._staged: list[tuple[RunFiles, JournalEntry]] = []
        self._parked = 0

    def park(self, data: bytes) -> Parked:
        """Put a large file down until `add` takes it. What is left goes when the writer closes."""
        folder = self._writer._scratch
        self._parked += 1
        with writing(folder), open(path := f"{folder}/parked-{self._parked}", "wb") as file:
            file.write(data)
        return Parked(path, content_hash(data))

    def add(self, run: NewRun, parked: ParkedFiles = (None, None)) -> None:
        files = RunFiles.of(self._writer.runs, run.record.key)
        with writing(files.folder):
            try:
                # Not flushed one by one: the source is still there to import again.
                self._staged.append((files, files.stage(run, replaces=False, durable=False, parked=parked)))
            except OSError:
                files.discard()
                raise

    def commit(self, sweep: Path) -> None:
        """`sweep` is the folder that was given to `begin`."""
        staged, self._staged = self._staged, []
        with writing(self._writer.runs):
            self._writer._append(sweep, [entry for _, entry in staged])
            for files, _ in staged:
                files.move_in()

    def close(self) -> None:
        for files, _ in self._staged:
            with contextlib.suppress(OSError):
                files.discard()
                for folder in (files.folder, *files.folder.parents[:3]):
                    folder.rmdir()  # fails on the first that holds something


def _adopted(run: StoredRun) -> JournalEntry:
    transcript, diff = (file_hash(path) if path else None for path in (run.transcript_path, run.diff_path))
    return entry_for(run.original, file_hash(run.path), transcript, diff, adopted=True)


def keep_elsewhere(run: NewRun) -> Path | None:
    """Save a run in a new temporary folder, laid out like `runs/`. None if that fails too."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="graphbench-saved-"))
        files = RunFiles.of(folder, run.record.key)
        lines = journal.as_lines([files.stage(run, replaces=False)])
        files.move_in()
        write_atomic(layout.sweep_path(folder, run.record.provider, folder.name) / layout.JOURNAL_FILE, lines)
    except (OSError, GraphbenchError):
        return None
    return folder


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def open_writer(round_path: Path, runs: Path, *, alone: bool = False) -> Iterator[RunWriter]:
    """Sweeps share a lock on the round's folder, and the last to leave clears away what any has left."""
    if sys.platform == "win32":
        raise GraphbenchError("storing runs needs a POSIX system, such as Linux, macOS or WSL")
    writer = RunWriter(round_path, runs)
    with writing(round_path):
        presence = os.open(round_path, os.O_RDONLY)
    try:
        if not alone:
            fcntl.flock(presence, fcntl.LOCK_SH)
        elif not try_lock(presence):
            cause = "another command is writing to this round"
            raise GraphbenchError(cause, path=round_path, remedy="Wait until it has finished.")
        if (round_path / layout.FREEZE_FILE).exists():
            raise GraphbenchError("the round was frozen meanwhile", path=round_path)
        writer.finish_interrupted()
        yield writer
    finally:
        writer.release_all()
        with contextlib.suppress(OSError, GraphbenchError):
            if try_lock(presence):
                writer.finish_interrupted()
                for partial in runs.rglob(".*.partial"):
                    partial.unlink()
                shutil.rmtree(runs / _CLAIMS_FOLDER, ignore_errors=True)
        os.close(presence)


def finish_interrupted(stored: StoredRound) -> bool:
    """Complete what a killed command left half stored. If this is true, read the round again."""
    if stored.freeze_path or not staged_runs(stored.runs_path):
        return False
    with open_writer(stored.path, stored.runs_path):
        return True
