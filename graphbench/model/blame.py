"""Whose fault: the one table that decides a run's outcome, for the harness and for every importer."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Literal

Blame = Literal["agent", "outside", "nobody"]
"""agent: graded on what exists, else a fail, and its spending counts. outside: an error, which can be
retried. nobody: no result, so the run is left out and named in a caveat."""


class Cause(Enum):
    """What happened, in the words that a message uses."""

    TIME = "ran out of time"
    TURNS = "ran out of turns or calls"
    CONTEXT = "ran out of context"
    MALFORMED = "malformed reply or patch"
    BROKE_TESTS = "its code hung or killed the tests"

    RATE_LIMIT = "overload or rate limit"
    QUOTA = "usage limit"
    LOGIN = "bad login"
    NETWORK = "network failure"
    DISK = "full disk"
    GRADER = "the grader failed"
    CRASH = "the harness failed"
    NO_ANSWER = "no model ever answered"

    INVALIDATED = "invalidated by its owner"
    UNGRADED = "never graded"

    @property
    def blame(self) -> Blame:
        if self in (Cause.TIME, Cause.TURNS, Cause.CONTEXT, Cause.MALFORMED, Cause.BROKE_TESTS):
            return "agent"
        return "nobody" if self in (Cause.INVALIDATED, Cause.UNGRADED) else "outside"

    @property
    def passes_soon(self) -> bool:
        """Whether trying again after a short wait can help."""
        return self in (Cause.RATE_LIMIT, Cause.NETWORK)

    @property
    def hits_every_run(self) -> bool:
        """Whether each later run would meet it too, until the user acts."""
        return self in (Cause.QUOTA, Cause.LOGIN, Cause.DISK)


def outcome_of(cause: Cause, passed: bool | None = None) -> Literal["pass", "fail", "error"] | None:
    """`passed` is the grade of what the run left behind, if it was graded. None: no result."""
    if cause.blame == "agent":
        return "pass" if passed else "fail"
    return "error" if cause.blame == "outside" else None


_NO_ROUTE = r"\bE(CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH)\b"
# The first match wins: Claude Code gives a usage limit the status of a rate limit.
_SIGNS = {
    Cause.DISK: r"no space left on device|\bENOSPC\b|disk quota exceeded|disk (is )?full",
    Cause.CONTEXT: r"context.?(window|length|limit|size).{0,30}(exceed|reached|overflow|full)"
    r"|(exceed|ran out of).{0,50}context(?! (deadline|cancel))|maximum (context|prompt) length"
    r"|(prompt|input) is too long|input token count.{0,30}exceeds"
    r"|output.?(length|token).{0,20}exceeded|exceeded the \d+ output token",
    Cause.QUOTA: r"usage.?limit|hit your .{0,30}limit|billing_error|credit balance"
    r"|insufficient.(credits|balance)"
    r"|out of credits|spend(ing)? cap|plan, upgrade to|usage_not_included|budget has been exceeded"
    r"|quota.{0,30}(exceeded|exhausted|reached)|(exceeded|exhausted|reached|insufficient|out of).{0,30}quota",
    Cause.LOGIN: r"authentication.?(error|failed)|authentication_|unauthori[sz]ed|not logged in"
    r"|(invalid|incorrect|missing).(x-)?api.key|api.key (is )?not (set|valid)|(log|sign) in again",
    Cause.RATE_LIMIT: r"overloaded|rate.?limit|too many requests|high demand|at capacity"
    rf"|server_error(?!.*{_NO_ROUTE})"  # Claude Code's code for a failed connection too
    r"|resource.exhausted|service.?unavailable|internal.?server.?error|bad gateway",
    Cause.TURNS: r"(?<!--)max(imum)?.?(number of |session.?)?(turns|steps|iterations|budget)"
    r"|(turn|step|iteration|call|message|recursion).?limit\b|\bLimitsExceeded",
    Cause.NETWORK: r"stream disconnected|connection.?(error|refused|reset)|error sending request"
    rf"|request timed out|APITimeout|{_NO_ROUTE}|fetch failed"
    r"|connect(ion)? timed out|gateway time.?out|context deadline exceeded"
    r"|socket hang up|network.?(error|is unreachable)|could not resolve host|failure in name resolution",
}
_STATUSES = {401: Cause.LOGIN, 402: Cause.QUOTA, 403: Cause.LOGIN, 408: Cause.NETWORK, 429: Cause.RATE_LIMIT}
_STATUS = re.compile(r"\b(?:status(?: code)?|error code|API error|HTTP):? (\d{3})\b", re.IGNORECASE)
_STACK_FRAME = re.compile(r"^[ \t]+(?:File \".*(?:\n {4}.*)*|at .*)", re.MULTILINE)  # Python's and Node's
# Words that belong to the task or to a program's code, such as a failed test of a rate limiter.
_NO_SIGN = re.compile(
    r"(?:^|(?<=\\n))(?:FAILED |FAIL[: ]|--- FAIL|not ok |E {3}).*?(?=\\n|$)|\b(?:AssertionError|assert)\b.*"
    r"|\btest_\w+|\b[\w-]{1,80}\.(?:py|[cm]?[jt]sx?|go|rs|rb|java)\b"
    r"|\b(?:argument|attribute|named?|KeyError:) '[\w.-]+'|\brate_limit_(?:event|info)\b",
    re.MULTILINE,
)
# A provider that limits tokens a minute speaks of tokens and context too.
_THROTTLED = re.compile(r"rate.?limit|per.?min", re.IGNORECASE)
_READ_CHARS = 4000


def cause_of(error: str, status: int | None = None, codes: Iterable[str] = ()) -> Cause | None:
    """What an error's text, HTTP status and codes tell of. Not for an answer or a test's output."""
    if len(error) > 2 * _READ_CHARS:
        error = f"{error[:_READ_CHARS]}\n{error[-_READ_CHARS:]}"
    text = " ".join((*codes, _NO_SIGN.sub("", _STACK_FRAME.sub("", error))))
    status = status or (int(match[1]) if (match := _STATUS.search(text)) else 0)
    by_status = Cause.RATE_LIMIT if status >= 500 else _STATUSES.get(status)
    found = [cause for cause, signs in _SIGNS.items() if cause is by_status or re.search(signs, text, re.I)]
    if found[:1] == [Cause.CONTEXT] and (status == 429 or _THROTTLED.search(text)):
        return next(iter(found[1:]), Cause.RATE_LIMIT)
    return next(iter(found), None)
