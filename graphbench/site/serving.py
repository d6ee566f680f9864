"""What `serve` leaves out of a build, and makes when a browser asks for it."""

import os
import posixpath
from collections.abc import Callable, Container, Iterable
from typing import Any

import jinja2
from mkdocs.commands.build import _build_page, _build_theme_template, _populate_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.livereload import LiveReloadServer
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation

from graphbench.site.assets import AssetWriter
from graphbench.store.cache import context

HOOKS = "graphbench-pages"
_SEARCH = "material/search"
_OF_ALL_PAGES = ("search/search_index.json", "sitemap.xml", "sitemap.xml.gz")


class LaterPages:
    """The study's pages. Making them all, and their theme, would be half of every rebuild."""

    def __init__(self, sources: Container[str], files: Files, nav: Navigation, config: MkDocsConfig) -> None:
        """Takes them out of `files`, where links still find them."""
        self._files, self._nav, self._config = files, nav, config
        self._all, self._is_whole = files.documentation_pages(), False
        ours, listed = (
            {one.src_uri: one for one in self._all if one.src_uri in sources},
            files.get_file_from_path,
        )
        self._waiting = {file.dest_uri: file.page for file in ours.values()}
        for file in ours.values():
            file.content_string = ""  # Its stand-in need not outlast the build.
            files.remove(file)
        files.get_file_from_path = lambda path: ours.get(path) or listed(path)  # type: ignore[method-assign]

    @staticmethod
    def are_possible(config: MkDocsConfig) -> bool:
        """Any other plugin may count on seeing every page before the build ends."""
        return config.plugins.keys() <= {_SEARCH, "graphbench", HOOKS}

    def begin(self, env: jinja2.Environment) -> None:
        """Makes those into which the site's own pages link, so that MkDocs can check the anchors."""
        self._env = env
        for file in self._files.documentation_pages():
            for target in (file.page and file.page.links_to_anchors) or ():
                self.make(target.dest_uri)

    def make(self, path: str) -> None:
        """Writes that file of the site, if it has been left out."""
        config, files, nav = self._config, self._files, self._nav
        if page := self._waiting.get(path):
            _populate_page(page, config, files)
            _build_page(page, config, self._all, nav, self._env)
            del self._waiting[path]
        elif path in _OF_ALL_PAGES and not self._is_whole:
            for one in list(self._waiting):
                self.make(one)
            _build_theme_template("sitemap.xml", self._env, Files(self._all), config, nav)
            if search := config.plugins.get(_SEARCH):
                search.on_post_build(config=config)
            self._is_whole = True


class Serving:
    has_server = False
    """How a gen-files script knows of `serve`, from its second build on."""
    assets: AssetWriter
    pages: LaterPages | None
    """Both are those of the latest build."""

    def content(self, site: str, path: str) -> bytes | None:
        """Of an asset. None for a file that is in `site` by now, or nowhere."""
        if self.pages:
            self.pages.make(path)
            self.pages.make(f"{path}/index.html")  # MkDocs redirects to a folder only once it has its page.
        asset = None if os.path.isfile(os.path.join(site, path)) else self.assets.find(path)
        return asset() if asset else None


def serving() -> Serving:
    return context().get(Serving, None, (), Serving)


def answer_requests(server: LiveReloadServer) -> None:
    from_disk: Any = server.get_app()
    state = serving()
    state.has_server = True

    def is_built() -> bool:
        return server._visible_epoch == server._wanted_epoch

    def between_builds(path: str) -> tuple[bytes | None, int]:
        while True:
            with server._epoch_cond:  # As MkDocs waits for a rebuild to end.
                server._epoch_cond.wait_for(is_built)
            with server._rebuild_cond:  # One request at a time, and meanwhile no rebuild begins.
                if is_built():
                    return state.content(server.root, path), server._visible_epoch

    def answer(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        address = environ["PATH_INFO"].encode("latin-1").decode(errors="ignore")
        path = address.removeprefix(server.mount_path) + "index.html" * address.endswith("/")
        content, epoch = between_builds(posixpath.normpath(path))
        if content is None:
            return from_disk(environ, start_response)  # type: ignore[no-any-return]
        if path.endswith(".html"):
            content = server._inject_js_into_html(content, epoch)  # type: ignore[no-untyped-call]
        kind = server._guess_type(path)  # type: ignore[no-untyped-call]
        start_response("200 OK", [("Content-Type", kind), ("Content-Length", str(len(content)))])
        return [content]

    server.set_app(answer)
