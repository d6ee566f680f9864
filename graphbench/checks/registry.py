"""Every check by its code, and all the findings of a round: corrected, most serious first, no repeats."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.checks import (
    arms,
    drift,
    exposure,
    gaps,
    history,
    imported,
    integrity,
    journal,
    power,
    registration,
    staleness,
    write_up,
)
from graphbench.checks.amended import amended
from graphbench.checks.check import Check, Subject, is_corrections, labelled
from graphbench.checks.copies import duplicate_run
from graphbench.checks.corrections import Corrections
from graphbench.checks.mismatch import record_mismatch
from graphbench.checks.off_plan import off_plan
from graphbench.checks.reuse import reused
from graphbench.checks.stated_count import stated_count
from graphbench.documents.document import Document
from graphbench.markers.blocks import caveats_among
from graphbench.markers.prose import Prose, evaluate
from graphbench.model.finding import Finding, grouped
from graphbench.store.cache import remembered

# Most serious first: what can overturn a result, what limits it, what is not known, then the write-up.
CHECKS: Mapping[str, Check] = {
    "secret": exposure.secret,
    "unreadable": integrity.unreadable,
    "modified": integrity.modified,
    "seal-missing": history.seal_missing,
    "runs-removed": journal.runs_removed,
    "rerun": journal.rerun,
    "duplicate-run": duplicate_run,
    "record-mismatch": record_mismatch,
    "rule-changed": registration.rule_changed,
    "arm-violation": arms.arm_violation,
    "plan-changed": registration.plan_changed,
    "amended": amended,
    "nothing-passed": power.nothing_passed,
    "treatment-failing": power.treatment_failing,
    "reused": reused,
    "unpaired-arms": imported.unpaired_arms,
    "unequal-settings": imported.unequal_settings,
    "not-graded": imported.not_graded,
    "never-started": imported.never_started,
    "unanswered-calls": imported.unanswered_calls,
    "replayed": imported.replayed,
    "empty-pass": power.empty_pass,
    "own-files-seen": exposure.own_files_seen,
    "unconfined": exposure.unconfined,
    "surface-gap": arms.surface_gap,
    "unenforced": arms.unenforced,
    "deferred-tools": arms.deferred_tools,
    "off-plan": off_plan,
    "model-drift": drift.model_drift,
    "task-drift": drift.task_drift,
    "low-utilization": power.low_utilization,
    "incomplete": gaps.incomplete,
    "source-mismatch": imported.source_mismatch,
    "not-imported": imported.not_imported,
    "no-agent-runs": gaps.no_agent_runs,
    "ceiling": power.ceiling,
    "grep-solvable": power.grep_solvable,
    "estimated-tokens": gaps.estimated_tokens,
    "unbilled": gaps.unbilled,
    "unread-file": gaps.unread_file,
    "stated-count": stated_count,
    "stale-number": staleness.stale_number,
    "stale-table": staleness.stale_table,
    "broken-link": write_up.broken_link,
    "missing-section": write_up.missing_section,
}


@remembered
def record_findings(analysis: RoundAnalysis) -> Mapping[str, Sequence[Finding]]:
    """By code, before any correction."""
    return {
        code: tuple(labelled(code, check.severity, check.find(analysis), analysis.stored))
        for code, check in CHECKS.items()
        if not check.reads_documents
    }


def record_caveats(analysis: RoundAnalysis) -> list[Finding]:
    """What a `caveats` block lists. No document can change it, so writing it down does not."""
    return caveats_among(record_findings(analysis))


def evaluate_prose(document: Document, study: StudyAnalysis, analysis: RoundAnalysis | None) -> Prose:
    return evaluate(study, document, analysis, record_findings)


def subject_of(study: StudyAnalysis, analysis: RoundAnalysis | None, paths: tuple[Path, ...]) -> Subject:
    return Subject(study, analysis, paths, record_findings)


def round_subject(study: StudyAnalysis, analysis: RoundAnalysis) -> Subject:
    return subject_of(study, analysis, analysis.stored.documents)


def subject_findings(subject: Subject) -> tuple[Finding, ...]:
    own = subject.analysis
    found = [one for each in record_findings(own).values() for one in each] if own else []
    for code, check in CHECKS.items():
        if check.reads_documents:
            found += labelled(code, check.severity, check.find(subject), own.stored if own else None)
    return with_corrections(found, subject)


@remembered
def round_findings(study: StudyAnalysis, analysis: RoundAnalysis) -> tuple[Finding, ...]:
    # The study is an input too: a round's documents link to, and quote, what lies outside it.
    return subject_findings(round_subject(study, analysis))


@remembered
def outside_findings(study: StudyAnalysis) -> tuple[Finding, ...]:
    """Those about what lies in no round."""
    return subject_findings(subject_of(study, None, study.stored.documents))


def with_corrections(findings: Iterable[Finding], subject: Subject) -> tuple[Finding, ...]:
    """With the subject's corrections applied, in order."""
    codes, documents = list(CHECKS), subject.documents
    corrections = Corrections({path: documents[path] for path in filter(is_corrections, documents)}, codes)

    def seriousness(one: Finding) -> tuple[bool, int, str, int]:
        return one.severity != "error", codes.index(one.code), str(one.path or ""), one.line or 0

    return tuple(sorted(dict.fromkeys(map(corrections.apply, findings)), key=seriousness))


def main_caveats(findings: Sequence[Finding]) -> list[list[Finding]]:
    """What readers should know, in groups: errors, then the caveats most able to change the answer."""
    groups = grouped(one for one in findings if not one.is_author_note)
    sizes = {group[0]: len({run for one in group for run in one.runs}) for group in groups}
    whole_round = max([1, *sizes.values()])
    # By the square root: one bad run in hundreds matters less than a limit on all, but a tenth of them more.
    weights = {one: one.impact * math.sqrt(size or whole_round) for one, size in sizes.items()}
    return sorted(groups, key=lambda group: (group[0].severity != "error", -weights[group[0]]))


def author_notes(findings: Sequence[Finding]) -> list[list[Finding]]:
    """What is only the author's to fix, in groups."""
    return grouped(one for one in findings if one.is_author_note)
