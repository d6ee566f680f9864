"""A round as version 0.1.0 computed it, to tell what that version wrote from what is simply wrong."""

from graphbench.analysis.round import RoundAnalysis
from graphbench.store.cache import Cache

RELEASED_CAVEATS = frozenset(
    {"own-files-seen", "surface-gap", "deferred-tools", "off-plan", "model-drift", "task-drift"}
    | {"low-utilization", "incomplete", "ceiling", "grep-solvable", "estimated-tokens", "unbilled"}
)

_released: Cache[RoundAnalysis] = Cache()


def is_from_before_journals(analysis: RoundAnalysis) -> bool:
    return not analysis.stored.journals


def as_released(analysis: RoundAnalysis) -> RoundAnalysis | None:
    """None for a round that a later version has added to."""
    if not is_from_before_journals(analysis):
        return None
    stored = analysis.stored
    return _released.get(stored.path, analysis, lambda: _Released(stored, analysis.previous))


class _Released(RoundAnalysis):
    absent_runs = ()
