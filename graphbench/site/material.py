"""Small changes to what Material does by default."""

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page

from graphbench.store.cache import context

_DEFAULT_FONTS = {"text": "Roboto", "code": "Roboto Mono"}


def drop_default_fonts(config: MkDocsConfig) -> None:
    """They are fetched from Google. A font that the site's owner chose is left alone."""
    if config.theme.get("font") == _DEFAULT_FONTS:
        config.theme["font"] = False


def keep_search_entries(config: MkDocsConfig) -> None:
    """Under `serve`, Material would parse every page again for every build."""
    if (index := getattr(config.plugins.get("material/search"), "search_index", None)) is None:
        return
    add, entries = index.add_entry_from_context, index.entries

    def add_once(page: Page) -> None:
        start, inputs = len(entries), (page.content, page.title, page.meta, str(page.toc))
        entries[start:] = context().get(
            keep_search_entries, page.url, inputs, lambda: add(page) or entries[start:]
        )

    index.add_entry_from_context = add_once


def patch_page(page: str, *, self_contained: bool) -> str:
    if self_contained:
        # The attribute makes Material's script ask the repository's host for its stars.
        page = page.replace('class="md-source" data-md-component="source"', 'class="md-source"')
    # The search dialog has no name for a screen reader to announce.
    return page.replace(
        'data-md-component="search" role="dialog">',
        'data-md-component="search" role="dialog" aria-label="Search">',
    )
