"""Why a run did not pass, in plain words that quote nothing."""

import re

from graphbench.model.blame import Cause

# A record keeps its reason as its harness worded it, so this is only a reading aid: nothing is decided by it.
_ERRORS = {
    r"^usage limit|is_error=True: 402\b": "The account reached its usage limit",
    r"^bad login|is_error=True: 40[13]\b": "The agent could not log in",
    r"^overload|is_error=True: (429|5\d\d)\b": "The model's API was overloaded or unavailable",
    r"^the server |^the MCP server": "A tool server did not start, or stopped",
    r"forbidden in |^was not offered": "The agent had the wrong tools for its arm",
    r"^the agent's program denied": "The agent was refused a tool that it should have had",
    r"^the agent printed more": "The agent printed too much, and was stopped",
    r"^(agent ?)?time(d ?)?out|exit=124\b": "The agent ran out of time",
    r"^the agent (exited|was ended)|no parseable result": "The agent stopped without an answer",
    r"^the (judge|grader|oracle)|^grading": "The grader failed",
    r"^[^:]*\bset-?up\b": "Setting up the workspace failed",
    r"is_error=True": "The agent reported an error",
}
_OTHERWISE = {
    "pass": "The result passed the task's check",
    "fail": "The result did not pass the task's check",
    "error": "The run ended before it could be graded",
}


def known_cause(diagnostic: str | None) -> str | None:
    """For an error run's `codex produced no parseable result (exit=124)`: The agent ran out of time."""
    start = (diagnostic or "")[:120].partition("\n")[0]
    named = (cause.value.capitalize() for cause in Cause if start.startswith(cause.value))
    found = (cause for pattern, cause in _ERRORS.items() if re.search(pattern, start, re.IGNORECASE))
    return next(found, None) or next(named, None)


def plain_cause(outcome: str, reason: str | None) -> str:
    return (known_cause(reason) if outcome == "error" else None) or _OTHERWISE[outcome]
