"""Where every generated page stands. Readers keep these addresses, so they never change.

A *path* is a file's place under the site's root. An *address* is the URL for it, from the same root.
"""

import hashlib
import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote

from graphbench.model.record import RunKey, Selection
from graphbench.model.secrets import Redactor

FOLDER = "benchmarks"
ASSETS = "assets/graphbench"

FILTERS = (
    "provider",
    "arm",
    "task",
    "task_class",
    "seed",
    "outcome",
    "model",
    "used_model",
    "tool",
    "finding",
    "run",
)
"""The explorer's query keys: those of a `Selection`, and `run` for runs by name."""

_PLAIN = re.compile(r"[^\W_][\w.+-]*(?<!\.)")
# `index` is a folder's own page, and Windows keeps the rest for devices.
_RESERVED = re.compile(r"index(\.html?)?|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_BYTES = 200


@dataclass(frozen=True)
class RoundAddresses:
    """The pages of one round."""

    folder: str
    """The round's path, such as `benchmarks/graph/v3`."""
    directory_urls: bool = True
    redactor: Redactor = field(default_factory=Redactor)
    """A name that it would hide stays out of addresses too."""

    @property
    def index(self) -> str:
        """The list of all rounds."""
        return self._folder_page(FOLDER)

    @property
    def overview(self) -> str:
        return self._folder_page(self.folder)

    @property
    def tasks(self) -> str:
        return self._folder_page(f"{self.folder}/tasks")

    @property
    def tables(self) -> str:
        return self._page("tables")

    @property
    def comparison(self) -> str:
        return self._page("comparison")

    @property
    def explorer_path(self) -> str:
        return f"{self.folder}/runs/index.html"

    def task_path(self, task: str) -> str:
        return f"{self.folder}/tasks/{_segment(task, self.redactor)}.html"

    def run_path(self, key: RunKey) -> str:
        return f"{self._run_stem(key)}.html"

    def record_path(self, key: RunKey) -> str:
        return f"{self._run_stem(key)}.json"

    def task(self, task: str) -> str:
        return quote(self.task_path(task))

    def run(self, key: RunKey) -> str:
        return quote(self.run_path(key))

    def explorer(self, selection: Selection | None = None) -> str:
        """The explorer, showing exactly the selected runs. A key with no values selects none."""
        selection = selection or {}
        pairs = (
            f"{key}={quote(self.filter_value(value), safe='/')}"
            for key in sorted(selection, key=FILTERS.index)
            for value in selection[key] or ("",)
        )
        query = "&".join(pairs)
        return self._folder_page(f"{self.folder}/runs") + (f"?{query}" if query else "")

    def filter_value(self, name: str) -> str:
        """A name as the explorer's query has it."""
        return _public(name, self.redactor)

    def _run_stem(self, key: RunKey) -> str:
        cell = "/".join(_segment(name, self.redactor) for name in key[:3])
        return f"{self.folder}/runs/{cell}/{key.seed}"

    def _folder_page(self, path: str) -> str:
        return quote(path) + ("/" if self.directory_urls else "/index.html")

    def _page(self, name: str) -> str:
        return quote(f"{self.folder}/{name}") + ("/" if self.directory_urls else ".html")


@lru_cache(maxsize=16384)
def _public(name: str, redactor: Redactor) -> str:
    return name if redactor.text(name) == name else f"redacted~{_digest(name)}"


@lru_cache(maxsize=16384)
def _segment(name: str, redactor: Redactor) -> str:
    """One part of a path: the name where that is safe everywhere, else its letters and a hash of it."""
    if (public := _public(name, redactor)) != name:
        return public
    if _PLAIN.fullmatch(name) and not _RESERVED.fullmatch(name) and len(name.encode()) <= _LONGEST_BYTES:
        return name
    letters = "-".join(re.findall(r"[^\W_]+", name))[:40]
    return f"{letters or 'x'}~{_digest(name)}"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:10]
