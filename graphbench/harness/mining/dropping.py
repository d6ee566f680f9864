"""Why a commit gives no task, and remembering those whose tests were run to find that out."""

import re
from contextlib import suppress
from enum import Enum
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.store.files.jsonfile import read_json
from graphbench.store.files.writing import write_json


class Dropped(Enum):
    NO_PARENT = "has no parent to start from"
    MERGE = "merges commits that are tried one by one"
    NO_TESTS = "changes no test"
    NO_SOURCE = "changes only tests"
    ONLY_HELPERS = "changes only the tests' helpers or data"
    NO_MESSAGE = "has no message"
    TOO_MANY_FILES = "changes more files than --max-files"
    TOO_LARGE = "is too large"
    ODD_FILE = "has a test that is a link, or whose name is not UTF-8"
    PRIVATE = "has tests that need a private name of its own"
    SETUP_FAILS = "cannot be set up"
    CANNOT_RUN = "has tests that did not start, or did not finish"
    HANGS_BEFORE = "has tests that hang without its source change"
    PASSES_BEFORE = "has tests that pass without its source change"
    FAILS_AFTER = "has tests that fail with its source change"
    FLAKY = "has flaky tests"


_INSTALLED_COPY = "The command may be testing an installed copy, and not the checkout."
_HINTS = {
    Dropped.NO_TESTS: "If the project's tests have unusual names, give them with --test-files.",
    Dropped.SETUP_FAILS: "Try the setup command at the top of a fresh checkout.",
    Dropped.CANNOT_RUN: "Check --test and --timeout. The command runs at the top of a fresh checkout.",
    Dropped.PASSES_BEFORE: _INSTALLED_COPY,
    Dropped.FAILS_AFTER: "A fresh checkout has no ignored files. Make any that tests need with --setup.",
}
_MISSING = re.compile(r"(?:No module named|Cannot find (?:module|package)) '?([\w@/.-]+)")


def likely_cause(why: Dropped, said: str = "") -> str | None:
    """For when nothing is kept. `said` is what the tests printed."""
    if why is Dropped.FAILS_AFTER and (missing := _MISSING.search(said)):
        return f"The tests cannot import {missing[1]}. Install it, or do so in the checkout with --setup."
    if why is Dropped.FAILS_AFTER and re.search(r"cannot import name.*(site|dist)-packages", said):
        return _INSTALLED_COPY
    return _HINTS.get(why)


class DroppedLog:
    """Holds only for the options that have this `fingerprint`, since another command may well succeed."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self._fingerprint = path, fingerprint
        self.commits: dict[str, Dropped] = {}
        with suppress(GraphbenchError, LookupError, TypeError, AttributeError):  # they are tested again
            if (data := read_json(path))["recipe"] == fingerprint:
                self.commits = {commit: Dropped[why] for commit, why in data["commits"].items()}
        self._earlier = dict(self.commits)

    def add(self, commit: str, why: Dropped) -> None:
        self.commits[commit] = why
        self._save()

    def keep_only(self, *, earlier: bool) -> None:
        """For when the fault is likely the machine's, and the same command should try them again."""
        self.commits = dict(self._earlier) if earlier else {}
        self._save()

    def _save(self) -> None:
        if self.commits:
            commits = {commit: why.name for commit, why in self.commits.items()}
            write_json(self.path, {"recipe": self._fingerprint, "commits": commits})
        else:
            self.path.unlink(missing_ok=True)
