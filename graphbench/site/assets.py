"""The files that no theme wraps. A build writes them all; `serve` makes each when a browser asks for it.

They stay out of MkDocs' list of files. A large study has hundreds of thousands, and MkDocs and every
plugin would go through them all.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from graphbench.site.addresses import ASSETS
from graphbench.site.content import Assets
from graphbench.site.worker import Worker

_Asset = tuple[str, Callable[[], bytes]]


def static_assets() -> Assets:
    """The scripts and style sheets of every `static` folder."""
    return {f"{ASSETS}/{file.name}": file.read_bytes for file in Path(__file__).parent.glob("**/static/*")}


class AssetWriter:
    def __init__(self, site: str, *, on_request: bool) -> None:
        self.on_request = on_request
        self._site = site
        self._listed: Assets = {}
        self._rounds: dict[str, Callable[[], Assets]] = {}
        self._workers: list[Worker[_Asset, None]] = []

    def add(self, assets: Assets, rounds: Mapping[str, Callable[[], Assets]]) -> None:
        """`rounds` list the many files under their folders, which `serve` may never need.

        A second core may write them while the build goes on. They are in place when `finish` returns.
        """
        self._listed |= assets
        self._rounds |= rounds
        if not self.on_request:
            many = (asset for listing in rounds.values() for asset in listing().items())
            self._workers.append(Worker(self._write, [*assets.items(), *many]))

    def find(self, path: str) -> Callable[[], bytes] | None:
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

    def _write(self, asset: _Asset) -> None:
        path, content = asset
        destination = os.path.join(self._site, path)
        if not os.path.isdir(folder := os.path.dirname(destination)):
            os.makedirs(folder, exist_ok=True)
        with open(destination, "wb") as file:
            file.write(content())
