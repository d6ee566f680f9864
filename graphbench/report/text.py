"""Keeping other people's text as text in Markdown, in CSV and on a terminal."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
# An underscore inside a word is plain in CommonMark, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w)|(?<![^\W_])_|_(?![^\W_])")
_COMMAND = re.compile(r"(`[\w ./:=,{}-]+`)")
_FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str) -> str:
    """Without line breaks, terminal escapes or direction overrides."""
    return _CONTROL.sub(" ", text)


def escape_markdown(text: str) -> str:
    """Safe in a paragraph or a table cell."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def keeping_code(text: str) -> str:
    """Escaped, but for the commands that our own sentences have in backticks."""
    return "".join(
        part if index % 2 else escape_markdown(part) for index, part in enumerate(_COMMAND.split(text))
    )


def escape_spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Iterable[int] = ()) -> str:
    """A table of escaped cells. `right` are the indexes of the columns to align right."""
    numeric = set(right)
    rule = "|" + "|".join("---:" if index in numeric else "---" for index in range(len(header))) + "|"
    head, *body = ("| " + " | ".join(map(escape_markdown, row)) + " |" for row in (header, *rows))
    return "\n".join((head, rule, *body)) + "\n"
