"""Writing assets into the site: one at a time, and under `serve` only when they have changed."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, InclusionLevel

from graphbench.site.content import Asset
from graphbench.store.cache import Cache, OnDisk

# MkDocs empties the site for each build, so the assets of earlier builds wait elsewhere and are linked in.
_written: Cache[OnDisk] = Cache()


def forget_other_assets(assets: Collection[Asset]) -> None:
    _written.keep_only({asset.path for asset in assets})


class AssetFile(File):
    """An asset among MkDocs' files, so that handwritten pages can link to it."""

    def __init__(self, asset: Asset, config: MkDocsConfig, *, reuse: bool) -> None:
        super().__init__(
            asset.path, None, config.site_dir, config.use_directory_urls, inclusion=InclusionLevel.INCLUDED
        )
        self.generated_by = "graphbench"
        self._asset = asset
        self._reuse = reuse
        self.delegated = False
        """Whether the worker writes it, so that MkDocs need not."""

    def is_documentation_page(self) -> bool:
        return False

    def copy_file(self, dirty: bool = False) -> None:
        if not self.delegated:
            self.write()

    def write(self) -> None:
        destination = Path(self.abs_dest_path)
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.unlink(missing_ok=True)  # After --dirty it may be a link to the cached copy.
        asset = self._asset
        if not self._reuse or asset.key is None:
            destination.write_bytes(asset.content())
            return
        cached = _written.get(asset.path, asset.key, lambda: OnDisk(asset.content()))
        try:
            os.link(cached.path, destination)
            destination.chmod(destination.parent.stat().st_mode & 0o666)  # A temporary file is private.
        except OSError:  # another file system, or one without hard links
            shutil.copyfile(cached.path, destination)
