"""Small changes to what Material does by default."""

import functools

from jinja2 import MemcachedBytecodeCache
from mkdocs.config.defaults import MkDocsConfig

_DEFAULT_FONTS = {"text": "Roboto", "code": "Roboto Mono"}


def drop_default_fonts(config: MkDocsConfig) -> None:
    """They are fetched from Google. A font that the site's owner chose is left alone."""
    if config.theme.get("font") == _DEFAULT_FONTS:
        config.theme["font"] = False


class _Memory(dict[str, bytes]):
    set = dict.__setitem__


@functools.cache
def compiled_templates() -> MemcachedBytecodeCache:
    """Under `serve`, MkDocs would compile the whole theme again for every build."""
    return MemcachedBytecodeCache(_Memory())  # type: ignore[arg-type]


def patch_page(page: str, *, self_contained: bool) -> str:
    if self_contained:
        # The attribute makes Material's script ask the repository's host for its stars.
        page = page.replace('class="md-source" data-md-component="source"', 'class="md-source"')
    # The search dialog has no name for a screen reader to announce.
    return page.replace(
        'data-md-component="search" role="dialog">',
        'data-md-component="search" role="dialog" aria-label="Search">',
    )
