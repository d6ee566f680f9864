"""One spelling for a path, so that a right path written another way is right."""

import posixpath
import re

# Every run's workspace has this shape, so a stored answer can be graded again without knowing where it was.
_WORKSPACE = re.compile(r"(?:file://)?/(?:[^/]*/)*?graphbench-run-[0-9a-f]{16}/workspace(?:/|$)")
_RELATIVE_PATH = re.compile(r"(?:[\w@+.~()\[\] -]++[/\\]++)++[\w@+.~()\[\] -]*+(?=[:#]|$)")
_SEPARATOR = re.compile(r"(?<=[\w.])\\+(?=[\w.@])")


def from_workspace(item: str) -> str:
    """An absolute path in a run's workspace, made relative to it."""
    workspace = _WORKSPACE.match(item)
    return item if workspace is None else f"./{item[workspace.end() :]}"


def plain_path(item: str) -> str:
    r"""`./a/b.py:f`, `a\b.py:f` and the absolute path in the workspace all give `a/b.py:f`.

    What is not a path inside the workspace comes back as it is.
    """
    item = from_workspace(item)
    path = _RELATIVE_PATH.match(item)
    return item if path is None else posixpath.normpath(path[0].replace("\\", "/")) + item[path.end() :]


def with_slashes(message: str) -> str:
    """Prose with the backslashes inside its paths turned into slashes."""
    return _SEPARATOR.sub("/", message)
