"""What we must know of particular MkDocs plugins in order to work beside them."""

from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig


def docs_folders(config: MkDocsConfig) -> dict[str, Path]:
    """Where the site's own files lie in the repository, by their folder on the site. The top one is "".

    The monorepo plugin replaces `docs_dir` with a temporary copy of several folders.
    """
    merger = getattr(_plugin(config, "mkdocs_monorepo_plugin"), "merger", None)
    folders = merger.docs_dirs if merger else [("", config.docs_dir)]
    return {name: Path(folder).resolve() for name, folder in folders}


def builds_each_language(config: MkDocsConfig) -> bool:
    """The i18n plugin does, and drops the pages and navigation entries that are not in `docs_dir`."""
    return _plugin(config, "mkdocs_static_i18n") is not None


def _plugin(config: MkDocsConfig, package: str) -> Any:
    return next((one for one in config.plugins.values() if type(one).__module__.startswith(package)), None)
