"""The generated pages: the index of rounds, and each round's overview, tables, tasks and comparison."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from graphbench.analysis.comparison import compare
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.table import Table
from graphbench.report.comparison import move_texts, summary_sentence
from graphbench.report.tables import redacted, to_csv, to_json
from graphbench.site.addresses import FOLDER
from graphbench.site.content import Asset, Page, Place
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

INDEX = f"{FOLDER}/index.md"
ROUND_PAGES = ("index", "tables", "tasks/index", "comparison")
_DOWNLOADS: Mapping[str, Callable[[Table], str]] = {"csv": to_csv, "json": to_json}


def index_page(publication: Publication, source: str = INDEX) -> Page:
    """At another `source`, it stands in for a home page that the site lacks."""
    place = publication.place(source)
    html = PageWriter(publication, place).render("index.html", benchmarks=publication.benchmarks)
    return Page(place=place, title="Rounds", html=html, wide=True, searchable=source == INDEX)


def round_pages(
    publication: Publication, analysis: RoundAnalysis, documents: Mapping[str, Place]
) -> dict[str, Page]:
    """By their titles in the navigation. `documents` are the round's own, by theirs."""
    stored = analysis.stored

    def page(name: str, title: str, template: str, **values: Any) -> Page:
        place = publication.round_place(analysis, name)
        title = publication.redactor.text(f"{stored.benchmark} {stored.name}{title}")
        html = PageWriter(publication, place).render(template, round=analysis, title=title, **values)
        return Page(place=place, title=title, html=html, wide=name == "tables")

    tables = [analysis.table(name) for name in analysis.table_names]
    pages = {
        "Overview": page("index", "", "overview.html", documents=documents),
        "Scope and tasks": page("tasks/index", ": scope and tasks", "tasks.html"),
        "Tables": page(
            "tables",
            ": tables",
            "tables.html",
            tables=tables,
            folder=quote(f"{publication.addresses(analysis).folder}/tables/"),
        ),
    }
    if (previous := analysis.previous) is not None:
        comparison = compare(previous, analysis)
        pages[f"Changes since {previous.stored.name}"] = page(
            "comparison",
            f": changes since {previous.stored.name}",
            "comparison.html",
            comparison=comparison,
            summary=summary_sentence(comparison),
            move_texts=move_texts,
        )
    return pages


def downloads(publication: Publication, analysis: RoundAnalysis) -> Iterator[Asset]:
    folder = publication.addresses(analysis).folder
    for name in analysis.exported_tables:
        table = redacted(analysis.table(name), publication.redactor)
        for suffix, write in _DOWNLOADS.items():
            yield Asset(f"{folder}/tables/{name}.{suffix}", write(table).encode)
