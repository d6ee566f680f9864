"""Fitting the study's section into a site's navigation, around whatever its owner wrote there."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from mkdocs.structure.files import Files, InclusionLevel, file_sort_key
from mkdocs.utils import nest_paths

Entries: TypeAlias = list[dict[str, "str | Entries"]]
"""As `nav` in mkdocs.yml, with a title for every entry."""

PLACEHOLDER = "benchmarks/"
SECTION_TITLE = "Benchmarks"
_IN_NAV = (InclusionLevel.INCLUDED, InclusionLevel.UNDEFINED)


def merge_navigation(own: Any, section: Entries, files: Files) -> Entries:
    """`own` with the section where it says `benchmarks/`, else at its end.

    Pages that the owner has placed stay there, and leave the section.
    """
    if own is None:
        ours = set(paths_in(section))
        pages = sorted(files.documentation_pages(), key=file_sort_key)
        own = nest_paths(  # type: ignore[no-untyped-call]
            file.src_uri for file in pages if file.inclusion in _IN_NAV and file.src_uri not in ours
        )
    if isinstance(own, dict):
        own = [{title: entry} for title, entry in own.items()]
    placed = set(paths_in(own))
    section = _without(section, placed)
    if PLACEHOLDER in placed:
        merged: Entries = _fill(own, section)
        return merged
    return [*own, {SECTION_TITLE: section}] if own and section else [*own, *section]


def paths_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, list | dict):
        for child in entry.values() if isinstance(entry, dict) else entry:
            yield from paths_in(child)


def _without(entries: Entries, placed: set[str]) -> Entries:
    kept: Entries = []
    for entry in entries:
        for title, target in entry.items():
            if isinstance(target, str):
                kept += [] if target in placed else [{title: target}]
            elif children := _without(target, placed):
                kept.append({title: children})
    return kept


def _fill(entry: Any, section: Entries) -> Any:
    if entry == PLACEHOLDER:
        return section
    if isinstance(entry, dict):
        return {title: _fill(child, section) for title, child in entry.items()}
    if isinstance(entry, list):
        # An untitled placeholder spreads the section's entries among its neighbours.
        groups = (section if child == PLACEHOLDER else [_fill(child, section)] for child in entry)
        return [child for group in groups for child in group]
    return entry
