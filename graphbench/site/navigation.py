"""Fitting the study's section into a site's navigation.

It goes into the navigation that MkDocs or a plugin has built, and `nav` in the configuration stays the
owner's: plugins such as awesome-nav ignore that setting, or warn about it.
"""

from collections.abc import Collection, Iterator
from typing import Any, TypeAlias
from urllib.parse import quote

from mkdocs.structure import StructureItem
from mkdocs.structure.files import Files
from mkdocs.structure.nav import (
    Link,
    Navigation,
    Section,
    _add_parent_links,
    _add_previous_and_next_links,
    _get_by_type,
)
from mkdocs.structure.pages import Page

Entries: TypeAlias = list[dict[str, "str | Entries"]]
"""As `nav` in mkdocs.yml, with a title for every entry."""

_PLACEHOLDER = "benchmarks/"
# MkDocs and its plugins pass a web address through without a word.
_HELD_PLACE = "graphbench://section"
_SECTION_TITLE = "Benchmarks"
_MOST_ROUNDS = 10


def hold_place(nav: Any) -> Any:
    """The owner's `nav`, with a link where it says `benchmarks/`."""
    if isinstance(nav, dict):
        return {title: hold_place(entry) for title, entry in nav.items()}
    if isinstance(nav, list):
        return [hold_place(entry) for entry in nav]
    return _HELD_PLACE if nav == _PLACEHOLDER else nav


def paths_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, list | dict):
        for child in entry.values() if isinstance(entry, dict) else entry:
            yield from paths_in(child)


class StudySection:
    def __init__(self, entries: Entries, files: Files) -> None:
        self._entries = entries
        self._files = files
        self._long: list[tuple[Section, list[StructureItem]]] = []

    def add_to(self, nav: Navigation, folder: Section | None) -> None:
        """Fills the place held for it, or the `folder` that a plugin made for the study, or goes last.

        Pages that the owner has placed stay there, and leave the section.
        """
        if folder is not None:
            folder.children = []
        placed = {page.file.src_uri for page in _get_by_type(nav.items, Page)}
        items = self._items(self._entries, placed)
        if folder is not None:
            folder.children = items
        elif not _fill(nav.items, items):
            nav.items += [Section(_SECTION_TITLE, items)] if nav.items and items else items
        nav.pages = _get_by_type(nav.items, Page)
        _add_previous_and_next_links(nav.pages)
        _add_parent_links(nav.items)
        nav.homepage = nav.homepage or next((page for page in nav.pages if page.is_homepage), None)
        self.shorten()

    def shorten(self) -> None:
        """Leaves a benchmark its newest rounds, and the one whose page is being written.

        With every round on every page, the site would grow as the square of their number.
        """
        for section, children in self._long:
            section.children = [
                child
                for number, child in enumerate(children)
                if number < _MOST_ROUNDS or not isinstance(child, Section) or child.active
            ]

    def _items(self, entries: Entries, placed: Collection[str]) -> list[StructureItem]:
        items: list[StructureItem] = []
        for title, target in (pair for entry in entries for pair in entry.items()):
            if not isinstance(target, str):
                if children := self._items(target, placed):
                    items.append(section := Section(title, children))
                    self._long += [(section, children)] * (len(children) > _MOST_ROUNDS)
            elif target.endswith(".html"):  # An asset. To look it up, `serve` would have to list the runs.
                items.append(Link(title, quote(target)))
            elif target not in placed and (file := self._files.get_file_from_path(target)):
                if file.page is not None:
                    file.page.title = title
                items.append(file.page or Link(title, file.url))
        return items


def folder_of(index: Page | None, ours: Collection[str]) -> Section | None:
    """The section around the study's front page, if it holds nothing but the study's pages."""
    section = index.parent if index else None
    if section is None or any(page.file.src_uri not in ours for page in _get_by_type(section.children, Page)):
        return None
    return section


def _fill(items: list[Any], section: list[StructureItem]) -> bool:
    for number, item in enumerate(items):
        if isinstance(item, Link) and item.url == _HELD_PLACE:
            # Without a title, the section's entries stand among their neighbours.
            items[number : number + 1] = [Section(item.title, section)] if item.title else section
            return True
    return any(_fill(item.children or [], section) for item in items)
