"""Where each of the study's documents stands on the site, and what the navigation calls it."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.site.content import Place
from graphbench.site.mirror.redaction import published
from graphbench.site.mirror.typesetting import with_emoji
from graphbench.site.publication import Publication

_READING_ORDER = ("method", "results", "corrections", "readme")


class Catalogue:
    """A document keeps its own path unless a generated page, or another document, has taken it."""

    def __init__(self, publication: Publication, reserved: Iterable[str]) -> None:
        """`reserved` are the sources and outputs of the generated pages."""
        self._publication = publication
        self._taken = {path.casefold() for path in reserved}  # Some file systems ignore case.
        stored = publication.study.stored
        paths = [*stored.documents, *(path for one in stored.rounds for path in one.documents)]
        self.places = {path: self.claim(publication.site_path(path)) for path in sorted(paths, key=_order)}

    def claim(self, source: str) -> Place:
        """The first free place for a page that would like to stand at `source`."""
        place = next(place for place in self._candidates(source) if self._is_free(place))
        self._taken |= {place.source.casefold(), place.output.casefold()}
        return place

    def titles(self, paths: Iterable[Path], folder: Path) -> dict[str, Place]:
        """Documents in reading order, each by a name that is its own within `folder`.

        Those at its top go by their file's name, as Method and Results do, and the others by their title.
        """
        titled: dict[str, Place] = {}
        for path in sorted(paths, key=_order):
            name = path.relative_to(folder).as_posix()
            words = path.stem.replace("_", " ")
            title = "About" if words.lower() == "readme" else words.capitalize()
            shown = self._publication.redactor.text
            if "/" in name or title in titled or shown(name) != name:
                title = with_emoji(self._own_title(path) or shown(name))
            if title in titled:
                title = f"{title} ({shown(name)})"
            while title in titled:
                title += "′"
            titled[title] = self.places[path]
        return titled

    def _own_title(self, path: Path) -> str | None:
        try:
            return published(self._publication, path).title
        except GraphbenchError:
            return None

    def _candidates(self, source: str) -> Iterator[Place]:
        stem, _, suffix = source.rpartition(".")
        folder, _, name = stem.rpartition("/")
        suffix = suffix.lower()  # MkDocs knows a page by its lower-case suffix.
        own = self._publication.place(f"{stem}.{suffix}")
        if name.lower() == "readme":  # As on GitHub, it is its folder's page.
            yield Place(own.source, f"{folder}/index.html", own.directory_urls)
        yield own
        for number in itertools.count(1):
            yield self._publication.place(f"{stem}-{number}.{suffix}")

    def _is_free(self, place: Place) -> bool:
        return self._taken.isdisjoint((place.source.casefold(), place.output.casefold()))


def _order(path: Path) -> tuple[int, int, Path]:
    stem = path.stem.lower()
    return (
        len(path.parts),
        _READING_ORDER.index(stem) if stem in _READING_ORDER else len(_READING_ORDER),
        path,
    )
