"""A run's files on their way into `runs/`: written under hidden names, journalled, then moved into place.

The journal line decides. A run with a line is finished by whoever comes next; one without is made again.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from graphbench.model.hashes import content_hash
from graphbench.model.record import RunKey, RunRecord, stored_form, timestamp
from graphbench.store import layout
from graphbench.store.files.writing import json_bytes, write_atomic
from graphbench.store.runs.journal import JournalEntry

ATTEMPTS_FOLDER = "_attempts"
_SUFFIX = ".partial"


@dataclass(frozen=True, kw_only=True)
class NewRun:
    record: RunRecord
    transcript: bytes | None
    diff: bytes | None = None
    readable: bool = True
    """Whether the transcript can be parsed. One that cannot is kept beside the record, and not read."""


class Parked(NamedTuple):
    """A transcript or diff that was written before its run had a name, on the round's own disk."""

    path: str
    hash: str


ParkedFiles = tuple[Parked | None, Parked | None]
"""A transcript and a diff, in place of the run's own."""


class RunFiles:
    """The files of one run. Names and not paths, since an import handles tens of thousands."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self._seed = seed
        self._record, self._diff = f"{seed}.json", f"{seed}{layout.DIFF_SUFFIX}"
        self._transcript = f"{seed}{layout.TRANSCRIPT_SUFFIX}"
        self._unreadable = f"_{self._transcript}"
        self._companions = (self._unreadable, self._transcript, self._diff)
        self._fresh: list[str] | None = None
        """What was staged in a folder that held nothing of this run."""

    @classmethod
    def of(cls, runs: Path, key: RunKey) -> "RunFiles":
        return cls(layout.cell_path(runs, key.cell), key.seed)

    @property
    def record(self) -> Path:
        return self.folder / self._record

    @property
    def staged_record(self) -> Path:
        return Path(self._staged(self._record))

    def stage(
        self, run: NewRun, *, replaces: bool, durable: bool = True, parked: ParkedFiles = (None, None)
    ) -> JournalEntry:
        """Write the files under hidden names, and give the line for the journal."""
        os.makedirs(self.folder, exist_ok=True)
        there = set(os.listdir(self.folder))
        attempts = (self._next_attempt() if ATTEMPTS_FOLDER in there else 1) + replaces
        record = json_bytes(stored_form(run.record) | {"attempts": attempts})
        transcript = self._transcript if run.readable else self._unreadable
        contents = {
            transcript: parked[0] or run.transcript,
            self._diff: parked[1] or run.diff,
            self._record: record,
        }
        for name in self._companions:  # of a run that never got its record
            if f".{name}{_SUFFIX}" in there:
                os.unlink(self._staged(name))
            if name in there and self._record not in there:
                os.unlink(self._path(name))
        staged = {name: data for name, data in contents.items() if data is not None}
        for name, data in staged.items():
            if isinstance(data, Parked):
                os.replace(data.path, self._staged(name))
                continue
            with open(self._staged(name), "wb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        self._fresh = None if self._record in there else list(staged)
        hashes = {
            name: data.hash if isinstance(data, Parked) else content_hash(data)
            for name, data in staged.items()
        }
        return entry_for(
            run.record, hashes[self._record], hashes.get(self._transcript), hashes.get(self._diff)
        )

    def move_in(self) -> None:
        """The record moves last, and every step may be repeated after a kill."""
        if self._fresh is None and os.path.exists(self._path(self._record)):
            self._archive(self._next_attempt())
        for name in self._fresh or (*self._companions, self._record):
            if self._fresh or os.path.exists(self._staged(name)):
                os.replace(self._staged(name), self._path(name))

    def discard(self) -> None:
        for name in (*self._companions, self._record):
            Path(self._staged(name)).unlink(missing_ok=True)

    def keep_attempt(self, run: NewRun) -> None:
        """Store a try that is not the run's outcome."""
        number = self._next_attempt()
        record = json_bytes(stored_form(run.record) | {"attempts": number})
        contents = {self._transcript: run.transcript, self._diff: run.diff, self._record: record}
        for name, data in contents.items():
            if data is not None:
                write_atomic(self._attempt_path(name, str(number)), data)

    def set_aside_stray(self) -> None:
        """Clear the place of a record that no sweep stored, and keep it for whoever wants to look."""
        self._archive(f"stray-{os.urandom(4).hex()}")

    def _archive(self, label: int | str) -> None:
        (self.folder / ATTEMPTS_FOLDER).mkdir(exist_ok=True)
        for name in (*self._companions, self._record):
            if os.path.lexists(self._path(name)):
                os.replace(self._path(name), self._attempt_path(name, str(label)))

    def _attempt_path(self, name: str, label: str) -> Path:
        return self.folder / ATTEMPTS_FOLDER / f"{self._seed}.{label}.{name.partition('.')[2]}"

    def _next_attempt(self) -> int:
        folder = self.folder / ATTEMPTS_FOLDER
        names = os.listdir(folder) if folder.is_dir() else ()
        matches = (re.fullmatch(rf"{self._seed}\.(\d{{1,9}})\.json", name) for name in names)
        return 1 + max((int(match[1]) for match in matches if match), default=0)

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _staged(self, name: str) -> str:
        return f"{self.folder}/.{name}{_SUFFIX}"


def staged_runs(runs: Path) -> list[RunKey]:
    """The runs whose record is written and not yet moved in."""
    found = (
        (path, re.fullmatch(r"\.(\d{1,9})\.json\.partial", path.name))
        for path in runs.glob("*/*/*/.*.partial")
    )
    cells = ((map(layout.name_of_folder, path.parts[-4:-1]), int(match[1])) for path, match in found if match)
    return [RunKey(provider, arm, task, seed) for (provider, arm, task), seed in cells]


def entry_for(
    record: RunRecord, record_hash: str, transcript: str | None, diff: str | None, *, adopted: bool = False
) -> JournalEntry:
    return JournalEntry(
        provider=record.provider,
        arm=record.arm,
        task_id=record.task_id,
        seed=record.seed,
        outcome=record.outcome,
        record_hash=record_hash,
        transcript_hash=transcript,
        diff_hash=diff,
        nonce=record.nonce,
        stored_at=timestamp(),
        adopted=adopted,
    )
