"""The pages of the whole study: its front page, and the list of what its authors should fix."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from graphbench.analysis.round import RoundAnalysis
from graphbench.documents.markers import find_markers
from graphbench.model.errors import GraphbenchError
from graphbench.site.addresses import AUTHOR_NOTES, INDEX
from graphbench.site.content import Page
from graphbench.site.mirror.redaction import published
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

_SENTENCE = re.compile(r"(\S+\s+){3}\S*.*[.?!。](\s|$)")


class About(NamedTuple):
    """What a folder's README says of it."""

    title: str | None = None
    summary: str | None = None


def index_page(publication: Publication, source: str = INDEX) -> Page:
    """At another `source`, it stands in for a home page that the site lacks."""
    study, place = publication.study.stored, publication.place(source)
    benchmarks = {name: about_benchmark(publication, own[0]) for name, own in publication.benchmarks.items()}
    about = _about(publication, study.path)
    if len(benchmarks) == 1:
        ((name, own),) = benchmarks.items()
        about = About(own.title or about.title or f"The {name} benchmark", own.summary or about.summary)
    title = publication.redactor.text(about.title or "Benchmarks")
    html = PageWriter(publication, place).render(
        "index.html",
        title=title,
        about=about,
        benchmarks=benchmarks,
        notes_address=publication.place(AUTHOR_NOTES).address,
    )
    return Page(
        place=place,
        title="Rounds",
        html=html,
        wide=True,
        searchable=source == INDEX,
        headline=title,
        description=publication.redactor.text(about.summary or ""),
    )


def author_notes_page(publication: Publication) -> Page:
    place = publication.place(AUTHOR_NOTES)
    html = PageWriter(publication, place).render("author_notes.html")
    return Page(place=place, title="For the authors", html=html, searchable=False)


def about_benchmark(publication: Publication, analysis: RoundAnalysis) -> About:
    return _about(publication, analysis.stored.path.parent)


def _about(publication: Publication, folder: Path) -> About:
    """Its title, and its first paragraph of whole sentences: badges and lines like `kind: agent` are not."""
    documents = publication.study.stored.documents
    readme = next(
        (path for path in documents if path.parent == folder and path.stem.lower() == "readme"), None
    )
    if readme is None:
        return About()
    try:
        shown = published(publication, readme)
    except GraphbenchError:  # The checks report it.
        return About()
    blocks = pairwise(find_markers(shown.document).authored)
    inlines = (inline for one, inline in blocks if one.type == "paragraph_open" and one.level == 0)
    return About(
        shown.title, next(filter(_SENTENCE.match, (shown.text(one)[:1000] for one in inlines)), None)
    )
