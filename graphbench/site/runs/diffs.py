"""What an agent changed, as a coloured diff."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import Redactor
from graphbench.model.words import counted
from graphbench.site.runs import text
from graphbench.store.files.reading import as_utf8, read_bytes

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PLAIN_FILE_START = re.compile(r"^(?=--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_BODY_START = re.compile(r"^(?:@@ |(GIT binary patch|Binary files ))", re.MULTILINE)
_NAMES = (r"^rename to (.*)", r"^\+\+\+ \"?(?:b/)?(?!/dev/null)([^\t\n\"]*)", r"^--- \"?(?:a/)?([^\t\n\"]*)")
_NAME = [re.compile(pattern, re.MULTILINE) for pattern in (*_NAMES, r'^diff --git .* "?b/([^\n"]*)')]
_KINDS = {"new file": "new", "deleted file": "deleted", "rename to": "renamed", "new mode": "mode changed"}
_LINE_TAGS = {"+": ("<ins>", "</ins>"), "-": ("<del>", "</del>"), "@": ('<span class="hunk">', "</span>")}
_MOST_FILES = 100


class _File(NamedTuple):
    name: str
    notes: list[str]
    body: str

    def lines(self, sign: str) -> int:
        return self.body.count(f"\n{sign}")


def diff_html(path: Path, redactor: Redactor, room: int) -> Markup:
    """About `room` characters of it. A binary file is only named: its bytes cannot be redacted."""
    try:
        # Not `decode`: each of the files in a diff may have an encoding of its own.
        source = as_utf8(read_bytes(path, limits.TRANSCRIPT_BYTES)).decode(errors="replace")
    except GraphbenchError as problem:
        said = text.label(problem.message, redactor)
        return Markup(f'<p class="note bad"><b>The diff cannot be read:</b> {said}</p>')
    files = list(_files(text.clean(source.replace("\r\n", "\n"), redactor)))
    if not files:
        return Markup('<p class="muted">No file was changed.</p>')
    added, removed = (sum(file.lines(sign) for file in files) for sign in "+-")
    parts = [f'<p class="muted">{counted(len(files), "file")} changed, {_tally(added, removed)}</p>']
    for file in files[:_MOST_FILES]:
        # One generated file must not crowd out the others.
        shown = min(len(file.body), room if file is files[-1] else room // 2)
        parts.append(_file_html(file, shown))
        room -= shown
    if len(files) > _MOST_FILES:
        parts.append(f'<p class="cut">{counted(len(files) - _MOST_FILES, "more file")} not shown</p>')
    return Markup("\n".join(parts))


def _files(source: str) -> Iterator[_File]:
    for section in (_FILE_START if _FILE_START.search(source) else _PLAIN_FILE_START).split(source):
        if not section.strip():
            continue
        start = _BODY_START.search(section)
        header, body = (section[: start.start()], section[start.start() :]) if start else (section, "")
        name = next((found[1] for pattern in _NAME if (found := pattern.search(header))), None)
        notes = [note for words, note in _KINDS.items() if f"\n{words} " in header]
        if start and start[1]:
            yield _File(name or "A file", [*notes, "binary"], "")
        else:
            yield _File(name or "Other text", notes, (body if name else section).rstrip("\n"))


def _tally(added: int, removed: int) -> str:
    return f'<span class="added">+{added:,}</span> <span class="removed">−{removed:,}</span>'


def _file_html(file: _File, room: int) -> str:
    tally = _tally(file.lines("+"), file.lines("-")) if file.body else ""
    title = f"<code>{text.escaped(file.name)}</code> <small>{', '.join(file.notes)}</small> {tally}"
    shown = file.body if len(file.body) <= room else file.body[:room].rpartition("\n")[0]
    if not shown:
        return f'<p class="diff">{title}{" <small>too long to show</small>" if file.body else ""}</p>'
    lines = [
        "".join((tags[0], line, tags[1])) if (tags := _LINE_TAGS.get(line[:1])) else f"<span>{line}</span>"
        for line in text.escaped(shown).split("\n")
    ]
    if left := file.body.count("\n", len(shown)):
        lines.append(f'<span class="cut">{counted(left, "more line")} not shown</span>')
    return f'<details class="diff" open><summary>{title}</summary><pre>{"".join(lines)}</pre></details>'
