"""An import from start to end. All is read and checked before any of it enters the round."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphbench.importers import naming, repeats, round_files
from graphbench.importers.merging import Known, make_records, split_known
from graphbench.importers.reading import read_sources
from graphbench.importers.recognition import Given, find_sources
from graphbench.importers.source import Options, Remarks
from graphbench.importers.trial import Trial
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import FORMAT
from graphbench.model.record import Cell, RunRecord
from graphbench.model.words import joined
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic, writing
from graphbench.store.rounds import read_round
from graphbench.store.runs.staging import NewRun
from graphbench.store.runs.writer import Batch, RunWriter, finish_interrupted, open_writer
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True, kw_only=True)
class Imported:
    path: Path
    new: list[RunRecord]
    known: list[RunRecord]
    """Those that an earlier import stored."""
    baseline: str | None
    remarks: Remarks


def import_runs(
    given: Sequence[Given],
    into: Path,
    options: Options,
    *,
    dry_run: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Imported:
    """`progress` is told how many runs have been read."""
    stored = _open_round(round_files.find_target(into), dry_run)
    remarks = Remarks()
    given = [(arm and naming.clean(arm), path) for arm, path in given]
    sources = find_sources(given, options, remarks, ours=(stored.study_path, stored.path))
    with nullcontext((None, None)) if dry_run else _storing(stored) as (writer, batch):
        found = read_sources(sources, batch, progress)
        if not found:
            reasons = [f"{one['file']}: {one['reason']}" for one in remarks.left_out]
            raise GraphbenchError(f"found no run to import. {joined(reasons, most=5)}".strip())
        new, known = split_known(repeats.latest_attempts(found, remarks), stored, remarks)
        new = _name(new, known, stored, options, remarks)
        import_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        records = make_records(new, stored, import_id)

        baseline = _check_pairing(stored, records, options.baseline, remarks)
        files = round_files.settings_file(stored, baseline, _metrics(stored, records, remarks))
        files |= round_files.tasks_file(stored, new)

        if writer and batch:
            for one, record in zip(new, records, strict=True):
                batch.add(NewRun(record=record, transcript=None), one.parked)
            for path, data in files.items():
                write_atomic(path, data)
            order = _order(stored, import_id, remarks)
            if records or any(one.get("no_result") for one in order["left_out"]):
                folder = layout.sweep_path(stored.runs_path, "import", import_id)
                writer.begin(stored, folder, order)
                batch.commit(folder)
    earlier = [record for _, record in known]
    return Imported(path=stored.path, new=records, known=earlier, baseline=baseline, remarks=remarks)


def _open_round(path: Path, dry_run: bool) -> StoredRound:
    stored = read_round(path)
    if not dry_run and finish_interrupted(stored):
        stored = read_round(path)
    if path.exists():
        round_files.refuse_unfit(stored)
    return stored


def _name(
    new: list[Trial], known: Known, stored: StoredRound, options: Options, remarks: Remarks
) -> list[Trial]:
    """Names the runs that have a result, and drops those that then prove to be copies."""
    for one in (one for one in new if one.fields["verdict"] is None):
        remarks.left_out.append({"file": one.where, "reason": one.fields["diagnostic"], "no_result": True})
    new, records = [one for one in new if one.fields["verdict"]], [run.original for run in stored.all_runs]
    naming.name_arms(new, records, {record.arm: trial.setup for trial, record in known}, remarks)
    naming.name_models([one for one in new if one.format == "swebench"], records)
    naming.name_providers(new, records, options.provider)
    naming.name_tasks(new, stored.tasks, strip=options.strip_task_prefix)
    new = repeats.without_copies(new, records, remarks)
    repeats.note_pooled(new, records, remarks)
    return new


def _check_pairing(
    stored: StoredRound, records: Sequence[RunRecord], chosen: str | None, remarks: Remarks
) -> str | None:
    """Looks at the round as it will be, and gives its baseline."""
    every = [*(run.record for run in stored.all_runs), *records]
    stored.plan_for(every)  # refuses one that is too large
    cells = dict.fromkeys(record.key.cell for record in every)
    for kind in Cell._fields:
        naming.refuse_lookalikes(kind, dict.fromkeys(getattr(cell, kind) for cell in cells))
    baseline = round_files.choose_baseline(stored, list(dict.fromkeys(cell.arm for cell in cells)), chosen)
    if baseline and not (chosen or stored.config.baseline):
        remarks.note(f"Took {baseline} as the baseline. --baseline, or round.yaml afterwards, names another.")
    remarks.notes += naming.pairing_notes(cells, baseline)
    return baseline


def _metrics(stored: StoredRound, records: Sequence[RunRecord], remarks: Remarks) -> list[str]:
    names = list(dict.fromkeys(name for record in records for name in record.metrics or ()))
    unlisted = [name for name in names if name not in stored.config.metrics]
    if stored.config.metrics and unlisted:
        remarks.note(f"To use the new metrics, list them under `metrics:` in round.yaml: {joined(unlisted)}.")
    return names


def _order(stored: StoredRound, import_id: str, remarks: Remarks) -> dict[str, Any]:
    """What the site should know of this import, and does not from an earlier one."""
    earlier = [
        one.model_dump(exclude_unset=True)
        for sweep in stored.sweeps
        for one in (*sweep.order.mismatches, *sweep.order.left_out)
    ]
    return {
        "format": FORMAT,
        "sweep_id": import_id,
        "mismatches": [one for one in remarks.mismatches if one not in earlier],
        "left_out": [one for one in remarks.left_out if one not in earlier],
    }


@contextmanager
def _storing(stored: StoredRound) -> Iterator[tuple[RunWriter, Batch]]:
    """The round to ourselves. If the import is refused, the folders that were made for it go again."""
    made = [folder for folder in (stored.runs_path, *stored.runs_path.parents) if not folder.exists()]
    try:
        with writing(stored.path):
            stored.path.mkdir(parents=True, exist_ok=True)
        with open_writer(stored.path, stored.runs_path, alone=True) as writer, writer.batch() as batch:
            if writer.journalled() != stored.journalled.keys():
                cause = "the round changed meanwhile"
                raise GraphbenchError(cause, path=stored.path, remedy="Run the command again.")
            yield writer, batch
    except BaseException:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
        raise
