"""journal.jsonl: a line for each run that a sweep or an import stored, with the hashes of its files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError, with_config

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import Outcome, RunKey
from graphbench.store.cache import file_cached
from graphbench.store.files.reading import as_utf8, read_bytes


@with_config(defer_build=True)
@dataclass(frozen=True, slots=True, kw_only=True)
class JournalEntry:
    provider: str
    arm: str
    task_id: str
    seed: int
    outcome: Outcome
    record_hash: str
    transcript_hash: str | None = None
    diff_hash: str | None = None
    nonce: str | None = None
    stored_at: str | None = None
    planned: bool = False
    """Whether the round's plan had this run when it was stored. `--n` and `--seed` can go beyond the plan."""
    adopted: bool = False
    """Whether the run was there before the journal, which then vouches for it only from that day on."""
    programs: dict[str, str] | None = None
    """The hashes of the `./` files that started its agent and servers."""

    @property
    def key(self) -> RunKey:
        return RunKey(self.provider, self.arm, self.task_id, self.seed)


class JournalLine(NamedTuple):
    entry: JournalEntry
    path: Path
    line: int


@dataclass(frozen=True)
class Journal:
    path: Path
    entries: dict[int, JournalEntry] = field(default_factory=dict)
    """By line number, in the order of writing."""
    problems: list[GraphbenchError] = field(default_factory=list)


_ADAPTER = TypeAdapter(JournalEntry)


def parse_entry(line: bytes) -> JournalEntry | None:
    try:
        # Parsed here and not by orjson, since this keeps one copy of each name.
        return _ADAPTER.validate_json(line)
    except ValidationError:
        return None


@file_cached
def read_journal(path: Path) -> Journal:
    journal = Journal(path)
    lines = as_utf8(read_bytes(path, limits.JOURNAL_BYTES)).splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        if entry := parse_entry(line):
            journal.entries[number] = entry
        # A line that a kill cut short has no end, and its run was never moved into place.
        elif line.strip() and line.endswith((b"\n", b"\r")):
            remedy = "Restore the file from version control. After a merge, keep the lines of both sides."
            journal.problems.append(
                GraphbenchError("this is not a line of a journal", path=path, line=number, remedy=remedy)
            )
    return journal


def as_lines(entries: Iterable[JournalEntry]) -> bytes:
    return b"".join(_ADAPTER.dump_json(entry, exclude_defaults=True) + b"\n" for entry in entries)


def append_entries(descriptor: int, entries: Iterable[JournalEntry]) -> None:
    """To a journal that the caller has opened for appending, and locked. All are added, or none."""
    size = os.fstat(descriptor).st_size
    tail = os.pread(descriptor, 8192, max(size - 8192, 0)).rpartition(b"\n")[2]
    is_whole = bool(tail) and parse_entry(tail) is not None  # an editor may drop the last line end
    if tail and not is_whole:
        size -= len(tail)
        os.ftruncate(descriptor, size)
    try:
        with open(descriptor, "ab", closefd=False) as file:
            file.write(b"\n" * is_whole + as_lines(entries))
        os.fsync(descriptor)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
