"""Where every generated page stands. Readers keep these addresses, so they never change.

A *path* is a file's place under the site's root. An *address* is the URL for it, from the same root.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from graphbench.model.record import RunKey, Selection
from graphbench.model.secrets import Redactor
from graphbench.site.content import Place

FOLDER = "benchmarks"
ASSETS = "assets/graphbench"
INDEX = f"{FOLDER}/index.md"
AUTHOR_NOTES = f"{FOLDER}/for-the-authors.md"
PAGES = {
    "index": INDEX,
    "author_notes": AUTHOR_NOTES,
    "history": "{benchmark}/history.md",
    "overview": "{round}/index.md",
    "why": "{round}/why.md",
    "tasks": "{round}/tasks/index.md",
    "tables": "{round}/tables.md",
    "comparison": "{round}/comparison.md",
    # In a folder, so as not to take the address of a study's own rule.md or caveats.md.
    "rule": "{round}/overview/rule.md",
    "caveats": "{round}/overview/caveats.md",
    "effects": "{round}/overview/effects.md",
}
"""The sources of the pages that the theme wraps."""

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
    "cause",
    "use",
    "run",
    "without_task",
)
"""The explorer's query keys: those of a `Selection`, and `run` for runs by name."""

_PLAIN = re.compile(r"[^\W_][\w.+-]*(?<!\.)")
# `index` is a folder's own page, and Windows keeps the rest for devices.
_RESERVED = re.compile(r"index(\.html?)?|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_BYTES = 200
_FEW_TASKS = 20


class Clicked(NamedTuple):
    """The number that a link stands on. The explorer shows it first, and says how it is made."""

    value: str
    """The link's text."""
    what: str
    """A short phrase, such as "Cost, hybrid against no-graph"."""
    of: str = ""
    """The name of the metric, or of the column of `effects`."""
    against: str = ""
    """The other arm of a ratio or a difference."""


@dataclass(frozen=True)
class RoundAddresses:
    """The pages of one round."""

    folder: str
    """The round's path, such as `benchmarks/graph/v3`."""
    directory_urls: bool = True
    redactor: Redactor = field(default_factory=Redactor)
    """A name that it would hide stays out of addresses too."""
    packed: bool = False
    """Whether the pages of runs and tasks are stored compressed, for `open.html` to show."""

    def place(self, name: str) -> Place:
        """Of one of `PAGES`."""
        source = PAGES[name].format(round=self.folder, benchmark=self.folder.rpartition("/")[0])
        return Place.of(source, self.directory_urls)

    def page(self, name: str) -> str:
        return self.place(name).address

    def file(self, name: str) -> str:
        return quote(f"{self.folder}/{name}")

    @property
    def explorer_path(self) -> str:
        return f"{self.folder}/runs/index.html"

    @property
    def opener_path(self) -> str:
        return f"{self.folder}/open.html"

    def task_path(self, task: str) -> str:
        return f"{self.folder}/tasks/{_segment(task, self.redactor)}.html"

    def run_path(self, key: RunKey) -> str:
        return f"{self._run_stem(key)}.html"

    def record_path(self, key: RunKey) -> str:
        return f"{self._run_stem(key)}.json"

    def task(self, task: str) -> str:
        return self._packable(self.task_path(task))

    def run(self, key: RunKey) -> str:
        return self._packable(self.run_path(key))

    def record(self, key: RunKey) -> str:
        return self._packable(self.record_path(key))

    def explorer(self, selection: Selection | None = None, clicked: Clicked | None = None) -> str:
        """The explorer, showing exactly the selected runs. A key with no values selects none."""
        selection = selection or {}
        pairs = [
            (key, self.filter_value(value))
            for key in sorted(selection, key=FILTERS.index)
            for value in selection[key] or ("",)
        ]
        if clicked:
            value, what, of, against = clicked
            texts = (
                self.redactor.text(value),
                self.redactor.text(what),
                *map(self.filter_value, (of, against)),
            )
            pairs += [pair for pair in zip(Clicked._fields, texts, strict=True) if pair[1]]
        query = "&".join(f"{key}={_quoted(text)}" for key, text in pairs)
        return self.file("runs/" if self.directory_urls else "runs/index.html") + (query and f"?{query}")

    def filter_value(self, name: str) -> str:
        """A name as the explorer's query has it."""
        return _public(name, self.redactor)

    def _packable(self, path: str) -> str:
        if not self.packed:
            return quote(path)
        return f"{quote(self.opener_path)}?page={quote(path.removeprefix(f'{self.folder}/'))}"

    def _run_stem(self, key: RunKey) -> str:
        cell = "/".join(_segment(name, self.redactor) for name in key[:3])
        return f"{self.folder}/runs/{cell}/{key.seed}"


def shortened(selection: Selection, tasks: Sequence[str], clicked: Clicked | None = None) -> Selection:
    """The same runs, without a long list of the round's `tasks`: servers refuse an address of a few KB."""
    chosen = set(selection.get("task", ()))
    if len(chosen) <= _FEW_TASKS:
        return selection
    rest = {key: values for key, values in selection.items() if key != "task"}
    others = tuple(task for task in tasks if task not in chosen)
    if not others or (clicked and clicked.against and len(others) > _FEW_TASKS):
        return rest  # The explorer pairs two arms on the tasks that both have.
    return rest | {"without_task": others} if len(others) < len(chosen) else selection


_quoted = lru_cache(maxsize=16384)(quote)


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
