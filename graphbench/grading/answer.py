"""Finding the structured answer in a final message."""

import json
import re

_OBJECT_START = re.compile(r'\{\s*+"')
# A string left open runs to the end of its line, so nothing is scanned twice.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[{}]')


def extract_answer(message: str) -> list[str] | None:
    """The `answer` list of the last JSON object that has one: bare, fenced or amid prose."""
    for start, end in reversed(_candidates(message)):
        try:
            answer = json.loads(message[start:end]).get("answer")
            if isinstance(answer, list):
                return [item if isinstance(item, str) else json.dumps(item) for item in answer]
        except (ValueError, RecursionError):
            continue
    return None


def _candidates(message: str) -> list[tuple[int, int]]:
    """Spans of the outermost balanced braces that hold "answer" directly, found in one pass."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    with_answer: set[int] = set()
    position = 0
    while match := (_TOKEN if opened else _OBJECT_START).search(message, position):
        token, position = match[0], match.end()
        if token.startswith("{"):
            opened.append(match.start())
            position = match.start() + 1
        elif token == '"answer"':
            with_answer.add(opened[-1])
        elif token == "}" and (start := opened.pop()) in with_answer:
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, position))
    return spans
