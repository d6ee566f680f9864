"""What an agent changed, as a coloured diff."""

import difflib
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
_OLD_NAME = re.compile(r"^rename from (.*)", re.MULTILINE)
_GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|\.sum|\.min\.\w+|\.map|\.snap)$")
_MOST_FILES = 100
_FOLD_LINES, _FOLD_CHARS = 150, 12_000
_COMPARED_LINES = 2000


class _File(NamedTuple):
    name: str
    notes: list[str]
    body: str

    def lines(self, sign: str) -> int:
        return self.body.count(f"\n{sign}")

    @property
    def is_folded(self) -> bool:
        is_long = len(self.body) > _FOLD_CHARS or self.body.count("\n") > _FOLD_LINES
        return is_long or bool(_GENERATED.search(self.name))

    def content(self) -> list[str]:
        """The lines of a file that is new or deleted."""
        return [line[1:] for line in self.body.split("\n")[1:] if line[:1] in ("+", "-")]


def diff_html(path: Path, redactor: Redactor, room: int, *, listed: bool = False) -> Markup:
    """About `room` characters of it. A binary file is only named: its bytes cannot be redacted.

    With `listed`, links to the files come first. Their anchors allow one such diff on a page.
    """
    try:
        # Not `decode`: each of the files in a diff may have an encoding of its own.
        source = as_utf8(read_bytes(path, limits.TRANSCRIPT_BYTES)).decode(errors="replace")
    except GraphbenchError as problem:
        said = text.label(problem.message, redactor)
        return Markup(f'<p class="note bad"><b>The diff cannot be read:</b> {said}</p>')
    files = _with_renames(list(_files(text.clean(source.replace("\r\n", "\n"), redactor))))
    files.sort(key=lambda file: file.is_folded)  # A lock file must not bury the fix.
    if not files:
        return Markup('<p class="muted">No file was changed.</p>')
    added, removed = (sum(file.lines(sign) for file in files) for sign in "+-")
    parts = [f'<p class="muted">{counted(len(files), "file")} changed, {_tally(added, removed)}</p>']
    if listed and len(files) > 1:
        links = (f"<li>{_title(file, f'#file-{n}')}</li>" for n, file in enumerate(files[:_MOST_FILES], 1))
        parts.append(f'<ul class="files">{"".join(links)}</ul>')
    for number, file in enumerate(files[:_MOST_FILES], 1):
        # One generated file must not crowd out the others.
        shown = min(len(file.body), room if file is files[-1] else room // 2)
        parts.append(_file_html(file, shown, f' id="file-{number}"' * listed))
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
        if "renamed" in notes and (old := _OLD_NAME.search(header)):
            notes[notes.index("renamed")] = f"renamed from {old[1]}"
        if start and start[1]:
            yield _File(name or "A file", [*notes, "binary"], "")
        else:
            yield _File(name or "Other text", notes, (body if name else section).rstrip("\n"))


def _with_renames(files: list[_File]) -> list[_File]:
    """A stored diff has a rename as one file deleted and one added. As in git, half the lines must stay."""
    gone = {
        file.name: file.content() for file in files[:_MOST_FILES] if "deleted" in file.notes and file.body
    }
    renamed: dict[str, _File | None] = {}
    for file in files[:_MOST_FILES]:
        if not gone or "new" not in file.notes or not (lines := file.content()):
            continue
        own = set(lines)
        shares = {
            name: len(own.intersection(old)) / max(len(own), len(set(old))) for name, old in gone.items()
        }
        name = max(shares, key=shares.__getitem__)
        if lines == gone[name] or (shares[name] >= 0.5 and len(lines) + len(gone[name]) < _COMPARED_LINES):
            old = gone.pop(name)
            changes = [] if old == lines else list(difflib.unified_diff(old, lines, lineterm=""))[2:]
            renamed |= {name: None, file.name: _File(file.name, [f"renamed from {name}"], "\n".join(changes))}
    return [shown for file in files if (shown := renamed.get(file.name, file))]


def _tally(added: int, removed: int) -> str:
    return f'<span class="added">+{added:,}</span> <span class="removed">−{removed:,}</span>'


def _title(file: _File, link: str = "") -> str:
    name = f"<code>{text.escaped(file.name)}</code>"
    name = f'<a href="{link}">{name}</a>' if link else name
    tally = _tally(file.lines("+"), file.lines("-")) if file.body else ""
    return f"{name} <small>{text.escaped(', '.join(file.notes))}</small> {tally}"


def _file_html(file: _File, room: int, anchor: str) -> str:
    title = _title(file)
    shown = file.body if len(file.body) <= room else file.body[:room].rpartition("\n")[0]
    if not shown:
        return f'<p class="diff"{anchor}>{title}{" <small>too long to show</small>" if file.body else ""}</p>'
    lines = [
        "".join((tags[0], line, tags[1])) if (tags := _LINE_TAGS.get(line[:1])) else f"<span>{line}</span>"
        for line in text.escaped(shown).split("\n")
    ]
    if left := file.body.count("\n", len(shown)):
        lines.append(f'<span class="cut">{counted(left, "more line")} not shown</span>')
    state = anchor + " open" * (not file.is_folded)
    return f'<details class="diff"{state}><summary>{title}</summary><pre>{"".join(lines)}</pre></details>'
