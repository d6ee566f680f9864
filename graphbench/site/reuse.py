"""What `serve` keeps from one build for the next, so that a round which has not changed costs little."""

import os
from functools import partial
from pathlib import Path

from graphbench.store import layout
from graphbench.store.cache import context, signature
from graphbench.store.files.listing import Lister
from graphbench.store.rounds import read_round
from graphbench.store.stored_round import StoredRound
from graphbench.store.study import StoredStudy, read_study


def read_again(study: Path) -> StoredStudy:
    """A round in which no file has changed is the same object as before."""
    return read_study(study, _read)


def _read(path: Path) -> StoredRound:
    stored = context().get(StoredRound, path, _state(path), partial(read_round, path))
    return read_round(path) if stored.config.reuse else stored  # it rests on another round's files too


def _state(path: Path) -> object | None:
    lister = Lister(layout.study_of(path.resolve()))
    files = {os.fspath(file): signature(file) for file in lister.files(path, underscored=True)}
    names = [entry.name for entry in lister.entries(path)]  # An empty `runs` folder holds no file.
    return None if None in files.values() else (path.resolve(), names, files, list(map(str, lister.problems)))
