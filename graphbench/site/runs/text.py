"""Agents' and users' text as HTML: redacted, then cut, then escaped."""

import html
import json
import re
from collections.abc import Mapping
from typing import Any

from graphbench.model.secrets import MARK, TERMINAL_CODE, Redactor
from graphbench.model.words import counted

LONGEST = 30_000
"""Characters shown of one text."""
_HEAD, _TAIL = 18_000, 8_000
_MARGIN = 16_000
"""Redacted beyond what is shown. Half of it is longer than any key."""
_FOLD_LINES, _FOLD_CHARS = 6, 400
_PREVIEW_LINES, _PREVIEW_CHARS = 3, 240

# An agent that sends "[1]" where a list belongs fails, and the page must show why.
_LIKE_JSON = re.compile(r'\s*|true|false|null|-?[\d.]+|\[.*\]|\{.*\}|".*"')
_CODE_SPAN = re.compile(r"(?<!`)`(?:[^`<\n]|<mark [^`<]*</mark>){1,300}`(?!`)")
_SHOWN_MARK = f'<mark class="redacted">{MARK}</mark>'


def label(text: str, redactor: Redactor) -> str:
    """A name or a sentence, safe in an element and in an attribute."""
    return html.escape(redactor.text(text))


def verbatim(text: str, redactor: Redactor) -> str:
    return _cut(clean(text, redactor), {})


def prose(text: str, redactor: Redactor, marks: Mapping[str, str] | None = None) -> str:
    """With code spans set as code. Their backticks stay: this is the text that was graded.

    `marks` gives a CSS class for each substring to mark.
    """
    needles = {redactor.text(needle): css for needle, css in (marks or {}).items() if needle}
    return _CODE_SPAN.sub(lambda span: f"<code>{span[0]}</code>", _cut(clean(text, redactor), needles))


def folded(text: str, what: str, redactor: Redactor, *, room: int = 1) -> str:
    """A block that shows only its start when it is long. `room` multiplies how much that is."""
    # The middle of a long text is not shown, so it is not redacted, unless a user's pattern may span it.
    middle = "" if redactor.patterns else text[_HEAD + _MARGIN : -_TAIL - _MARGIN]
    if middle:
        ends = [clean(part, redactor) for part in (text[: _HEAD + _MARGIN], text[-_TAIL - _MARGIN :])]
        if len(ends[0]) < _HEAD + _MARGIN // 2 or len(ends[1]) < _TAIL + _MARGIN // 2:
            middle = ""  # So much is hidden that the margins would show.
    text, css = middle.join(ends) if middle else clean(text, redactor), what.split()[-1]
    lines = text.count("\n") + 1
    size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
    if lines <= room * _FOLD_LINES and len(text) <= room * _FOLD_CHARS:
        return f'<pre class="{css}">{escaped(text)}</pre>'
    start = "\n".join(text[: room * _PREVIEW_CHARS].split("\n")[: room * _PREVIEW_LINES])
    return (
        f'<details class="fold {css}"><summary><span class="preview">{escaped(start)}</span> '
        f'<span class="more">{what}, {size}</span></summary>'
        f'<pre tabindex="0">{_cut(text, {})}</pre></details>'
    )


def input_text(value: Any) -> str:
    """Redacted arguments, one on each line. Strings are bare, so that a command reads as it was run."""
    if not isinstance(value, dict):
        return "" if value is None else _plain(value)
    if list(value) == ["command"]:
        return _plain(value["command"])
    return "\n".join(f"{key}: {_plain(item)}" for key, item in value.items())


def _plain(value: Any) -> str:
    is_bare = isinstance(value, str) and not _LIKE_JSON.fullmatch(value)
    return value if is_bare else json.dumps(value, ensure_ascii=False)


def clean(text: str, redactor: Redactor) -> str:
    """Redacted, and without what only a terminal can show."""
    text = redactor.text(text)
    if "\x1b" in text:
        text = TERMINAL_CODE.sub("", text).replace("\x1b", "␛")
    return text.replace("\0", "␀").strip("\n")


def _cut(text: str, marks: Mapping[str, str]) -> str:
    if len(text) <= LONGEST:
        return _marked(text, marks)
    note = f'<span class="cut">{len(text) - _HEAD - _TAIL:,} characters cut here</span>'
    return _marked(text[:_HEAD], marks) + note + _marked(text[-_TAIL:], marks)


def _marked(text: str, marks: Mapping[str, str]) -> str:
    present = sorted((needle for needle in marks if needle in text), key=len, reverse=True)
    if not present:
        return escaped(text)
    pieces = re.split(f"({'|'.join(map(re.escape, present))})", text)
    return "".join(
        f'<mark class="{marks[piece]}">{escaped(piece)}</mark>' if index % 2 else escaped(piece)
        for index, piece in enumerate(pieces)
    )


def escaped(text: str) -> str:
    return html.escape(text, quote=False).replace(MARK, _SHOWN_MARK)
