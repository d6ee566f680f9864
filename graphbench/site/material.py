"""Small changes to what Material does by default."""

import functools
import tempfile

from jinja2 import FileSystemBytecodeCache
from mkdocs.config.defaults import MkDocsConfig

_DEFAULT_FONTS = {"text": "Roboto", "code": "Roboto Mono"}


def drop_default_fonts(config: MkDocsConfig) -> None:
    """They are fetched from Google. A font that the site's owner chose is left alone."""
    if config.theme.get("font") == _DEFAULT_FONTS:
        config.theme["font"] = False


@functools.cache
def _template_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="graphbench-theme-")


def compiled_templates() -> FileSystemBytecodeCache:
    """Under `serve`, MkDocs would compile the whole theme again for every build."""
    return FileSystemBytecodeCache(_template_folder().name)


def patch_page(page: str, *, self_contained: bool) -> str:
    if self_contained:
        # The attribute makes Material's script ask the repository's host for its stars.
        page = page.replace('class="md-source" data-md-component="source"', 'class="md-source"')
    # The search dialog has no name for a screen reader to announce.
    return page.replace(
        'data-md-component="search" role="dialog">',
        'data-md-component="search" role="dialog" aria-label="Search">',
    )
