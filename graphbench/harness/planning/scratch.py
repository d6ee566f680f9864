"""A throwaway round, for runs that may not go into the real one."""

import glob
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from graphbench.harness.execution.job import SweepInputs
from graphbench.harness.planning.corpus import corpus_folder, own_folders
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.treatments import with_full_paths
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic


def make_scratch_round(plan: SweepPlan, inputs: SweepInputs) -> Path:
    """A living round with the same set-up and no rule, so that every command works on it, `sweep` too."""
    stored = plan.stored
    config = stored.config.model_dump(mode="json", exclude_defaults=True, exclude={"rule", "decision"})
    config["providers"] = {
        name: provider.model_dump(mode="json", exclude_defaults=True)
        for name, provider in plan.providers.items()
    }
    root = corpus_folder(stored)
    corpus = config["corpus"]
    corpus["path"] = str(root)
    corpus["exclude"] = [*map(glob.escape, own_folders(stored, root)), *corpus.get("exclude", ())]
    with_full_paths(config, inputs.local_paths)
    try:
        study = Path(tempfile.mkdtemp(prefix="graphbench-scratch-")) / layout.STUDY_FOLDER
        tasks = {name: stored.task_paths[name].read_bytes() for name in plan.tasks}
    except OSError as error:
        raise GraphbenchError(f"a scratch folder cannot be made ({error})", remedy="Check TMPDIR.") from error
    folder = study / stored.benchmark / stored.name
    write_atomic(folder / "round.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode())
    for name, data in tasks.items():
        write_atomic(folder / "tasks" / f"{layout.folder_name(name)}.yaml", data)
    return folder


def counterparts(plan: SweepPlan, record: RunRecord) -> Sequence[RunRecord]:
    """What a run in a scratch folder is compared with: the same run, else the other providers' like it."""
    if (same := plan.stored.by_key.get(record.key)) is not None:
        return [same.record]
    return [run.record for run in plan.stored.runs if run.key[1:] == record.key[1:]]
