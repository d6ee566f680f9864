"""Reading a round's `runs/` folder."""

import re
import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from graphbench.model.amendments import Amendment, Amendments
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, RunRecord
from graphbench.model.sweep import SweepOrder
from graphbench.store.cache import file_cached, shared
from graphbench.store.files.jsonfile import RESTORE, line_of_key, read_json
from graphbench.store.files.listing import Lister
from graphbench.store.files.validation import validated
from graphbench.store.layout import (
    JOURNAL_FILE,
    ORDER_FILE,
    SWEEPS_FOLDER,
    folder_name,
    name_of_folder,
    record_path,
)
from graphbench.store.runs.journal import Journal, JournalLine, read_journal
from graphbench.store.upgrade import upgraded_record

_RUN_FILE = re.compile(r"([0-9]{1,9})\.(json|transcript\.jsonl?|diff)", re.IGNORECASE)
_REPEATED = frozenset(
    name
    for name in RunRecord.model_fields
    if name.endswith(("_hash", "_commit", "_version", "_model", "_id", "_tools", "_names", "_kind", "_class"))
    or name in ("provider", "arm", "verdict", "diagnostic", "oracle_reason", "dialect", "effort")
)
_KEY_FIELDS = ("provider", "arm", "task_id", "seed")


class Regraded(NamedTuple):
    original: RunRecord
    amendment: Amendment


class Reused(NamedTuple):
    round_path: Path
    """Of the round that made the run."""
    line: JournalLine | None


@dataclass(frozen=True, slots=True)
class StoredRun:
    key: RunKey
    record: RunRecord
    """With its latest grade."""
    _files: tuple[str, str | None, str | None]
    """As text, which takes a quarter of a Path's memory."""
    excluded: Amendment | None = None
    regraded: Regraded | None = None
    reused: Reused | None = None

    def amended(self, amendments: Amendments) -> "StoredRun":
        record, grade = self.original, amendments.regrading(self.original)
        return replace(
            self,
            record=grade[0].applied_to(record) if grade else record,
            excluded=amendments.excluding(self.key),
            regraded=Regraded(record, grade[1]) if grade else None,
        )

    @property
    def original(self) -> RunRecord:
        """Before this round's amendments."""
        return self.regraded.original if self.regraded else self.record

    @property
    def path(self) -> Path:
        return Path(self._files[0])

    @property
    def transcript_path(self) -> Path | None:
        """Always the file beside the record. The path that a record names is never followed."""
        return Path(self._files[1]) if self._files[1] else None

    @property
    def diff_path(self) -> Path | None:
        return Path(self._files[2]) if self._files[2] else None


@dataclass(frozen=True)
class StoredSweep:
    order: SweepOrder
    path: Path


def read_runs(folder: Path, lister: Lister) -> tuple[tuple[StoredRun, ...], tuple[Path, ...]]:
    """Every readable run, in order, and the JSON files of a folder that holds no agent runs.

    What is neither is named in the lister's problems.
    """
    records: dict[RunKey, str] = {}
    transcripts: dict[RunKey, str] = {}
    diffs: dict[RunKey, str] = {}
    strays = []
    for path in lister.files(folder):
        name = path.name.lower()
        if key := key_of(path, folder):
            found = {"json": records, "diff": diffs}.get(name.partition(".")[2], transcripts)
            if found.setdefault(key, sys.intern(str(path))) != str(path):
                lister.report(path, f"{Path(found[key]).name} is seed {key.seed} too", "Keep one of the two.")
        elif name.endswith(".json"):
            strays.append(path)
    if not (records or transcripts or any(map(_looks_like_a_record, strays))):
        return (), tuple(strays)
    for path in strays:
        lister.report(
            path,
            "this is not where a record belongs, runs/<provider>/<arm>/<task>/<seed>.json",
            "Move it there, or start its name with _ if it is not a run.",
        )
    runs = []
    for key, file in sorted(records.items()):
        try:
            record = read_record(Path(file), key)
            own = key if key == record.key else record.key  # the first is in memory already
            runs.append(StoredRun(own, record, (file, transcripts.get(key), diffs.get(key))))
        except GraphbenchError as problem:
            lister.problems.append(problem)
    return tuple(runs), ()


def key_of(path: Path, runs: Path) -> RunKey | None:
    """The run whose record, transcript or diff this is, going by its place in `runs`."""
    *cell, name = path.parts[len(runs.parts) :] or ("",)
    match = _RUN_FILE.fullmatch(name)
    if not match or len(cell) != 3:
        return None
    provider, arm, task = map(name_of_folder, cell)
    return RunKey(provider, arm, task, int(match[1]))


def _looks_like_a_record(path: Path) -> bool:
    try:
        data = read_json(path)
    except GraphbenchError:
        return False
    return isinstance(data, dict) and {"verdict", "arm"} <= data.keys()


@file_cached
def read_record(path: Path, key: RunKey) -> RunRecord:
    """The record of `key`, which must not say that it is another run's."""
    data = read_json(path)
    if isinstance(data, dict):
        data |= {name: value for name, value in zip(_KEY_FIELDS, key, strict=True) if data.get(name) is None}
    record = upgraded_record(validated(RunRecord, data, path, remedy="" if _is_newer(data) else RESTORE))
    _share_memory(record)
    for name, stated, placed in zip(_KEY_FIELDS, record.key, key, strict=True):
        # By folder: a name may itself hold `%2F`.
        if stated != placed and folder_name(str(stated)) != folder_name(str(placed)):
            raise GraphbenchError(
                f"the record contradicts its path: its {name} is '{stated}', but it is under '{placed}'",
                path=path,
                line=line_of_key(path, name),
                remedy=f"Move it to {record_path(Path('runs'), record.key)}. A copy of a run is not a run.",
            )
    return record


def _share_memory(record: RunRecord) -> None:
    """Records repeat most of their text and have the same keys. One copy of each halves their size."""
    values = record.__dict__
    for name in _REPEATED & record.model_fields_set:
        values[name] = shared(values[name])
    object.__setattr__(record, "__pydantic_fields_set__", _key_set(frozenset(record.model_fields_set)))


@lru_cache(maxsize=256)
def _key_set(keys: frozenset[str]) -> set[str]:
    return set(keys)


def _is_newer(data: object) -> bool:
    return isinstance(data, dict) and str(data.get("format")) not in ("None", "0", "1")


def read_sweeps(runs: Path, lister: Lister) -> tuple[tuple[StoredSweep, ...], tuple[Journal, ...]]:
    # A lister of its own: only the sweeps folder matters here, and `read_runs` reports on the rest.
    scout = Lister(lister.root)
    folder = scout.pick(scout.entries(runs, underscored=True), SWEEPS_FOLDER)
    lister.problems += [problem for problem in scout.problems if problem.path == runs / SWEEPS_FOLDER]
    sweeps, journals = [], []
    for path in lister.files(folder) if folder else ():
        try:
            if path.name.lower() == ORDER_FILE:
                sweeps.append(StoredSweep(_read_order(path), path))
            elif path.name.lower() == JOURNAL_FILE:
                journals.append(read_journal(path))
                lister.problems += journals[-1].problems
        except GraphbenchError as problem:
            lister.problems.append(problem)
    return tuple(sweeps), tuple(journals)


def without_strays(
    runs: tuple[StoredRun, ...], sweeps: tuple[StoredSweep, ...], journals: tuple[Journal, ...]
) -> tuple[tuple[StoredRun, ...], tuple[StoredRun, ...]]:
    """The runs, and the records that no sweep stored, such as one that an agent wrote.

    Once a round has a journal, a run has a line in one, or comes from a sweep that has no whole journal.
    """
    if not journals:
        return runs, ()
    stored = {entry.key for journal in journals for entry in journal.entries.values()}
    whole = {journal.path.parent for journal in journals if not journal.problems}
    unvouched = {(one.order.provider, one.order.sweep_id) for one in sweeps if one.path.parent not in whole}
    kept = stored | {
        run.key
        for run in runs
        if not unvouched.isdisjoint((provider, run.record.sweep_id) for provider in (run.key.provider, None))
    }
    return tuple(run for run in runs if run.key in kept), tuple(run for run in runs if run.key not in kept)


@file_cached
def _read_order(path: Path) -> SweepOrder:
    return validated(SweepOrder, read_json(path), path, remedy="Restore the file from version control.")
