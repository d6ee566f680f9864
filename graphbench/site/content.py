"""What the generator hands to MkDocs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

Assets = dict[str, Callable[[], bytes]]
"""Files that no theme wraps, by path: downloads, images, runs' pages. Each is made when it is written."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a page of the theme stands. Both paths are relative to the site's root, and not URL-encoded."""

    source: str
    """The Markdown path by which `nav` and handwritten pages refer to it."""
    output: str
    directory_urls: bool

    @classmethod
    def of(cls, source: str, directory_urls: bool) -> Self:
        """As MkDocs would place it, except that a README is a page like any other."""
        stem = source.rpartition(".")[0]
        nested = directory_urls and stem.rpartition("/")[2] != "index"
        return cls(source, f"{stem}/index.html" if nested else f"{stem}.html", directory_urls)

    @property
    def address(self) -> str:
        is_folder = self.directory_urls and self.output.rpartition("/")[2] == "index.html"
        return quote(self.output.removesuffix("index.html") if is_folder else self.output)

    def href(self, address: str) -> str:
        """The link from this page to an address that starts at the site's root."""
        return relative_link(self.output, address)


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """A page that the theme wraps. Its text is final: redacted, and with its links relative."""

    place: Place
    title: str
    html: Callable[[], str]
    edit_url: str | None = None
    source_file: Path | None = None
    """The document of the study that it mirrors."""
    searchable: bool = True
    wide: bool = False
    """Whether it gives up the table of contents for the room."""
    headline: str = ""
    description: str = ""
    image: str | None = None
    """An address. These three make the preview of a link to it."""


def relative_link(from_file: str, address: str) -> str:
    folders = [f"{quote(name)}/" for name in from_file.split("/")[:-1]]
    while folders and address.startswith(folders[0]):
        address = address.removeprefix(folders.pop(0))
    link = "../" * len(folders) + address
    return link if link and link[0] not in "?#" else f"./{link}"
