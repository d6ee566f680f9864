"""The site's own files, as the targets of links in a study's documents."""

import functools
import html
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import markdown
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File
from mkdocs.utils.meta import get_data
from mkdocs.utils.yaml import RelativeDirPlaceholder

from graphbench.documents.document import anchor_name, heading_ids
from graphbench.documents.raw_html import Tag, scan_html
from graphbench.site.other_plugins import docs_folders


class SiteFiles:
    def __init__(self, files: Iterable[File], config: MkDocsConfig) -> None:
        copy, folders = Path(config.docs_dir), docs_folders(config)
        self._files: dict[Path, File] = {}
        for file in files:
            path = Path(file.abs_src_path or "")
            if path.is_relative_to(copy):
                inside = path.relative_to(copy)
                folder = max((name for name in folders if inside.is_relative_to(name)), key=len)
                path = folders[folder] / inside.relative_to(folder)
            self._files[path] = file
        self._config = config
        self._ids = functools.cache(self._read_ids)

    def __contains__(self, path: Path) -> bool:
        return path in self._files

    def address(self, path: Path, fragment: str = "") -> str:
        """`fragment` is GitHub's name for a place in the file. It is dropped if the page lacks it."""
        file = self._files[path]
        if not fragment or not file.is_documentation_page():
            return file.url
        found = self._ids(path).get(fragment)
        return f"{file.url}#{quote(found)}" if found else file.url

    def _read_ids(self, path: Path) -> dict[str, str]:
        """The page's ids, by GitHub's names for them."""
        # Extensions that plugins add are objects, which may record what they convert.
        named = [name for name in self._config.markdown_extensions if isinstance(name, str)]
        settings = {name: self._config.mdx_configs.get(name) or {} for name in named}
        settings = {name: own for name, own in settings.items() if not _needs_a_page(list(own.values()))}
        settings["toc"] = {**settings.get("toc", {}), "toc_depth": 6}  # deeper headings have ids too
        converter = markdown.Markdown(extensions=list(settings), extension_configs=settings)
        page = converter.convert(get_data(self._files[path].content_string)[0])
        tags = (part for part in scan_html(page) if isinstance(part, Tag))
        ids = {name: name for tag in tags if (name := anchor_name(tag))}
        headings = list(_flattened(getattr(converter, "toc_tokens", ())))
        names = heading_ids(html.unescape(heading["name"]) for heading in headings)
        return ids | {name: heading["id"] for name, heading in zip(names, headings, strict=True)}


def _needs_a_page(value: object) -> bool:
    """`!relative` has a meaning only while MkDocs itself renders a page."""
    if isinstance(value, list):
        return any(map(_needs_a_page, value))
    return isinstance(value, RelativeDirPlaceholder)


def _flattened(headings: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for heading in headings:
        yield heading
        yield from _flattened(heading["children"])
