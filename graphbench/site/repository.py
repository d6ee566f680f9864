"""Addresses of source files in the repository's web browser, worked out from MkDocs' own settings."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, urljoin

from mkdocs.config.defaults import MkDocsConfig

from graphbench.model.secrets import Redactor
from graphbench.site.options import project_folder
from graphbench.site.other_plugins import docs_folders
from graphbench.store.layout import repository_root

_PLACE = "GRAPHBENCH-SOURCE-PATH"


@dataclass(frozen=True, slots=True)
class RepositoryBrowser:
    root: Path
    """The top of the repository on disk."""
    edit_address: tuple[str, str] | None
    """What stands before and after a path in the address that edits it. None without a repository."""
    redactor: Redactor
    """A file whose name it would hide has no address."""
    clone_url: str | None = None

    @classmethod
    def from_config(cls, config: MkDocsConfig, study: Path, redactor: Redactor) -> Self:
        project, root = project_folder(config), repository_root(study)
        if root.is_relative_to(project):  # Without git, mkdocs.yml may mark a top that lies further up.
            root = root if (root / ".git").exists() else project
        if config.edit_uri_template:
            edit_uri = config.edit_uri_template.format(path=f"{_PLACE}.md", path_noext=_PLACE)
        else:
            edit_uri = f"{config.edit_uri}{_PLACE}" if config.edit_uri else ""
        base = (config.repo_url or "").removesuffix(".git")  # The address for cloning has no pages below it.
        if base and not edit_uri.startswith(("?", "#")):
            base = base.rstrip("/") + "/"
        before, found, after = urljoin(base, edit_uri).partition(_PLACE)
        if not found or "://" not in before:
            return cls(root, None, redactor, config.repo_url)
        # `edit_uri` leads into the docs folder, and the study lies outside it.
        docs = docs_folders(config)[""]
        inside = docs.relative_to(root).as_posix() if docs.is_relative_to(root) else docs.name
        before = re.sub(
            f"(?<=[/=])({re.escape(inside)}/|{re.escape(quote(inside + '/', safe=''))})$", "", before
        )
        return cls(root, (before, after.removeprefix(".md")), redactor, config.repo_url)

    def label(self, path: Path) -> str:
        """The path as the repository names it."""
        return path.relative_to(self.root).as_posix()

    def edit_url(self, path: Path) -> str | None:
        if self.edit_address is None or self._is_hidden(path):
            return None
        before, after = self.edit_address
        return f"{before}{quote(self.label(path))}{after}"

    def view_url(self, path: Path, *, is_folder: bool = False) -> str | None:
        if self.edit_address is None or self._is_hidden(path):
            return None
        before, after = self.edit_address
        # The last such segment: an owner or a repository may be called `edit` too.
        before = re.sub(r"(.*)/(?:edit|blob)/", rf"\1/{'tree' if is_folder else 'blob'}/", before)
        before = re.sub(r"(.*)/_edit/", r"\1/src/branch/", before)  # Gitea and Forgejo
        return f"{before}{'' if path == self.root else quote(self.label(path))}{after}"

    def _is_hidden(self, path: Path) -> bool:
        return self.redactor.text(self.label(path)) != self.label(path)
