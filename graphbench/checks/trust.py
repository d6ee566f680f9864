"""How far a round's runs can be trusted to be the ones that were made, as a value for its page."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from graphbench.analysis.round import RoundAnalysis
from graphbench.model.finding import Finding

_ABOUT_RUNS = frozenset({"runs-removed", "rerun", "record-mismatch", "duplicate-run"})


@dataclass(frozen=True)
class Trust:
    journal: Literal["intact", "partial", "absent", "broken"]
    """`partial`: some runs are older than the journal. `absent`: all are, or there is no run."""
    seal: Literal["none", "holds", "broken", "missing"]
    """`missing`: git history shows one that was removed or made again."""


def integrity_errors(analysis: RoundAnalysis, findings: Iterable[Finding]) -> list[Finding]:
    """The errors about a round's runs, rule or seal, as opposed to its write-up."""
    codes = _ABOUT_RUNS | {"arm-violation", "rule-changed", "modified", "seal-missing", "unreadable"}
    errors = (one for one in findings if one.severity == "error" and one.code in codes)
    return [one for one in errors if one.code != "unreadable" or one.path not in analysis.stored.documents]


def trust_in(analysis: RoundAnalysis, findings: Iterable[Finding]) -> Trust:
    """`findings` are the round's. An error that CORRECTIONS.md explains has still happened."""
    stored = analysis.stored
    faults = [one for one in findings if one.severity == "error" or one.correction is not None]
    codes, unread = {one.code for one in faults}, {one.path for one in faults if one.code == "unreadable"}

    journal: Literal["intact", "partial", "absent", "broken"]
    kept = {one.path.parent for one in stored.journals if one.path not in unread}
    witnessed = [
        any(
            line and not line.entry.adopted
            for line in ([run.reused.line] if run.reused else stored.journalled.get(run.key, ()))
        )
        for run in stored.all_runs
    ]
    lost = any(sweep.order.journal and sweep.path.parent not in kept for sweep in stored.sweeps)
    damaged = bool(stored.journals) and any(path and path.is_relative_to(stored.runs_path) for path in unread)
    if lost or damaged or codes & _ABOUT_RUNS:
        journal = "broken"
    else:
        journal = "absent" if not any(witnessed) else "intact" if all(witnessed) else "partial"

    seal: Literal["none", "holds", "broken", "missing"]
    if "seal-missing" in codes:
        seal = "missing"
    elif stored.freeze_path is None:
        seal = "none"
    else:
        seal = "broken" if "modified" in codes or stored.freeze_path in unread else "holds"
    return Trust(journal, seal)
