"""What a new study can take from its surroundings: a commit, a symbol to ask about, where we came from."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

from graphbench.store.git import ask_git
from graphbench.store.layout import STUDY_FOLDER

# The same to Python and to `git grep -E`.
_DEFINITION = r"^(def|class|(pub )?(fn|struct|enum|trait)) ([A-Za-z][A-Za-z0-9_]{4,})[(:< ]"
_PASSED_OVER = {STUDY_FOLDER, "tests", "test", "docs", "examples", "build", "target", "node_modules", "venv"}
_PUBLISHES_PAGES = re.compile(rb"deploy-pages|gh-deploy|gh-pages")
_BYTES_READ = 100_000


def head_commit(folder: Path) -> str | None:
    """None unless the folder's own files are in that commit."""
    if not ask_git(folder, "ls-tree", "HEAD"):
        return None
    return ask_git(folder, "rev-parse", "HEAD") or None


def example_definition(folder: Path, commit: str | None) -> tuple[str, str] | None:
    """The path and name of some Python or Rust definition in the corpus."""
    for path, line in _committed_lines(folder, commit) if commit else _lines_on_disk(folder):
        is_plain = path.isprintable() and all(map(_is_product, path.split("/")[:-1]))
        if is_plain and (found := re.match(_DEFINITION, line)):
            return path, found[4]
    return None


def pages_workflow(folder: Path) -> Path | None:
    """A workflow that already publishes to GitHub Pages, of which a repository has only one."""
    workflows = sorted(folder.glob(".github/workflows/*.y*ml"))
    return next((path for path in workflows if _PUBLISHES_PAGES.search(_head(path))), None)


def docs_requirements(folder: Path) -> list[str]:
    """Files that pin what a site is built with, as words for a shell."""
    patterns = (
        "docs/requirements*.txt",
        "requirements*doc*.txt",
        "doc*requirements.txt",
        "requirements/doc*.txt",
    )
    found = {path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)}
    return sorted(map(shlex.quote, found))


def install_source() -> str | None:
    """Where pip got this package, pinned, if a build machine could get it from there too."""
    try:
        origin = json.loads(metadata.distribution("mkdocs-graphbench").read_text("direct_url.json") or "{}")
        url = urlsplit(origin["url"])
        if url.scheme not in ("https", "ssh") or not url.hostname:
            return None
        # A workflow is committed, so it takes no credentials. It has no SSH key either.
        host = url.hostname if url.scheme == "ssh" else url.netloc.rpartition("@")[2]
        address = urlunsplit(("https", host, url.path, "", ""))
        return f"git+{address}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else address
    except (metadata.PackageNotFoundError, ValueError, LookupError, TypeError):
        return None


def _committed_lines(folder: Path, commit: str) -> Iterator[tuple[str, str]]:
    for hit in ask_git(
        folder, "grep", "-IEz", "--no-line-number", "--no-color", _DEFINITION, commit, "--", "*.py", "*.rs"
    ).split("\n"):
        path, _, line = hit.removeprefix(f"{commit}:").partition("\0")
        yield path, line


def _lines_on_disk(folder: Path) -> Iterator[tuple[str, str]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_product, folders))
        for path in (Path(parent, name) for name in sorted(names) if name.endswith((".py", ".rs"))):
            for line in _head(path).decode(errors="replace").split("\n"):
                yield path.relative_to(folder).as_posix(), line


def _is_product(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _PASSED_OVER


def _head(path: Path) -> bytes:
    try:
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(_BYTES_READ)
    except OSError:
        pass  # what cannot be read has nothing to offer as an example
    return b""
