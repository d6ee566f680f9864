"""The runs that a round is meant to have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphbench.model.config import DEFAULT_ARMS, DEFAULT_BASELINE, DEFAULT_SEEDS, RoundConfig, ToolSet
from graphbench.model.record import Cell, RunKey, RunRecord
from graphbench.model.task import Task
from graphbench.model.tools import ToolNames

UNKNOWN_CLASS = "unknown"


@dataclass(frozen=True)
class Plan:
    """Providers × arms × tasks × seeds: from round.yaml where it speaks, else as seen in the round."""

    providers: tuple[str, ...]
    arms: tuple[str, ...]
    tasks: tuple[str, ...]
    seeds: tuple[int, ...]
    baseline: str | None
    tool_sets: Mapping[str, frozenset[ToolSet]]
    """By arm. An arm is absent when neither round.yaml, its name nor its records tell."""
    classes: Mapping[str, str]
    """By task."""
    not_hybrid: frozenset[str]
    """Tasks left out of the mixed arms."""

    def is_mixed(self, arm: str) -> bool:
        """Whether the agent chooses between file tools and graph tools."""
        return self.tool_sets.get(arm) == frozenset(("files", "graph"))

    def is_eligible(self, task: str, arm: str) -> bool:
        return not (task in self.not_hybrid and self.is_mixed(arm))

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        return tuple(
            Cell(provider, arm, task)
            for provider in self.providers
            for arm in self.arms
            for task in self.tasks
            if self.is_eligible(task, arm)
        )

    def runs(self) -> Iterator[RunKey]:
        return (RunKey(*cell, seed) for cell in self.cells for seed in self.seeds)

    def unplanned_runs(self, keys: Iterable[RunKey]) -> list[RunKey]:
        """Those in a cell that is not planned."""
        cells = set(self.cells)
        return [key for key in keys if key.cell not in cells]

    def extra_runs(self, keys: Iterable[RunKey]) -> list[RunKey]:
        """Those in a planned cell, with a seed that is not planned."""
        cells, seeds = set(self.cells), set(self.seeds)
        return [key for key in keys if key.seed not in seeds and key.cell in cells]


def make_plan(config: RoundConfig, tasks: Mapping[str, Task], records: Sequence[RunRecord]) -> Plan:
    # A round that names its providers is written for the harness, so the harness's defaults apply.
    use_defaults = bool(config.providers) or not records
    seen_arms = {record.arm for record in records}
    declared = config.arms or (DEFAULT_ARMS if use_defaults else {})
    arms = tuple(declared) or (
        *(arm for arm in DEFAULT_ARMS if arm in seen_arms),
        *sorted(seen_arms - set(DEFAULT_ARMS)),
    )
    tool_sets = _offered(records, ToolNames.of(config)) | {
        arm: frozenset(sets) for arm, sets in (DEFAULT_ARMS | config.arms).items()
    }
    classes = {record.task_id: record.task_class or UNKNOWN_CLASS for record in records}
    classes |= {name: task.task_class or classes.get(name, UNKNOWN_CLASS) for name, task in tasks.items()}
    count = config.seeds or (DEFAULT_SEEDS if use_defaults else None)
    return Plan(
        providers=tuple(config.providers or sorted({record.provider for record in records})),
        arms=arms,
        tasks=tuple(sorted(classes)),
        seeds=tuple(range(1, count + 1) if count else sorted({record.seed for record in records})),
        baseline=config.baseline or _baseline(arms, tool_sets),
        tool_sets={arm: sets for arm, sets in tool_sets.items() if arm in arms or arm in seen_arms},
        classes=classes,
        not_hybrid=frozenset(name for name, task in tasks.items() if not task.hybrid_eligible),
    )


def _offered(records: Sequence[RunRecord], names: ToolNames) -> dict[str, frozenset[ToolSet]]:
    sets: dict[str, frozenset[ToolSet]] = {}
    for arm, tools in {(record.arm, record.allowed_tools) for record in records if record.allowed_tools}:
        offered = frozenset(kind for tool in tools if (kind := names.kind(tool)) != "other")
        if offered:
            sets[arm] = sets.get(arm, frozenset()) | offered
    return sets


def _baseline(arms: Sequence[str], tool_sets: Mapping[str, frozenset[ToolSet]]) -> str | None:
    if DEFAULT_BASELINE in arms:
        return DEFAULT_BASELINE
    without_graph = [arm for arm in arms if arm in tool_sets and "graph" not in tool_sets[arm]]
    return without_graph[0] if len(without_graph) == 1 else None
