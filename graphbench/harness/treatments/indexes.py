"""Removing the servers' indexes that no run will need again."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from graphbench.store.runs.writer import try_lock

LOCK = "lock"
_KEPT_SECONDS = 30 * 24 * 3600


def note_use(entry: Path, round_path: str, user: Path) -> None:
    """Call it under the entry's lock. The index is in use for as long as the folder `user` exists."""
    (entry / LOCK).touch()
    for link in entry.glob("user-*"):
        if not link.exists():
            link.unlink()
    with suppress(FileExistsError):
        (entry / f"user-{user.name}").symlink_to(user)
    if os.path.isdir(round_path) and not (entry / "round").is_symlink():  # a cluster's worker has no rounds
        (entry / "round").symlink_to(round_path)


def prune(new: Path, keep: int) -> None:
    """Keep the latest of this server and round. Others go with their round, or after 30 days unused."""
    used = {}
    for entry in new.parent.iterdir():
        with suppress(OSError):
            used[entry] = (entry / LOCK).stat().st_mtime
    family = new.name.rpartition("-")[0]
    own = sorted((one for one in used if one.name.rpartition("-")[0] == family), key=used.__getitem__)
    replaced = set(own[:-keep])
    for entry, last_use in used.items():
        is_orphan = (entry / "round").is_symlink() and not (entry / "round").exists()
        if entry in replaced or is_orphan or last_use < time.time() - _KEPT_SECONDS:
            with suppress(OSError), open(entry / LOCK) as lock:
                if try_lock(lock.fileno()) and not any(link.exists() for link in entry.glob("user-*")):
                    (entry / "seconds.json").unlink(missing_ok=True)  # first, as it vouches for the rest
                    shutil.rmtree(entry)
