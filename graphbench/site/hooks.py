"""The part of a build that comes after generation: MkDocs' events, the same for the plugin and for a script.

The generator writes an empty stand-in for each page, and the page's HTML goes in once Markdown has been
rendered. So no other plugin or extension can take a study's text for a template or a directive.
"""

import html
import re
from collections.abc import Callable, Sequence

import jinja2
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page as ThemePage
from mkdocs.utils.templates import TemplateContext

from graphbench.site.assets import AssetFile
from graphbench.site.charts.drawing import for_instant_navigation
from graphbench.site.content import Page
from graphbench.site.material import compiled_templates, patch_page
from graphbench.site.navigation import Entries, merge_navigation, paths_in
from graphbench.site.outline import apply_outline
from graphbench.site.worker import Worker

_UNSEARCHED = re.compile(r'<(table|section) [^>]*data-search-exclude="true">.*?</\1>', re.DOTALL)


class BuildHooks(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    def __init__(
        self,
        *,
        pages: Sequence[Page],
        assets: Sequence[AssetFile],
        section: Entries,
        fill_markers: Callable[[str, ThemePage], str],
        self_contained: bool,
        builds_once: bool,
    ) -> None:
        self._pages = {page.place.source: page for page in pages}
        self._assets = assets
        self._section = section
        self._fill_markers = fill_markers
        self._self_contained = self_contained
        self._builds_once = builds_once
        self._worker: Worker[None] = Worker()
        self._bodies: dict[str, str] = {}

    # Registered while the `files` event runs. Its low priority puts it behind the handler that is running,
    # and behind other generators, whose pages an automatic navigation must include.
    @event_priority(-50)
    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        listed = set(paths_in(self._section))
        for source, page in self._pages.items():
            if (file := files.get_file_from_path(source)) is None:
                continue
            file.dest_uri = page.place.output
            file.url = page.place.address or "./"
            if file.name == "index" and not source.endswith("index.md"):
                file.name = "README"  # Or the theme would take it for its section's front page.
            if source not in listed:
                file.inclusion = InclusionLevel.NOT_IN_NAV
        for asset in self._assets:
            files.append(asset)
        config.nav = merge_navigation(config.nav, self._section, files)
        return files

    @event_priority(100)
    def on_page_markdown(
        self, markdown: str, /, *, page: ThemePage, config: MkDocsConfig, files: Files
    ) -> str:
        if ours := self._pages.get(page.file.src_uri):
            page.meta["title"] = html.escape(ours.title)  # Themes print titles as they are.
            if not ours.searchable:
                page.meta["search"] = {"exclude": True}
            if ours.wide:
                page.meta["hide"] = ["toc"]
        return markdown

    # After gen-files, which clears the edit address of every page that it made.
    @event_priority(-10)
    def on_page_content(self, content: str, /, *, page: ThemePage, config: MkDocsConfig, files: Files) -> str:
        ours = self._pages.get(page.file.src_uri)
        if ours is None:
            return self._fill_markers(content, page)
        page.edit_url = ours.edit_url
        body = apply_outline(page, ours.html, config.mdx_configs.get("toc", {}))
        if not _UNSEARCHED.search(body):
            return body
        self._bodies[page.file.src_uri] = body
        return _UNSEARCHED.sub("", body)

    @event_priority(-100)
    def on_env(self, env: jinja2.Environment, /, *, config: MkDocsConfig, files: Files) -> jinja2.Environment:
        if self._builds_once:
            assets = [file for file in files if isinstance(file, AssetFile)]
            delegated = self._worker.start([asset.write for asset in assets])
            for asset in assets:
                asset.delegated = delegated
        elif env.bytecode_cache is None:
            env.bytecode_cache = compiled_templates()
        return env

    # After the search plugin has read the page. Parsing tables and charts only to skip them is slow.
    @event_priority(-50)
    def on_page_context(
        self, context: TemplateContext, /, *, page: ThemePage, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        page.content = self._bodies.pop(page.file.src_uri, page.content)
        return context

    # Before other plugins look at the finished site.
    @event_priority(100)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        self._worker.finish()

    def on_build_error(self, *, error: Exception) -> None:
        self.on_shutdown()

    def on_shutdown(self) -> None:
        self._worker.stop()

    def on_post_page(self, output: str, /, *, page: ThemePage, config: MkDocsConfig) -> str:
        if "navigation.instant" in (config.theme.get("features") or ()):
            output = for_instant_navigation(output)
        return patch_page(output, self_contained=self._self_contained)

    def on_post_template(self, output_content: str, /, *, template_name: str, config: MkDocsConfig) -> str:
        return patch_page(output_content, self_contained=self._self_contained)
