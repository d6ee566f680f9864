"""Marked numbers and blocks as HTML, in mirrored documents and in the site's handwritten pages."""

import html
import re
from dataclasses import replace

from mkdocs.structure.files import File

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.frame import DIMENSIONS
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.registry import evaluate_prose
from graphbench.documents.document import parse_document
from graphbench.markers.prose import Number
from graphbench.model.errors import GraphbenchError
from graphbench.site.addresses import Clicked
from graphbench.site.pages.setting import any_scripted
from graphbench.site.pages.writer import PageWriter
from graphbench.site.progress import log
from graphbench.site.publication import Publication

_PLAIN_OPTIONS = (*DIMENSIONS, "seed", "model", "round", "digits", "against")
_COMMENT_REST = r"(?:(?!-->).)*+-->"
_MARKER = re.compile(
    rf"(?:<(?P<tag>strong|code)>(?P<written>[^<>]*+)</(?P=tag)>[ \t]*+)?(?P<number><!--\s*+={_COMMENT_REST})"
    rf"|(?P<block><!--\s*+graphbench:{_COMMENT_REST})"
    r"(?:(?:(?!<!--\s*+/?graphbench).)*+(?P<closing><!--\s*+/graphbench\s*+-->))?",
    re.DOTALL,
)


def number_html(writer: PageWriter, number: Number, *, frozen: bool, as_code: bool) -> str:
    """A wrong number is shown beside the right one. In a frozen round the author's comes first."""
    link = writer.runs(number.analysis, number.selection, _clicked(number))
    return writer.part("number", number, link, frozen, "code" if as_code else "strong")


def _clicked(number: Number) -> Clicked | None:
    if not any(map(str.isdigit, number.computed)):
        return None
    query, analysis = number.marker.query, number.analysis
    options = dict(word.partition("=")[::2] for word in query.split())
    name = next((word for word, value in options.items() if not value), "")
    what = f"Quoted in the text, which asks for: {query}"
    # The explorer can work out a plain metric or effect again, but not a saving or an interval's end.
    if not options.keys() <= {name, *_PLAIN_OPTIONS}:
        return Clicked(number.computed, what)
    if name in MEASURES:
        return Clicked(
            number.computed, what, name, options.get("against") or analysis.stored.plan.baseline or ""
        )
    return Clicked(number.computed, what, name if name in analysis.metrics else "")


def fill_markers(content: str, file: File, publication: Publication) -> str:
    """Recomputes the markers of a handwritten page that MkDocs has rendered.

    Working on the HTML finds markers inside admonitions, tabs and whatever else the site's extensions
    allow, and none inside code, where the comment's brackets are escaped.
    """
    rounds: list[RoundAnalysis] = []
    noticed = False
    writer = PageWriter(publication, replace(publication.place(file.src_uri), output=file.dest_uri))

    def complain(comment: str, fault: str) -> None:
        before, found, _ = file.content_string.partition(comment)
        line = before.count("\n") + 1 if found else None
        log.warning("%s", GraphbenchError(fault, path=file.abs_src_path or file.src_uri, line=line))

    def fill(marker: re.Match[str]) -> str:
        nonlocal noticed
        comment = marker["number"] or marker["block"]
        if marker["block"]:
            source = f"{comment}\n{marker['closing'] or ''}"
        else:
            source = f"`{html.unescape(marker['written'])}`{comment}" if marker["tag"] else f"text {comment}"
        prose = evaluate_prose(parse_document(source), publication.study, None)
        for problem in prose.problems:
            complain(comment, f"{problem.cause.rstrip('.')}. {problem.remedy}")
        for number in prose.numbers:
            if number.stale:
                complain(
                    comment, f"the page says {number.marker.written} and the records give {number.computed}."
                )
            rounds.append(number.analysis)
            return number_html(writer, number, frozen=False, as_code=marker["tag"] == "code")
        for block in prose.blocks:
            notice = "" if noticed else writer.part("scripted", [block.analysis])
            noticed = noticed or bool(notice)
            return notice + writer.part("block", block)
        return marker[0]

    content = _MARKER.sub(fill, content)
    return content + writer.part("scripted", rounds) if not noticed and any_scripted(rounds) else content
