"""Reading a round from its folder."""

from dataclasses import replace
from pathlib import Path

from graphbench.model.amendments import Amendments
from graphbench.model.errors import GraphbenchError
from graphbench.store import layout, upgrade
from graphbench.store.amendments import read_amendments
from graphbench.store.config import read_config
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister
from graphbench.store.files.yamlfile import YamlFile
from graphbench.store.lifecycle.status import says_frozen
from graphbench.store.named_files import arm_files
from graphbench.store.reuse import with_reused_runs
from graphbench.store.runs.records import key_of, read_runs, read_sweeps, without_strays
from graphbench.store.size import refuse_too_large
from graphbench.store.stored_round import StoredRound
from graphbench.store.tasks import TaskFolder, read_tasks

_READMES = tuple(f"readme{suffix}" for suffix in MARKDOWN_SUFFIXES)


def read_given_round(given: str | None) -> StoredRound:
    """The round that a command line names, for a command that follows its paths out of the study."""
    path = layout.find_round(given)
    return replace(read_round(path), linked_path=layout.linked_path(path.resolve(), given))


def read_round(path: Path, *, runs: Path | None = None, tasks: Path | None = None) -> StoredRound:
    """Read a round, or with `runs` and `tasks` those folders in place of its own. Bad files raise nothing."""
    # The folder around a given `runs` may be anything, a home folder even, so it is not searched.
    loose = runs is not None
    path = path.resolve()
    study = layout.study_of(path)
    lister = Lister(study)
    entries = (Lister(study) if loose else lister).entries(path)
    runs = runs or lister.pick(entries, "runs")
    tasks = tasks or lister.pick(entries, "tasks")
    config, config_source, config_problem = read_config(lister.pick(entries, *layout.CONFIG_NAMES))
    if config_problem:
        lister.problems.append(config_problem)
    refuse_too_large(path, [runs.parent] if runs else [])
    sweeps, journals = read_sweeps(runs, lister) if runs else ((), ())
    found_runs, other_files = read_runs(runs, lister) if runs else ((), ())
    # A sweep may be under way, and a run's line is written before its record is there to be found.
    if runs and journals and without_strays(found_runs, sweeps, journals)[1]:
        sweeps, journals = read_sweeps(runs, Lister(study))
    found_runs, strays = without_strays(found_runs, sweeps, journals)
    freeze_path = lister.pick(entries, layout.FREEZE_FILE)
    frozen = freeze_path is not None or says_frozen(Lister(study).pick(entries, *_READMES))
    # Where runs have no journal, a .jsonl file in tasks/ may hold anything.
    began_earlier = bool(found_runs) and (
        not journals or any(entry.adopted for journal in journals for entry in journal.entries.values())
    )
    ran = {run.key.task for run in found_runs} if frozen or began_earlier else None
    found_tasks = read_tasks(tasks, lister, ran=ran, may_grow=not frozen) if tasks else TaskFolder()
    amendments, amendments_source = _read_amendments(
        lister.pick(entries, *layout.AMENDMENTS_NAMES), lister, has_journal=bool(journals)
    )
    if runs and amendments:  # an excluded run need not be readable
        lister.problems[:] = [one for one in lister.problems if not _is_excluded(one.path, runs, amendments)]
    others = [] if loose else [Path(entry.path) for entry in entries if Path(entry.path) != runs]
    # An arm's instructions and a task's hidden files are inputs, and no part of the write-up.
    inputs = {path / "arms" / "AGENTS.md"}  # from `init`, and no more a document once no arm uses it
    of_arms = {name: tuple(arm_files(arm, path, study)) for name, arm in config.arms.items() if arm.extras}
    inputs |= found_tasks.named | {one.path for files in of_arms.values() for one in files}
    stored = StoredRound(
        path=path,
        study_path=study,
        runs_path=runs or path / "runs",
        config=config,
        config_source=config_source,
        config_problem=config_problem,
        tasks={name: one.task for name, one in found_tasks.tasks.items()},
        task_sources=found_tasks.tasks,
        unread_task_files=tuple(found_tasks.unread),
        all_runs=tuple(run.amended(amendments) for run in found_runs) if amendments else found_runs,
        strays=strays,
        journals=journals,
        amendments=amendments,
        amendments_source=amendments_source,
        other_files=other_files,
        sweeps=sweeps,
        documents=tuple(file for file in markdown_files(others, lister) if file not in inputs),
        arm_files=of_arms,
        freeze_path=freeze_path,
        frozen=frozen,
        problems=tuple(lister.problems),
    )
    for name in dict.fromkeys(stored.config.reuse.values()):
        stored = _reusing(stored, name)
    return stored


def _reusing(stored: StoredRound, name: str) -> StoredRound:
    arms = [arm for arm, source in stored.config.reuse.items() if source == name]
    rounds = {layout.round_number(path.name): path for path in layout.round_paths(stored.path.parent)}
    number = layout.round_number(name)
    if number is not None and number in rounds and number < (stored.number or 0):
        return with_reused_runs(stored, read_round(rounds[number]), arms)
    cause, remedy = f"there is no earlier round '{name}'", "Restore it, or take the arm out of `reuse`."
    return replace(stored, problems=(*stored.problems, stored.config_error(cause, "reuse", remedy=remedy)))


def _is_excluded(path: Path | None, runs: Path, amendments: Amendments) -> bool:
    key = key_of(path, runs) if path and path.is_relative_to(runs) else None
    return key is not None and amendments.excluding(key) is not None


def _read_amendments(
    path: Path | None, lister: Lister, *, has_journal: bool
) -> tuple[Amendments, YamlFile | None]:
    try:
        if path is not None:
            return read_amendments(path)
    except GraphbenchError as problem:
        if has_journal or not (path and upgrade.is_the_authors_own(path)):
            lister.problems.append(problem)
    return Amendments(()), None


def markdown_files(paths: list[Path], lister: Lister) -> tuple[Path, ...]:
    """The Markdown files among these paths and below them."""
    files = (file for path in paths for file in (lister.files(path) if path.is_dir() else [path]))
    return tuple(file for file in files if file.suffix.lower() in MARKDOWN_SUFFIXES)
