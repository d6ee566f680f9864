"""What Python-Markdown would have told MkDocs about a page that we rendered: its contents and its ids."""

import html
import re
from collections.abc import Mapping
from typing import Any

from markdown.extensions.toc import nest_toc_tokens
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import get_toc

# Safe on our own HTML, where every `<` and every quote inside an attribute is escaped.
_HEADING = re.compile(
    r'<h(?P<level>[1-6]) id="(?P<id>[^"]*)"[^>]*>(?P<text>.*?)(?=</h(?P=level)>)', re.DOTALL
)
_ID = re.compile(r'<[a-z][^<>]*? id="([^"]*)"')
_NOT_HEADING_TEXT = re.compile(r"<(small|annotation)[^>]*>.*?</\1>|<[^>]*>")


def apply_outline(page: Page, body: str, toc_options: Mapping[str, Any]) -> str:
    """Sets the page's table of contents and anchors. Returns the body with the site's permalinks."""
    deepest = int(str(toc_options.get("toc_depth", 6)).rpartition("-")[2])
    permalink = toc_options.get("permalink")
    entries: list[Any] = []

    def note(heading: re.Match[str]) -> str:
        if int(heading["level"]) <= deepest:
            name = _NOT_HEADING_TEXT.sub("", heading["text"]).strip()
            entries.append({"level": int(heading["level"]), "id": heading["id"], "name": name})
        if not permalink:
            return heading[0]
        sign = "&para;" if permalink is True else permalink
        return f'{heading[0]}<a class="headerlink" href="#{heading["id"]}" title="Permanent link">{sign}</a>'

    body = _HEADING.sub(note, body)
    page.toc = get_toc(nest_toc_tokens(entries))  # type: ignore[arg-type]
    page.present_anchor_ids = {html.unescape(name) for name in _ID.findall(body)}
    return body
