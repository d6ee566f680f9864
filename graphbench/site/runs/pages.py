"""Run pages, task pages and the explorer as files. Each is made when it is written or asked for."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from graphbench.analysis.round import RoundAnalysis
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.site.addresses import ASSETS, RoundAddresses
from graphbench.site.charts.colours import ArmColours
from graphbench.site.content import Asset
from graphbench.site.runs.conversation import Conversation, conversation
from graphbench.site.runs.explorer import explorer
from graphbench.site.runs.packing import Packs
from graphbench.site.runs.rendering import render
from graphbench.site.runs.run_page import run_page
from graphbench.site.runs.task_page import RUNS_IN_FULL, task_page
from graphbench.site.runs.theme import SiteTheme
from graphbench.site.runs.views import Layout, RoundView, RunFiles
from graphbench.site.runs.withholding import record_without_agent_text
from graphbench.store.files.jsonfile import read_json
from graphbench.store.files.writing import json_bytes


@dataclass(frozen=True, kw_only=True)
class RunPages:
    theme: SiteTheme
    colours: ArmColours
    transcripts: bool

    @cached_property
    def _read(self) -> Callable[..., Conversation | None]:
        """A build needs each conversation twice, close together: for its run and for its task."""
        return lru_cache(RUNS_IN_FULL)(conversation)

    def shared_assets(self) -> list[Asset]:
        static = sorted((files("graphbench.site.runs") / "static").iterdir(), key=lambda file: file.name)
        return [Asset(f"{ASSETS}/{file.name}", file.read_bytes) for file in static]

    def round_assets(
        self, analysis: RoundAnalysis, addresses: RoundAddresses, findings: Sequence[Finding]
    ) -> dict[str, Asset]:
        """The explorer, a page for each task and run, and each record as a download, by their paths."""
        view = RoundView(analysis, addresses, findings, self.theme, self.colours, self.transcripts)
        page, data = explorer(view)
        path = addresses.explorer_path
        assets = [Asset(path, partial(_html, "explorer.html", path, view.layout, page=page)), *data]
        pages = _RoundPages(view, self._read).assets()
        if addresses.packed:
            packs, path = Packs.of(run.key.task for run in view.ordered), _opener_path(addresses)
            assets.append(Asset(path, partial(_html, "open.html", path, view.layout, packs=packs)))
            pages = iter(packs.assets(addresses.folder, pages))
        return {asset.path: asset for asset in (*assets, *pages)}


@dataclass(slots=True)
class _Later:
    """A file's content. A large round has 200,000, and a closure is five times the size."""

    make: Callable[[int], bytes]
    place: int

    def __call__(self) -> bytes:
        return self.make(self.place)


class _RoundPages:
    """The pages of one round's tasks and runs."""

    def __init__(self, view: RoundView, read: Callable[..., Conversation | None]) -> None:
        self._view = view
        self._read = read

    def assets(self) -> Iterator[Asset]:
        """A task's page follows those of its runs, which have just read the same transcripts."""
        view, addresses = self._view, self._view.addresses
        of_run, of_task, download = self._run, self._task, self._record
        for number, task in enumerate(view.analysis.stored.full_plan.tasks):
            for provider in view.providers:
                for place in view.places.get((provider, task), ()):
                    key = view.ordered[place].key
                    yield Asset(addresses.run_path(key), _Later(of_run, place))
                    yield Asset(addresses.record_path(key), _Later(download, place))
            yield Asset(addresses.task_path(task), _Later(of_task, number))

    def _run(self, place: int) -> bytes:
        run, addresses = self._view.ordered[place], self._view.addresses
        path = addresses.run_path(run.key)
        if run.reused is None:
            return self._show("run.html", path, page=run_page(self._view, place))
        name = run.reused.round_path.name.lower()
        own = replace(addresses, folder=posixpath.join(posixpath.dirname(addresses.folder), name))
        return self._show("reused.html", path, round=name, target=own.run(run.key))

    def _task(self, number: int) -> bytes:
        page = task_page(self._view, number)
        return self._show("task.html", self._view.addresses.task_path(page.name), page=page)

    def _show(self, template: str, path: str, **values: Any) -> bytes:
        layout = self._view.layout
        shown_at = _opener_path(layout.addresses) if layout.addresses.packed else path

        def read(run: RunFiles) -> Conversation | None:
            return self._read(run, layout.tools, layout.addresses.redactor)

        return _html(template, shown_at, layout, read=read, **values)

    def _record(self, place: int) -> bytes:
        """As it is stored, whatever amendments say."""
        view = self._view
        run = view.ordered[place]
        try:
            stored = read_json(run.path) if view.transcripts else record_without_agent_text(run.original)
        except GraphbenchError:  # It has changed since it was read, and `serve` is about to build again.
            stored = run.original.model_dump(mode="json", exclude_unset=True)
        return json_bytes(view.addresses.redactor.data(stored))


def _opener_path(addresses: RoundAddresses) -> str:
    return f"{addresses.folder}/open.html"


def _html(template: str, path: str, layout: Layout, **values: Any) -> bytes:
    root = Markup("../" * path.count("/"))
    html = render(template, layout.addresses.redactor, layout=layout, root=root, **values)
    return html.encode(errors="replace")
