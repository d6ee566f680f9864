"""Starting a program that sees only some of the disk: in bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from graphbench.harness.processes.environment import SYSTEM_FOLDERS, is_within
from graphbench.model.errors import GraphbenchError

BUBBLEWRAP = "bwrap"
REMEDY = (
    "Install bubblewrap and allow user namespaces, or set `sandbox: false` in round.yaml, "
    "which gives the round the caveat `unconfined`."
)
_SYSTEM = (
    *SYSTEM_FOLDERS,
    "/lib32",
    "/sys/devices/system/cpu",
    "/nix/store",
    "/snap",
    "/home/linuxbrew",
    "/etc/resolv.conf",
)
_MACOS = ("/Applications", "/private/var/db", "/private/var/select", "/private/var/run/resolv.conf")
_OWN = ("/dev", "/proc")
"""The sandbox has its own. A named /dev/null would otherwise take no more writes."""
_FLAGS = ("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_NOBODY = ("--unshare-user", "--uid", "65534", "--gid", "65534")

Mode = Literal["read", "write", "hide"]


@dataclass(frozen=True)
class Access:
    """What a program may reach besides the system's folders. The deepest path that holds a file decides."""

    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    hide: Sequence[Path] = ()
    """For folders that may lie inside a readable one."""
    as_nobody: bool = False
    """Root, once it has no capabilities, cannot start another sandbox inside. Any other user can."""


def sandboxed(command: Sequence[str], access: Access) -> list[str]:
    """It starts in the same working folder, which it must be able to read."""
    if sys.platform == "darwin":
        return ["/usr/bin/sandbox-exec", "-p", seatbelt_profile(access), *command]
    user = _NOBODY * access.as_nobody
    return [shutil.which(BUBBLEWRAP) or BUBBLEWRAP, *_FLAGS, *user, *_mounts(access), "--", *command]


def is_in_bubblewrap(command: Sequence[str]) -> bool:
    """Whether `sandboxed` made it, so that it has process ids of its own."""
    return tuple(command[1 : len(_FLAGS) + 1]) == _FLAGS


@cache
def require_sandbox() -> None:
    """Raise unless one can start on this machine."""
    command = sandboxed(["/bin/sh", "-c", ":"], Access())
    try:
        trial = subprocess.run(command, cwd="/", capture_output=True, text=True, check=False)
        why = trial.returncode and (trial.stderr.strip()[-300:] or f"it exited {trial.returncode}")
    except OSError:
        why = f"{command[0]} was not found"
    if why:
        raise GraphbenchError(
            f"agents and oracles run in a sandbox, and none can start ({why})", remedy=REMEDY
        )


def failed_to_start(stderr: str) -> bool:
    """Whether these are the sandbox's own words, so that the program in it never ran."""
    return stderr.startswith(("bwrap: ", "sandbox-exec: ")) and "\n" not in stderr


def seatbelt_profile(access: Access) -> str:
    """The last rule that matches wins."""
    rules = {
        "read": "(allow file-read-data {0}) (deny file-write* {0})",
        "write": "(allow file-read-data file-write* {0})",
        "hide": "(deny file-read-data file-write* {0})",
    }
    lines = ["(version 1) (allow default) (deny file-read-data file-write*)"]
    lines.append('(allow file-read-data (literal "/")) (allow file-read-data file-write* (subpath "/dev"))')
    for path, mode in _modes(access, (*_SYSTEM, *_MACOS)).items():
        lines.append(rules[mode].format(f"(subpath {json.dumps(path, ensure_ascii=False)})"))
    return "\n".join(lines)


def _mounts(access: Access) -> Iterator[str]:
    # Programs expect to write to these two. What they write there is gone when they end.
    empty = {"/tmp", os.path.realpath(Path.home())} - {"/"}
    mounts: dict[str, Mode] = {**dict.fromkeys(empty, "hide"), **_modes(access, _SYSTEM)}
    yield from ("--proc", "/proc", "--dev", "/dev")
    for path, mode in sorted(mounts.items()):
        writable = "--dev-bind" if is_within(path, ["/dev"]) else "--bind"
        yield from (
            ("--tmpfs", path)
            if mode == "hide"
            else (writable if mode == "write" else "--ro-bind", path, path)
        )
    given = filter(os.path.exists, map(str, (*access.read, *access.write)))
    for link in sorted({*_system_links(), *_links(given)}):
        if _mode_around(link, mounts) == "hide" and not is_within(link, _OWN):
            yield from ("--symlink", os.readlink(link), link)
    yield from ("--remount-ro", "/")


def _modes(access: Access, system: tuple[str, ...]) -> dict[str, Mode]:
    """By real path, each folder before what is in it, and only where the mode changes."""
    groups: dict[Mode, Iterable[str]] = {
        "hide": filter(os.path.exists, map(_real_path_once, (Path.home(), *access.hide))),
        "read": (*_real_once(system), *_real(one for one in access.read if not is_within(str(one), _OWN))),
        "write": _real(access.write),
    }
    asked = {path: mode for mode, paths in groups.items() for path in paths}
    modes: dict[str, Mode] = {}
    for path, mode in sorted(asked.items()):
        if (around := _mode_around(path, modes)) != mode and (around, mode) != ("write", "read"):
            modes[path] = mode
    return modes


def _real(paths: Iterable[Path | str]) -> list[str]:
    return [os.path.realpath(path) for path in set(map(str, paths)) if os.path.exists(path)]


# The system's folders and the hidden ones are the same for every run.
_real_once = cache(_real)
_real_path_once: Callable[[Path], str] = cache(os.path.realpath)


@cache
def _system_links() -> frozenset[str]:
    return frozenset(_links(filter(os.path.exists, _SYSTEM)))


def _mode_around(path: str, modes: dict[str, Mode]) -> Mode:
    return next((modes[folder] for folder in _folders_of(path) if folder in modes), "hide")


def _folders_of(path: str) -> Iterator[str]:
    """Innermost first."""
    while path not in ("/", ""):
        yield (path := path.rpartition("/")[0]) or "/"


def _links(paths: Iterable[str]) -> Iterator[str]:
    """The symbolic links that are followed on the way to these."""
    for part in filter(os.path.islink, {part for path in paths for part in (path, *_folders_of(path))}):
        folder = os.path.realpath(os.path.dirname(part))
        yield os.path.join(folder, os.path.basename(part))
        yield from _links([os.path.join(folder, os.readlink(part))])
