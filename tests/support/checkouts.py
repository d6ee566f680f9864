"""Copies of the project, to run its commands in without touching the checkout."""

import os
import shutil
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def copy_of_checkout(target, *, rounds=True):
    """The files that make and MkDocs read, with this environment standing in for a finished set-up."""
    leave_out = shutil.ignore_patterns("__pycache__", *([] if rounds else ["v[0-9]*"]))
    for name in ("benchmarks", "docs"):
        shutil.copytree(CHECKOUT / name, target / name, ignore=leave_out)
    for name in ("Makefile", "mkdocs.yml", "pyproject.toml", "README.md"):
        shutil.copy2(CHECKOUT / name, target / name)
    (target / "graphbench").symlink_to(CHECKOUT / "graphbench")
    venv = target / ".venv"
    venv.mkdir()
    for entry in Path(sys.prefix).iterdir():
        if not entry.name.startswith("."):
            (venv / entry.name).symlink_to(entry)
    (venv / ".product").touch()
    return target


def plain_environment(**variables):
    """A shell's, without what an enclosing make or an active environment adds."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "ARGS"))
    }
    path = [
        folder for folder in kept["PATH"].split(os.pathsep) if Path(folder) != Path(sys.executable).parent
    ]
    return kept | {"PATH": os.pathsep.join(path)} | variables
