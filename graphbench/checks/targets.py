"""What `check` and `refresh` are pointed at: a study, a benchmark, a round, or a Markdown page."""

import os
from pathlib import Path

from graphbench.analysis.round import analyse_round, analyse_study
from graphbench.checks.check import Subject
from graphbench.checks.registry import round_subject, subject_of
from graphbench.model.errors import WrongCallError
from graphbench.store import layout
from graphbench.store.files.listing import MARKDOWN_SUFFIXES


def is_page(given: str | None) -> bool:
    return given is not None and given.lower().endswith(MARKDOWN_SUFFIXES) and os.path.isfile(given)


def subjects_of(given: str | None) -> list[Subject]:
    """Each round, then the documents outside the rounds. By default GRAPH_VERSION's round, else the study."""
    if given is not None and is_page(given):
        return [_page(Path(given).resolve())]
    if given is None:
        is_one_round = bool(os.environ.get("GRAPH_VERSION", "").strip())
    else:
        is_one_round = not os.path.isdir(given) or layout.is_round(Path(given))
    if is_one_round:
        return [round_subject(*analyse_round(layout.find_round(given)))]
    study = analyse_study(layout.find_study(given))
    if not study.rounds:
        remedy = "Give a study's folder, which holds <benchmark>/v1, v2, …"
        raise WrongCallError("there is no round here", path=study.stored.path, remedy=remedy)
    folder = Path(given).resolve() if given and layout.round_paths(Path(given)) else study.stored.path
    rounds = (one for one in study.rounds if one.stored.path.is_relative_to(folder))
    outside = tuple(path for path in study.stored.documents if path.is_relative_to(folder))
    return [*(round_subject(study, one) for one in rounds), subject_of(study, None, outside)]


def _page(path: Path) -> Subject:
    around = (folder / layout.STUDY_FOLDER for folder in path.parents)
    study = analyse_study(next(filter(Path.is_dir, around), None) or layout.find_study())
    own = next((one for one in study.rounds if path.is_relative_to(one.stored.path)), None)
    return subject_of(study, own, (path,))
