"""Writing assets into the site: one at a time, and under `serve` only when they have changed."""

import functools
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Hashable
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, InclusionLevel

from graphbench.site.content import Asset


class Shelf:
    """Earlier builds' assets, on disk. MkDocs empties the site for each build, so they are linked in."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="graphbench-assets-")
        self._numbers = itertools.count()
        self._held: dict[str, tuple[Hashable, str]] = {}

    def put(self, asset: Asset, destination: str) -> None:
        key, file = self._held.get(asset.path, (None, ""))
        if key != asset.key or not os.path.exists(file):
            self._discard(asset.path)
            file = os.path.join(self._folder.name, str(next(self._numbers)))
            Path(file).write_bytes(asset.content())
            self._held[asset.path] = asset.key, file
        try:
            os.link(file, destination)
        except OSError:  # another file system, or one without hard links
            shutil.copyfile(file, destination)

    def keep_only(self, paths: Collection[str]) -> None:
        for path in self._held.keys() - paths:
            self._discard(path)

    def _discard(self, path: str) -> None:
        if held := self._held.pop(path, None):
            Path(held[1]).unlink(missing_ok=True)


@functools.cache
def process_shelf() -> Shelf:
    """One for the process: a gen-files script has no object that outlives a build."""
    return Shelf()


class AssetFile(File):
    """An asset among MkDocs' files, so that handwritten pages can link to it."""

    def __init__(self, asset: Asset, config: MkDocsConfig, shelf: Shelf | None) -> None:
        super().__init__(
            asset.path, None, config.site_dir, config.use_directory_urls, inclusion=InclusionLevel.INCLUDED
        )
        self.generated_by = "graphbench"
        self._asset = asset
        self._shelf = shelf
        self.delegated = False
        """Whether the worker writes it, so that MkDocs need not."""

    def is_documentation_page(self) -> bool:
        return False

    def is_modified(self) -> bool:
        return True

    @property
    def content_bytes(self) -> bytes:
        return self._asset.content()

    @content_bytes.setter
    def content_bytes(self, value: bytes) -> None:
        self._asset = Asset(self._asset.path, lambda: value)

    @property
    def content_string(self) -> str:
        return self.content_bytes.decode()

    @content_string.setter
    def content_string(self, value: str) -> None:
        self.content_bytes = value.encode()

    def copy_file(self, dirty: bool = False) -> None:
        if not self.delegated:
            self.write()

    def write(self) -> None:
        destination = Path(self.abs_dest_path)
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.unlink(missing_ok=True)  # After --dirty it may be a link to the shelf's copy.
        if self._shelf is None or self._asset.key is None:
            destination.write_bytes(self._asset.content())
        else:
            self._shelf.put(self._asset, self.abs_dest_path)
