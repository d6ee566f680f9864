"""A round's generated pages and downloads. The overview answers; the others hold what is behind it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from graphbench.analysis.measuring.effects import POWER
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.checks.registry import main_caveats
from graphbench.report.comparison import moved_sentence, summary_sentence
from graphbench.report.effects import DEFAULT_AIM
from graphbench.report.round_report import report_of
from graphbench.report.tables import redacted, to_csv, to_json
from graphbench.site.charts.picture import as_png
from graphbench.site.content import Asset, Page, Place
from graphbench.site.pages.arms import arm_details
from graphbench.site.pages.badge import badge
from graphbench.site.pages.changes import move_tables
from graphbench.site.pages.history import changes_to
from graphbench.site.pages.sharing import reader_commands, round_picture, status_line
from graphbench.site.pages.tables import MOST_ROWS, SHOWN_ROWS, Cell, PageTable
from graphbench.site.pages.why import WhyPage, signed
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

# The last three lie in a folder, so as not to take the address of a study's own rule.md or caveats.md.
ROUND_PAGES = (
    "index",
    "why",
    "tables",
    "tasks/index",
    "comparison",
    "overview/effects",
    "overview/rule",
    "overview/caveats",
)
_DOWNLOADS: Mapping[str, Callable[[Table], str]] = {"csv": to_csv, "json": to_json}


def round_pages(
    publication: Publication, analysis: RoundAnalysis, documents: Mapping[str, Place], about: str | None
) -> dict[str, Page]:
    """By their titles in the navigation. `documents` are the round's own; `about` is its benchmark."""
    stored = analysis.stored
    name = f"{stored.benchmark} {stored.name}"
    pages: dict[str, Page] = {}

    def add(label: str, source: str, template: str, *, wide: bool = False, **values: Any) -> None:
        place = publication.round_place(analysis, source)
        title = publication.redactor.text(
            name if source == "index" else f"{name}: {label[0].lower()}{label[1:]}"
        )
        values = {"round": analysis, "name": name, "title": title} | values
        html = PageWriter(publication, place).render(template, **values)
        pages[label] = Page(place=place, title=title, html=html, wide=wide)

    add(
        "Overview",
        "index",
        "overview.html",
        wide=True,
        title=report_of(analysis).title,
        documents=documents,
        about=about,
        commands=reader_commands(analysis, publication.browser),
    )
    redact, report = publication.redactor.text, report_of(analysis)
    pages["Overview"] = replace(
        pages["Overview"],
        headline=redact(report.title),
        description=redact(f"{report.headline}. {status_line(analysis, publication.findings(analysis))}"),
        image=publication.addresses(analysis).picture.removesuffix("svg") + "png",
    )
    add("Why", "why", "why.html", behind=WhyPage(publication, analysis), signed=signed)
    add("Arms and tasks", "tasks/index", "tasks.html", given=arm_details(stored), **_tasks(analysis))
    if analysis.verdict:
        add("Decision rule", "overview/rule", "rule.html")
    add("Caveats", "overview/caveats", "caveats.html")
    add("Charts", "overview/effects", "effects.html", wide=True, planning=_planning(analysis), power=POWER)
    add(
        "Tables",
        "tables",
        "tables.html",
        wide=True,
        tables=list(map(analysis.table, analysis.table_names)),
    )
    if (previous := analysis.previous) is not None:
        comparison = changes_to(analysis, previous)
        add(
            f"Changes since {previous.stored.name}",
            "comparison",
            "comparison.html",
            comparison=comparison,
            summary=summary_sentence(comparison),
            moved=moved_sentence(comparison),
            tables=move_tables(publication, previous, analysis, comparison),
        )
    return pages


def _tasks(analysis: RoundAnalysis) -> dict[str, Any]:
    """Each task with its passes and runs. Of many, the hardest, and how the others went."""
    passed = analysis.groups("task").fractions("pass_rate")
    tasks = [(name, *passed.get((name,), (0, 0))) for name in analysis.stored.plan.tasks]
    kinds = Counter(
        "no result"
        if not runs
        else {0: "never passed", runs: "always passed"}.get(passes, "sometimes passed")
        for _, passes, runs in tasks
    )
    if len(tasks) > MOST_ROWS:
        tasks = sorted(tasks, key=lambda task: task[1] / task[2] if task[2] else 1)[:SHOWN_ROWS]
    spread = [f"{count:,} {'have ' * (kind == 'no result')}{kind}" for kind, count in sorted(kinds.items())]
    return {"tasks": tasks, "spread": spread}


def _planning(analysis: RoundAnalysis) -> PageTable:
    needs = {effect: DEFAULT_AIM.tasks_needed(effect) for effect in analysis.effects[:MOST_ROWS]}
    rows = [
        [Cell(effect.provider), Cell(f"{effect.arm} against {effect.against}")]
        + [Cell(f"{tasks:,}" if tasks else "cannot tell", css="gb-right") for tasks in own.values()]
        for effect, own in needs.items()
    ]
    return PageTable(
        "Tasks needed", ("agent", "arms", *(f"for {aim}" for aim in next(iter(needs.values()), ()))), 2, rows
    )


def downloads(publication: Publication, analysis: RoundAnalysis) -> Iterator[Asset]:
    folder, redactor = publication.addresses(analysis).folder, publication.redactor

    def content(write: Callable[[Table], str], table: Table) -> bytes:
        return write(redacted(publication.public(table), redactor)).encode()

    for table in report_of(analysis).tables():
        for suffix, write in _DOWNLOADS.items():
            yield Asset(f"{folder}/tables/{table.name}.{suffix}", partial(content, write, table))
    has_errors = any(group[0].severity == "error" for group in main_caveats(publication.findings(analysis)))
    yield Asset(f"{folder}/badge.svg", badge(analysis, redactor, has_errors=has_errors).encode)
    svg = partial(round_picture, analysis, publication.findings(analysis), redactor)
    yield Asset(f"{folder}/chart.svg", lambda: svg().encode())
    if publication.has_url:  # For previews, which need it. It takes a tenth of a second.
        yield Asset(f"{folder}/chart.png", lambda: as_png(svg(), width=1200))
