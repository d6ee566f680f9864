"""A round as it is stored."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from graphbench.model import hashes
from graphbench.model.amendments import Amendment, Amendments
from graphbench.model.arms import Arm
from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.plan import Plan, make_plan
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.model.settings import Corpus, Provider, is_url
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames
from graphbench.store import layout, upgrade
from graphbench.store.amendments import append_amendment
from graphbench.store.files.writing import locked
from graphbench.store.files.yamlfile import YamlFile
from graphbench.store.named_files import ArmFile, arm_file_hashes, file_hashes, read_task_file, script_hashes
from graphbench.store.runs.journal import Journal, JournalLine
from graphbench.store.runs.records import StoredRun, StoredSweep
from graphbench.store.size import refuse_large_plan
from graphbench.store.tasks import StoredTask

K = TypeVar("K")
V = TypeVar("V")
_AFTER_THE_STOP = Amendment.model_construct(reason="The round stopped at a look before this task.")


@dataclass(frozen=True, eq=False)
class StoredRound:
    """All that could be read of a round, and in `problems` all that could not. Paths are absolute."""

    path: Path
    study_path: Path
    runs_path: Path
    """Where its runs are, or would be."""
    config: RoundConfig
    config_source: YamlFile | None
    config_problem: GraphbenchError | None
    tasks: Mapping[str, Task]
    """Excluded ones too. `plan.tasks` has those that count."""
    task_sources: Mapping[str, StoredTask]
    unread_task_files: tuple[Path, ...]
    """Files in `tasks/` that hold no task, and that no task names."""
    all_runs: tuple[StoredRun, ...]
    """Each with its flags for excluded and regraded."""
    strays: tuple[StoredRun, ...]
    """Records that no journal names, in a round that has journals. They are not runs."""
    journals: tuple[Journal, ...]
    amendments: Amendments
    amendments_source: YamlFile | None
    other_files: tuple[Path, ...]
    """What `runs/` holds in a benchmark of another kind, which has no agent runs."""
    sweeps: tuple[StoredSweep, ...]
    documents: tuple[Path, ...]
    """Its Markdown files, at any depth outside `runs/`."""
    arm_files: Mapping[str, tuple[ArmFile, ...]]
    freeze_path: Path | None
    frozen: bool
    """Sealed by freeze.json, or frozen by convention in its README."""
    problems: tuple[GraphbenchError, ...]
    linked_path: Path | None = field(default=None, kw_only=True)
    """Its path through a symbolic link, if the command came that way."""
    fixed_plan: Plan | None = None
    """For a reading of the round whose plan does not follow from its files."""
    unreached: frozenset[str] = frozenset()
    """The tasks after the look at which the round stopped."""

    def stopped_before(self, tasks: Collection[str]) -> "StoredRound":
        """These tasks leave the plan. Runs that they have are kept, and count nowhere."""
        unreached = frozenset(tasks)
        runs = (
            replace(run, excluded=run.excluded or _AFTER_THE_STOP) if run.key.task in unreached else run
            for run in self.all_runs
        )
        return replace(self, all_runs=tuple(runs), unreached=unreached)

    def leaving_out(self, task: str) -> Amendment | None:
        """Why a task counts nowhere, if so."""
        return self.amendments.excluded_tasks.get(task, _AFTER_THE_STOP if task in self.unreached else None)

    @cached_property
    def runs(self) -> tuple[StoredRun, ...]:
        """Those that are not excluded."""
        return tuple(run for run in self.all_runs if not run.excluded)

    @property
    def name(self) -> str:
        """`v3`, also for a folder called `V3`."""
        return self.path.name if self.number is None else self.path.name.lower()

    @property
    def number(self) -> int | None:
        return layout.round_number(self.path.name)

    @property
    def benchmark(self) -> str:
        return self.path.parent.name

    def tasks_edited_since(self, earlier: "StoredRound") -> list[str]:
        """Those that both rounds have under one name, with another prompt, oracle or query."""
        before = earlier._task_versions
        return [
            name for name, versions in self._task_versions.items() if before.get(name, versions) != versions
        ]

    @cached_property
    def _task_versions(self) -> Mapping[str, set[str]]:
        """The hashes that a task's graded runs had, or else its file's."""
        ran = self.recorded(lambda key: key.task, lambda record: record.task_hash)
        return {name: {self.task_hashes[name]} for name in self.plan.tasks if name in self.tasks} | ran

    @cached_property
    def task_hashes(self) -> Mapping[str, str]:
        return {name: self._task_hash(name) for name in self.tasks}

    def _task_hash(self, name: str) -> str:
        source, corpus = self.task_sources[name], self.corpus_of(name)
        files = {written: source.file(written) for written in source.task.named_files.values()}
        found = file_hashes(files | self.setup_files(name), self.study_path)
        return hashes.task_hash(source.task, found, corpus.setup if corpus else ())

    def setup_files(self, task: str) -> dict[str, Path]:
        """The `./` words of the corpus's `setup` that are files beside the file that gives it.

        Any other such word, like `./configure`, is the corpus's own.
        """
        own, corpus = self.tasks[task].corpus, self.corpus_of(task)
        folder = self.task_paths[task].parent if own and own.setup is not None else self.path
        words = (word for word in (corpus.setup if corpus else ()) if word.startswith(("./", "../")))
        return {
            word: Path(os.path.normpath(folder / word)) for word in words if os.path.isfile(folder / word)
        }

    @cached_property
    def task_paths(self) -> Mapping[str, Path]:
        return {name: source.path for name, source in self.task_sources.items()}

    def task_file(self, task: str, written: str) -> bytes:
        """A hidden file or the solution, by the path that the task gives."""
        return read_task_file(self.task_sources[task], written, self.study_path)

    def corpus_of(self, task: str) -> Corpus | None:
        """The round's corpus with the task's own keys. Its path is relative to round.yaml, or absolute."""
        own = self.tasks[task].corpus if task in self.tasks else None
        if own is None:
            return self.config.corpus
        keys = own.model_dump(exclude_none=True)
        if own.path and not is_url(own.path):
            folder = self.task_paths[task].parent / os.path.expanduser(own.path)
            keys["path"] = os.path.relpath(folder, self.path)
        base = self.config.corpus or (Corpus(path=keys["path"]) if own.path else None)
        return base and base.model_copy(update=keys)

    @cached_property
    def arm_file_hashes(self) -> Mapping[str, Mapping[str, str] | None]:
        """None for an arm with a file that is not on this machine."""
        return {arm: arm_file_hashes(files) for arm, files in self.arm_files.items()}

    def program_hashes(self, key: RunKey) -> dict[str, str]:
        """Of the `./` files that start a run's agent and its servers, as they are on disk now."""
        config, arm = self.config, self.plan.given.get(key.arm, Arm())
        programs = (config.providers.get(key.provider), *map(config.servers.get, arm.servers))
        return script_hashes([word for one in programs if one for word in one.command], self.path)

    @cached_property
    def rule_hash(self) -> str | None:
        return hashes.rule_hash(self.config.rule) if self.config.rule else None

    def setup_hash(self, provider: Provider, arm: str) -> str:
        """`provider` has its defaults filled in."""
        given, files = self.plan.given.get(arm, Arm()), self.arm_file_hashes.get(arm)
        return hashes.setup_hash(provider, given, self.config, files)

    @cached_property
    def journalled(self) -> Mapping[RunKey, tuple[JournalLine, ...]]:
        """Each run's lines in all the journals, oldest first."""
        lines: dict[RunKey, list[JournalLine]] = {}
        for journal in self.journals:
            for number, entry in journal.entries.items():
                run = self.all_by_key.get(key := entry.key)  # Its key is in memory already.
                lines.setdefault(run.key if run else key, []).append(JournalLine(entry, journal.path, number))
        return {
            key: tuple(sorted(own, key=lambda line: (not line.entry.adopted, line.entry.stored_at or "")))
            for key, own in lines.items()
        }

    def require_amendable(self) -> None:
        if self.frozen or (self.path / layout.FREEZE_FILE).exists():
            remedy = "Describe the fault in its CORRECTIONS.md, and fix it in the next round."
            raise GraphbenchError("a frozen round cannot be amended", path=self.path, remedy=remedy)

    def amend(self, amendment: Amendment) -> Path:
        """Add to amendments.yaml, and give its path. Read the round again to see the change."""
        with locked(self.path.parent):  # the round's own folder is locked for as long as a sweep lasts
            self.require_amendable()
            names = (
                one for one in sorted(self.path.iterdir()) if one.name.lower() in layout.AMENDMENTS_NAMES
            )
            path = next(names, self.path / layout.AMENDMENTS_NAMES[0])
            append_amendment(path, amendment)
        return path

    def recorded(self, by: Callable[[RunKey], K], value: Callable[[RunRecord], V | None]) -> dict[K, set[V]]:
        """The values that the graded runs of each group have, where they say."""
        seen: dict[K, set[V]] = {}
        for run in self.runs:
            if is_graded(run.record) and (found := value(run.record)) is not None and found != "":
                seen.setdefault(by(run.key), set()).add(found)
        return seen

    @cached_property
    def full_plan(self) -> Plan:
        """With what is excluded."""
        return self.fixed_plan or self.plan_for([run.record for run in self.all_runs])

    def plan_for(self, records: Sequence[RunRecord]) -> Plan:
        plan = make_plan(self.config, self.tasks, records, upgrade.implied_arms(self.config, records))
        refuse_large_plan(self.path, plan)
        return plan

    @cached_property
    def plan(self) -> Plan:
        plan, amendments = self.full_plan, self.amendments
        if not amendments and not self.unreached:
            return plan
        gone = self.unreached.union(amendments.excluded_tasks)
        classes = {task: name for task, name in plan.classes.items() if task not in gone}
        plan = replace(plan, tasks=tuple(sorted(classes)), classes=classes)
        return replace(plan, left_out=frozenset(filter(amendments.excluding, plan.runs())))

    @cached_property
    def tool_names(self) -> ToolNames:
        return upgrade.tool_names(self.config)

    @cached_property
    def by_key(self) -> Mapping[RunKey, StoredRun]:
        return {run.key: run for run in self.runs}

    @cached_property
    def all_by_key(self) -> Mapping[RunKey, StoredRun]:
        return {run.key: run for run in self.all_runs} if self.amendments or self.unreached else self.by_key

    def document(self, stem: str) -> Path | None:
        """METHOD, RESULTS or another document at the top of the round, in any letter case."""
        tops = (path for path in self.documents if path.parent == self.path)
        return next((path for path in tops if path.stem.lower() == stem.lower()), None)

    def config_error(self, cause: str, *location: str | int, remedy: str = "") -> GraphbenchError:
        """An error at a key of round.yaml."""
        source = self.config_source
        path, line = (source.path, source.line(*location)) if source else (self.path / "round.yaml", None)
        return GraphbenchError(cause, path=path, line=line, remedy=remedy)
