"""The line that says what failed, out of an error, a test log or a judge's explanation."""

import re

from graphbench.model.words import cut

REASON_CHARS = 2000
_LINE_CHARS = 400
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# The most telling first: a named test, an assertion, any error, a count of failures.
_LOG_SIGNS = tuple(
    map(
        re.compile,
        (
            r"^(FAILED|ERROR|FAIL|--- FAIL|not ok)\b:? +\S|^[✗✘×❌] |\.\.\. FAILED$",
            r"^E {2,}\S|^\w*AssertionError\b",
            r"^[\w.]*(Error|Exception)\b|(?i:^(error|fatal)\b|command not found)",
            r"(?i)\b[1-9]\d* (failed|failing|errors?)\b",
        ),
    )
)
_FAULT = re.compile(
    r"\b(not|no|none|never|fails?|failed|incorrect(ly)?|wrong|missing|lacks?|omits?|contradicts?)\b|n't\b",
    re.IGNORECASE,
)
_GRADE = re.compile(r"\bGRADE:\s*\w\W*$")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_CONCLUSION = re.compile(r"^\W*(conclusion|verdict|summary)\W*?(:|$)\W*", re.IGNORECASE | re.MULTILINE)


def shortened(text: str, most: int = REASON_CHARS) -> str:
    return cut(text.strip(), most)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _COLOUR.sub("", text).splitlines() if line.strip()]


def error_line(error: str) -> str:
    """Without its stack trace, which Python prints before the message and Node after it."""
    if "Traceback (most recent call last)" in error:
        return shortened(_lines(error)[-1], _LINE_CHARS)
    return shortened(" ".join(re.split(r"\n(?:Stack Trace:|\s+at )", error)[0].split()), _LINE_CHARS)


def log_line(log: str) -> str | None:
    """None if no line of a test log tells of a failure."""
    lines = [line[: 2 * _LINE_CHARS] for line in _lines(log[-200_000:])]
    for signs in _LOG_SIGNS:
        if found := [line for line in lines if signs.search(line)]:
            more = f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
            return shortened(found[0].strip("= "), _LINE_CHARS) + more
    return None


def judge_line(explanation: str, *, passed: bool) -> str | None:
    """A judge reasons first and concludes last."""
    text = _GRADE.sub("", explanation.replace("**", "")).strip()
    if len(text) <= _LINE_CHARS:
        return "; ".join(_lines(text)) or None
    lines = _lines(_CONCLUSION.split(text)[-1] or text)
    paragraphs = [_SENTENCE_END.split(line.lstrip("#-* ")) for line in reversed(lines)]
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph if not sentence.endswith(":")]
    faults = [] if passed else list(filter(_FAULT.search, sentences))
    return shortened((faults or sentences or lines)[0], _LINE_CHARS)
