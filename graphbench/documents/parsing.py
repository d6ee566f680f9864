"""GitHub Markdown as markdown-it tokens, each of which knows its place in the source."""

import bisect
import functools
import itertools
import re

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.gfm import gfm_plugin

from graphbench.documents.formulas import formulas_plugin

_PIPE = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"`[^`]+`")
_CONTAINER_PREFIX = " \t>"


class _PlacedState(StateInline):
    def push(self, ttype: str, tag: str, nesting: int) -> Token:
        token = super().push(ttype, tag, nesting)  # type: ignore[arg-type]
        token.meta = {"offset": self.pos}
        return token


class _PlacedInlineParser(ParserInline):
    """markdown-it gives lines to blocks only; this notes where each inline token starts."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _PlacedState(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


@functools.cache
def markdown_parser() -> MarkdownIt:
    # Not the `gfm-like` presets: they take `aggregate.py` and `METHOD.md` for web addresses.
    # The preset drops whatever lies more than 20 levels deep, which a list reaches in ten.
    parser = MarkdownIt("commonmark", {"maxNesting": 60})
    parser.inline.__class__ = _PlacedInlineParser
    return parser.use(gfm_plugin).use(formulas_plugin)


def parse_tokens(lines: list[str]) -> list[Token]:
    """The block tokens of a document. Every child of an `inline` token gets `meta["line"]`."""
    tokens = markdown_parser().parse("\n".join(lines))
    if escaped := _rows_with_surplus_cells(tokens, lines):
        tokens = markdown_parser().parse("\n".join(escaped.get(n, line) for n, line in enumerate(lines)))
    first_line = 1
    for token in tokens:
        first_line = token.map[0] + 1 if token.map else first_line
        if token.type == "inline":
            _number_children(token, first_line)
    return tokens


def _number_children(inline: Token, first_line: int) -> None:
    breaks = [match.start() for match in re.finditer("\n", inline.content)]
    line = first_line
    for child in inline.children or ():
        if "offset" in child.meta:
            line = first_line + bisect.bisect_left(breaks, child.meta["offset"])
        child.meta = {**child.meta, "line": line}
        if child.type in ("softbreak", "hardbreak"):
            line += 1


def _rows_with_surplus_cells(tokens: list[Token], lines: list[str]) -> dict[int, str]:
    """GitHub drops the cells past a table's last column. We escape the pipes that made them instead."""
    escaped = {}
    columns = 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns and token.map:
            row = lines[token.map[0]]
            if len(_dividers(row)) >= columns:
                row = _CODE_SPAN.sub(lambda span: _PIPE.sub(r"\\|", span[0]), row)
                cuts = [0, *_dividers(row)[columns - 1 :], len(row)]
                escaped[token.map[0]] = "\\".join(row[a:b] for a, b in itertools.pairwise(cuts))
    return escaped


def _dividers(row: str) -> list[int]:
    """Where the pipes between cells stand, leaving out those that frame the row."""
    frame = (len(row) - len(row.lstrip(_CONTAINER_PREFIX)), len(row.rstrip()) - 1)
    return [pipe.start() for pipe in _PIPE.finditer(row) if pipe.start() not in frame]
