"""The package works outside the checkout, installed from a wheel and from a git address."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.checkouts import plain_environment


def run(*command, cwd):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=plain_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, checkout, tmp_path_factory):
    """The `bin` of a new environment. It borrows the dependencies from this one, so nothing is downloaded."""
    root = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", root / "dist", checkout, cwd=root)
        (source,) = root.glob("dist/*.whl")
    elif (checkout / ".git").exists():
        source = f"git+{checkout.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    venv.create(root / "env", symlinks=True)
    (packages,) = root.glob("env/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = root / "env/bin/python"
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run(python, "-m", "pip", "install", *options, source, cwd=root)
    assert Path(run(python, "-c", "import graphbench; print(graphbench.__file__)", cwd=root)).is_relative_to(
        root
    )
    return python.parent


def test_the_demo(installed, tmp_path):
    graphbench = installed / "graphbench"
    run(graphbench, "init", ".", "--demo", cwd=tmp_path)
    run(
        graphbench,
        "sweep",
        "--tasks",
        "locate-tax-rate",
        "--n",
        "1",
        "--jobs",
        "2",
        "--no-probe",
        cwd=tmp_path,
    )
    rows = json.loads(run(graphbench, "aggregate", "--table", "accuracy", "--format", "json", cwd=tmp_path))
    assert [row["passes"] for row in rows] == [1, 1, 1]
    run(installed / "python", "-m", "mkdocs", "build", "--strict", cwd=tmp_path)
    assert (tmp_path / "site/benchmarks/graph/v1/runs/scripted/hybrid/locate-tax-rate/1.html").exists()


def test_the_orbit_site(installed, orbit, tmp_path):
    run(installed / "graphbench", "build", orbit / "benchmarks", "--out", "site", cwd=tmp_path)
    assert len(list(tmp_path.glob("site/benchmarks/graph/*/runs/*/*/*/*.html"))) == 450
