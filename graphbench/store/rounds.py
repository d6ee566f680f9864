"""A round as it is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from graphbench.model import hashes
from graphbench.model.arms import Arm
from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.plan import Plan, make_plan
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.model.settings import Provider
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames
from graphbench.store import layout
from graphbench.store.config import read_config, read_tasks
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister
from graphbench.store.files.reading import read_text
from graphbench.store.files.yamlfile import YamlFile
from graphbench.store.lifecycle.status import says_frozen
from graphbench.store.runs.records import StoredRun, StoredSweep, read_runs, read_sweeps

K = TypeVar("K")
V = TypeVar("V")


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
    task_paths: Mapping[str, Path]
    runs: tuple[StoredRun, ...]
    other_files: tuple[Path, ...]
    """What `runs/` holds in a benchmark of another kind, which has no agent runs."""
    sweeps: tuple[StoredSweep, ...]
    documents: tuple[Path, ...]
    """Its Markdown files, at any depth outside `runs/`."""
    freeze_path: Path | None
    problems: tuple[GraphbenchError, ...]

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
        return {name: {found} for name, found in self.task_hashes.items()} | ran

    @cached_property
    def task_hashes(self) -> Mapping[str, str]:
        return {name: hashes.task_hash(task) for name, task in self.tasks.items()}

    @cached_property
    def rule_hash(self) -> str | None:
        return hashes.rule_hash(self.config.rule) if self.config.rule else None

    def setup_hash(self, provider: Provider, arm: str) -> str:
        """`provider` has its defaults filled in."""
        return hashes.setup_hash(provider, self.plan.given.get(arm, Arm()), self.config.server)

    def recorded(self, by: Callable[[RunKey], K], value: Callable[[RunRecord], V | None]) -> dict[K, set[V]]:
        """The values that the graded runs of each group have, where they say."""
        seen: dict[K, set[V]] = {}
        for run in self.runs:
            if is_graded(run.record) and (found := value(run.record)) is not None and found != "":
                seen.setdefault(by(run.key), set()).add(found)
        return seen

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self.config, self.tasks, [run.record for run in self.runs])

    @cached_property
    def tool_names(self) -> ToolNames:
        return ToolNames.of(self.config)

    @cached_property
    def by_key(self) -> Mapping[RunKey, StoredRun]:
        return {run.key: run for run in self.runs}

    @cached_property
    def rule_stamps(self) -> Mapping[RunKey, str | None]:
        """The hash of the rule that each run began under, from its record or else its sweep."""
        by_sweep = {one.order.sweep_id: one.order.rule_hash for one in self.sweeps if one.order.sweep_id}
        return {run.key: run.record.rule_hash or by_sweep.get(run.record.sweep_id or "") for run in self.runs}

    @cached_property
    def frozen(self) -> bool:
        """Sealed by freeze.json, or frozen by convention in its README."""
        if self.freeze_path is not None:
            return True
        readme = self.document("README")
        try:
            return readme is not None and says_frozen(read_text(readme))
        except GraphbenchError:
            return False  # named by whatever reads the documents

    def document(self, stem: str) -> Path | None:
        """METHOD, RESULTS or another document at the top of the round, in any letter case."""
        tops = (path for path in self.documents if path.parent == self.path)
        return next((path for path in tops if path.stem.lower() == stem.lower()), None)

    def config_error(self, cause: str, *location: str | int, remedy: str = "") -> GraphbenchError:
        """An error at a key of round.yaml."""
        source = self.config_source
        path, line = (source.path, source.line(*location)) if source else (self.path / "round.yaml", None)
        return GraphbenchError(cause, path=path, line=line, remedy=remedy)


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
    settings = read_config(lister.pick(entries, *layout.CONFIG_NAMES))
    if settings.problem:
        lister.problems.append(settings.problem)
    found_tasks = read_tasks(tasks, lister) if tasks else {}
    found_runs, other_files = read_runs(runs, lister) if runs else ((), ())
    sweeps = read_sweeps(runs, lister) if runs else ()
    others = [Path(entry.path) for entry in entries if Path(entry.path) != runs]
    return StoredRound(
        path=path,
        study_path=study,
        runs_path=runs or path / "runs",
        config=settings.config,
        config_source=settings.source,
        config_problem=settings.problem,
        tasks={name: task for name, (task, _) in found_tasks.items()},
        task_paths={name: file for name, (_, file) in found_tasks.items()},
        runs=found_runs,
        other_files=other_files,
        sweeps=sweeps,
        documents=() if loose else markdown_files(others, lister),
        freeze_path=lister.pick(entries, layout.FREEZE_FILE),
        problems=tuple(lister.problems),
    )


def markdown_files(paths: list[Path], lister: Lister) -> tuple[Path, ...]:
    """The Markdown files among these paths and below them."""
    files = (file for path in paths for file in (lister.files(path) if path.is_dir() else [path]))
    return tuple(file for file in files if file.suffix.lower() in MARKDOWN_SUFFIXES)
