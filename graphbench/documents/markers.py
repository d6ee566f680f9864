"""The comments that mark a number or a block as computed, and where each stands in the source."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token

from graphbench.documents.document import Document, plain_text

_OPENER = "<!--"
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
    comment: Token
    place: Place
    """Of what is written, inside its asterisks or backticks."""
    is_code: bool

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


def find_markers(document: Document) -> Markers:
    """A marker that cannot be used is a problem: nothing is raised. Code spans and fences hold none."""
    found = Markers()
    _pair_blocks(document.tokens, found)
    comments = _Comments(document.lines)
    for token in found.authored:
        if token.type == "inline" and _OPENER in token.content:
            _read_inline(token, comments, found)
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
        found.problems.append(MarkerProblem(_first_line(opening), "the block is not closed", _CLOSE_IT, True))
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
            found.problems.append(
                MarkerProblem(_first_line(token), "there is no open block for this to close", remedy, True)
            )
    if opened:
        give_up(opened[0])


def _refuse_in_html(token: Token, found: Markers) -> None:
    line, position = _first_line(token), 0
    for comment in _COMMENT.finditer(token.content):
        line += token.content.count("\n", position, comment.start())
        position = comment.start()
        if _NUMBER.fullmatch(comment[0]):
            cause = "the marker starts a line or is inside raw HTML, where Markdown does not apply"
            found.problems.append(MarkerProblem(line, cause, _EXAMPLE))
        else:
            _refuse_shared_line(comment[0], line, found)


def _refuse_shared_line(comment: str, line: int, found: Markers) -> None:
    if _BLOCK_START.fullmatch(comment) or _BLOCK_END.fullmatch(comment):
        cause = "a block's comment is joined to other text"
        remedy = "Give it a line of its own, with a blank line after any HTML above it."
        found.problems.append(MarkerProblem(line, cause, remedy, True))


class _Comments:
    """Finds comments in the source. Inline text has lost its indents and pipes, but keeps every `<!--`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._passed: Counter[int] = Counter()
        self._columns: dict[int, list[int]] = {}

    def columns(self, inline: Token) -> dict[int, int]:
        """The source column of each `<!--`, by its offset in the token. Call it in document order."""
        line = inline.children[0].meta["line"] if inline.children else _first_line(inline)
        columns = {}
        for match in re.finditer(f"\n|{_OPENER}", inline.content):
            if match[0] == "\n":
                line += 1
                continue
            if line not in self._columns:
                self._columns[line] = [one.start() for one in re.finditer(_OPENER, self.source(line))]
            if self._passed[line] < len(self._columns[line]):
                columns[match.start()] = self._columns[line][self._passed[line]]
            self._passed[line] += 1
        return columns

    def source(self, line: int) -> str:
        return self._lines[line - 1] if line <= len(self._lines) else ""


def _read_inline(inline: Token, comments: _Comments, found: Markers) -> None:
    children = inline.children or []
    columns = comments.columns(inline)
    for index, child in enumerate(children):
        if child.type != "html_inline":
            continue
        line = child.meta["line"]
        match = _NUMBER.fullmatch(child.content)
        if match is None:
            _refuse_shared_line(child.content, line, found)
            continue
        span = _span_before(children, index)
        column = columns.get(child.meta["offset"])
        ends = _locate(span, comments.source(line), column) if span and column is not None else None
        if not span:
            found.problems.append(
                MarkerProblem(line, "there is no bold or code value just before the marker", _EXAMPLE)
            )
        elif ends is None:
            cause = "the value before the marker has other markup or a line break in it"
            found.problems.append(MarkerProblem(line, cause, "Write the value alone, on one line."))
        else:
            is_code = any(token.type == "code_inline" for token in span)
            place = Place(line, *ends)
            found.numbers.append(
                NumberMarker(match[1].strip(), plain_text(span), span, child, place, is_code)
            )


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
