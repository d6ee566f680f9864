"""Redacting a document before it is parsed: markup can split a key, and a heading's id repeats its text."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from markdown_it.token import Token

from graphbench.checks.registry import evaluate_prose
from graphbench.documents.document import Document, parse_document, plain_text
from graphbench.documents.escapes import without_word_escapes
from graphbench.documents.markers import find_markers
from graphbench.markers.prose import Prose
from graphbench.model.secrets import Redactor
from graphbench.site.publication import Publication
from graphbench.store.files.markdown import read_document


@dataclass(frozen=True)
class Redacted:
    """What is shown of a document. Its numbers and links still mean what their author wrote."""

    document: Document
    prose: Prose
    written_targets: dict[str, str] = field(default_factory=dict)
    """For links that redaction has changed."""

    def text(self, inline: Token) -> str:
        """For quoting elsewhere: plain, with each marked number as the records give it."""
        right = {id(token): "" for number in self.prose.numbers for token in number.marker.tokens}
        right |= {id(number.marker.tokens[0]): number.computed for number in self.prose.numbers}
        words = "".join(right.get(id(token), plain_text([token])) for token in inline.children or ())
        return " ".join(words.split())

    @property
    def title(self) -> str | None:
        titles = (self.text(inline) for one, inline in pairwise(self.document.tokens) if one.tag == "h1")
        return self.document.front_matter.get("title") or next(titles, None) or None


def redact_markdown(text: str, redactor: Redactor) -> str:
    """A line loses its escapes only where they would hide something from the redactor."""
    lines = redactor.text(text).split("\n")
    for number, line in enumerate(lines):
        if (plain := without_word_escapes(line)) != line and (shown := redactor.text(plain)) != plain:
            lines[number] = shown
    return "\n".join(lines)


def published(publication: Publication, path: Path) -> Redacted:
    source = publication.public_document(read_document(path))
    prose = evaluate_prose(source, publication.study, publication.round_of(path))
    if (text := redact_markdown(source.text, publication.redactor)) == source.text:
        return Redacted(source, prose)
    shown = parse_document(text)
    return Redacted(shown, _moved(prose, source, shown), _written_targets(source, shown))


def _moved(prose: Prose, source: Document, shown: Document) -> Prose:
    """The same results, on the tokens that are shown. A pattern that hides a marker leaves them as text."""
    before, after = find_markers(source), find_markers(shown)
    moved = Prose()
    if len(before.numbers) == len(after.numbers):
        tokens = {old.place: new.tokens for old, new in zip(before.numbers, after.numbers, strict=True)}
        for number in prose.numbers:
            moved.numbers.append(
                replace(number, marker=replace(number.marker, tokens=tokens[number.marker.place]))
            )
    if len(before.blocks) == len(after.blocks):
        markers = {old.line: new for old, new in zip(before.blocks, after.blocks, strict=True)}
        moved.blocks += (replace(block, marker=markers[block.marker.line]) for block in prose.blocks)
    return moved


def _written_targets(source: Document, shown: Document) -> dict[str, str]:
    if len(source.links) != len(shown.links):
        return {}
    written: dict[str, set[str]] = {}
    for old, new in zip(source.links, shown.links, strict=True):
        written.setdefault(new.target, set()).add(old.target)
    # Two targets that now read alike cannot be told apart.
    return {target: olds.pop() for target, olds in written.items() if len(olds) == 1 and target not in olds}
