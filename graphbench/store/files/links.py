"""Where a document's links lead, as GitHub would follow them. The site and `broken-link` share this."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from graphbench.documents.document import Document, Link
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.listing import MARKDOWN_SUFFIXES
from graphbench.store.files.markdown import read_document
from graphbench.store.layout import repository_root as repository_root

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):")
FOLLOWED_SCHEMES = ("http", "https", "mailto", "ftp", "irc", "ircs", "tel", "xmpp")
# Looking for the nearest name is slow, and nobody reads more hints than this.
_MOST_HINTS = 200
_LINE_RANGE = re.compile(r"L\d+(C\d+)?(-L\d+(C\d+)?)?")


@dataclass(frozen=True, slots=True)
class Outside:
    """A web address. It is never fetched."""

    url: str


@dataclass(frozen=True, slots=True)
class Local:
    """A file or folder that exists in the repository."""

    path: Path
    """Absolute, with symbolic links left as they are."""
    fragment: str
    """Decoded. For a Markdown file it is one of its anchors, a range of lines, or empty."""
    is_folder: bool
    publishable: bool
    """Whether it lies in the study, also once symbolic links are followed, and is not hidden."""


@dataclass(frozen=True, slots=True)
class Dead:
    reason: str
    page: Local | None = None
    """The file, if it exists and only the anchor is missing."""


def is_line_range(fragment: str) -> bool:
    """Whether a fragment such as `L3-L9` picks lines in a repository's browser."""
    return _LINE_RANGE.fullmatch(fragment) is not None


class LinkResolver:
    def __init__(self, study: Path) -> None:
        """`study` is the study's resolved folder."""
        self.study = study
        self.repository = repository_root(study)
        self._hints_left = _MOST_HINTS

    def dead_links(self, path: Path, document: Document) -> list[tuple[Link, str]]:
        """Each link of the document at `path` that leads nowhere, with the reason."""
        found = ((link, self.resolve(path, link.target)) for link in document.links)
        return [(link, target.reason) for link, target in found if isinstance(target, Dead)]

    def resolve(self, source: Path, target: str) -> Outside | Local | Dead:
        target = target.strip()
        if scheme := _SCHEME.match(target):
            if scheme[1].lower() in FOLLOWED_SCHEMES:
                return Outside(target)
            return Dead(f"a link that starts with '{scheme[0]}' cannot be followed from a web page")
        if target.startswith("//"):
            return Outside(target)
        location, _, fragment = target.partition("#")
        name = unquote(location.partition("?")[0])
        path = self._locate(source, name) if name else source
        if isinstance(path, Dead):
            return path
        anchor = self._anchor(path, unquote(fragment))
        found = Local(path, unquote(fragment), os.path.isdir(path), self.is_publishable(path))
        return Dead(anchor.reason, found) if isinstance(anchor, Dead) else replace(found, fragment=anchor)

    def is_publishable(self, path: Path) -> bool:
        return all(
            place.is_relative_to(self.study)
            and not any(part.startswith(".") for part in place.relative_to(self.study).parts)
            for place in (path, Path(os.path.realpath(path)))
        )

    def _locate(self, source: Path, name: str) -> Path | Dead:
        # A leading slash means the top of the repository. A study vendored into a larger one keeps its own.
        starts = (self.repository, self.study.parent) if name.startswith("/") else (source.parent,)
        spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        paths = [Path(os.path.normpath(start / text.lstrip("/"))) for start in starts for text in spellings]
        if not paths[0].is_relative_to(self.repository):
            return Dead("it leads out of the repository")
        found = next(
            (path for path in paths if path.is_relative_to(self.repository) and os.path.exists(path)), None
        )
        return found or Dead(
            f"there is no {paths[0].relative_to(self.repository).as_posix()}{self._nearest(paths[0])}"
        )

    def _nearest(self, path: Path) -> str:
        try:
            names = os.listdir(path.parent) if self.is_publishable(path.parent) else []
        except (OSError, ValueError):
            return ""
        return self._hint(path.name, [name for name in names if not name.startswith(".")])

    def _anchor(self, path: Path, fragment: str) -> str | Dead:
        """The anchor that a fragment reaches. Only Markdown's can be checked."""
        markdown = _shown_markdown(path) if fragment else None
        if markdown is None or not Path(os.path.realpath(markdown)).is_relative_to(self.repository):
            return fragment
        try:
            anchors = read_document(markdown).anchors
        except GraphbenchError:
            return ""  # The file is reported as unreadable; the link is not at fault.
        bare = unicodedata.normalize("NFC", fragment.removeprefix("user-content-"))
        if reached := next((name for name in (fragment, bare, bare.lower()) if name in anchors), None):
            return reached
        if is_line_range(fragment):
            return fragment
        if bare.lower() in ("top", "readme"):
            return ""
        return Dead(f"{markdown.name} has no heading or anchor '#{fragment}'{self._hint(bare, anchors)}")

    def _hint(self, name: str, known: Iterable[str]) -> str:
        if self._hints_left == 0:
            return ""
        self._hints_left -= 1
        by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)[:500]}
        nearest = difflib.get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=0.8)
        return f" (did you mean '{by_lower_case[nearest[0]]}'?)" if nearest else ""


def _shown_markdown(path: Path) -> Path | None:
    """The document that GitHub renders at this path: the file itself, or a folder's README."""
    if not os.path.isdir(path):
        return path if path.suffix.lower() in MARKDOWN_SUFFIXES else None
    try:
        return next((file for file in sorted(path.iterdir()) if file.name.lower() == "readme.md"), None)
    except OSError:
        return None
