"""Markdown's escapes inside words. Editors write `ghp\\_…` for `ghp_…`, which hides a key from a search."""

import html
import re

_ESCAPE = re.compile(r"\\([-_.+/=@:])|&#?\w{1,10};")
_IN_WORDS = re.compile(r"[-\w.+/=@:]")


def without_word_escapes(text: str) -> str:
    """Every line stays where it is, and so do the escapes of characters that shape a table or a tag."""

    def plain(escape: re.Match[str]) -> str:
        character = escape[1] or html.unescape(escape[0])
        return character if _IN_WORDS.fullmatch(character) else escape[0]

    return _ESCAPE.sub(plain, text)
