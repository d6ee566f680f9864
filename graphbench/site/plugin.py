"""The `graphbench` entry of `plugins:`. It runs the generator as a gen-files script would."""

import tempfile
from typing import Literal

import click
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import Files
from mkdocs_gen_files.editor import FilesEditor

from graphbench.site.generate import generate_into
from graphbench.site.options import Options
from graphbench.site.scratch import temporary_folder


class GraphbenchPlugin(BasePlugin[Options]):  # type: ignore[no-untyped-call]
    _command: str | None = None
    _folder: tempfile.TemporaryDirectory[str] | None = None

    def on_startup(self, *, command: Literal["build", "gh-deploy", "serve"], dirty: bool) -> None:
        # Nothing can be left for later: without live reload no plugin is shown the server, and in a dirty
        # build Material adds to the last search index.
        called = click.get_current_context(silent=True)
        is_whole = dirty or (called is not None and not called.params.get("livereload", True))
        self._command = None if command == "serve" and is_whole else command

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        self.on_shutdown()
        self._folder = temporary_folder()
        editor = FilesEditor(files, config, self._folder.name)
        generate_into(editor, self.config, self._command)
        return editor.files

    def on_shutdown(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
