"""Which graphbench this is, for records and for freeze.json."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

_DISTRIBUTION = "mkdocs-graphbench"
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Provenance:
    version: str | None
    commit: str | None
    """None when it was installed from a wheel or an archive."""
    dirty: bool = False
    """Whether the package's source differs from that commit."""


@functools.cache
def harness_provenance() -> Provenance:
    try:
        installed = metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:
        return provenance_of(_PACKAGE, None, None)
    return provenance_of(_PACKAGE, installed.version, installed.read_text("direct_url.json"))


def provenance_of(package: Path, version: str | None, direct_url: str | None) -> Provenance:
    """From the checkout that holds `package`, else from what pip noted when it installed from git."""
    # Not any repository above: a virtual environment often lies in somebody else's.
    if (package.parent / ".git").exists() and (commit := _git(package, "rev-parse", "HEAD")):
        return Provenance(version, commit, bool(_git(package, "status", "--porcelain", "--", ".")))
    try:
        return Provenance(version, str(json.loads(direct_url or "")["vcs_info"]["commit_id"]))
    except (ValueError, KeyError, TypeError):
        return Provenance(version, None)


def _git(folder: Path, *arguments: str) -> str | None:
    # Inside a git hook, GIT_DIR and its kin point at the user's repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, env=environment, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
