"""One colour for each arm, over the whole site. The colours themselves are in charts.css."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from graphbench.model.arms import DEFAULT_ARMS
from graphbench.store.stored_round import StoredRound

_COLOURS = 8


@dataclass(frozen=True)
class ArmColours:
    arms: tuple[str, ...]

    @classmethod
    def of(cls, rounds: Iterable[StoredRound]) -> Self:
        """In order of first appearance, so that a new round leaves the colours of the earlier ones alone."""
        # The default arms have the same colours in every study.
        return cls(tuple(dict.fromkeys((*DEFAULT_ARMS, *(arm for one in rounds for arm in arms_of(one))))))

    def css_class(self, arm: str) -> str:
        """The class that sets `--gb-arm`."""
        index = self.arms.index(arm) if arm in self.arms else len(self.arms)
        return f"gb-arm-{index % _COLOURS}"


def arms_of(stored: StoredRound) -> tuple[str, ...]:
    """The planned arms in their order, then any others that have runs."""
    return tuple(dict.fromkeys((*stored.plan.arms, *sorted({run.key.arm for run in stored.all_runs}))))
