"""A benchmark's effects round by round, and what changed between the rounds."""

from collections.abc import Sequence
from itertools import pairwise

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.intervals import LEVEL
from graphbench.analysis.measuring.paired import Effect
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.grouping import group_by
from graphbench.model.words import counted, joined
from graphbench.site.charts import effects
from graphbench.site.charts.chart import Chart, Lane, Row
from graphbench.site.charts.drawing import Pen
from graphbench.site.charts.subject import Subject
from graphbench.site.content import Page
from graphbench.site.pages.changes import changes_to
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication

_MOST_ROWS = _MOST_ROUNDS = 60


def history_page(publication: Publication, rounds: Sequence[RoundAnalysis]) -> Page:
    place, redactor = publication.addresses(rounds[0]).place("history"), publication.redactor
    title, shown = redactor.text(f"{rounds[0].stored.benchmark}: history"), rounds[-_MOST_ROUNDS:]

    def figure() -> str | None:
        chart = _chart([Subject(one, publication.addresses, publication.colours) for one in shown])
        return Pen(place.href, redactor).draw("history", chart) if chart else None

    values = {"title": title, "rounds": shown, "earlier": len(rounds) - len(shown), "draw": figure}
    html = PageWriter(publication, place).render("history.html", **values)
    return Page(place=place, title=title, html=html, wide=True)


def _chart(subjects: Sequence[Subject]) -> Chart | None:
    every = [(one, effect) for one in subjects for effect in one.analysis.effects if effect.tasks]
    series = group_by(every[-_MOST_ROWS:], lambda row: row[1].key)
    if not series:
        return None
    series = dict(sorted(series.items(), key=lambda item: item[0][0]))
    columns = max((effects.answer_columns(one.analysis) for one in subjects), key=len)
    panels = []
    for column in columns:
        # One measure for all the rounds of a comparison, or its rows could not be read against each other.
        measures = {key: effects.measure_in(column, [one for _, one in own]) for key, own in series.items()}
        if title := next((name for name in column if name in measures.values()), None):
            rows = [row for key, own in series.items() for row in _rows(own, measures[key], title)]
            hint = f"{'higher' if MEASURES[title].higher_is_better else 'lower'} is better"
            panels.append(effects.balanced_panel(title, rows, hint))
    caption = [
        "A dot is the average over a round's tasks, and its line the 95% interval"
        f"{', widened in a round with looks' * any(one.analysis.level > LEVEL for one in subjects)}. "
        "Grey means no clear difference. Where something changed, two rounds are not like for like. "
        "A new model or new tasks are marked here, and every change is listed below."
    ]
    if len(every) > _MOST_ROWS:
        caption.append(f"These are the latest {_MOST_ROWS} of {len(every):,} comparisons.")
    return effects.side_by_side("Each comparison, round by round", caption, panels)


def _rows(own: Sequence[tuple[Subject, Effect]], measure: str | None, title: str) -> list[Row]:
    first = own[0][1]
    rows = [
        Row(first.provider, None, (Lane((), ""),), detail=f"{first.arm} against {first.against}", leads=True)
    ]
    changes = ["", *(_changed(old.analysis, new.analysis, first) for (old, _), (new, _) in pairwise(own))]
    for (subject, effect), changed in zip(own, changes, strict=True):
        lane = effects.effect_lane(subject, effect, measure, title)
        detail = counted(len(effect.tasks), "task") + changed
        rows.append(
            Row(subject.analysis.stored.name, subject.addresses.page("overview"), (lane,), detail=detail)
        )
    return rows


def _changed(before: RoundAnalysis, after: RoundAnalysis, effect: Effect) -> str:
    changes = {one.subject: one.details for one in changes_to(after, before).changes}
    is_new_model = any(line.startswith(f"{effect.provider}: ") for line in changes.get("models", ()))
    changed = ["model"] * is_new_model + ["tasks"] * ("tasks" in changes)
    return f"; {joined(changed)} changed" if changed else ""
