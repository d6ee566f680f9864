"""The oracles: a task's expectation held against an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from graphbench.grading.answer import extract_answer
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.task import CmdOracle, GrepOracle, Oracle, StructuredOracle

CommandRunner = Callable[[CmdOracle], tuple[int, str]]
"""Runs a `cmd` oracle, giving its exit code and output."""

TEXT_ORACLES = ("grep", "structured")
"""The oracles that need only the answer, and so can grade a stored run again."""

_LISTED = 10


@dataclass(frozen=True)
class Grade:
    passed: bool
    reason: str
    missing: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()


def grade(oracle: Oracle, message: str, *, run: CommandRunner | None = None) -> Grade:
    """Grade an agent's final message. Only a `cmd` oracle needs `run`."""
    if oracle.kind not in ORACLES:
        raise GraphbenchError(f"unknown oracle '{oracle.kind}'", remedy=suggest(oracle.kind, ORACLES))
    return ORACLES[oracle.kind](getattr(oracle, oracle.kind), message, run)


def grade_grep(oracle: GrepOracle, message: str, run: CommandRunner | None) -> Grade:
    missing = tuple(item for item in oracle.must_include if item not in message)
    forbidden = tuple(item for item in oracle.must_not_include if item in message)
    reason = _reason(missing, forbidden, ()) or "everything required is there, and nothing forbidden"
    return Grade(not missing and not forbidden, reason, missing, forbidden)


def grade_structured(oracle: StructuredOracle, message: str, run: CommandRunner | None) -> Grade:
    answer = extract_answer(message)
    if answer is None:
        reason = 'the final message has no JSON object with an "answer" list'
        return Grade(False, reason, missing=oracle.ground_truth.answer)

    def fold(item: str) -> str:
        return item if oracle.case_sensitive else item.casefold()

    given = {fold(item.strip()): item for item in answer}
    expected = {fold(item.strip()): item for item in oracle.ground_truth.answer}
    missing = tuple(item for key, item in expected.items() if key not in given)
    extra = tuple(item for key, item in given.items() if key not in expected)
    patterns = [fold(denial.pattern) for denial in oracle.deny_list]
    forbidden = tuple(item for key, item in given.items() if any(pattern in key for pattern in patterns))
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
    return Grade(passed, reason, missing, forbidden, extra)


def grade_cmd(oracle: CmdOracle, message: str, run: CommandRunner | None) -> Grade:
    if run is None:
        raise GraphbenchError(
            "a cmd oracle needs the run's workspace", remedy="Run the task again to grade it."
        )
    code, output = run(oracle)
    tail = output.strip()[-500:]
    return Grade(code == 0, f"the command exited {code}" + (f": {tail}" if code and tail else ""))


ORACLES: dict[str, Callable[[Any, str, CommandRunner | None], Grade]] = {
    "grep": grade_grep,
    "cmd": grade_cmd,
    "structured": grade_structured,
}


def _reason(missing: Sequence[str], forbidden: Sequence[str], extra: Sequence[str]) -> str:
    parts = {"missing": missing, "forbidden": forbidden, "extra": extra}
    return "; ".join(f"{label}: {_listed(items)}" for label, items in parts.items() if items)


def _listed(items: Sequence[str]) -> str:
    shown = ", ".join(item if len(item) <= 200 else f"{item[:200]}…" for item in items[:_LISTED])
    return shown if len(items) <= _LISTED else f"{shown} and {len(items) - _LISTED} more"
