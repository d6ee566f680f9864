"""Writing assets into the site: one at a time, and under `serve` only when they have changed.

They stay out of MkDocs' list of files. A large study has hundreds of thousands, and MkDocs and every
plugin would go through them all.
"""

import os
import shutil
from collections.abc import Sequence
from importlib.resources import files

from graphbench.site.addresses import ASSETS
from graphbench.site.content import Asset
from graphbench.site.worker import Worker
from graphbench.store.cache import Cache, OnDisk

SCRIPTS = (f"{ASSETS}/from-disk.js", f"{ASSETS}/search.js")

# MkDocs empties the site for each build, so the assets of earlier builds wait elsewhere and are linked in.
_written: Cache[OnDisk] = Cache()


def scripts() -> list[Asset]:
    folder = files("graphbench.site") / "static"
    return [Asset(path, (folder / path.rpartition("/")[2]).read_bytes) for path in SCRIPTS]


def stylesheet() -> Asset:
    parts = (
        files("graphbench.site.pages") / "static/pages.css",
        files("graphbench.site") / "static/mirror.css",
    )
    return Asset(f"{ASSETS}/pages.css", lambda: b"".join(part.read_bytes() for part in parts))


class AssetWriter:
    def __init__(self, site: str, *, builds_once: bool) -> None:
        self.paths: set[str] = set()
        self._site = site
        self._builds_once = builds_once
        self._folders: set[str] = set()
        self._workers: list[Worker[Asset, None]] = []

    def start(self, assets: Sequence[Asset]) -> None:
        """A second core may write them while the build goes on. They are in place when `finish` returns."""
        self.paths.update(asset.path for asset in assets)
        self._workers.append(Worker(self._write, assets, may_fork=self._builds_once))

    def finish(self) -> None:
        _written.keep_only(self.paths)
        for worker in reversed(self._workers):
            worker.finish()

    def stop(self) -> None:
        for worker in self._workers:
            worker.stop()

    def how_far(self) -> str:
        done = sum(worker.done for worker in self._workers)
        return f"Writing run pages and downloads: {done:,} of {len(self.paths):,} files"

    def _write(self, asset: Asset) -> None:
        destination = os.path.join(self._site, asset.path)
        if (folder := os.path.dirname(destination)) not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        if os.path.lexists(destination):  # After --dirty, it may be a link to the cached copy.
            os.unlink(destination)
        if self._builds_once or asset.key is None:
            with open(destination, "wb") as file:
                file.write(asset.content())
            return
        cached = _written.get(asset.path, asset.key, lambda: _readable_copy(asset, folder))
        try:
            os.link(cached.path, destination)
        except OSError:  # another file system, or one without hard links
            shutil.copyfile(cached.path, destination)


def _readable_copy(asset: Asset, folder: str) -> OnDisk:
    """A temporary file is private, and a link to it would be too."""
    copy = OnDisk(asset.content())
    copy.path.chmod(os.stat(folder).st_mode & 0o666)
    return copy
