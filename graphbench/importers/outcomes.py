"""A source's grade and error, turned into an outcome by the table of `model.blame`, for every format."""

import re
from collections.abc import Iterable
from typing import Any

from graphbench.importers.reasons import error_line, shortened
from graphbench.importers.trial import SPENDING, Fields, Trial, is_reply, last_said
from graphbench.model.blame import Cause, cause_of, outcome_of
from graphbench.model.record import CheckResult
from graphbench.model.words import joined
from graphbench.transcripts.events import amount, as_text
from graphbench.transcripts.neutral import Call

# A program's words, which a model's answer would hardly open with.
_LAUNCH_FAILURE = re.compile(
    r"(^|: )(\[Errno \d+\]|ENOENT:|No module named ')|: (command not found|no such file|permission denied)"
    r"|\bspawn \S+ ENOENT|^(traceback \(most|invalid api key\b|not logged in|api error(:| \(?\d))"
    r"|^failed to (start|launch|spawn|authenticate)"
    r"|^error\b.*(not (found|installed|set)|cannot find|(failed|unable) to (start|launch|spawn))",
    re.IGNORECASE,
)


def graded(passed: bool, reason: str | None = None, *, score: float | None = None) -> Fields:
    return {
        "verdict": "pass" if passed else "fail",
        "score": float(passed) if score is None else score,
        "diagnostic": shortened(reason) if reason else None,
    }


def outcome(grade: Fields | None, error: str | None = None, cause: Cause | None = None) -> Fields:
    """`grade` is the source's, if it gave one. Without `cause`, the error's text says what happened.

    The verdict is None for a run that has no result.
    """
    cause = cause or (cause_of(error) if error else None)
    if cause is None and grade is None:
        cause = Cause.CRASH if error else Cause.UNGRADED
    said = error_line(error) if error else cause.value if cause else None
    if grade is not None and (cause is None or cause.blame == "agent"):
        return grade | {"diagnostic": ", after ".join(filter(None, (grade["diagnostic"], said))) or None}
    assert cause is not None
    verdict = outcome_of(cause)
    return graded(False, said) if verdict == "fail" else {"verdict": verdict, "diagnostic": said}


def checked(name: str, passed: bool, evidence: Any, weight: Any = None) -> CheckResult:
    """One of a source's checks. Without a weight, it has 1."""
    weight, evidence = amount(weight), shortened(as_text(evidence)) or None
    return CheckResult(name=name, passed=passed, evidence=evidence, weight=1 if weight is None else weight)


def with_checks(grade: Fields, checks: Iterable[CheckResult]) -> Fields:
    """The grade with each check's result. The scored checks that failed are its reason."""
    checks = tuple(checks)
    failed = [check.name for check in checks if check.weight and not check.passed]
    reason = shortened(f"failed: {joined(failed, most=3)}") if failed else None
    return grade | {"checks": checks or None, "diagnostic": grade["diagnostic"] or reason}


def _never_started(trial: Trial, said: str) -> bool:
    """Whether a failed run spent nothing, did nothing, and answered nothing or a program's error."""
    fields, steps = trial.fields, trial.steps
    if fields["verdict"] != "fail" or trial.diff or steps is None or "replayed" in trial.notes:
        return False
    if any(fields.get(name) for name in SPENDING) or any(isinstance(step, Call) for step in steps):
        return False
    if said:
        return len(said) < 1000 and bool(_LAUNCH_FAILURE.search(said.partition("\n")[0]))
    return trial.shows_every_reply and not any(map(is_reply, steps))


def decide_outcome(trial: Trial) -> None:
    """Apply what holds in every format, whatever the source concluded."""
    if _never_started(trial, said := (trial.answer or last_said(trial.steps or [])).strip()):
        unscored = dict.fromkeys(("score", "oracle_reason", "checks", "metrics"))
        trial.fields |= unscored | outcome(None, said, Cause.NO_ANSWER)
        trial.notes.append("never-started")
    if "replayed" in trial.notes:  # its tokens too, which list prices would turn into a cost
        trial.fields |= dict.fromkeys((*SPENDING, "wall_seconds"))
