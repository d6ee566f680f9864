"""CORRECTIONS.md: naming an error's code and place there turns it into a caveat with that explanation."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from graphbench.checks.check import shortened
from graphbench.documents.document import Document, plain_text
from graphbench.model.finding import Finding
from graphbench.model.secrets import Redactor

_LINES = r"L?[0-9]{1,9}(?: ?[-–] ?L?[0-9]{1,9})?"
_AT_LINES = rf"(?::|#(?=L)|,? \(?lines? )(?P<lines>{_LINES}(?:(?:, ?| and ){_LINES}(?![\w%]| \w))*)"
_ANY_LINE = re.compile(r"\.\w{1,8}(?::|#L|,? \(?lines? )[0-9]")
_EVERY_LINE = range(10**9)
_ITEM_STARTS = ("list_item_open", "tr_open", "paragraph_open", "heading_open")


@dataclass
class _Entry:
    heading: str
    text: str
    codes: frozenset[str]


_Covering = tuple[_Entry, list[range]]
"""An entry, and the lines that it covers."""


class Corrections:
    def __init__(self, documents: Mapping[Path, Document], codes: Iterable[str]) -> None:
        """`documents` are the CORRECTIONS.md files. Each speaks for its own folder and those below."""
        known = [code for code in codes if code != "secret"]
        self._entries = {path.parent: _entries(document, known) for path, document in documents.items()}
        self._entries_naming = cache(self._find_entries)  # one file can have a great many findings

    def apply(self, finding: Finding) -> Finding:
        if finding.severity != "error" and not finding.blocks_freeze:
            return finding
        run = finding.runs[0] if len(finding.runs) == 1 else None
        for entry, spans in self._entries_naming(finding.code, finding.path, run):
            if finding.line is None or any(finding.line in span for span in spans):
                explanation = shortened(Redactor().text(_explanation(entry, finding.code)))
                return replace(finding, severity="caveat", blocks_freeze=False, correction=explanation)
        return finding

    def _find_entries(self, code: str, path: Path | None, run: str | None) -> list[_Covering]:
        return [
            found
            for folder, entries in self._entries.items()
            for found in _naming([entry for entry in entries if code in entry.codes], folder, path, run)
        ]


def _items(document: Document) -> Iterator[tuple[bool, str, str]]:
    """Each heading, paragraph, list item and table row: whether it is a heading, its text and its source."""
    is_heading, texts, sources = False, list[str](), list[str]()
    depth = 0
    for token in document.tokens:
        if token.type in _ITEM_STARTS and not depth:
            if texts:
                yield is_heading, " ".join(texts), "\n".join(sources)
            is_heading, texts, sources = token.type == "heading_open", [], []
        if token.type.startswith(("list_item_", "tr_")):
            depth += token.nesting
        elif token.type == "inline":
            texts.append(plain_text(token.children or ()).strip())
            sources.append(token.content)
    if texts:
        yield is_heading, " ".join(texts), "\n".join(sources)


def _entries(document: Document, known: Sequence[str]) -> list[_Entry]:
    entries: list[_Entry] = []
    heading, inherited = "", frozenset[str]()
    last: _Entry | None = None
    for is_heading, text, source in _items(document):
        codes = frozenset(code for code in known if _names_code(source, code))
        if is_heading:
            heading, inherited, last = text, codes, None
        elif codes or (inherited and (last is None or _ANY_LINE.search(text))):
            last = _Entry(heading, text, codes or inherited)
            entries.append(last)
        elif last is not None and (inherited or not last.text.endswith((".", "!"))):
            last.text += f" {text}"  # the explanation goes on
    return entries


def _names_code(source: str, code: str) -> bool:
    # "modified" and "incomplete" are plain words too, so they must stand out from the sentence.
    before = r"(?<![\w-])" if "-" in code else r"(?:^|[`*\[(:,—–-] ?)"
    return re.search(rf"{before}{code}(?![\w-])", source, re.MULTILINE | re.IGNORECASE) is not None


def _naming(
    entries: Sequence[_Entry], folder: Path, path: Path | None, run: str | None
) -> Iterator[_Covering]:
    if path is None:
        yield from ((entry, [_EVERY_LINE]) for entry in entries)
        return
    if not entries or not path.is_relative_to(folder):
        return
    relative = path.relative_to(folder).as_posix()
    # From this folder or any above it; for a run's files, also the run's name.
    names = {relative, f"./{relative}", *("/".join((*folder.parts[-up:], relative)) for up in (1, 2, 3))}
    names |= {run} if run else set()
    spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./-])(?:{spellings})(?![\w/-]|\.\w)(?:{_AT_LINES})?")
    for entry in entries:
        text = f"{entry.heading}\n{entry.text}"
        if (relative in text or (run and run in text)) and (named := pattern.findall(text)):
            # Beside a place with a line, a bare name is part of the explanation.
            yield entry, _spans(" , ".join(named)) if _ANY_LINE.search(text) or any(named) else [_EVERY_LINE]


def _spans(lines: str) -> list[range]:
    spans = ([int(number) for number in re.findall("[0-9]+", span)] for span in re.findall(_LINES, lines))
    return [range(span[0], span[-1] + 1) for span in spans]


def _explanation(entry: _Entry, code: str) -> str:
    """The entry, less the code and places that it opens with: the finding says those itself."""
    place = r"\S{1,300}[./]\w\S{0,300}(?:, ?[0-9-]+:?)*"
    lead = re.match(rf"{code}[:,]?(?: (?:at |in |and )?{place})* *[:—–-]? *", entry.text, re.IGNORECASE)
    return (entry.text[lead.end() :] if lead else "") or entry.text
