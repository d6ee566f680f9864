"""The part of a build that comes after generation: MkDocs' events, the same for the plugin and for a script.

The generator writes an empty stand-in for each page, and the page's HTML goes in once Markdown has been
rendered. So no other plugin or extension can take a study's text for a template or a directive.

A higher priority runs first, and other plugins keep between 100 and -100. These handlers are registered
while the `files` event runs, so its own must come later than that.
"""

import html
import os
import re
from contextlib import ExitStack

import jinja2
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page as ThemePage
from mkdocs.utils.templates import TemplateContext

from graphbench.site.addresses import INDEX
from graphbench.site.charts.drawing import for_instant_navigation
from graphbench.site.composition import Composition
from graphbench.site.content import Page, Place
from graphbench.site.material import keep_search_entries, patch_page
from graphbench.site.navigation import StudySection, folder_of, hold_place, paths_in
from graphbench.site.options import Options
from graphbench.site.other_plugins import builds_each_language
from graphbench.site.outline import apply_outline
from graphbench.site.pages.markers import fill_markers
from graphbench.site.pages.sharing import with_preview
from graphbench.site.progress import Progress, report_size
from graphbench.site.serving import LaterPages, answer_requests, serving
from graphbench.site.templating import CompiledTemplates

_UNSEARCHED = re.compile(r'<(table|section) [^>]*data-search-exclude="true">.*?</\1>', re.DOTALL)


class BuildHooks(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    def __init__(self, whole: Composition, options: Options, progress: Progress, cleanup: ExitStack) -> None:
        self._whole = whole
        self._options = options
        self._progress = progress
        self._cleanup = cleanup
        self._pages: dict[str, Page] = {}
        self._bodies: dict[str, str] = {}
        self._set_aside: list[File] = []
        self._stand_in: tuple[str | None, str | None] = None, None
        self._owners_nav: set[str] = set()
        self._later: LaterPages | None = None
        self._is_finished = False
        self._section: StudySection | None = None

    def has_published(self, config: MkDocsConfig) -> bool:
        """If so, a plugin is building a further language, which links to the study's one copy."""
        index = self._pages.get(INDEX)
        return index is not None and os.path.exists(os.path.join(config.site_dir, index.place.output))

    @event_priority(-50)
    def _prepare_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        self._owners_nav = set(paths_in(config.nav))
        config.nav = hold_place(config.nav)
        for place in self._whole.places:
            if file := files.src_uris.get(place.source):
                _place_file(file, place)
                if builds_each_language(config):
                    files.remove(file)
                    self._set_aside.append(file)
        return files

    @event_priority(-150)
    def _complete_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        if not self.has_published(config):
            added = self._whole.complete(files)
            self._pages = {page.place.source: page for page in self._whole.pages}
            for file in (*self._set_aside, *added):
                _place_file(file, self._pages[file.src_uri].place)
                files.append(file)
        self._answer_for_unlisted(files, config)
        return files

    on_files = CombinedEvent(_prepare_files, _complete_files)

    def _answer_for_unlisted(self, files: Files, config: MkDocsConfig) -> None:
        """So that a handwritten page or `nav` can refer to an asset, and MkDocs validates that."""
        listed = files.get_file_from_path
        pages = self._pages if self.has_published(config) else {}

        def find(path: str) -> File | None:
            if path not in pages and ((found := listed(path)) or not self._whole.writer.find(path)):
                return found
            file = File(path, None, config.site_dir, config.use_directory_urls)
            if path in pages:
                _place_file(file, pages[path].place)
            return file

        files.get_file_from_path = find  # type: ignore[method-assign]

    @event_priority(150)
    def _offer_folder(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        """A plugin that builds the navigation from folders now finds ours, and places it as it is told."""
        if index := files.src_uris.get(INDEX):
            index.inclusion = InclusionLevel.INCLUDED
        return nav

    @event_priority(50)
    def _add_section_early(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        return nav if builds_each_language(config) else self._add_section(nav, files)

    @event_priority(-150)
    def _add_section_late(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        return self._add_section(nav, files) if builds_each_language(config) else nav

    @event_priority(-200)
    def _leave_for_later(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        if self._whole.writer.on_request and LaterPages.are_possible(config):
            self._later = LaterPages(self._pages, files, nav, config)
        return nav

    on_nav = CombinedEvent(_offer_folder, _add_section_early, _add_section_late, _leave_for_later)

    def _add_section(self, nav: Navigation, files: Files) -> Navigation:
        index = None if INDEX in self._owners_nav else files.src_uris.get(INDEX)
        self._section = StudySection(self._whole.section, files)
        self._section.add_to(nav, folder_of(index.page if index else None, self._pages))
        for page in nav.pages:  # A further language never reads the page, which is what gives it a title.
            if page.title is None and (ours := self._pages.get(page.file.src_uri)):
                page.title = html.escape(ours.title)
        return nav

    @event_priority(150)
    def _describe_page(self, markdown: str, /, *, page: ThemePage, config: MkDocsConfig, files: Files) -> str:
        file = page.file
        self._stand_in = file.abs_src_path, file.generated_by
        if ours := self._pages.get(file.src_uri):
            page.meta["title"] = html.escape(ours.title)  # Themes print titles as they are.
            if not ours.searchable:
                page.meta["search"] = {"exclude": True}
            if ours.wide:
                page.meta["hide"] = ["toc"]
            if ours.source_file:  # For plugins that ask git for a page's date.
                file.abs_src_path, file.generated_by = str(ours.source_file), None
        return markdown

    @event_priority(-150)
    def _hide_source(self, markdown: str, /, *, page: ThemePage, config: MkDocsConfig, files: Files) -> str:
        """A plugin that publishes each page's source would publish it without redaction."""
        if page.file.src_uri in self._pages:
            page.file.abs_src_path, page.file.generated_by = self._stand_in
        return markdown

    on_page_markdown = CombinedEvent(_describe_page, _hide_source)

    # After gen-files, which clears the edit address of every page that it made.
    @event_priority(-10)
    def on_page_content(self, content: str, /, *, page: ThemePage, config: MkDocsConfig, files: Files) -> str:
        ours = self._pages.get(page.file.src_uri)
        if ours is None:
            return fill_markers(content, page.file, self._whole.publication)
        page.edit_url = ours.edit_url
        body = apply_outline(page, ours.html(), config.mdx_configs.get("toc", {}))
        if not _UNSEARCHED.search(body):
            return body
        self._bodies[page.file.src_uri] = body
        return _UNSEARCHED.sub("", body)

    @event_priority(-100)
    def on_env(self, env: jinja2.Environment, /, *, config: MkDocsConfig, files: Files) -> jinja2.Environment:
        env.bytecode_cache = env.bytecode_cache or CompiledTemplates(env)
        keep_search_entries(config)
        if self._later:
            self._later.begin(env)
        return env

    # After the search plugin has read the page. Parsing tables and charts only to skip them is slow.
    @event_priority(-50)
    def on_page_context(
        self, context: TemplateContext, /, *, page: ThemePage, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        page.content = self._bodies.pop(page.file.src_uri, page.content)
        if self._section:
            self._section.shorten()
        return context

    # After Material's social cards, and before a minifier changes what there is to patch.
    @event_priority(40)
    def on_post_page(self, output: str, /, *, page: ThemePage, config: MkDocsConfig) -> str:
        if "navigation.instant" in (config.theme.get("features") or ()):
            output = for_instant_navigation(output)
        if ours := self._pages.get(page.file.src_uri):
            output = with_preview(output, ours, config.site_url)
        return patch_page(output, self_contained=self._options.self_contained)

    @event_priority(50)
    def on_post_template(self, output_content: str, /, *, template_name: str, config: MkDocsConfig) -> str:
        return patch_page(output_content, self_contained=self._options.self_contained)

    # Before other plugins look at the finished site.
    @event_priority(100)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if not self._is_finished:
            self._is_finished = True
            self._progress.step = self._whole.writer.how_far
            self._whole.writer.finish()
            serving().assets, serving().pages = self._whole.writer, self._later
            report_size(config.site_dir, packed=self._options.run_pages == "packed")
        self.on_shutdown()

    def on_serve(self, server: LiveReloadServer, /, **_: object) -> LiveReloadServer:
        answer_requests(server)
        return server

    def on_build_error(self, *, error: Exception) -> None:
        self.on_shutdown()

    def on_shutdown(self) -> None:
        self._cleanup.close()


def _place_file(file: File, place: Place) -> None:
    file.dest_uri = place.output
    file.url = place.address or "./"
    file.inclusion = InclusionLevel.NOT_IN_NAV  # The study's section lists it.
    if file.name == "index" and not place.source.endswith("index.md"):
        file.name = "README"  # Or the theme would take it for its section's front page.
