"""A study as it is stored."""

from dataclasses import dataclass
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.store import layout
from graphbench.store.listing import Lister
from graphbench.store.rounds import StoredRound, markdown_files, read_round


@dataclass(frozen=True, eq=False)
class StoredStudy:
    path: Path
    rounds: tuple[StoredRound, ...]
    """By benchmark, then oldest first."""
    documents: tuple[Path, ...]
    """The Markdown files outside the rounds."""
    problems: tuple[GraphbenchError, ...]
    """Outside the rounds; each round has its own."""


def read_study(path: Path) -> StoredStudy:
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
    documents = markdown_files(others, lister)
    return StoredStudy(path, tuple(map(read_round, rounds)), documents, tuple(lister.problems))
