"""Three-valued logic: whether a criterion holds in as many groups as its `require` asks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from graphbench.analysis.measuring.summaries import Key
from graphbench.model.rule import Quantifier, Rule

Status = Literal["met", "unmet", "unknown"]
T = TypeVar("T")


class Tally:
    """The groups' statuses, counted at each level of `require`, so that a change to a few is quick."""

    def __init__(
        self, require: Sequence[Quantifier], statuses: Mapping[Key, Status], *, one_task_less: bool = False
    ) -> None:
        """`one_task_less`: leaving out a task must not by itself put "ten of the ten" out of reach."""
        self._step = require[0] if require else None
        self._one_task_less = one_task_less
        parts = _by_first(statuses) if require else {}
        self._parts = {
            name: Tally(require[1:], part, one_task_less=one_task_less) for name, part in parts.items()
        }
        self._counts = Counter(part.status for part in self._parts.values())
        self.status: Status = (self._decide(self._counts) if require else statuses.get(())) or "unknown"

    def changed(self, changes: Mapping[Key, Status | None]) -> Status | None:
        """The status if these groups had these statuses. None is a group that is gone, or none left."""
        if self._step is None:
            return changes.get((), self.status)
        counts = self._counts.copy()
        for name, inner in _by_first(changes).items():
            counts[self._parts[name].status] -= 1
            if (status := self._parts[name].changed(inner)) is not None:
                counts[status] += 1
        return self._decide(counts)

    def _decide(self, counts: Counter[Status]) -> Status | None:
        total = counts.total()
        if self._step is None or not total:
            return None
        needed = self._step.needed(total)
        if self._one_task_less and self._step.dimension != "provider" and needed == total + 1:
            needed = total
        return _at_least(needed, counts)


def all_of(statuses: Iterable[Status]) -> Status:
    counts = Counter(statuses)
    return _at_least(counts.total(), counts)


def rule_status(rule: Rule, statuses: Mapping[str, Status]) -> Status:
    """From the status of each criterion, by name: any one of its ways will do."""
    return _at_least(1, Counter(all_of(statuses[name] for name in names) for names in rule.ways))


def _at_least(needed: int, counts: Counter[Status]) -> Status:
    """Unknown only when the unknowns could change it."""
    if counts["met"] >= needed:
        return "met"
    return "unknown" if counts["met"] + counts["unknown"] >= needed else "unmet"


def _by_first(values: Mapping[Key, T]) -> dict[str, dict[Key, T]]:
    parts: dict[str, dict[Key, T]] = {}
    for key, value in values.items():
        parts.setdefault(key[0], {})[key[1:]] = value
    return parts
