"""Everything that a study adds to a site: its pages, its assets and its section of the navigation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Self

from graphbench.analysis.round import RoundAnalysis
from graphbench.site.content import Asset, Page, Place
from graphbench.site.mirror.catalogue import Catalogue
from graphbench.site.mirror.documents import mirror_page
from graphbench.site.mirror.site_files import SiteFiles
from graphbench.site.mirror.targets import Targets
from graphbench.site.navigation import Entries
from graphbench.site.pages.rounds import INDEX, ROUND_PAGES, downloads, index_page, round_pages
from graphbench.site.publication import Publication
from graphbench.site.runs.pages import RunPages
from graphbench.store.cache import Cache

_generated: Cache[tuple[dict[str, Page], list[Asset]]] = Cache()


@dataclass
class Composition:
    pages: list[Page] = field(default_factory=list)
    assets: list[Asset] = field(default_factory=list)
    section: Entries = field(default_factory=list)

    @classmethod
    def of(cls, publication: Publication, run_pages: RunPages, site_files: SiteFiles) -> Self:
        whole = cls([index_page(publication)], list(run_pages.shared_assets()), [{"All rounds": INDEX}])
        catalogue = Catalogue(publication, _reserved(publication))
        loose = list(publication.study.stored.documents)
        for name, rounds in publication.benchmarks.items():
            folder = rounds[0].stored.path.parent
            own = [path for path in loose if path.is_relative_to(folder)]
            loose = [path for path in loose if not path.is_relative_to(folder)]
            entries: Entries = [
                {analysis.stored.name: whole._add_round(publication, run_pages, catalogue, analysis)}
                for analysis in reversed(rounds)
            ]
            entries += _entries(catalogue.titles(own, folder))
            whole.section.append({escape(publication.redactor.text(name)): entries})
        whole.section += _entries(catalogue.titles(loose, publication.study.stored.path))

        targets = Targets(publication, catalogue, site_files)
        whole.pages += [mirror_page(publication, targets, *placed) for placed in catalogue.places.items()]
        whole.pages += targets.listings
        whole.assets += targets.copies.values()
        return whole

    def _add_round(
        self, publication: Publication, run_pages: RunPages, catalogue: Catalogue, analysis: RoundAnalysis
    ) -> Entries:
        addresses = publication.addresses(analysis)
        documents = catalogue.titles(analysis.stored.documents, analysis.stored.path)
        findings = publication.findings(analysis)

        def make() -> tuple[dict[str, Page], list[Asset]]:
            assets = [
                *downloads(publication, analysis),
                *run_pages.round_assets(analysis, addresses, findings),
            ]
            return round_pages(publication, analysis, documents), assets

        inputs = analysis, findings, addresses, run_pages, list(documents.items())
        pages, assets = _generated.get(analysis.stored.path, inputs, make)
        self.pages += pages.values()
        self.assets += assets
        generated = _entries({title: page.place for title, page in pages.items()})
        return [*generated, {"Runs": addresses.explorer_path}, *_entries(documents)]


def _reserved(publication: Publication) -> list[str]:
    places = [publication.place(INDEX)]
    paths = []
    for analysis in publication.study.rounds:
        addresses = publication.addresses(analysis)
        places += [publication.round_place(analysis, name) for name in ROUND_PAGES]
        paths += [addresses.explorer_path, *map(addresses.task_path, analysis.stored.plan.tasks)]
    return [*paths, *(path for place in places for path in (place.source, place.output))]


def _entries(places: Mapping[str, Place]) -> Entries:
    # Themes print a navigation's titles as they are.
    return [{escape(title): place.source} for title, place in places.items()]
