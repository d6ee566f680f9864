"""A run's temporary folder, which is cleared away with its processes even if we are killed outright."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from graphbench.harness.processes import strays

_LONGEST_TMP = 60
# It waits on a pipe that only our end closes, and starts Python only if a folder is left.
_WATCH = 'read -r _; for left in "$1/graphbench-run-$2"*; do [ -d "$left" ] && "$3" -P -m "$4" "$left" & done'


class _Watchdog:
    """One shell for all of this process's folders in `parent`. It knows them by the start of their names."""

    def __init__(self, parent: str) -> None:
        parent, token = os.path.realpath(parent), secrets.token_hex(4)
        self.prefix = os.path.join(parent, f"graphbench-run-{token}")
        self.shell = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "sh", parent, token, sys.executable, __name__],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


_watchdogs: dict[str, _Watchdog] = {}


@contextlib.contextmanager
def run_folder() -> Iterator[Path]:
    parent = tempfile.gettempdir()
    with strays.NEW_SESSION:
        if parent not in _watchdogs or _watchdogs[parent].shell.poll() is not None:
            _watchdogs[parent] = _Watchdog(parent)
        folder = Path(_watchdogs[parent].prefix + secrets.token_hex(4))
    folder.mkdir(mode=0o700)  # only now, so that it is never there without its watchdog
    try:
        yield folder
    finally:
        _remove(folder)


def tmp_of(folder: Path) -> Path:
    """Its path is short, since it must leave room for the name of a socket."""
    inside = folder / "tmp"
    if len(os.fsencode(inside)) <= _LONGEST_TMP:
        return inside
    return Path("/tmp").resolve() / f"{folder.name}-tmp"


def _remove(folder: Path) -> None:
    tmp = tmp_of(folder)
    # The folder goes last, since the watchdog looks for it.
    for path in [folder] if tmp.parent == folder else [tmp, folder]:
        with contextlib.suppress(RecursionError):
            shutil.rmtree(path, ignore_errors=True)
        if path.exists() and not path.is_symlink():  # read-only folders, or very deep ones
            for command in (("/bin/chmod", "-R", "u+rwX"), ("/bin/rm", "-rf")):
                subprocess.run([*command, path], stderr=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    abandoned = Path(sys.argv[1])
    strays.kill_marked(abandoned.name)
    _remove(abandoned)
