"""Run pages, task pages and the explorer as files. Each is made when written, and only if it has changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any

import orjson
from markupsafe import Markup

from graphbench.analysis.round import RoundAnalysis
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.model.secrets import Redactor
from graphbench.site.addresses import ASSETS, RoundAddresses
from graphbench.site.charts.colours import ArmColours
from graphbench.site.content import Asset
from graphbench.site.runs.chrome import Chrome
from graphbench.site.runs.conversation import cached_conversation, conversation
from graphbench.site.runs.explorer import ExplorerPage, explorer_page
from graphbench.site.runs.run_page import RunPage, run_pages
from graphbench.site.runs.task_page import TaskPage, task_pages
from graphbench.site.runs.views import RoundView
from graphbench.site.runs.vocabulary import render
from graphbench.store.cache import signature
from graphbench.store.files.jsonfile import read_json
from graphbench.store.runs.records import StoredRun

_STATIC = ("evidence.css", "evidence.js", "explorer.js", "theme.js")


@dataclass(frozen=True, kw_only=True)
class RunPages:
    chrome: Chrome
    colours: ArmColours
    transcripts: bool
    builds_once: bool

    def shared_assets(self) -> list[Asset]:
        folder = files("graphbench.site.runs") / "static"
        return [Asset(f"{ASSETS}/{name}", (folder / name).read_bytes) for name in _STATIC]

    def round_assets(
        self, analysis: RoundAnalysis, addresses: RoundAddresses, findings: Sequence[Finding]
    ) -> list[Asset]:
        """The explorer, a page for each task and run, and each record as a download."""
        view = RoundView(analysis, addresses, findings, self.chrome, self.colours, self.transcripts)
        assets = [_asset("explorer.html", addresses.explorer_path, explorer_page(view))]
        assets += (_asset("task.html", addresses.task_path(page.name), page) for page in task_pages(view))
        for page in run_pages(view):
            path = addresses.run_path(page.run.key)
            is_settled = page.transcript_path is None or page.transcript_state is not None
            assets.append(Asset(path, partial(self._run_page, path, page), page if is_settled else None))
        for run in analysis.stored.runs:
            state, content = signature(run.path), partial(_download, run, addresses.redactor)
            assets.append(
                Asset(addresses.record_path(run.key), content, state and (state, addresses.redactor))
            )
        return assets

    def _run_page(self, path: str, page: RunPage) -> bytes:
        layout, steps = page.layout, None
        if page.transcript_path is not None:
            read = conversation if self.builds_once else cached_conversation
            steps = read(page.transcript_path, page.record.dialect, layout.names, layout.addresses.redactor)
        return _html("run.html", path, page, conversation=steps)


def _asset(template: str, path: str, page: TaskPage | ExplorerPage) -> Asset:
    return Asset(path, partial(_html, template, path, page), page)


def _html(template: str, path: str, page: RunPage | TaskPage | ExplorerPage, **values: Any) -> bytes:
    root, layout = Markup("../" * path.count("/")), page.layout
    html = render(template, layout.addresses.redactor, page=page, layout=layout, root=root, **values)
    return html.encode(errors="replace")


def _download(run: StoredRun, redactor: Redactor) -> bytes:
    try:
        stored = read_json(run.path)
    except GraphbenchError:  # It has changed since this build read it, and `serve` is about to build again.
        stored = run.record.model_dump(mode="json", exclude_unset=True)
    record = redactor.data(stored)
    try:
        return orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # an integer of more than 64 bits
        return f"{json.dumps(record, indent=2)}\n".encode()
