"""The line in which a `cmd` oracle may give a score and metrics of its own."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from graphbench.model import limits


@dataclass(frozen=True)
class ScoreLine:
    score: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    problem: str | None = None
    """What in the line could not be used."""


def read_score_line(stdout: str, scrub: Callable[[str], str] = str) -> ScoreLine:
    """Only the last line counts: an earlier one may come from the code under test.

    `scrub` hides keys in what a problem quotes, before that is cut.
    """
    line = stdout.rstrip().rpartition("\n")[2].strip()
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        is_meant = line.startswith("{") and ("score" in line or "metrics" in line)
        return ScoreLine(
            problem=f"the last line is not valid JSON: {scrub(line)[:100]}" if is_meant else None
        )
    if not isinstance(data, dict):
        return ScoreLine()
    score, given, problems = data.get("score"), data.get("metrics"), []
    if score is not None and not (_is_number(score) and 0 <= score <= 1):
        problems.append(f"the score {scrub(json.dumps(score))[:40]} is not a number from 0 to 1")
        score = None
    if given is not None and not isinstance(given, dict):
        problems.append('"metrics" is not an object of names and numbers')
        given = None
    known = {name: value for name, value in (given or {}).items() if value is not None}
    metrics = {name: value for name, value in known.items() if name.strip() and _is_number(value)}
    wrong = [name for name in known if name not in metrics][:3]
    problems += [f"the metric {scrub(name)[:40]!r} is not a number" for name in wrong]
    return ScoreLine(score, metrics, "; ".join(problems[:3]) or None)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= limits.COUNT
