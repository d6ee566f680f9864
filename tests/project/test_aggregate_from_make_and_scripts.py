"""The make targets and scripts that print a round's tables."""

import subprocess
import sys

import pytest

from support.checkouts import copy_of_checkout, plain_environment
from support.studies import RoundFiles

SCRIPT = "benchmarks/graph/scripts/aggregate.py"
SYSTEM_PYTHON = [sys._base_executable, "-S"]  # no site-packages, so no graphbench


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = copy_of_checkout(tmp_path_factory.mktemp("a project"), rounds=False)
    RoundFiles(root, "v3").fill(["older"])
    RoundFiles(root, "v10").fill(["newest"])
    return root


def run(command, folder, **variables):
    return subprocess.run(
        command, cwd=folder, env=plain_environment(**variables), capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("command", "provider"),
    [
        (["make", "graph-aggregate"], "newest"),
        (["make", "-C", "benchmarks", "graph-aggregate", "GRAPH_VERSION=v3"], "older"),
        ([*SYSTEM_PYTHON, SCRIPT], "newest"),
        (
            [
                *SYSTEM_PYTHON,
                SCRIPT,
                "--runs",
                "benchmarks/graph/v3/runs",
                "--tasks=benchmarks/graph/v3/tasks",
            ],
            "older",
        ),
    ],
)
def test_tables(project, command, provider):
    done = run(command, project)
    assert done.returncode == 0, done.stderr
    assert f"| {provider} | hybrid | locate | 4 | 100% |" in done.stdout


def test_a_script_finds_its_study_from_anywhere(project, tmp_path):
    assert "| older |" in run([*SYSTEM_PYTHON, project / SCRIPT], tmp_path, GRAPH_VERSION="v3").stdout


def test_a_script_says_what_to_do_before_the_set_up(tmp_path):
    root = copy_of_checkout(tmp_path, rounds=False)
    (root / ".venv/bin").unlink()
    done = run([*SYSTEM_PYTHON, SCRIPT], root)
    assert done.returncode == 1
    assert "Run `make setup`" in done.stderr
