"""The little that we ask of git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

# Set inside hooks, where they would point every command at the hook's repository.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class GitError(Exception):
    """Git is missing, or refused. The message is its own."""


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = os.environ,
    timeout: float | None = None,
) -> bytes:
    env = {name: value for name, value in env.items() if name not in REPOSITORY_VARIABLES}
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, input=stdin, capture_output=True, timeout=timeout, check=False
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git cannot be run: {error}") from error
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout


def ask_git(folder: Path, *arguments: str, **options: Any) -> str:
    """For what is good to know: empty when git, the folder or the repository is not there."""
    try:
        return git(folder, *arguments, **options).decode(errors="replace").strip()
    except GitError:
        return ""


def ignored(folder: Path, names: Iterable[str]) -> list[str]:
    """Those that `git add` would leave out. They need not exist."""
    asked = os.fsencode("\0".join(f"./{name}" for name in names))
    try:
        found = git(folder, "check-ignore", "--stdin", "-z", stdin=asked)
    except GitError:
        return []  # also how it says that there are none
    return [name.removeprefix("./") for name in os.fsdecode(found).split("\0") if name]
