"""Agents' and users' text as HTML: redacted, then cut, then escaped."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from graphbench.model.secrets import MARK, Redactor

LONGEST = 30_000
"""Characters shown of one text."""
_HEAD, _TAIL = 18_000, 8_000
_FOLD_LINES, _FOLD_CHARS = 6, 600
_PREVIEW_CHARS = 240

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_SHOWN_MARK = f'<mark class="redacted">{MARK}</mark>'


class Block(NamedTuple):
    html: Markup
    preview: Markup | None
    """Its start, when it is long enough to fold."""
    lines: int


def block(text: str, redactor: Redactor) -> Block:
    text = _clean(text, redactor)
    lines = text.count("\n") + 1
    is_long = lines > _FOLD_LINES or len(text) > _FOLD_CHARS
    preview = _escaped("\n".join(text[:_PREVIEW_CHARS].split("\n")[:3])) if is_long else None
    return Block(_cut(text, {}), preview, lines)


def highlighted(text: str, redactor: Redactor, marks: Mapping[str, str] | None = None) -> Markup:
    """`marks` gives a CSS class for each substring to mark."""
    needles = {redactor.text(needle): css for needle, css in (marks or {}).items() if needle}
    return _cut(_clean(text, redactor), needles)


def input_text(value: Any, redactor: Redactor) -> str:
    """A call's arguments, one on each line. Strings are not quoted, so that a command reads as it was run."""
    value = redactor.data(value)
    if not isinstance(value, dict):
        return "" if value is None else _plain(value)
    if list(value) == ["command"]:
        return _plain(value["command"])
    return "\n".join(f"{key}: {_plain(item)}" for key, item in value.items())


def _plain(value: Any) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _clean(text: str, redactor: Redactor) -> str:
    # Before redacting: `grep --color` puts these codes in the middle of a key.
    if "\x1b" in text:
        text = _TERMINAL_CODES.sub("", text).replace("\x1b", "␛")
    return redactor.text(text).replace("\0", "␀").strip("\n")


def _cut(text: str, marks: Mapping[str, str]) -> Markup:
    if len(text) <= LONGEST:
        return _marked(text, marks)
    note = Markup(f'<span class="cut">{len(text) - _HEAD - _TAIL:,} characters cut here</span>')
    return _marked(text[:_HEAD], marks) + note + _marked(text[-_TAIL:], marks)


def _marked(text: str, marks: Mapping[str, str]) -> Markup:
    present = sorted((needle for needle in marks if needle in text), key=len, reverse=True)
    if not present:
        return _escaped(text)
    pieces = re.split(f"({'|'.join(map(re.escape, present))})", text)
    return Markup("").join(
        Markup('<mark class="{}">{}</mark>').format(marks[piece], piece) if index % 2 else _escaped(piece)
        for index, piece in enumerate(pieces)
    )


def _escaped(text: str) -> Markup:
    return Markup(str(escape(text)).replace(MARK, _SHOWN_MARK))
