"""This checkout's scripts and make targets, laid over a small project."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = "benchmarks/graph/scripts"
ONE = ["GRAPH_PROVIDER=mine", "GRAPH_ARM=hybrid", "GRAPH_TASK=t1", "GRAPH_SEED=2"]
# -o keeps make from installing: the project borrows the environment that runs the tests.
MAKE = ["make", f"VENV={Path(sys.executable).parents[1]}", "MAKE=make -o setup", "-o", "setup"]
ALL = {f"mine/{arm}/t1/{seed}" for arm in ("no-graph", "graph-only", "hybrid") for seed in (1, 2)}


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        (
            [sys.executable, f"{SCRIPTS}/run.py", "--arm", "hybrid", "--task", "t1", "--seed", "2"],
            {"mine/hybrid/t1/2"},
        ),
        (
            [sys.executable, f"{SCRIPTS}/run.py", "hybrid", "t1", "2", "--provider", "mine"],
            {"mine/hybrid/t1/2"},
        ),
        ([sys.executable, f"{SCRIPTS}/sweep.py", "--provider", "mine", "--n", "2"], ALL),
        ([*MAKE, "graph-run", *ONE], {"mine/hybrid/t1/2"}),
        ([*MAKE, "-C", "benchmarks", "graph-run", *ONE], {"mine/hybrid/t1/2"}),
        ([*MAKE, "graph-sweep", "GRAPH_N=2"], ALL),
        ([*MAKE, "-C", "benchmarks", "graph-sweep", "GRAPH_PROVIDER=mine", "GRAPH_N=2"], ALL),
    ],
)
def test_it_runs_the_round_that_graph_version_names(project, checkout, command, runs):
    shutil.copytree(checkout / SCRIPTS, project.root / SCRIPTS)
    for name in ("Makefile", "benchmarks/Makefile"):
        shutil.copy(checkout / name, project.root / name)
    project.write("benchmarks/graph/v2/README.md", "# The newest round\n")
    env = project.env | {"GRAPH_VERSION": "v1"}
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert set(project.records()) == runs
