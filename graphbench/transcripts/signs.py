"""What a run's calls show of trouble: a call's error in one line, and a loop."""

import re
from collections import Counter
from collections.abc import Sequence

from graphbench.model.secrets import Redactor
from graphbench.transcripts.neutral import Call

_SEARCH = re.compile(r"""(?:^|[\s"';&|(/])(?:rg|[ef]?grep|ag|ack) """)
_IN_JSON = re.compile(r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"')
_NAMES_AN_ERROR = re.compile(r"^.*(?:\berror\b|Error\b|Exception\b).*", re.MULTILINE)
_READ_CHARS, _KEPT_CHARS = 4000, 600
_LOOP = 5


def found_nothing(call: Call) -> bool:
    """grep and its kin exit 1, in silence, when they find nothing. That is no failure."""
    return (call.output or "").strip() in ("", "Exit code 1") and bool(_SEARCH.search(call.command or ""))


def error_line(output: str) -> str:
    """The line that says what went wrong. It is longer than any page shows, so that they can redact it."""
    text = Redactor().text(output[: 2 * _READ_CHARS])[:_READ_CHARS].strip()
    if in_json := _IN_JSON.search(text):
        line = in_json[1].replace('\\"', '"')
    else:
        line = named[0] if (named := _NAMES_AN_ERROR.search(text)) else text.rpartition("\n")[2]
    return " ".join(line.split())[:_KEPT_CHARS]


def is_looping(calls: Sequence[Call]) -> bool:
    """Whether one call was made five times with the same result. Testing again after an edit is no loop."""
    alike = (
        Counter((call.tool, len(call.output or "")) for call in calls) if len(calls) >= _LOOP else Counter()
    )
    suspects = (call for call in calls if alike[call.tool, len(call.output or "")] >= _LOOP)
    same = Counter((call.tool, call.input_text, call.output) for call in suspects)
    return max(same.values(), default=0) >= _LOOP
