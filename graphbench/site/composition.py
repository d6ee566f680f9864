"""Everything that a study adds to a site: its pages, its assets and its section of the navigation."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from html import escape

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs_gen_files.editor import FilesEditor

from graphbench.analysis.round import RoundAnalysis
from graphbench.site.addresses import ASSETS, AUTHOR_NOTES, INDEX, PAGES
from graphbench.site.assets import AssetWriter, static_assets
from graphbench.site.content import Assets, Page, Place
from graphbench.site.mirror.catalogue import Catalogue
from graphbench.site.mirror.documents import mirror_page
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.mirror.targets import Targets
from graphbench.site.navigation import Entries
from graphbench.site.pages.history import history_page
from graphbench.site.pages.rounds import downloads, round_pages
from graphbench.site.pages.study import about_benchmark, author_notes_page, index_page
from graphbench.site.publication import Publication
from graphbench.site.runs.pages import round_assets
from graphbench.site.runs.theme import SiteTheme
from graphbench.site.runs.views import RoundView
from graphbench.store.cache import context


class Composition:
    """Writes a stand-in for each page, and starts on the assets.

    Mirrored documents come last, by `complete`: their links need the addresses that other plugins settle.
    """

    def __init__(self, publication: Publication, editor: FilesEditor, writer: AssetWriter) -> None:
        self.publication, self.writer, self._editor = publication, writer, editor
        config = editor.config
        config.extra_css[:0] = [f"{ASSETS}/pages.css", f"{ASSETS}/charts.css"]  # so that the site's own win
        scripts = [f"{ASSETS}/from-disk.js", f"{ASSETS}/search.js"]  # Material loads these before its own.
        config.extra["polyfills"] = [*scripts, *config.extra.get("polyfills", ())]
        self._start_run_pages(SiteTheme.of(config))
        self._catalogue = Catalogue(publication, _reserved(publication))
        self._assets = static_assets()
        self.pages = [index_page(publication)]
        self.section = self._add_study()
        self.places = [*(page.place for page in self.pages), *self._catalogue.places.values()]
        """Of the pages that are known before `complete`."""
        _refuse_clashes([place.source for place in self.places], _own_files(editor.files, ()))
        for place in self.places:
            editor.open(place.source, "w").close()

    def complete(self, files: Files) -> list[File]:
        """Once the site's files are settled. Returns the new stand-ins."""
        publication, editor, known = self.publication, self._editor, {place.source for place in self.places}
        own_files = _own_files(files, known)
        targets = Targets(publication, self._catalogue, SiteFiles(own_files, editor.config))
        self.pages += [mirror_page(publication, targets, *one) for one in self._catalogue.places.items()]
        self.pages += targets.listings
        if not any(file.dest_uri == "index.html" for file in own_files):
            self.pages.append(index_page(publication, "index.md"))
        self.writer.add(self._assets | targets.copies, {})
        paths = [path for page in self.pages for path in (page.place.source, page.place.output)]
        paths += [
            path for file in own_files for path in (file.src_uri, file.dest_uri) if self.writer.find(path)
        ]
        _refuse_clashes(paths, own_files)
        added = {page.place.source for page in self.pages} - known
        for source in added:
            editor.open(source, "w").close()
        return [file for file in editor.files if file.src_uri in added]

    def _start_run_pages(self, theme: SiteTheme) -> None:
        """Most of a site, and the slowest to write. They need no other page, so they come first."""
        publication = self.publication

        def listing(analysis: RoundAnalysis) -> Assets:
            own = analysis, publication.addresses(analysis), publication.findings(analysis)
            inputs = *own, theme, publication.colours, publication.transcripts
            return context().get(RoundView, own[1].folder, inputs, lambda: round_assets(RoundView(*inputs)))

        rounds = publication.study.rounds
        self.writer.add({}, {publication.addresses(one).folder: partial(listing, one) for one in rounds})

    def _add_study(self) -> Entries:
        publication, catalogue = self.publication, self._catalogue
        section: Entries = [{"All rounds": INDEX}]
        loose = list(publication.study.stored.documents)
        for name, rounds in publication.benchmarks.items():
            folder = rounds[0].stored.path.parent
            own = [path for path in loose if path.is_relative_to(folder)]
            loose = [path for path in loose if not path.is_relative_to(folder)]
            entries: Entries = [{one.stored.name: self._add_round(one)} for one in reversed(rounds)]
            inputs = rounds, publication.addresses(rounds[0]), publication.colours
            history = context().get(history_page, folder, inputs, partial(history_page, publication, rounds))
            entries += self._listed({"History": history}) + _entries(catalogue.titles(own, folder))
            section.append({escape(publication.redactor.text(name)): entries})
        section += _entries(catalogue.titles(loose, publication.study.stored.path))
        notes = author_notes_page(publication)
        return section + self._listed({notes.title: notes})

    def _add_round(self, analysis: RoundAnalysis) -> Entries:
        publication, addresses = self.publication, self.publication.addresses(analysis)
        documents = self._catalogue.titles(analysis.stored.documents, analysis.stored.path)
        about = about_benchmark(publication, analysis).summary
        own = analysis, publication.findings(analysis), addresses, list(documents.items()), about
        pages, assets = context().get(
            Page,
            addresses.folder,
            (*own, publication.colours, publication.transcripts, publication.browser, publication.has_url),
            lambda: (round_pages(publication, analysis, documents, about), downloads(publication, analysis)),
        )
        self._assets |= assets
        return [*self._listed(pages), {"Runs": addresses.explorer_path}, *_entries(documents)]

    def _listed(self, pages: Mapping[str, Page]) -> Entries:
        self.pages += pages.values()
        return _entries({title: page.place for title, page in pages.items()})


def _reserved(publication: Publication) -> Iterator[str]:
    places = [publication.place(INDEX), publication.place(AUTHOR_NOTES)]
    for analysis in publication.study.rounds:
        addresses = publication.addresses(analysis)
        places += map(addresses.place, PAGES)
        yield from (addresses.explorer_path, *map(addresses.task_path, analysis.stored.plan.tasks))
        yield from [addresses.opener_path] * addresses.packed
    yield from (path for place in places for path in (place.source, place.output))


def _entries(places: Mapping[str, Place]) -> Entries:
    # Themes print a navigation's titles as they are.
    return [{escape(title): place.source} for title, place in places.items()]


def _own_files(files: Files, ours: Container[str]) -> list[File]:
    return [one for one in files if one.inclusion is not InclusionLevel.EXCLUDED and one.src_uri not in ours]


def _refuse_clashes(paths: Iterable[str], own_files: Sequence[File]) -> None:
    """Otherwise one of the two would replace the other without a word."""
    ours = set(paths)
    if clashes := [file.src_uri for file in own_files if file.src_uri in ours or file.dest_uri in ours]:
        names = ", ".join(clashes)
        raise PluginError(
            f"graphbench generates a page at the address of the site's own {names}. Rename or move yours."
        )
