"""A study as it is stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.store import layout
from graphbench.store.files.listing import Lister
from graphbench.store.rounds import markdown_files, read_round
from graphbench.store.size import refuse_too_large
from graphbench.store.stored_round import StoredRound

_ALMOST_A_ROUND = re.compile(r"[vV][0-9]+[^0-9]")


@dataclass(frozen=True, eq=False)
class StoredStudy:
    path: Path
    rounds: tuple[StoredRound, ...]
    """By benchmark, then oldest first."""
    documents: tuple[Path, ...]
    """The Markdown files outside the rounds."""
    problems: tuple[GraphbenchError, ...]
    """Outside the rounds; each round has its own."""


def read_study(path: Path, read: Callable[[Path], StoredRound] = read_round) -> StoredStudy:
    path = path.resolve()
    lister = Lister(path)
    rounds: list[Path] = []
    others: list[Path] = []
    for entry in lister.entries(path):
        top = path / entry.name
        if not entry.is_dir():
            others.append(top)
            continue
        own = layout.round_paths(top, lister)
        rounds += own
        others += [top / inner.name for inner in lister.entries(top) if top / inner.name not in own]
    for folder in others:
        if _ALMOST_A_ROUND.match(folder.name) and folder.parent != path and layout.is_round(folder):
            remedy = "Name it v1, v2, …, or start its name with _ if it is not evidence."
            lister.report(
                folder, "this looks like a round, but its name is not one, so it is not read", remedy
            )
    refuse_too_large(path, rounds)
    documents = markdown_files(others, lister)
    return StoredStudy(path, tuple(map(read, rounds)), documents, tuple(lister.problems))
