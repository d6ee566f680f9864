"""The HTML that people write inside Markdown: which tags count as tags, and what they point to."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

# What GitHub lets through, less the tags that fetch media. Anything else (`<script>`, `Vec<T>`) is text.
ALLOWED_TAGS = frozenset(
    "a abbr b blockquote br caption center cite code dd del details dfn div dl dt em figcaption figure "  # noqa: SIM905
    "h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p picture pre q rp rt ruby s samp small source span "
    "strike strong sub summary sup table tbody td tfoot th thead time tr tt ul var wbr".split()
)

_ATTRIBUTE = r"""([A-Za-z_:][-\w:.]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'=<>`]++)))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_TAG_OR_COMMENT = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?P<closing>/?)(?P<name>[A-Za-z][A-Za-z0-9]*+)(?P<rest>(?:\s++{_ATTRIBUTE})*+)\s*+/?>",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Tag:
    name: str
    attributes: dict[str, str]
    closing: bool
    lines_before: int
    """Line breaks in the scanned text before this tag."""


def scan_html(source: str) -> Iterator[Tag | str]:
    """Allowed tags, and the text between them with its entities decoded. Comments are dropped."""
    text_start = counted = lines_before = 0
    for match in _TAG_OR_COMMENT.finditer(source):
        name = match["name"]
        # `Result<A>` and `Box<Table>` are type names, though HTML has tags of those spellings.
        if name and (name.istitle() or name.lower() not in ALLOWED_TAGS):
            continue
        if match.start() > text_start:
            yield html.unescape(source[text_start : match.start()])
        text_start = match.end()
        if name:
            lines_before += source.count("\n", counted, match.start())
            counted = match.start()
            attributes = {
                key.lower(): html.unescape("".join(value))
                for key, *value in _ATTRIBUTES.findall(match["rest"])
            }
            yield Tag(name.lower(), attributes, bool(match["closing"]), lines_before)
    if text_start < len(source):
        yield html.unescape(source[text_start:])
