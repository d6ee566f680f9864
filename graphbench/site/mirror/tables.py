"""A document's tables, marked up so that the stylesheet can make each row a card where one is too wide."""

from collections.abc import Sequence
from html import escape

from markdown_it.token import Token

from graphbench.documents.document import plain_text
from graphbench.site.mirror.typesetting import with_emoji
from graphbench.site.pages.tables import needed_rem

# A cell of so few characters is kept on one line: `no-graph` or `5 089` would break in two.
_SHORT_CELL = 16
# A longer one is prose, which may break anywhere, and needs room for about this many letters.
_LONG_CELL, _PROSE_LETTERS = 30, 18


def table_tags(tokens: Sequence[Token], start: int) -> dict[int, str]:
    """The HTML for the frame and the cells of the table that opens at `start`, by each token's `id()`."""
    tags: dict[int, str] = {}
    headings: list[str] = []
    letters: list[int] = []
    column, index = 0, start
    while (token := tokens[index := index + 1]).type != "table_close":
        if token.type not in ("th_open", "td_open"):
            continue
        text = with_emoji(plain_text(tokens[index + 1].children or ()).strip())
        longest_word = max(map(len, text.split()), default=0)
        if token.type == "th_open":
            headings.append(text)
            letters.append(longest_word)
            continue
        css, needed = "", longest_word
        if len(text) <= _SHORT_CELL:
            css, needed = ' class="gb-short"', len(text)
        elif len(text) > _LONG_CELL:
            css, needed = ' class="gb-text"', _PROSE_LETTERS
        letters[column] = max(letters[column], needed)
        style = f' style="{token.attrs["style"]}"' if "style" in token.attrs else ""
        tags[id(token)] = f'<td{css}{style} data-label="{escape(headings[column])}">'
        column = (column + 1) % len(headings)
    tags[id(tokens[start])] = (
        f'<div class="gb-frame" style="font-size:{needed_rem(letters)}rem">'
        '<div class="gb-scroll" role="group" aria-label="Table" tabindex="0"><table class="gb-table">'
    )
    tags[id(token)] = "</table></div></div>\n"
    return tags
