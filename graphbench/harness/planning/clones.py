"""A corpus that is given by URL, as a clone in the user's cache."""

import fcntl
import os
import re
import tempfile
from pathlib import Path

from graphbench.model import hashes
from graphbench.store.git import ask_git, git


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "graphbench"


def clone_path(url: str) -> Path:
    return Path(os.path.realpath(cache_folder() / "corpora" / hashes.fingerprint(url)[:16]))


def fetch(url: str, commit: str | None) -> None:
    """A pinned commit that is here already needs no network. Anything else may have moved."""
    folder = clone_path(url)
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    env = {"GIT_TERMINAL_PROMPT": "0"} | dict(os.environ)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            # Under another name first, so that a kill leaves no half of a clone.
            with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
                git(folder.parent, "clone", "--bare", "--quiet", "--", url, f"{staging}/clone", env=env)
                os.rename(f"{staging}/clone", folder)
        elif not (
            re.fullmatch(r"[0-9a-f]{7,64}", commit or "") and ask_git(folder, "cat-file", "-t", f"{commit}")
        ):
            git(
                folder,
                "fetch",
                "--quiet",
                "--tags",
                "--force",
                "origin",
                "refs/heads/*:refs/heads/*",
                env=env,
            )
