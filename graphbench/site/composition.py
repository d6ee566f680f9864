"""Everything that a study adds to a site: its pages, its assets and its section of the navigation."""

from collections.abc import Mapping
from functools import partial
from html import escape

from graphbench.analysis.round import RoundAnalysis
from graphbench.site.assets import Assets
from graphbench.site.content import Asset, Page, Place
from graphbench.site.mirror.catalogue import Catalogue
from graphbench.site.mirror.documents import mirror_page
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.mirror.targets import Targets
from graphbench.site.navigation import Entries
from graphbench.site.pages.history import history_page, history_place
from graphbench.site.pages.rounds import ROUND_PAGES, downloads, round_pages
from graphbench.site.pages.study import INDEX, STUDY_PAGES, about_benchmark, author_notes_page, index_page
from graphbench.site.publication import Publication
from graphbench.site.runs.pages import RunPages
from graphbench.store.cache import context


def add_run_assets(assets: Assets, publication: Publication, run_pages: RunPages) -> None:
    """Most of a site, and the slowest to write. They need no page, so they can be started first."""
    listed, rounds = run_pages.shared_assets(), {}
    for analysis in publication.study.rounds:
        addresses = publication.addresses(analysis)
        inputs = analysis, addresses, publication.findings(analysis)
        make = partial(run_pages.round_assets, *inputs)
        listing = partial(context().get, RunPages, analysis.stored.path, (*inputs, run_pages), make)
        rounds[addresses.folder] = listing
    assets.add(listed, rounds)


class Composition:
    """Mirrored documents come last, by `mirror`: their links need the addresses that other plugins settle."""

    def __init__(self, publication: Publication) -> None:
        self._publication = publication
        self._catalogue = catalogue = Catalogue(publication, _reserved(publication))
        self.pages = [index_page(publication)]
        self.assets: list[Asset] = []
        self.section: Entries = [{"All rounds": INDEX}]
        loose = list(publication.study.stored.documents)
        for name, rounds in publication.benchmarks.items():
            folder = rounds[0].stored.path.parent
            own = [path for path in loose if path.is_relative_to(folder)]
            loose = [path for path in loose if not path.is_relative_to(folder)]
            entries: Entries = [
                {analysis.stored.name: self._add_round(analysis)} for analysis in reversed(rounds)
            ]
            history = context().get(
                history_page,
                folder,
                (rounds, publication.addresses(rounds[0]), publication.charts.colours),
                partial(history_page, publication, rounds),
            )
            self.pages.append(history)
            entries += _entries({"History": history.place}) + _entries(catalogue.titles(own, folder))
            self.section.append({escape(publication.redactor.text(name)): entries})
        self.section += _entries(catalogue.titles(loose, publication.study.stored.path))
        author_notes = author_notes_page(publication)
        self.pages.append(author_notes)
        self.section += _entries({author_notes.title: author_notes.place})
        self.places = [*(page.place for page in self.pages), *catalogue.places.values()]
        """Of the pages that are known before `mirror`."""

    def mirror(self, site_files: SiteFiles) -> None:
        targets = Targets(self._publication, self._catalogue, site_files)
        self.pages += [
            mirror_page(self._publication, targets, *one) for one in self._catalogue.places.items()
        ]
        self.pages += targets.listings
        self.assets += targets.copies.values()

    def _add_round(self, analysis: RoundAnalysis) -> Entries:
        publication, catalogue = self._publication, self._catalogue
        addresses = publication.addresses(analysis)
        documents = catalogue.titles(analysis.stored.documents, analysis.stored.path)
        findings, about = publication.findings(analysis), about_benchmark(publication, analysis).summary

        def make() -> tuple[dict[str, Page], list[Asset]]:
            return round_pages(publication, analysis, documents, about), list(
                downloads(publication, analysis)
            )

        inputs = (
            analysis,
            findings,
            addresses,
            publication.charts.colours,
            publication.transcripts,
            publication.browser,
            publication.has_url,
            list(documents.items()),
            about,
        )
        pages, assets = context().get(Page, analysis.stored.path, inputs, make)
        self.pages += pages.values()
        self.assets += assets
        generated = _entries({title: page.place for title, page in pages.items()})
        return [*generated, {"Runs": addresses.explorer_path}, *_entries(documents)]


def _reserved(publication: Publication) -> list[str]:
    places = list(map(publication.place, STUDY_PAGES))
    places += [history_place(publication, rounds) for rounds in publication.benchmarks.values()]
    paths = []
    for analysis in publication.study.rounds:
        addresses = publication.addresses(analysis)
        places += [publication.round_place(analysis, name) for name in ROUND_PAGES]
        paths += [addresses.explorer_path, *map(addresses.task_path, analysis.stored.plan.tasks)]
        paths += [f"{addresses.folder}/open.html"] * addresses.packed
    return [*paths, *(path for place in places for path in (place.source, place.output))]


def _entries(places: Mapping[str, Place]) -> Entries:
    # Themes print a navigation's titles as they are.
    return [{escape(title): place.source} for title, place in places.items()]
