"""A benchmark's effects round by round, and what changed between the rounds."""

from collections.abc import Sequence
from itertools import pairwise

from graphbench.analysis.comparing.comparison import Comparison, compare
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
from graphbench.site.content import Page, Place
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication
from graphbench.store.cache import remembered

_MOST_ROWS = _MOST_ROUNDS = 60


@remembered
def changes_to(after: RoundAnalysis, before: RoundAnalysis) -> Comparison:
    return compare(before, after)


def history_place(publication: Publication, rounds: Sequence[RoundAnalysis]) -> Place:
    return publication.place(f"{publication.site_path(rounds[0].stored.path.parent)}/history.md")


def history_page(publication: Publication, rounds: Sequence[RoundAnalysis]) -> Page:
    place, redactor = history_place(publication, rounds), publication.redactor
    title, shown = redactor.text(f"{rounds[0].stored.benchmark}: history"), rounds[-_MOST_ROUNDS:]
    chart = _chart(
        [Subject(one, publication.addresses, publication.charts.colours, {}, None) for one in shown]
    )
    html = PageWriter(publication, place).render(
        "history.html",
        title=title,
        rounds=shown,
        earlier=len(rounds) - len(shown),
        changed={one: changes_to(one, one.previous).changes for one in shown if one.previous},
        figure=chart and Pen(place.href, redactor).draw("history", chart),
    )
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
        rows.append(Row(subject.analysis.stored.name, subject.addresses.overview, (lane,), detail=detail))
    return rows


def _changed(before: RoundAnalysis, after: RoundAnalysis, effect: Effect) -> str:
    changes = {one.subject: one.details for one in changes_to(after, before).changes}
    is_new_model = any(line.startswith(f"{effect.provider}: ") for line in changes.get("models", ()))
    changed = ["model"] * is_new_model + ["tasks"] * ("tasks" in changes)
    return f"; {joined(changed)} changed" if changed else ""
