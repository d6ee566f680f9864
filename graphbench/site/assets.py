"""The files that no theme wraps. A build writes them all; `serve` makes each when a browser asks for it.

They stay out of MkDocs' list of files. A large study has hundreds of thousands, and MkDocs and every
plugin would go through them all.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

from mkdocs.livereload import LiveReloadServer

from graphbench.site.addresses import ASSETS
from graphbench.site.content import Asset
from graphbench.site.worker import Worker
from graphbench.store.cache import context

SCRIPTS = (f"{ASSETS}/from-disk.js", f"{ASSETS}/search.js")


def scripts() -> list[Asset]:
    folder = files("graphbench.site") / "static"
    return [Asset(path, (folder / path.rpartition("/")[2]).read_bytes) for path in SCRIPTS]


def stylesheet() -> Asset:
    parts = (
        files("graphbench.site.pages") / "static/pages.css",
        files("graphbench.site") / "static/mirror.css",
    )
    return Asset(f"{ASSETS}/pages.css", lambda: b"".join(part.read_bytes() for part in parts))


class Assets:
    def __init__(self, site: str, *, on_request: bool) -> None:
        self._site = site
        self._on_request = on_request
        self._listed: dict[str, Asset] = {}
        self._rounds: dict[str, Callable[[], Mapping[str, Asset]]] = {}
        self._folders: set[str] = set()
        self._workers: list[Worker[Asset, None]] = []

    def add(self, assets: Sequence[Asset], rounds: Mapping[str, Callable[[], Mapping[str, Asset]]]) -> None:
        """`rounds` list the many files under their folders, which `serve` may never need.

        A second core may write them while the build goes on. They are in place when `finish` returns.
        """
        self._listed |= {asset.path: asset for asset in assets}
        self._rounds |= rounds
        if not self._on_request:
            many = (asset for listing in rounds.values() for asset in listing().values())
            self._workers.append(Worker(self._write, [*assets, *many]))

    def find(self, path: str) -> Asset | None:
        listings = (listing for folder, listing in self._rounds.items() if path.startswith(f"{folder}/"))
        return self._listed.get(path) or next((listing().get(path) for listing in listings), None)

    def finish(self) -> None:
        for worker in reversed(self._workers):
            worker.finish()

    def stop(self) -> None:
        for worker in self._workers:
            worker.stop()

    def how_far(self) -> str:
        done, total = (sum(getattr(one, name) for one in self._workers) for name in ("done", "total"))
        return f"Writing run pages and downloads: {done:,} of {total:,} files"

    def _write(self, asset: Asset) -> None:
        destination = os.path.join(self._site, asset.path)
        if (folder := os.path.dirname(destination)) not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        with open(destination, "wb") as file:
            file.write(asset.content())


class Serving:
    has_server = False
    """How a gen-files script knows of `serve`, from its second build on."""
    assets: Assets
    """Those of the latest build."""


def serving() -> Serving:
    return context().get(Serving, None, (), Serving)


def answer_requests(server: LiveReloadServer) -> None:
    """From memory: a file written now could get in the way of a rebuild that is emptying the site."""
    from_disk: Any = server.get_app()
    state = serving()
    state.has_server = True

    def answer(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        address = environ["PATH_INFO"].encode("latin-1").decode(errors="ignore")
        path = address.removeprefix(server.mount_path) + "index.html" * address.endswith("/")
        with server._epoch_cond:  # As MkDocs waits for a rebuild to end.
            server._epoch_cond.wait_for(lambda: server._visible_epoch == server._wanted_epoch)
            epoch, assets = server._visible_epoch, state.assets
        if os.path.isfile(os.path.join(server.root, path)) or not (asset := assets.find(path)):
            return from_disk(environ, start_response)  # type: ignore[no-any-return]
        content = asset.content()
        if path.endswith(".html"):
            content = server._inject_js_into_html(content, epoch)  # type: ignore[no-untyped-call]
        kind = server._guess_type(path)  # type: ignore[no-untyped-call]
        start_response("200 OK", [("Content-Type", kind), ("Content-Length", str(len(content)))])
        return [content]

    server.set_app(answer)
