"""What a link to a file or folder of the repository becomes on the site.

In order of preference: the site's own page for it, the repository's browser, a redacted copy. Only what
lies in the study is ever copied.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from graphbench.analysis.round import RoundAnalysis
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.site.addresses import INDEX
from graphbench.site.content import Assets, Page, Place
from graphbench.site.mirror.catalogue import Catalogue
from graphbench.site.mirror.redaction import redact_markdown
from graphbench.site.mirror.rendering import Destination
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.mirror.typesetting import svg_address
from graphbench.site.pages.writer import PageWriter
from graphbench.site.publication import Publication
from graphbench.site.runs.withholding import lists_reasons
from graphbench.store.cache import remembered
from graphbench.store.files.links import Dead, LinkResolver, Local, Outside, is_line_range
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister, normal_name
from graphbench.store.files.markdown import read_document
from graphbench.store.files.reading import read_bytes, read_text
from graphbench.store.layout import AMENDMENTS_NAMES
from graphbench.store.runs.records import key_of

_BITMAPS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")


class Targets:
    def __init__(self, publication: Publication, catalogue: Catalogue, site_files: SiteFiles) -> None:
        self._publication = publication
        self._catalogue = catalogue
        self._site_files = site_files
        self._resolver = LinkResolver(publication.study.stored.path)
        self._folders: dict[Path, Place] = {}
        self.copies: Assets = {}
        """The files that the links asked for so far have needed."""
        self.listings: list[Page] = []
        """And the folders."""

    def destination(self, source: Path, place: Place, written: Mapping[str, str], target: str) -> Destination:
        """For a link of the document at `source`, which stands at `place`.

        `written` gives targets as they were before redaction. Only a file's address can hide its name.
        """
        found = self._resolver.resolve(source, written.get(target, target))
        if target in written and not isinstance(found, Local):
            found = self._resolver.resolve(source, target)
        match found:
            case Outside(url):
                return Destination(url)
            case Dead(reason, page):
                note = self._publication.redactor.text(f"{target}: {reason}")
                if page is None or page.path == source:
                    return Destination(None, note, dead=True)
                # The site's own page may have the anchor, under the name that MkDocs gives it.
                page = page if page.path in self._site_files else replace(page, fragment="")
                return replace(self._local(page, place), note=note)
            case Local() as local:
                if local.path == source and not is_line_range(local.fragment):
                    return Destination(self._anchor(local.fragment) or "#")
                return replace(self._local(local, place), image=self._image(local, place))

    def source_href(self, path: Path, place: Place) -> str | None:
        """The link to a document's source: in the repository, or without one, a copy."""
        if url := self._publication.browser.view_url(path):
            return url
        address = self._copy(path)
        return address and place.href(address)

    def _local(self, local: Local, place: Place) -> Destination:
        path, browser = local.path, self._publication.browser
        address = self._page(local)
        if address is None and path.suffix.lower() in _BITMAPS and local.publishable:
            address = self._copy(path)
        if address is None and (url := browser.view_url(path, is_folder=local.is_folder)):
            return Destination(url + self._anchor(local.fragment))
        if address is None and local.publishable and not self._is_withheld(path):
            address = self._listing(path) if local.is_folder else self._copy(path)
        if address is None:
            return Destination(
                None, self._publication.redactor.text(f"In the repository: {browser.label(path)}")
            )
        return Destination(place.href(address))

    def _image(self, local: Local, place: Place) -> str | None:
        path, suffix = local.path, local.path.suffix.lower()
        if suffix not in (*_BITMAPS, ".svg"):
            return None
        if path in self._site_files:
            return place.href(self._site_files.address(path))
        if not local.publishable:
            return None
        if suffix != ".svg":
            address = self._copy(path)
            return address and place.href(address)
        # Inside the page: opened as a file of the site, an SVG could run scripts and call other hosts.
        content = self._content(path)
        return None if content is None else svg_address(content)

    def _page(self, local: Local) -> str | None:
        path, places = local.path, self._catalogue.places
        if is_line_range(local.fragment) and self._publication.browser.edit_address:
            return None
        anchor = "" if is_line_range(local.fragment) else self._anchor(local.fragment)
        readme = self._readmes.get(path)
        if path in places or (readme and anchor):
            return places[readme or path].address + anchor
        if path in self._site_files:
            return self._site_files.address(path, local.fragment if anchor else "")
        if path in self._generated:
            return self._generated[path]
        analysis = self._publication.round_of(path)
        if analysis and (runs := self._runs(analysis, local)):
            return runs
        if readme:
            return places[readme].address
        is_benchmark = any(one.stored.path.parent == path for one in self._publication.study.rounds)
        return self._publication.place(INDEX).address if is_benchmark else None

    def _anchor(self, fragment: str) -> str:
        """Nothing if redaction has changed the heading, and with it the id."""
        is_shown = fragment and self._publication.redactor.text(fragment) == fragment
        return f"#{quote(fragment)}" if is_shown else ""

    @cached_property
    def _readmes(self) -> dict[Path, Path]:
        return {path.parent: path for path in self._catalogue.places if path.stem.lower() == "readme"}

    @cached_property
    def _generated(self) -> dict[Path, str]:
        """The files and folders that generated pages stand for."""
        publication = self._publication
        pages = {publication.study.stored.path: publication.place(INDEX).address}
        for analysis in publication.study.rounds:
            stored, addresses = analysis.stored, publication.addresses(analysis)
            pages[stored.path] = addresses.page("overview")
            pages[stored.path / "tasks"] = addresses.page("tasks")
            if stored.amendments and stored.amendments_source and not publication.browser.edit_address:
                pages[stored.amendments_source.path] = addresses.page("overview")
            pages |= {path: addresses.task(task) for task, path in stored.task_paths.items()}
        return pages

    def _runs(self, analysis: RoundAnalysis, local: Local) -> str | None:
        """A run's page for its record, transcript or diff, and the explorer for a folder of runs."""
        stored, addresses = analysis.stored, self._publication.addresses(analysis)
        if not local.path.is_relative_to(stored.runs_path):
            return None
        if not local.is_folder:
            run = stored.all_by_key.get(key) if (key := key_of(local.path, stored.runs_path)) else None
            return addresses.run(run.key) if run else None
        names = local.path.relative_to(stored.runs_path).parts
        if len(names) > 3 or any(name.startswith("_") for name in names):
            return None
        selection = {
            key: (normal_name(name),) for key, name in zip(("provider", "arm", "task"), names, strict=False)
        }
        return addresses.explorer(selection)

    def _copy(self, path: Path) -> str | None:
        """The address of a file's copy. None for what cannot be read or cannot be redacted."""
        # As `.txt`, a browser shows the file and never runs it.
        name = self._publication.site_path(path) + ".txt" * (path.suffix.lower() not in (*_BITMAPS, ".txt"))
        if (content := self._content(path)) is None:
            return None
        self.copies[name] = lambda: content
        return quote(name)

    @remembered
    def _content(self, path: Path) -> bytes | None:
        suffix, redactor = path.suffix.lower(), self._publication.redactor
        if self._is_withheld(path):
            return None
        try:
            if suffix in _BITMAPS:
                return read_bytes(path, limits.RECORD_BYTES)
            is_markdown = suffix in MARKDOWN_SUFFIXES
            text = read_text(path)
            if is_markdown and not self._publication.transcripts:
                text = self._publication.public_document(read_document(path)).text
        except GraphbenchError:
            return None
        quotes_agents = not (is_markdown or self._publication.transcripts) and lists_reasons(text)
        if "\0" in text or quotes_agents:
            return None
        # A plain-text file has no other way to tell a browser its encoding.
        encoding = "utf-8" if text.isascii() else "utf-8-sig"
        shown = redact_markdown(text, redactor) if is_markdown else redactor.text(text)
        return shown.encode(encoding)

    def _is_withheld(self, path: Path) -> bool:
        """Transcripts and diffs are published only on run pages, which can redact what they encode.

        So are the grades in amendments.yaml, which quote answers in YAML's own escapes and line folding.
        Without transcripts, nothing under `runs/` is copied or listed: any of it may quote an agent.
        """
        for place in {path, Path(os.path.realpath(path))}:
            analysis, name = self._publication.round_of(place), place.name.lower()
            in_runs = analysis is not None and place.is_relative_to(analysis.stored.runs_path)
            if ".transcript." in name or (in_runs and name.endswith(".diff")):
                return True
            if name in AMENDMENTS_NAMES and analysis and analysis.stored.amendments:
                return True
            if (in_runs or name in AMENDMENTS_NAMES) and not self._publication.transcripts:
                return True
        return False

    def _listing(self, folder: Path) -> str:
        if folder not in self._folders:
            publication = self._publication
            place = self._folders[folder] = self._catalogue.claim(f"{publication.site_path(folder)}/index.md")
            entries = []
            for entry in Lister(publication.study.stored.path).entries(folder, underscored=True):
                path, is_folder = folder / entry.name, entry.is_dir()
                # A linked folder is not entered: two of them can lead to each other.
                publishable = self._resolver.is_publishable(path) and not (is_folder and os.path.islink(path))
                href = self._local(Local(path, "", is_folder, publishable), place).href
                entries.append((entry.name + "/" * is_folder, href))
            title = publication.redactor.text(f"{publication.browser.label(folder)}/")
            html = PageWriter(publication, place).render("folder.html", title=title, entries=entries)
            self.listings.append(Page(place=place, title=title, html=html, searchable=False))
        return self._folders[folder].address
