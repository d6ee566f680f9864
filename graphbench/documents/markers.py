"""The comments that mark a number or a block as computed, and where each stands in the source."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token

from graphbench.documents.document import Document, plain_text

_OPENER = re.compile("<!--")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# The letter keeps out rules drawn with `=====`.
_NUMBER = re.compile(r"<!--\s*+=\s*+([A-Za-z_].*)-->", re.DOTALL)
_BLOCK_START = re.compile(r"<!--\s*+graphbench\s*+:(.*)-->", re.DOTALL | re.IGNORECASE)
_BLOCK_END = re.compile(r"<!--\s*+/\s*+graphbench\s*+-->", re.IGNORECASE)
_EXAMPLE = "Write it straight after a bold or code span, as in **12**<!-- = runs -->."
_CLOSE_IT = "End it with a line <!-- /graphbench -->."


@dataclass(frozen=True, slots=True)
class Place:
    """A stretch of one source line. Columns count characters from 0."""

    line: int
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class NumberMarker:
    query: str
    written: str
    """As a reader sees it."""
    tokens: tuple[Token, ...]
    """From `strong_open` to `strong_close`, or one `code_inline`."""
    place: Place
    """Of what is written, inside its asterisks or backticks."""

    @property
    def line(self) -> int:
        return self.place.line


@dataclass(frozen=True, eq=False)
class BlockMarker:
    query: str
    opening: Token
    closing: Token
    body: tuple[Token, ...]
    line: int
    first_body_line: int
    end_line: int
    """Of the closing comment."""


@dataclass(frozen=True, slots=True)
class MarkerProblem:
    line: int
    cause: str
    remedy: str
    is_block: bool = False


@dataclass
class Markers:
    numbers: list[NumberMarker] = field(default_factory=list)
    blocks: list[BlockMarker] = field(default_factory=list)
    problems: list[MarkerProblem] = field(default_factory=list)
    authored: list[Token] = field(default_factory=list)
    """The document's block tokens, less those inside marked blocks."""

    def refuse(self, line: int, cause: str, remedy: str, *, is_block: bool = False) -> None:
        self.problems.append(MarkerProblem(line, cause, remedy, is_block))


def find_markers(document: Document) -> Markers:
    """A marker that cannot be used is a problem: nothing is raised. Code spans and fences hold none."""
    found = Markers()
    _pair_blocks(document.tokens, found)
    openers = {line: _OPENER.finditer(text) for line, text in enumerate(document.lines, 1) if "<!--" in text}
    for token in found.authored:
        if token.type == "inline" and "<!--" in token.content:
            _read_inline(token, openers, found)
        elif token.type == "html_block":
            _refuse_in_html(token, found)
    found.problems.sort(key=lambda problem: problem.line)
    return found


def _first_line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _alone(token: Token, pattern: re.Pattern[str]) -> re.Match[str] | None:
    """The match, if the token is one such comment and nothing else."""
    if token.type != "html_block" or token.content.count("-->") != 1:
        return None
    return pattern.fullmatch(token.content.strip())


def _pair_blocks(tokens: Sequence[Token], found: Markers) -> None:
    opened: tuple[Token, str] | None = None
    body: list[Token] = []

    def give_up(opening: Token) -> None:
        found.refuse(_first_line(opening), "the block is not closed", _CLOSE_IT, is_block=True)
        found.authored += body

    for token in tokens:
        start = _alone(token, _BLOCK_START)
        # A block ends in the list item or quotation where it began, or refreshing it would eat their text.
        if opened and (start or token.level < opened[0].level):
            give_up(opened[0])
            opened = None
        if start:
            opened, body = (token, start[1].strip()), []
        elif not _alone(token, _BLOCK_END):
            (body if opened else found.authored).append(token)
        elif opened:
            opening, query = opened
            after = opening.map[1] + 1 if opening.map else 1
            lines = _first_line(opening), after, _first_line(token)
            found.blocks.append(BlockMarker(query, opening, token, tuple(body), *lines))
            opened = None
        else:
            remedy = "Remove it, or open one: <!-- graphbench: table primary -->."
            cause = "there is no open block for this to close"
            found.refuse(_first_line(token), cause, remedy, is_block=True)
    if opened:
        give_up(opened[0])


def _refuse_in_html(token: Token, found: Markers) -> None:
    line, position = _first_line(token), 0
    for comment in _COMMENT.finditer(token.content):
        line += token.content.count("\n", position, comment.start())
        position = comment.start()
        if _NUMBER.fullmatch(comment[0]):
            cause = "the marker starts a line or is inside raw HTML, where Markdown does not apply"
            found.refuse(line, cause, _EXAMPLE)
        else:
            _refuse_shared_line(comment[0], line, found)


def _refuse_shared_line(comment: str, line: int, found: Markers) -> None:
    if _BLOCK_START.fullmatch(comment) or _BLOCK_END.fullmatch(comment):
        cause = "a block's comment is joined to other text"
        remedy = "Give it a line of its own, with a blank line after any HTML above it."
        found.refuse(line, cause, remedy, is_block=True)


def _read_inline(inline: Token, openers: Mapping[int, Iterator[re.Match[str]]], found: Markers) -> None:
    """`openers` has, by source line, each `<!--` that no earlier token has held."""
    children = inline.children or []
    # Inline text has lost its indents and pipes, but keeps every `<!--`.
    line, in_source = children[0].meta["line"] if children else _first_line(inline), {}
    for sign in re.finditer("\n|<!--", inline.content):
        if sign[0] == "\n":
            line += 1
        elif line in openers:
            in_source[sign.start()] = next(openers[line], None)
    for index, child in enumerate(children):
        if child.type != "html_inline":
            continue
        line, opener = child.meta["line"], in_source.get(child.meta["offset"])
        if not (match := _NUMBER.fullmatch(child.content)):
            _refuse_shared_line(child.content, line, found)
        elif not (span := _span_before(children, index)):
            found.refuse(line, "there is no bold or code value just before the marker", _EXAMPLE)
        elif opener and (ends := _locate(span, opener.string, opener.start())):
            found.numbers.append(NumberMarker(match[1].strip(), plain_text(span), span, Place(line, *ends)))
        else:
            cause = "the value before the marker has other markup or a line break in it"
            found.refuse(line, cause, "Write the value alone, on one line.")


def _span_before(children: Sequence[Token], index: int) -> tuple[Token, ...]:
    last = index - 1
    while last >= 0 and children[last].type == "text" and not children[last].content.strip(" \t"):
        last -= 1
    if last >= 0 and children[last].type == "code_inline":
        return (children[last],)
    if last < 0 or children[last].type != "strong_close":
        return ()
    first = last - 1
    while first > 0 and children[first].type not in ("strong_open", "strong_close"):
        first -= 1
    return tuple(children[first : last + 1])


def _locate(span: Sequence[Token], source: str, column: int) -> tuple[int, int] | None:
    """Where the span's text starts and ends, going back from its comment at `column`."""
    inner = [token for token in span[1:-1] if token.type != "text" or token.content]
    kinds = [token.type for token in inner]
    if span[0].type == "code_inline":
        opening = closing = span[0].markup
    elif span[0].type == "strong_open" and kinds == ["code_inline"]:
        opening, closing = span[0].markup + inner[0].markup, inner[0].markup + span[0].markup
    elif span[0].type == "strong_open" and set(kinds) == {"text"}:
        opening = closing = span[0].markup
    else:
        return None
    while column > 0 and source[column - 1] in " \t":
        column -= 1
    end = column - len(closing)
    start = source.rfind(opening, 0, max(end, 0))
    if start < 0 or not source.startswith(closing, end):
        return None
    start += len(opening)
    # The span may hold its own delimiter, and then this is only its tail.
    return (start, end) if _bare(source[start:end]) == _bare(plain_text(span)) else None


def _bare(text: str) -> str:
    return re.sub(r"[\s\\\x00\ufffd]", "", html.unescape(text))
