"""Telling a project's tests from its source by their paths, in any language."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Sequence

from graphbench.harness.planning.corpus import matcher

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?i:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e|[^/]+[._-]tests?)|[^/]*[a-z]Tests?)/"
)
_TEST_NAME = re.compile(
    r"(?i:(?:tests?|test[_-].+|.+[._-](?:tests?|spec))\.\w+)|.*[a-z0-9](?:Tests?|Spec)\.\w+"
)
_RUNNER_SETTINGS = {".py": "conftest.py"}
"""By the tests' suffix: a file that changes how they run, from wherever it lies."""
_HELPER = re.compile(
    r"(?:^|/)(?:__init__|conftest|mod|setup|_?(?:spec_|test_)?helpers?|utils?)\.\w+$"
    r"|(?:^|/)(?:data|testdata|fixtures?|resources|support|helpers?|common|__snapshots__|__mocks__)/(?!test)",
    re.IGNORECASE,
)
_DATA = frozenset(
    [
        ".bin",
        ".cfg",
        ".csv",
        ".diff",
        ".expected",
        ".gif",
        ".golden",
        ".gz",
        ".html",
        ".ini",
        ".jpg",
        ".json",
        ".jsonl",
        ".lock",
        ".log",
        ".md",
        ".out",
        ".patch",
        ".pdf",
        ".png",
        ".rst",
        ".snap",
        ".stderr",
        ".stdout",
        ".svg",
        ".toml",
        ".tsv",
        ".txt",
        ".xml",
        ".yaml",
        ".yml",
        ".zip",
    ]
)


class Layout:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        """`patterns` say which files are tests, in place of the usual names."""
        self._patterns, self._matches = patterns, matcher(patterns)

    def is_test(self, path: str) -> bool:
        """Their helpers and data too."""
        if self._patterns:
            return self._matches(path)
        name = posixpath.basename(path)
        return bool(_TEST_FOLDER.search(path)) or name in _RUNNER_SETTINGS.values() or _is_named_as_test(path)

    def to_run(self, tests: Sequence[str]) -> list[str]:
        """Those to give to the test command: the ones named like tests, or else any that is no helper."""
        named = [
            path for path in tests if _is_named_as_test(path) and not _HELPER.search(posixpath.basename(path))
        ]
        return named or [path for path in tests if _is_code(path) and not _HELPER.search(path)]

    def to_restore(self, tests: Iterable[str]) -> list[str]:
        """Patterns for the files by which an agent could change what these tests do."""
        patterns = set(self._patterns)
        for path in () if self._patterns else tests:
            if folder := _TEST_FOLDER.search(path):
                patterns.add(path[: folder.end() - 1])
            if name := _RUNNER_SETTINGS.get(posixpath.splitext(path)[1]):
                patterns |= {name, f"*/{name}"}
        return sorted(patterns)


def fill_in(command: str, files: Sequence[str]) -> str:
    """`{files}`, and `{folders}` for tools such as `go test`, quoted for the shell."""
    words = {
        "files": [f"./{path}" if path.startswith("-") else path for path in files],
        "folders": sorted({f"./{posixpath.dirname(path)}" for path in files}),
    }
    return re.sub(r"\{(files|folders)\}", lambda match: shlex.join(words[match[1]]), command)


def with_checkout_first(command: str, tests: Sequence[str], files: Collection[str]) -> str:
    """Python would import an installed copy of the project, unless the checkout is on its path."""
    if "PYTHONPATH" in command or not any(path.endswith(".py") for path in tests):
        return command
    has_src = any(re.fullmatch(r"src/.+\.py", path) for path in files) and "src/__init__.py" not in files
    return f'export PYTHONPATH="$PWD{"/src" if has_src else ""}${{PYTHONPATH:+:$PYTHONPATH}}"; {command}'


def _is_code(path: str) -> bool:
    return posixpath.splitext(path)[1].lower() not in _DATA and not posixpath.basename(path).startswith(".")


def _is_named_as_test(path: str) -> bool:
    return bool(_TEST_NAME.fullmatch(posixpath.basename(path))) and _is_code(path)
