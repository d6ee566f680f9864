"""A Markdown document as GitHub reads it: headings with GitHub's ids, links with their lines."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import yaml
from markdown_it.token import Token

from graphbench.documents.parsing import parse_tokens
from graphbench.documents.raw_html import Tag, scan_html

_LINE_END = re.compile(r"\r\n?|\n")
_TARGET_KEYS = {"a": "href", "img": "src"}


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    """As a browser would get it: percent-encoded, with any fragment."""
    line: int


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """Lines count from 1 and are those of the file, front matter included. Tokens are shared: do not
    change them.

    Every child of an `inline` token has `meta["line"]`; all but plain text also have `meta["offset"]`,
    their start in the parent's `content`.
    """

    text: str
    lines: tuple[str, ...]
    tokens: tuple[Token, ...]
    front_matter: dict[str, str]
    """Its top-level scalars, as typed."""
    links: tuple[Link, ...]
    anchors: frozenset[str]
    """Every id that a fragment can reach."""


def parse_document(text: str) -> Document:
    """Any text is a document, so this never fails."""
    lines = _LINE_END.split(text)
    front_matter, skipped = _front_matter(lines)
    tokens = parse_tokens([""] * skipped + lines[skipped:])
    tags = list(_raw_tags(tokens))
    links = sorted(_links(tokens, tags), key=lambda link: link.line)
    anchors = {*_name_headings(tokens), *(name for tag, _ in tags if (name := anchor_name(tag)))}
    return Document(text, tuple(lines), tuple(tokens), front_matter, tuple(links), frozenset(anchors))


def plain_text(tokens: Iterable[Token]) -> str:
    """What a reader sees of inline tokens, without markup."""
    return "".join(map(_plain, tokens))


def _plain(token: Token) -> str:
    match token.type:
        case "text" | "code_inline":
            return token.content
        case "math_inline":
            return f"{token.markup}{token.content}{token.markup}"
        case "softbreak" | "hardbreak":
            return " "
    return ""


def heading_ids(texts: Iterable[str]) -> Iterator[str]:
    """GitHub's rule: lower case, punctuation dropped, each space a hyphen, and a number for a repeat."""
    repeats: dict[str, int] = {}
    for text in texts:
        kept = (c for c in text.lower() if c in " -_" or unicodedata.category(c)[0] in "LMN")
        name = stem = "".join(kept).replace(" ", "-") or "section"
        while name in repeats:
            repeats[stem] += 1
            name = f"{stem}-{repeats[stem]}"
        repeats[name] = 0
        yield name


def anchor_name(tag: Tag) -> str | None:
    """The fragment that reaches a raw tag."""
    return tag.attributes.get("id") or (tag.attributes.get("name") if tag.name == "a" else None)


def _front_matter(lines: list[str]) -> tuple[dict[str, str], int]:
    """The scalars and the line count of a leading YAML mapping. Anything else there is Markdown."""
    ends = (n for n, line in enumerate(lines) if n and line.rstrip() in ("---", "..."))
    if lines[0].rstrip() != "---" or (end := next(ends, None)) is None:
        return {}, 0
    try:
        # Composing expands no alias, so a hostile header costs no more than its length.
        root = yaml.compose("\n".join(lines[1:end]), Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}, 0
    if not isinstance(root, yaml.MappingNode):
        return {}, 0
    scalars = {
        key.value: value.value
        for key, value in root.value
        if isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode)
    }
    return scalars, end + 1


def _name_headings(tokens: list[Token]) -> Iterator[str]:
    """Gives each its `id`."""
    headings = [(token, inline) for token, inline in pairwise(tokens) if token.type == "heading_open"]
    names = heading_ids(plain_text(inline.children or ()).strip() for _, inline in headings)
    for (token, _), name in zip(headings, names, strict=True):
        token.attrSet("id", name)
        yield name


def _links(tokens: list[Token], tags: list[tuple[Tag, int]]) -> Iterator[Link]:
    for child in (child for token in tokens for child in token.children or ()):
        if (key := _TARGET_KEYS.get(child.tag, "")) in child.attrs:
            yield Link(str(child.attrs[key]), child.meta["line"])
    for tag, line in tags:
        if (key := _TARGET_KEYS.get(tag.name, "")) in tag.attributes:
            yield Link(tag.attributes[key], line)


def _raw_tags(tokens: list[Token]) -> Iterator[tuple[Tag, int]]:
    for token in tokens:
        pieces = [(c.content, c.meta["line"]) for c in token.children or () if c.type == "html_inline"]
        if token.type == "html_block" and token.map:
            pieces.append((token.content, token.map[0] + 1))
        for source, line in pieces:
            for part in scan_html(source):
                if isinstance(part, Tag) and not part.closing:
                    yield part, line + part.lines_before
