"""For the tests that need a real sandbox."""

import os
import shutil
from pathlib import Path

import pytest

from graphbench.harness.processes.sandbox import require_sandbox
from graphbench.model.errors import GraphbenchError


def skip_without_sandbox():
    try:
        require_sandbox()
    except GraphbenchError as error:
        (pytest.fail if os.environ.get("GRAPHBENCH_NO_SKIP") else pytest.skip)(error.cause)


def add_toolchain(project, program):
    """Put one of this machine's on the project's PATH."""
    if not (found := shutil.which(program)):
        pytest.skip(f"needs {program}")
    for folder in (Path(found).parent, "/usr/bin"):
        project.env["PATH"] += f":{folder}"
    if (rustup := Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))).is_dir():
        (project.home / ".rustup").symlink_to(rustup)
