"""A throwaway round, for runs that may not go into the real one."""

import glob
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from graphbench.harness.planning.corpora import corpus_folder, own_folders
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.processes.programs import is_local
from graphbench.harness.treatments.equipment import skill_folder
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord
from graphbench.model.settings import Corpus, is_url
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic
from graphbench.store.stored_round import StoredRound


def make_scratch_round(plan: SweepPlan, inputs: SweepInputs) -> Path:
    """A living round with the same set-up and no rule, so that every command works on it, `sweep` too."""
    stored = plan.stored
    config = stored.config.model_dump(
        mode="json", exclude_defaults=True, exclude={"rule", "decision", "reuse"}
    )
    config["providers"] = {
        name: provider.model_dump(mode="json", exclude_defaults=True)
        for name, provider in plan.providers.items()
    }
    if stored.config.corpus:
        config["corpus"] |= _from_anywhere(stored, stored.config.corpus)
    _with_full_paths(config, inputs.local_paths)
    try:
        study = Path(tempfile.mkdtemp(prefix="graphbench-scratch-")) / layout.STUDY_FOLDER
        folder = study / stored.benchmark / stored.name
        _write_yaml(folder / "round.yaml", config)
        for name in plan.tasks:
            _copy_task(stored, name, folder)
    except OSError as error:
        raise GraphbenchError(f"a scratch folder cannot be made ({error})", remedy="Check TMPDIR.") from error
    return folder


def _from_anywhere(stored: StoredRound, corpus: Corpus) -> dict[str, Any]:
    """The real study is not the scratch round's, so it has to be hidden by name."""
    if is_url(corpus.path):
        return {}
    root = corpus_folder(stored, corpus)
    return {"path": str(root), "exclude": [*map(glob.escape, own_folders(stored, root)), *corpus.exclude]}


def _copy_task(stored: StoredRound, name: str, folder: Path) -> None:
    """With the files that it names, each in the same place in the round."""

    def placed(path: Path) -> Path:
        return Path(os.path.normpath(folder / os.path.relpath(path, stored.path)))

    source, corpus = stored.task_sources[name], stored.corpus_of(name)
    task, own = source.task.model_dump(mode="json", by_alias=True, exclude_defaults=True), source.task.corpus
    if corpus and own and (own.path or own.exclude is not None):
        task["corpus"] |= _from_anywhere(stored, corpus)
    _write_yaml(placed(source.path).with_name(f"{layout.folder_name(name)}.yaml"), task)
    for path in (*map(source.file, source.task.named_files.values()), *stored.setup_files(name).values()):
        placed(path).parent.mkdir(parents=True, exist_ok=True)
        placed(path).unlink(missing_ok=True)  # two tasks may share a file that is read-only
        shutil.copy(path, placed(path))


def _write_yaml(path: Path, data: dict[str, Any]) -> None:
    write_atomic(path, yaml.safe_dump(data, sort_keys=False, allow_unicode=True).encode())


def counterparts(plan: SweepPlan, record: RunRecord) -> Sequence[RunRecord]:
    """What a run in a scratch folder is compared with: the same run, else the other providers' like it."""
    if (same := plan.stored.by_key.get(record.key)) is not None:
        return [same.record]
    return [run.record for run in plan.stored.runs if run.key[1:] == record.key[1:]]


def _with_full_paths(config: dict[str, Any], paths: Mapping[str, str]) -> None:
    """Make the data of a round.yaml work from another folder."""
    arms = config.get("arms", {}).values()
    others = (*config.get("providers", {}).values(), *config.get("servers", {}).values())
    for entry in (*arms, *others, config.get("server", {}), config.get("judge", {})):
        for key in entry.keys() & {"command", "setup"}:
            entry[key] = [paths.get(word, word) if is_local(word) else word for word in entry[key]]
    for key, words in (config.get("sandbox") or {}).items():
        config["sandbox"][key] = [paths.get(word, word) for word in words]
    for arm in arms:
        for key, form in (("programs", str), ("plugins", str), ("skills", skill_folder)):
            if key in arm:
                arm[key] = [paths.get(form(word), word) for word in arm[key]]
        if "instructions" in arm:
            arm["instructions"] = paths.get(arm["instructions"], arm["instructions"])
