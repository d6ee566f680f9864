"""Starting a program that sees only some of the disk: in bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from graphbench.harness.processes.environment import SYSTEM_FOLDERS
from graphbench.model.errors import GraphbenchError

BUBBLEWRAP = "bwrap"
REMEDY = (
    "Install bubblewrap and allow user namespaces, or set `sandbox: false` in round.yaml, "
    "which gives the round the caveat `unconfined`."
)
_SYSTEM = (*SYSTEM_FOLDERS, "/lib32", "/sys", "/nix/store", "/snap", "/home/linuxbrew", "/etc/resolv.conf")
_MACOS = ("/Applications", "/private/var/db", "/private/var/select", "/private/var/run/resolv.conf")
_OWN = (("dev",), ("proc",))
_FLAGS = ("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")

Mode = Literal["read", "write", "hide"]


@dataclass(frozen=True)
class Access:
    """What a program may reach besides the system's folders. The deepest path that holds a file decides."""

    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    hide: Sequence[Path] = ()
    """For folders that may lie inside a readable one."""


def sandboxed(command: Sequence[str], access: Access) -> list[str]:
    """It starts in the same working folder, which it must be able to read."""
    if sys.platform == "darwin":
        return ["/usr/bin/sandbox-exec", "-p", seatbelt_profile(access), *command]
    return [shutil.which(BUBBLEWRAP) or BUBBLEWRAP, *_FLAGS, *_mounts(access), "--", *command]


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
        lines.append(rules[mode].format(f"(subpath {json.dumps(str(path), ensure_ascii=False)})"))
    return "\n".join(lines)


def _mounts(access: Access) -> Iterator[str]:
    modes = _modes(access, _SYSTEM)
    # Programs expect to write to these two. What they write there is gone when they end.
    home = Path.home().resolve()
    empty = [Path("/tmp"), *([home] if home.name and home not in modes else [])]
    yield from ("--proc", "/proc", "--dev", "/dev")
    mounts: dict[Path, Mode] = {**dict.fromkeys(empty, "hide"), **modes}
    for path in sorted(mounts):
        if mounts[path] == "hide":
            yield from ("--tmpfs", str(path))
        else:
            writable = "--dev-bind" if path.is_relative_to("/dev") else "--bind"
            yield from (writable if mounts[path] == "write" else "--ro-bind", str(path), str(path))
    given = (path for path in (*map(Path, _SYSTEM), *access.read, *access.write) if os.path.exists(path))
    for link in sorted(set(_links(given))):
        if _mode_around(link, mounts) == "hide" and link.parts[1:2] not in _OWN:
            yield from ("--symlink", os.readlink(link), str(link))
    yield from ("--remount-ro", "/")


def _modes(access: Access, system: Iterable[str]) -> dict[Path, Mode]:
    """By real path, outermost first, and only where the mode changes."""
    groups: dict[Mode, Iterable[Path]] = {
        "hide": (Path.home(), *access.hide),
        # These two are the sandbox's own. A named /dev/null would otherwise take no more writes.
        "read": (*map(Path, system), *(one for one in access.read if one.parts[1:2] not in _OWN)),
        "write": access.write,
    }
    asked = {path.resolve(): mode for mode, paths in groups.items() for path in paths if os.path.exists(path)}
    modes: dict[Path, Mode] = {}
    for path, mode in sorted(asked.items()):
        if (around := _mode_around(path, modes)) != mode and (around, mode) != ("write", "read"):
            modes[path] = mode
    return modes


def _mode_around(path: Path, modes: dict[Path, Mode]) -> Mode:
    return next((modes[parent] for parent in path.parents if parent in modes), "hide")


def _links(paths: Iterable[Path]) -> Iterator[Path]:
    """The symbolic links that are followed on the way to these."""
    for part in {part for path in paths for part in (path, *path.parents)}:
        if os.path.islink(part):
            yield (link := part.parent.resolve() / part.name)
            yield from _links([link.parent / os.readlink(link)])
