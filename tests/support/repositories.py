"""Git repositories for tests, whatever the machine's own git settings are."""

import os
import subprocess

_PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=_PLAIN, text=True).strip()


def commit(folder):
    """Everything in the folder, which becomes a repository if it is none. Gives the commit."""
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")
