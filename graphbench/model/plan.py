"""The runs that a round is meant to have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphbench.model.arms import DEFAULT_ARMS, Arm
from graphbench.model.config import DEFAULT_BASELINE, DEFAULT_SEEDS, RoundConfig
from graphbench.model.record import Cell, RunKey, RunRecord
from graphbench.model.task import Task
from graphbench.model.treatments import Treatment, treatments_of

UNKNOWN_CLASS = "unknown"


@dataclass(frozen=True)
class Plan:
    """Providers × arms × tasks × seeds: from round.yaml where it speaks, else as seen in the round."""

    providers: tuple[str, ...]
    arms: tuple[str, ...]
    tasks: tuple[str, ...]
    seeds: tuple[int, ...]
    baseline: str | None
    given: Mapping[str, Arm]
    """What each arm is given. An arm is absent when neither round.yaml, its name nor its records tell."""
    classes: Mapping[str, str]
    """By task."""
    not_hybrid: frozenset[str]
    """Tasks left out of the mixed arms."""
    left_out: frozenset[RunKey] = frozenset()
    """Single runs that an amendment took out of the plan."""

    def treatments(self, arm: str) -> tuple[Treatment, ...]:
        """The servers, programs and skills that an arm has and the baseline lacks."""
        own, shared = (treatments_of(self.given.get(name or "", Arm())) for name in (arm, self.baseline))
        return tuple(one for one in own if one not in shared)

    @cached_property
    def tested(self) -> frozenset[Treatment]:
        """The treatments of all the arms."""
        return frozenset(one for arm in self.given for one in self.treatments(arm))

    def is_mixed(self, arm: str) -> bool:
        return arm in self.given and self.given[arm].is_mixed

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
        keys = (RunKey(*cell, seed) for cell in self.cells for seed in self.seeds)
        return (key for key in keys if key not in self.left_out)

    def unplanned_runs(self, keys: Iterable[RunKey]) -> list[RunKey]:
        """Those in a cell that is not planned."""
        cells = set(self.cells)
        return [key for key in keys if key.cell not in cells]

    def extra_runs(self, keys: Iterable[RunKey]) -> list[RunKey]:
        """Those in a planned cell, with a seed that is not planned."""
        cells, seeds = set(self.cells), set(self.seeds)
        return [key for key in keys if key.seed not in seeds and key.cell in cells]


def make_plan(
    config: RoundConfig, tasks: Mapping[str, Task], records: Sequence[RunRecord], implied: dict[str, Arm]
) -> Plan:
    """`implied` are the arms that need no description in round.yaml."""
    # A round that names its providers is written for the harness, so the harness's defaults apply.
    use_defaults = bool(config.providers) or not records
    seen_arms = {record.arm for record in records}
    declared = tuple(config.arms) or (DEFAULT_ARMS if use_defaults else ())
    arms = declared or (
        *(arm for arm in DEFAULT_ARMS if arm in seen_arms),
        *sorted(seen_arms - set(DEFAULT_ARMS)),
    )
    # An imported arm's name says nothing about its tools.
    imported = {record.arm for record in records if record.source} - config.arms.keys()
    given = {
        name: arm
        for name, arm in (implied | config.arms).items()
        if arm.is_described and name not in imported and (name in arms or name in seen_arms)
    }
    classes = {record.task_id: record.task_class or UNKNOWN_CLASS for record in records}
    classes |= {name: task.task_class or classes.get(name, UNKNOWN_CLASS) for name, task in tasks.items()}
    count = config.seeds or (DEFAULT_SEEDS if use_defaults else None)
    return Plan(
        providers=tuple(config.providers or sorted({record.provider for record in records})),
        arms=arms,
        tasks=tuple(sorted(classes)),
        seeds=tuple(range(1, count + 1) if count else sorted({record.seed for record in records})),
        baseline=config.baseline or _baseline(arms, given),
        given=given,
        classes=classes,
        not_hybrid=frozenset(name for name, task in tasks.items() if not task.hybrid_eligible),
    )


def _baseline(arms: Sequence[str], given: Mapping[str, Arm]) -> str | None:
    if DEFAULT_BASELINE in arms:
        return DEFAULT_BASELINE
    plain = [arm for arm in arms if arm in given and given[arm].is_plain]
    return plain[0] if len(plain) == 1 else None
