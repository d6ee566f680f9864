"""Whether the tools under test were called, whether they worked, and what came next."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import median

from graphbench.analysis.counting import counts
from graphbench.analysis.measuring.metrics import USED_SERVER
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunKey
from graphbench.store.cache import remembered
from graphbench.store.runs.transcripts import CallDigest, Digest

CALLED, WORKED, FAILED, THEN_NOTHING = "called", "worked", "failed", "then no other tool"
"""What the explorer's filter `use` accepts, with `then TOOL` and an error's label."""
_MOST_ERRORS = 8
_PARTICULARS = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"|\S*/\S+|\d+")


@dataclass(slots=True)
class ArmUse:
    offered: int = 0
    runs: Counter[str] = field(default_factory=Counter)
    """By label."""
    calls: int = 0
    failed_calls: int = 0
    first_calls: list[int] = field(default_factory=list)
    """Where each transcript first has one, from 1."""
    unknown: int = 0
    """Runs of which it is not known whether they called it."""

    @property
    def is_known(self) -> bool:
        return self.unknown < self.offered

    @property
    def first_call(self) -> float | None:
        return median(self.first_calls) if self.first_calls else None


@dataclass(slots=True)
class ErrorGroup:
    """One tool's errors that differ only in names and numbers."""

    tool: str
    label: str
    messages: Counter[str] = field(default_factory=Counter)
    runs: set[RunKey] = field(default_factory=set)

    @property
    def example(self) -> str:
        return min(self.messages, key=lambda message: (-self.messages[message], message))


@dataclass(frozen=True)
class ToolUse:
    arms: Mapping[tuple[str, str], ArmUse]
    """By provider and arm, for those that have a tool which the baseline lacks."""
    errors: list[ErrorGroup]
    """The commonest."""
    labels: Mapping[RunKey, tuple[str, ...]]


@remembered
def tool_use(data: RoundData) -> ToolUse:
    """Of the runs that count."""
    arms: dict[tuple[str, str], ArmUse] = defaultdict(ArmUse)
    groups: dict[tuple[str, str], ErrorGroup] = {}
    labels: dict[RunKey, tuple[str, ...]] = {}
    tests = _tests(data)
    used = data.runs["used_treatment" if data.stored.plan.given else USED_SERVER].tolist()
    for run, has_called in zip(data.stored.runs, used, strict=True):
        if not counts(run) or (is_tested := tests.get(run.key.arm)) is None:
            continue
        arm = arms[run.key[:2]]
        arm.offered += 1
        arm.unknown += not has_called >= 0  # NaN
        if has_called != 1:
            continue
        digest = data.digest(run)
        labels[run.key] = own = (CALLED, *(_follow(digest, is_tested, arm) if digest else ()))
        arm.runs.update(own)
        for call in digest.calls if digest and FAILED in own else ():
            if call.error is not None and is_tested(call):
                key = call.name, _PARTICULARS.sub("…", call.error)
                label = f"error {zlib.crc32(repr(key).encode()):08x}"
                group = groups.setdefault(key, ErrorGroup(call.name, label))
                group.messages[call.error] += 1
                group.runs.add(run.key)
    errors = sorted(groups.values(), key=lambda one: (-one.messages.total(), one.label))[:_MOST_ERRORS]
    for group in errors:
        labels |= {key: (*labels[key], group.label) for key in group.runs}
    return ToolUse(dict(sorted(arms.items())), errors, labels)


def _tests(data: RoundData) -> dict[str, Callable[[CallDigest], bool]]:
    """For each arm that has tools under test, whether a call uses one."""
    plan = data.stored.plan
    if not plan.given:  # Nothing says what an arm had, so those that called a server had it.
        arms = data.runs.where(data.runs[USED_SERVER] == 1)["arm"].tolist()
        return dict.fromkeys(arms, lambda call: bool(call.server_tools))

    def of(arm: str) -> Callable[[CallDigest], bool]:
        own = frozenset(plan.treatments(arm))
        return lambda call: not own.isdisjoint(call.uses)

    return {arm: of(arm) for arm in plan.given if plan.treatments(arm)}


def _follow(digest: Digest, is_tested: Callable[[CallDigest], bool], arm: ArmUse) -> list[str]:
    """A run's labels. Its calls are added to its arm's."""
    places = [place for place, call in enumerate(digest.calls) if is_tested(call)]
    if not places:
        return []
    own = [digest.calls[place] for place in places]
    failed = sum(call.error is not None for call in own)
    arm.calls += len(own)
    arm.failed_calls += failed
    arm.first_calls.append(places[0] + 1)
    following = next((call.name for call in digest.calls[places[0] :] if not is_tested(call)), None)
    has_worked = any(call.error is None and call.output_chars is not None for call in own)
    return [
        *[WORKED] * has_worked,
        *[FAILED] * bool(failed),
        f"then {following}" if following else THEN_NOTHING,
    ]
