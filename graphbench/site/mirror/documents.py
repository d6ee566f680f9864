"""A document of the study as a page of the site."""

import functools
import re
from html import escape
from pathlib import Path

from markupsafe import Markup

from graphbench.documents.document import Document
from graphbench.documents.markers import find_markers
from graphbench.documents.numerals import numerals
from graphbench.markers.prose import Prose
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.model.words import counted
from graphbench.site.content import Page, Place
from graphbench.site.mirror.redaction import published
from graphbench.site.mirror.rendering import Replacement, render_document
from graphbench.site.mirror.targets import Targets
from graphbench.site.mirror.typesetting import with_emoji
from graphbench.site.pages.markers import number_html
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

_ABOUT_PROSE = ("stated-count", "stale-number", "stale-table")
_DATE_OR_VERSION = re.compile(r"\d{4}-\d\d-\d\d[\d:T]*|\d+(\.\d+){2,}")


def mirror_page(publication: Publication, targets: Targets, path: Path, place: Place) -> Page:
    writer = PageWriter(publication, place)
    redact = publication.redactor.text
    analysis = publication.round_of(path)
    rounds = [analysis] if analysis else []
    try:
        shown = published(publication, path)
    except GraphbenchError as problem:
        title = redact(path.name)
        body = f"<p>This document cannot be shown: {escape(redact(problem.message))}</p>"
    else:
        document, prose = shown.document, shown.prose
        rounds += [marker.analysis for marker in prose.numbers] + [block.analysis for block in prose.blocks]
        replacements = _replacements(writer, prose, frozen=bool(analysis and analysis.stored.frozen))
        findings = [finding for finding in publication.findings(analysis) if finding.path == path]
        notes = _disagreements(writer, document, prose, findings)
        destination = functools.partial(targets.destination, path, place, shown.written_targets)
        body = _what_is_checked(document, prose) + render_document(document, destination, replacements, notes)
        title = with_emoji(shown.title or redact(path.name))
    if "<h1" not in body:
        body = f"<h1>{escape(title)}</h1>\n{body}"
    href = targets.source_href(path, place)
    # As markup, or a pattern that matches the repository's own address would break the link.
    banner = writer.part("banner", publication.browser.label(path), href and Markup.escape(href))
    html = f"{banner}\n{writer.part('scripted', list(dict.fromkeys(rounds)))}\n{body}"
    edit_url = publication.browser.edit_url(path)
    return Page(place=place, title=title, html=lambda: html, edit_url=edit_url, source_file=path)


def _what_is_checked(document: Document, prose: Prose) -> str:
    """So that a figure which was only typed does not borrow the credit of those that are computed."""
    marked = {id(token) for number in prose.numbers for token in number.marker.tokens}
    authored = find_markers(document).authored
    texts = (
        one.content
        for token in authored
        for one in token.children or ()
        if one.type == "text" and id(one) not in marked
    )
    typed, checked = len(numerals(_DATE_OR_VERSION.sub("", "; ".join(texts)))), len(prose.numbers)
    said = []
    if typed + checked:
        figures = f"{checked:,} of the {counted(typed + checked, 'figure')} in this text"
        said.append(f"Marked and checked against the runs: {figures}.")
    if prose.blocks:
        said.append(f"Computed from the runs: {counted(len(prose.blocks), 'block')}.")
    if typed:
        said.append("Unmarked figures are as the authors typed them.")
    return f'<p class="gb-checked" data-search-exclude="true">{" ".join(said)}</p>\n' if said else ""


def _replacements(writer: PageWriter, prose: Prose, *, frozen: bool) -> dict[int, Replacement]:
    replacements = {}
    for number in prose.numbers:
        first, last = number.marker.tokens[0], number.marker.tokens[-1]
        html = number_html(writer, number, frozen=frozen, as_code=first.type == "code_inline")
        replacements[id(first)] = Replacement(last, html)
    for block in prose.blocks:
        opening, closing = block.marker.opening, block.marker.closing
        if frozen and block.stale:
            # What was published stands, and the erratum follows it.
            replacements[id(closing)] = Replacement(closing, writer.part("erratum", block))
        else:
            replacements[id(opening)] = Replacement(closing, writer.part("block", block))
    return replacements


def _disagreements(
    writer: PageWriter, document: Document, prose: Prose, findings: list[Finding]
) -> dict[int, str]:
    """A note after each block that the records contradict, unless the page already shows the right value."""
    corrected = {number.marker.line for number in prose.numbers if number.stale}
    corrected |= {
        line for block in prose.blocks for line in range(block.marker.line, block.marker.end_line + 1)
    }
    pending = [
        finding for finding in findings if finding.code in _ABOUT_PROSE and finding.line not in corrected
    ]
    notes = {}
    lines = range(0)
    for token in document.tokens if pending else ():
        if token.level == 0 and token.map:
            lines = range(token.map[0] + 1, token.map[1] + 1)
        ends_block = token.level == 0 and token.nesting <= 0
        if ends_block and (here := [finding for finding in pending if finding.line in lines]):
            notes[id(token)] = writer.part("disagreement", here)
            lines = range(0)
    return notes
