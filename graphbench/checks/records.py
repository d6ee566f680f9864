"""The checks that need no document, by code."""

from weakref import WeakKeyDictionary

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Check, labelled
from graphbench.model.finding import Finding
from graphbench.model.registry import Registry

# Most serious first: what can overturn a result, then what limits it, then what is merely not known.
RECORD_CHECKS: Registry[Check[RoundAnalysis]] = Registry(
    "check",
    {
        "modified": "graphbench.checks.integrity:modified",
        "rule-changed": "graphbench.checks.integrity:rule_changed",
        "arm-violation": "graphbench.checks.arms:arm_violation",
        "own-files-seen": "graphbench.checks.exposure:own_files_seen",
        "surface-gap": "graphbench.checks.arms:surface_gap",
        "deferred-tools": "graphbench.checks.arms:deferred_tools",
        "off-plan": "graphbench.checks.off_plan:off_plan",
        "model-drift": "graphbench.checks.drift:model_drift",
        "task-drift": "graphbench.checks.drift:task_drift",
        "low-utilization": "graphbench.checks.power:low_utilization",
        "incomplete": "graphbench.checks.gaps:incomplete",
        "ceiling": "graphbench.checks.power:ceiling",
        "grep-solvable": "graphbench.checks.power:grep_solvable",
        "estimated-tokens": "graphbench.checks.gaps:estimated_tokens",
        "unbilled": "graphbench.checks.gaps:unbilled",
    },
)

_found: WeakKeyDictionary[RoundAnalysis, tuple[Finding, ...]] = WeakKeyDictionary()


def record_findings(analysis: RoundAnalysis) -> tuple[Finding, ...]:
    """Before any correction."""
    if analysis not in _found:
        checks = {code: RECORD_CHECKS[code] for code in RECORD_CHECKS.names()}
        _found[analysis] = tuple(
            finding
            for code, one in checks.items()
            for finding in labelled(code, one.severity, one.find(analysis), analysis.stored)
        )
    return _found[analysis]


def record_caveats(analysis: RoundAnalysis) -> tuple[Finding, ...]:
    """What a `caveats` block lists. No document can change it, so writing it down does not."""
    return tuple(finding for finding in record_findings(analysis) if finding.severity == "caveat")
