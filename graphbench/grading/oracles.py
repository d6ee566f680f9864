"""The oracles: how each kind turns an agent's work into an outcome and a score."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from graphbench.grading.answer import extract_answer
from graphbench.grading.paths import from_workspace, plain_path, with_slashes
from graphbench.grading.scores import read_score_line
from graphbench.model.cutting import head
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.record import CheckResult, CriterionGrade
from graphbench.model.task import GrepOracle, Oracle, RubricOracle, StructuredOracle

TEXT_ORACLES = ("grep", "structured")
"""The oracles that need only the answer. The harness runs the others' command or judge."""
ORACLES = (*TEXT_ORACLES, "cmd", "rubric", "checks")

_QUOTED_CHARS = 300
_RULER = re.compile(r"[=!^~_*-]{5,}|\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Grade:
    passed: bool
    score: float
    """From 0 to 1."""
    reason: str
    missing: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    warning: str | None = None
    """For the task's author."""
    checks: tuple[CheckResult, ...] = ()


def grade(oracle: Oracle, message: str) -> Grade:
    """Grade an agent's final message with one of the text oracles."""
    if oracle.grep:
        return grade_grep(oracle.grep, message)
    if oracle.structured:
        return grade_structured(oracle.structured, message)
    raise GraphbenchError(
        f"a {oracle.kind} oracle cannot grade an answer by itself", remedy=suggest(oracle.kind, TEXT_ORACLES)
    )


def grade_grep(oracle: GrepOracle, message: str) -> Grade:
    slashed = with_slashes(message)
    missing = tuple(item for item in oracle.must_include if item not in message and item not in slashed)
    forbidden = tuple(item for item in oracle.must_not_include if item in message or item in slashed)
    reason = _reason(missing, forbidden, ()) or "everything required is there, and nothing forbidden"
    passed = not missing and not forbidden
    return Grade(passed, float(passed), reason, missing, forbidden)


def grade_structured(oracle: StructuredOracle, message: str) -> Grade:
    answer = extract_answer(message)
    if answer is None:
        reason = 'the final message has no JSON object with an "answer" list'
        return Grade(False, 0.0, reason, missing=oracle.ground_truth.answer)
    fold: Callable[[str], str] = str if oracle.case_sensitive else str.casefold
    given = {fold(plain_path(item.strip())): item for item in answer}
    expected = {fold(plain_path(item.strip())): item for item in oracle.ground_truth.answer}
    missing = tuple(item for key, item in expected.items() if key not in given)
    extra = tuple(item for key, item in given.items() if key not in expected)
    patterns = [fold(denial.pattern) for denial in oracle.deny_list]
    forbidden = tuple(
        item
        for key, item in given.items()
        if any(pattern in key or pattern in fold(from_workspace(item.strip())) for pattern in patterns)
    )
    matches = {
        "exact_set": not missing and not extra,
        "superset_ok": not missing,
        # The empty set is a subset of everything, and no answer.
        "subset_ok": not extra and (bool(given) or not expected),
    }[oracle.scoring]
    passed = matches and not forbidden
    reason = _reason(missing, forbidden, extra)
    if passed:
        reason = f"allowed by {oracle.scoring}; {reason}" if reason else "the answer is the expected set"
    f1 = 2 * (len(given) - len(extra)) / (len(given) + len(expected)) if given or expected else 1.0
    return Grade(passed, f1, reason, missing, forbidden, extra)


def grade_cmd(exit_code: int, stdout: str, output: str, scrub: Callable[[str], str] = str) -> Grade:
    """`output` is what the command wrote to either stream."""
    line = read_score_line(stdout, scrub)
    tail = last_lines(output)
    reason = f"the command exited {exit_code}" + (f": {tail}" if exit_code and tail else "")
    warning = line.problem and f"the oracle's score line was not used in full: {line.problem}"
    return Grade(
        passed=exit_code == 0,
        score=float(exit_code == 0 if line.score is None else line.score),
        reason=f"{reason} ({warning})" if warning else reason,
        metrics=line.metrics,
        warning=warning,
    )


def grade_rubric(oracle: RubricOracle, judgements: Mapping[str, CriterionGrade]) -> Grade:
    missing = tuple(name for name, judgement in judgements.items() if not judgement.met)
    met, total = len(judgements) - len(missing), len(judgements)
    reason = f"{met} of {total} criteria met" + (f"; not met: {listed(missing)}" if missing else "")
    # To two places, as people write a share: two of three is 0.67.
    passed = met / total >= oracle.pass_at or round(met / total, 2) == oracle.pass_at < 1
    return Grade(passed, met / total, reason, missing)


def last_lines(output: str) -> str:
    """What a command said last, for a one-line reason: whole lines, without a test runner's rulers."""
    kept = ""
    for line in reversed(_RULER.sub("", output).splitlines()):
        if not (line := " ".join(line.split())):
            continue
        if len(kept) + len(line) > _QUOTED_CHARS:
            return kept or f"{line[:_QUOTED_CHARS]}…"
        kept = f"{line}\n{kept}".strip()
    return kept


def _reason(missing: Sequence[str], forbidden: Sequence[str], extra: Sequence[str]) -> str:
    parts = {"missing": missing, "forbidden": forbidden, "extra": extra}
    return "; ".join(f"{label}: {listed(items)}" for label, items in parts.items() if items)


def listed(items: Sequence[str], *, most: int = 10) -> str:
    shown = ", ".join(item if len(item) <= 200 else f"{head(item, 200)}…" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
