"""Findings, and the state of a round's records, as a reader meets them."""

from collections.abc import Sequence
from typing import NamedTuple

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.trust import trust_in
from graphbench.model.finding import Finding
from graphbench.model.record import RunKey, Selection
from graphbench.model.words import counted, joined

_MOST_NAMED = 40
_SEALS = {
    "holds": "Frozen and sealed",
    "broken": "Changed since it was frozen",
    "missing": "Frozen, but its seal was removed",
}
_JOURNALS = {
    "intact": "The runs are intact: each still matches the log written when it was stored.",
    "partial": "Only some runs were logged when they were stored. Those still match the log.",
    "absent": "No log was kept, so deleted or repeated runs would go unseen.",
    "broken": "The runs do not match the log of what was stored: some were removed, repeated or edited.",
}


class RecordsState(NamedTuple):
    status: str
    """A few words, for the round's heading."""
    sentence: str


def records_state(analysis: RoundAnalysis, findings: Sequence[Finding]) -> RecordsState:
    stored, state = analysis.stored, trust_in(analysis, findings)
    unsealed = "Frozen (final)" if stored.frozen else "May still change" if stored.all_runs else "No runs yet"
    sentence = _JOURNALS[state.journal] if stored.all_runs or state.journal == "broken" else ""
    if state.journal == "intact" and analysis.is_imported:
        sentence = "The runs are intact since their import. What happened before it is not recorded."
    if state.seal == "holds":
        sentence += " No file has changed since the round was frozen."
    return RecordsState(_SEALS.get(state.seal, unsealed), sentence)


def caveat_count(groups: Sequence[Sequence[Finding]]) -> str:
    """`7 caveats`, or `1 failed check and 7 caveats`. `graphbench check` counts them in the same way."""
    errors = sum(group[0].severity == "error" for group in groups)
    counts = {"failed check": errors, "caveat": len(groups) - errors}
    return joined([counted(count, noun) for noun, count in counts.items() if count])


def why(finding: Finding) -> str:
    """Why it matters, without the remedy, which is for the authors."""
    return f"{finding.why} {finding.closing if finding.correction else ''}".strip()


def finding_selection(
    finding: Finding, analysis: RoundAnalysis, findings: Sequence[Finding]
) -> Selection | None:
    """The shortest filter that gives exactly a finding's runs, though others may share its code.

    None when no short one does, or when a run is gone.
    """
    wanted = set(finding.runs)
    with_code = {run for other in findings if other.code == finding.code for run in other.runs}
    keys = [key for key in analysis.stored.all_by_key if str(key) in with_code]
    selection: dict[str, tuple[str, ...]] = {"finding": (finding.code,)}
    for index, dimension in enumerate(RunKey._fields):
        own = {key[index] for key in keys if str(key) in wanted}
        if len(narrowed := [key for key in keys if key[index] in own]) < len(keys):
            keys, selection[dimension] = narrowed, tuple(sorted(map(str, own)))
    found = set(map(str, keys))
    if not wanted <= found:
        return None
    exact = selection if found == wanted else {"run": finding.runs}
    return exact if sum(map(len, exact.values())) <= _MOST_NAMED else None
