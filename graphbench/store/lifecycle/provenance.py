"""Which graphbench this is, for records and for freeze.json."""

import functools
import json
import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from graphbench.store.git import ask_git

_DISTRIBUTION = "mkdocs-graphbench"
_PACKAGE = Path(__file__).parents[2]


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


def is_this_version(version: str | None, commit: str | None) -> bool:
    ours = harness_provenance()
    return (version, commit) == (ours.version, ours.commit)


def provenance_of(package: Path, version: str | None, direct_url: str | None) -> Provenance:
    """From the checkout that holds `package`, else from what pip noted when it installed from git."""
    # Every GIT_ variable is about the user's repository, and none about ours.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    ask = functools.partial(ask_git, package, env=env, timeout=30)
    # Not any repository above: a virtual environment often lies in somebody else's.
    if (package.parent / ".git").exists() and (commit := ask("rev-parse", "HEAD")):
        return Provenance(version, commit, bool(ask("status", "--porcelain", "--", ".")))
    try:
        return Provenance(version, str(json.loads(direct_url or "")["vcs_info"]["commit_id"]))
    except (ValueError, KeyError, TypeError):
        return Provenance(version, None)
