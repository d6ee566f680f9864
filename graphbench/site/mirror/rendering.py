"""A parsed document as HTML for Material. Raw tags are vetted and balanced, and every link is rewritten.

MkDocs' own parser, Python-Markdown, reads lists, tables and heading ids differently from GitHub, so
mirrored documents never pass through it.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import cast

import nh3
from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from graphbench.documents.document import Document, anchor_name, plain_text
from graphbench.documents.parsing import markdown_parser
from graphbench.documents.raw_html import ALLOWED_TAGS, Tag, scan_html
from graphbench.model import limits
from graphbench.site.mirror.tables import table_tags
from graphbench.site.mirror.typesetting import code_block, formula, with_emoji
from graphbench.store.files.links import FOLLOWED_SCHEMES

_NEED_NO_CLOSING = frozenset({"br", "dd", "dt", "hr", "li", "p", "td", "th", "tr", "wbr"})
_KEPT_ATTRIBUTES = frozenset(
    {"align", "colspan", "datetime", "dir", "height", "lang", "open", "rowspan", "start", "title", "width"}
)
_OWN_ATTRIBUTES = {
    "alt",
    "checked",
    "class",
    "disabled",
    "href",
    "id",
    "role",
    "src",
    "style",
    "tabindex",
    "type",
}
# It closes tags as a browser would, so a document cannot break the page around it.
_BALANCER = nh3.Cleaner(
    tags={*ALLOWED_TAGS, "input", "section"},
    attributes={"*": {*_KEPT_ATTRIBUTES, *_OWN_ATTRIBUTES}},
    generic_attribute_prefixes={"aria-", "data-"},
    url_schemes={*FOLLOWED_SCHEMES, "data"},
    link_rel=None,
    strip_comments=False,
)
_PLACEHOLDER = re.compile(r"<!--(\d+)-->")
_ADMONITIONS = {"IMPORTANT": "info", "CAUTION": "danger"}
_SCHEME_FRAGMENT = re.compile(r"#gh-(light|dark)-mode-only$")
_SCHEME_MEDIA = re.compile(r"prefers-color-scheme\s*:\s*(light|dark)")


@dataclass(frozen=True, slots=True)
class Destination:
    """Where a link leads on the site. Without `href` it leads nowhere. `note` says what is wrong."""

    href: str | None
    note: str = ""
    dead: bool = False
    image: str | None = None
    """The `src` of an image that the site itself holds."""


@dataclass(frozen=True, slots=True)
class Replacement:
    """HTML that stands in for a run of sibling tokens, from the one it is keyed by to `last`."""

    last: Token
    html: str


def render_document(
    document: Document,
    destination: Callable[[str], Destination],
    replacements: Mapping[int, Replacement],
    notes: Mapping[int, str],
) -> str:
    """`replacements` is keyed by the `id()` of the first token replaced, `notes` of the token they follow."""
    writer = _Writer(destination, replacements, notes)
    writer.write(document.tokens)
    return writer.finish()


class _Writer:
    def __init__(
        self,
        destination: Callable[[str], Destination],
        replacements: Mapping[int, Replacement],
        notes: Mapping[int, str],
    ) -> None:
        self._destination = destination
        self._replacements = replacements
        self._notes = notes
        self._out: list[str] = []
        self._finished: list[str] = []
        self._open: Counter[str] = Counter()
        self._has_raw_tags = False
        self._link_closing = ""
        self._table: dict[int, str] = {}
        self._in_autolink = False
        self._scheme_sources: dict[str, str] = {}

    def write(self, tokens: Sequence[Token]) -> None:
        replaced_to: Token | None = None
        for index, token in enumerate(tokens):
            if replaced_to is None and (replacement := self._replacements.get(id(token))):
                self._out.append(self._finished_html(replacement.html))
                replaced_to = replacement.last
            if replaced_to is not None:
                replaced_to = None if token is replaced_to else replaced_to
            elif token.type == "inline":
                self.write(token.children or ())
            elif token.type in ("html_block", "html_inline"):
                self._write_raw(token.content)
            else:
                self._out.append(self._html(tokens, index))
            if id(token) in self._notes:
                self._out.append(self._finished_html(self._notes[id(token)]))

    def finish(self) -> str:
        html = "".join(self._out) + self._link_closing
        html = _BALANCER.clean(html) if self._has_raw_tags else html
        return _PLACEHOLDER.sub(lambda found: self._finished[int(found[1])], html)

    def _finished_html(self, html: str) -> str:
        """A placeholder for HTML of our own, such as a chart, which goes in after the balancing."""
        self._finished.append(html)
        return f"<!--{len(self._finished) - 1}-->"

    def _html(self, tokens: Sequence[Token], index: int) -> str:
        token = tokens[index]
        title = str(token.attrs.get("title", ""))
        match token.type:
            case "text" if not (self._in_autolink or self._open["code"]):
                return escapeHtml(with_emoji(token.content))
            case "link_open":
                self._in_autolink = token.info == "auto"
                return self._open_link(str(token.attrs["href"]), title)
            case "link_close":
                self._in_autolink = False
                return self._close_link()
            case "image":
                described = {"title": title} if title else {}
                return self._image(str(token.attrs["src"]), plain_text(token.children or ()), described)
            case "fence" | "code_block":
                return self._finished_html(code_block(token.content, next(iter(token.info.split()), "")))
            case "math_inline" | "math_block":
                return self._finished_html(formula(token.content, display=token.markup == "$$"))
            case "table_open":
                self._table = table_tags(tokens, index)
                return self._table[id(token)]
            case "td_open" | "table_close":
                return self._table[id(token)]
            case "alert_open":
                return f'<div class="admonition {_ADMONITIONS.get(token.info, token.info.lower())}">\n'
            case "alert_title_open":
                return '<p class="admonition-title">'
            case "list_item_open" if "checked" in token.meta:
                state = 'aria-label="Done" checked' if token.meta["checked"] else 'aria-label="Not done"'
                return f'<li class="gb-task"><input type="checkbox" disabled {state}> '
        parser = markdown_parser()
        renderer = cast(RendererHTML, parser.renderer)
        rule = renderer.rules.get(token.type, renderer.renderToken)
        html = str(rule(tokens, index, parser.options, {}))
        # A footnote's second mention would read [1:1].
        return re.sub(r":\d+\]", "]", html) if token.type == "footnote_ref" else html

    def _open_link(self, target: str, title: str) -> str:
        destination, before = self._destination(target), self._close_link()
        if destination.href is not None:
            self._link_closing = "</a>"
            title = title or destination.note
            attributes = {"href": destination.href} | ({"title": title} if title else {})
            return f"{before}<a{_attributes(attributes | _only_in_its_scheme(target))}>"
        kind = "gb-dead-link" if destination.dead else "gb-unpublished"
        label = "dead link" if destination.dead else "not on this site"
        self._link_closing = f'<small data-search-exclude="true"> ({label})</small></span>'
        return f'{before}<span class="{kind}" title="{escape(destination.note)}">'

    def _close_link(self) -> str:
        closing, self._link_closing = self._link_closing, ""
        return closing

    def _image(self, target: str, alt: str, attributes: dict[str, str]) -> str:
        destination = self._destination(target)
        if destination.image is not None:
            shown = {"src": destination.image, "alt": alt} | attributes | _only_in_its_scheme(target)
            return f"<img{_attributes(shown)}>"
        # Showing an image from elsewhere would make every reader's browser call a third party.
        text = escape(alt or target[:80])
        return text if self._link_closing else f"{self._open_link(target, '')}{text}{self._close_link()}"

    def _write_raw(self, source: str) -> None:
        for part in scan_html(source):
            if isinstance(part, str):
                is_code = self._open["pre"] or self._open["code"]
                self._out.append(escape(part if is_code else with_emoji(part), quote=False))
                continue
            self._has_raw_tags = True
            if not part.closing:
                self._open_raw(part)
            elif part.name == "a":
                self._out.append(self._close_link())
            else:
                self._open[part.name] = max(0, self._open[part.name] - 1)
                self._out.append(f"</{part.name}>")

    def _open_raw(self, tag: Tag) -> None:
        attributes = {key: value for key, value in tag.attributes.items() if key in _KEPT_ATTRIBUTES}
        if name := anchor_name(tag):
            if tag.name in ("a", "img", "source"):
                self._out.append(f'<span id="{escape(name)}"></span>')
            else:
                attributes = {"id": name} | attributes
        if tag.name == "img":
            self._write_raw_image(tag, attributes)
        elif tag.name == "source":
            scheme, sources = (
                _SCHEME_MEDIA.search(tag.attributes.get("media", "")),
                tag.attributes.get("srcset"),
            )
            if scheme and sources and sources.strip():
                self._scheme_sources.setdefault(scheme[1], sources.split()[0].rstrip(","))
        elif tag.name == "a":
            if (target := tag.attributes.get("href")) is not None:
                self._out.append(self._open_link(target, attributes.get("title", "")))
        elif self._open.total() >= limits.NESTING:  # Balancing takes time in the square of the depth.
            self._out.append(escape(f"<{tag.name}>"))
        else:
            self._open[tag.name] += tag.name not in _NEED_NO_CLOSING
            self._out.append(f"<{tag.name}{_attributes(attributes)}>")

    def _write_raw_image(self, tag: Tag, attributes: dict[str, str]) -> None:
        """A `<picture>` would ignore the site's light and dark switch, so it becomes an image for each."""
        source, alt = tag.attributes.get("src"), tag.attributes.get("alt", "")
        others, self._scheme_sources = self._scheme_sources, {}
        sources = [source] if source else []
        if source and others:
            sources = [f"{others.get(mode, source)}#gh-{mode}-mode-only" for mode in ("light", "dark")]
        self._out += [self._image(one, alt, attributes) for one in sources] or [escape(alt)]


def _attributes(attributes: Mapping[str, object]) -> str:
    return "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())


def _only_in_its_scheme(target: str) -> dict[str, str]:
    return {"class": f"gb-only-{found[1]}"} if (found := _SCHEME_FRAGMENT.search(target)) else {}
