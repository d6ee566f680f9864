"""Run pages, task pages and the explorer as files. Each is made when written, and only if it has changed."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from importlib.resources import files
from typing import Any

import orjson
from markupsafe import Markup

from graphbench.analysis.round import RoundAnalysis
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.site.addresses import ASSETS, RoundAddresses
from graphbench.site.charts.colours import ArmColours
from graphbench.site.content import Asset
from graphbench.site.runs.chrome import Chrome
from graphbench.site.runs.conversation import Conversation, cached_conversation, conversation
from graphbench.site.runs.explorer import explorer
from graphbench.site.runs.packing import Packs
from graphbench.site.runs.run_page import RunPage, run_page
from graphbench.site.runs.task_page import RUNS_IN_FULL, TaskPage, task_page
from graphbench.site.runs.views import Layout, RoundView, RunFiles
from graphbench.site.runs.vocabulary import render
from graphbench.site.runs.withholding import record_without_agent_text
from graphbench.store.cache import signature
from graphbench.store.files.jsonfile import read_json


@dataclass(frozen=True, kw_only=True)
class RunPages:
    chrome: Chrome
    colours: ArmColours
    transcripts: bool
    builds_once: bool

    @cached_property
    def _read(self) -> Callable[..., Conversation]:
        """A single build needs each conversation twice, close together: for its run and for its task."""
        return lru_cache(RUNS_IN_FULL)(conversation) if self.builds_once else cached_conversation

    def shared_assets(self) -> list[Asset]:
        static = sorted((files("graphbench.site.runs") / "static").iterdir(), key=lambda file: file.name)
        return [Asset(f"{ASSETS}/{file.name}", file.read_bytes) for file in static]

    def round_assets(
        self, analysis: RoundAnalysis, addresses: RoundAddresses, findings: Sequence[Finding]
    ) -> list[Asset]:
        """The explorer, a page for each task and run, and each record as a download."""
        view = RoundView(analysis, addresses, findings, self.chrome, self.colours, self.transcripts)
        page, data = explorer(view)
        path = addresses.explorer_path
        assets = [Asset(path, partial(_html, "explorer.html", path, view.layout, page=page), page), *data]
        pages = _RoundPages(view, self._read, self.builds_once).assets()
        if not addresses.packed:
            return [*assets, *pages]
        packs = Packs.of(run.key.task for run in view.ordered)
        path = _opener_path(addresses)
        opener = Asset(path, partial(_html, "open.html", path, view.layout, packs=packs))
        return [*assets, opener, *packs.assets(addresses.folder, pages)]


@dataclass(slots=True)
class _Later:
    """A file's content. A large round has 200,000, and a closure is five times the size."""

    make: Callable[[int], bytes]
    place: int

    def __call__(self) -> bytes:
        return self.make(self.place)


class _RoundPages:
    """The pages of one round's tasks and runs."""

    def __init__(self, view: RoundView, read: Callable[..., Conversation], builds_once: bool) -> None:
        self._view = view
        self._read = read
        self._builds_once = builds_once

    def assets(self) -> Iterator[Asset]:
        """A task's page follows those of its runs, which have just read the same transcripts."""
        view, addresses = self._view, self._view.addresses
        of_run, of_task, download = self._maker(run_page), self._maker(task_page), self._record
        for number, task in enumerate(view.analysis.stored.full_plan.tasks):
            for provider in view.providers:
                for place in view.places.get((provider, task), ()):
                    run = view.ordered[place]
                    state = None if self._builds_once else signature(run.path)
                    yield of_run(addresses.run_path(run.key), place)
                    yield Asset(
                        addresses.record_path(run.key),
                        _Later(download, place),
                        state and (state, view.layout),
                    )
            yield of_task(addresses.task_path(task), number)

    def _maker(self, page_at: Callable[[RoundView, int], RunPage | TaskPage]) -> Callable[[str, int], Asset]:
        """Under `serve`, a page's values are kept as its key. A single build has no use for them."""

        def content(place: int) -> bytes:
            return self._render(page_at(self._view, place))

        def asset(path: str, place: int) -> Asset:
            if self._builds_once:
                return Asset(path, _Later(content, place))
            page = page_at(self._view, place)
            return Asset(path, partial(self._render, page), page if _is_settled(page) else None)

        return asset

    def _render(self, page: RunPage | TaskPage) -> bytes:
        addresses = page.layout.addresses
        if isinstance(page, RunPage):
            template, path = "run.html", addresses.run_path(page.run.key)
        else:
            template, path = "task.html", addresses.task_path(page.name)
        shown_at = _opener_path(addresses) if addresses.packed else path
        return _html(template, shown_at, page.layout, page=page, read=self._conversation)

    def _conversation(self, run: RunFiles) -> Conversation | None:
        layout = self._view.layout
        if run.transcript is None:
            return None
        return self._read(run.transcript, run.dialect, layout.tools, layout.addresses.redactor)

    def _record(self, place: int) -> bytes:
        """As it is stored, whatever amendments say."""
        view = self._view
        run = view.ordered[place]
        try:
            stored = read_json(run.path) if view.transcripts else record_without_agent_text(run.original)
        except (
            GraphbenchError
        ):  # It has changed since this build read it, and `serve` is about to build again.
            stored = run.original.model_dump(mode="json", exclude_unset=True)
        record = view.addresses.redactor.data(stored)
        try:
            return orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        except TypeError:  # an integer of more than 64 bits
            return f"{json.dumps(record, indent=2)}\n".encode()


def _is_settled(page: RunPage | TaskPage) -> bool:
    runs = [page.files] if isinstance(page, RunPage) else [one.files for one in page.details.values()]
    return all(state is not None for run in runs for state in run.states)


def _opener_path(addresses: RoundAddresses) -> str:
    return f"{addresses.folder}/open.html"


def _html(template: str, path: str, layout: Layout, **values: Any) -> bytes:
    root = Markup("../" * path.count("/"))
    html = render(template, layout.addresses.redactor, layout=layout, root=root, **values)
    return html.encode(errors="replace")
