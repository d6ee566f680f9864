"""A round's generated pages and downloads. The overview answers; the others hold what is behind it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.checks.registry import main_caveats
from graphbench.report.round_report import report_of
from graphbench.report.tables import redacted, to_csv, to_json
from graphbench.site.charts.picture import as_png
from graphbench.site.content import Assets, Page, Place
from graphbench.site.pages.badge import badge
from graphbench.site.pages.sharing import round_picture, status_line
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

_DOWNLOADS: Mapping[str, Callable[[Table], str]] = {"csv": to_csv, "json": to_json}


def round_pages(
    publication: Publication, analysis: RoundAnalysis, documents: Mapping[str, Place], about: str | None
) -> dict[str, Page]:
    """By their titles in the navigation. `documents` are the round's own; `about` is its benchmark."""
    stored, report, redact = analysis.stored, report_of(analysis), publication.redactor.text
    name, addresses = f"{stored.benchmark} {stored.name}", publication.addresses(analysis)

    def page(key: str, title: str) -> Page:
        place, title = addresses.place(key), redact(title)
        html = PageWriter(publication, place).render(
            f"{key}.html", round=analysis, name=name, title=title, documents=documents, about=about
        )
        return Page(place=place, title=title, html=html, wide=key in ("overview", "effects", "tables"))

    labels = {
        "why": "Why",
        "tasks": "Arms and tasks",
        "rule": analysis.verdict and "Decision rule",
        "caveats": "Caveats",
        "effects": "Charts",
        "tables": "Tables",
        "comparison": analysis.previous and f"Changes since {analysis.previous.stored.name}",
    }
    overview = replace(
        page("overview", name),
        headline=redact(report.title),
        description=redact(f"{report.headline}. {status_line(analysis, publication.findings(analysis))}"),
        image=addresses.file("chart.png"),
    )
    return {"Overview": overview} | {
        label: page(key, f"{name}: {label[0].lower()}{label[1:]}") for key, label in labels.items() if label
    }


def downloads(publication: Publication, analysis: RoundAnalysis) -> Assets:
    folder, redactor = publication.addresses(analysis).folder, publication.redactor

    def content(write: Callable[[Table], str], name: str) -> bytes:
        table = next(one for one in report_of(analysis).tables() if one.name == name)
        return write(redacted(publication.public(table), redactor)).encode()

    criteria = range(1, len(analysis.verdict.criteria) + 1) if analysis.verdict else ()
    assets: Assets = {
        f"{folder}/tables/{name}.{suffix}": partial(content, write, name)
        for name in (*analysis.exported_tables, *(f"criterion-{number}" for number in criteria))
        for suffix, write in _DOWNLOADS.items()
    }
    has_errors = any(group[0].severity == "error" for group in main_caveats(publication.findings(analysis)))
    assets[f"{folder}/badge.svg"] = badge(analysis, redactor, has_errors=has_errors).encode
    svg = partial(round_picture, analysis, publication.findings(analysis), redactor)
    assets[f"{folder}/chart.svg"] = lambda: svg().encode()
    if publication.has_url:  # For previews, which need it. It takes a tenth of a second.
        assets[f"{folder}/chart.png"] = lambda: as_png(svg(), width=1200)
    return assets
