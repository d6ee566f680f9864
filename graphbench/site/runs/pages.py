"""Run pages, task pages and the explorer as files. Each is made when it is written or asked for."""

import heapq
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from operator import itemgetter
from typing import Any

from graphbench.model.errors import GraphbenchError
from graphbench.site.content import Assets
from graphbench.site.runs.conversation import conversation
from graphbench.site.runs.explorer import explorer
from graphbench.site.runs.packing import Packs
from graphbench.site.runs.rendering import page_bytes
from graphbench.site.runs.run_page import RunPage
from graphbench.site.runs.task_page import TaskPage
from graphbench.site.runs.views import RoundView
from graphbench.site.runs.withholding import record_without_agent_text
from graphbench.store.files.jsonfile import read_json
from graphbench.store.files.writing import json_bytes


def round_assets(view: RoundView) -> Assets:
    """The explorer, a page for each task and run, and each record as a download."""
    addresses, pages = view.addresses, Assets()
    for number, task in enumerate(view.analysis.stored.full_plan.tasks):
        for provider in view.providers:
            for place in view.places.get((provider, task), ()):
                key = view.ordered[place].key
                pages[addresses.run_path(key)] = _Later(_run, view, place)
                pages[addresses.record_path(key)] = _Later(_record, view, place)
        # After the pages of its runs, which have just read the same transcripts.
        pages[addresses.task_path(task)] = _Later(_task, view, number)
    if addresses.packed:
        packs, path = Packs.of(run.key.task for run in view.ordered), addresses.opener_path
        pages = packs.assets(addresses.folder, pages)
        pages[path] = partial(page_bytes, "open.html", path, view, packs=packs)
    return _interleaved(explorer(view), pages)


def _interleaved(*listings: Assets) -> Assets:
    """The explorer's texts touch every run. Were they in one worker's part, it would copy the whole study."""
    spread = (zip(count(0, 1 / len(one)), one.items()) for one in listings if one)
    return dict(asset for _, asset in heapq.merge(*spread, key=itemgetter(0)))


@dataclass(slots=True)
class _Later:
    """A file's content. A large round has 200,000, and a closure is five times the size."""

    make: Callable[[RoundView, int], bytes]
    view: RoundView
    place: int

    def __call__(self) -> bytes:
        return self.make(self.view, self.place)


def _run(view: RoundView, place: int) -> bytes:
    run, addresses = view.ordered[place], view.addresses
    path = addresses.run_path(run.key)
    if run.reused is None:
        return _show("run.html", path, view, page=RunPage(view, place))
    name = run.reused.round_path.name.lower()
    own = replace(addresses, folder=posixpath.join(posixpath.dirname(addresses.folder), name))
    return _show("reused.html", path, view, round=name, target=own.run(run.key))


def _task(view: RoundView, number: int) -> bytes:
    page = TaskPage(view, number)
    return _show("task.html", view.addresses.task_path(page.name), view, page=page)


def _show(template: str, path: str, view: RoundView, **values: Any) -> bytes:
    shown_at = view.addresses.opener_path if view.addresses.packed else path
    return page_bytes(template, shown_at, view, read=conversation, **values)


def _record(view: RoundView, place: int) -> bytes:
    """As it is stored, whatever amendments say."""
    run = view.ordered[place]
    try:
        stored = read_json(run.path) if view.transcripts else record_without_agent_text(run.original)
    except GraphbenchError:  # It has changed since it was read, and `serve` is about to build again.
        stored = run.original.model_dump(mode="json", exclude_unset=True)
    return json_bytes(view.addresses.redactor.data(stored))
