"""The demo from `init` to a published site, by the real commands, in a folder without git."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from graphbench.scaffold.study import WORKFLOW

from support.code_projects import RUST, write_project
from support.sites import BuiltPage, files_of

ROUND = "benchmarks/graph/v1"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run(folder, command, **variables):
    environment = os.environ | {"PATH": PATH} | variables
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def next_sweep(init):
    return next(line for line in init.stderr.splitlines() if line.startswith("  graphbench sweep"))


def outcomes(folder):
    records = (folder / ROUND / "runs").glob("scripted/*/*/[0-9].json")
    return [json.loads(path.read_text())["verdict"] for path in records]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run(folder, next_sweep(run(folder, "graphbench init . --demo")))
    return folder


def test_every_arm_agrees_with_the_expected_answers_and_no_gain_is_shown(demo):
    assert outcomes(demo) == ["pass"] * (3 * 5 * 2)
    verdict = json.loads(run(demo, "graphbench verdict --format json").stdout)
    statuses = {name: criterion["status"] for name, criterion in verdict["criteria"].items()}
    assert (verdict["verdict"], set(statuses.values())) == ("not shown", {"unmet"})
    assert list(statuses) == ["better", "no-worse", "cheaper"]


@pytest.mark.skipif(not shutil.which("lychee", path=PATH), reason="needs lychee")
def test_the_workflow_s_own_commands_check_and_build_the_demo(demo, tmp_path):
    github = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "SITE_URL": "https://owner.example.com/study",
        "REPO_URL": "https://example.com/owner/study",
        "EDIT_URI": "edit/main/docs/",
    }
    for step in yaml.safe_load((demo / WORKFLOW).read_text())["jobs"]["build"]["steps"]:
        if "run" in step and step["name"] != "Install":
            run(demo, step["run"], **github)
    assert run(demo, "graphbench report", **github).stdout in (tmp_path / "summary.md").read_text()
    method = (tmp_path / "site" / ROUND / "METHOD/index.html").read_text()
    assert f"https://example.com/owner/study/edit/main/{ROUND}/METHOD.md" in method


def test_the_commands_on_a_round_s_page_check_it_and_run_it_again(demo, tmp_path):
    copy = shutil.copytree(demo, tmp_path / "copy")
    run(copy, "graphbench build --out site")
    page, stored = BuiltPage(copy / "site", f"{ROUND}/"), files_of(copy / "benchmarks")
    check, (plan, again) = ("".join(block.itertext()).splitlines() for block in page.all("details/pre"))
    assert "**Verdict: " in run(copy, " && ".join(check)).stdout
    assert "30 runs to do" in run(copy, plan).stdout
    repeated = run(copy, f"{again} --tasks deps-money", TMPDIR=str(tmp_path)).stdout
    assert repeated.count("the same outcome and tokens") == 6 and files_of(copy / "benchmarks") == stored


def test_the_demo_s_own_text_stays_true_when_its_agent_is_replaced(demo):
    assert not [
        path for path in (demo / "benchmarks").rglob("*.md") if re.search("scripted|policy", path.read_text())
    ]


def test_the_demo_can_be_frozen(demo, tmp_path):
    copy = shutil.copytree(demo, tmp_path / "copy")
    run(copy, "graphbench refresh && graphbench freeze")
    assert (copy / ROUND / "freeze.json").is_file()


def test_a_new_study_builds_before_its_first_run_and_its_example_passes(tmp_path):
    repository = write_project(tmp_path / "repository", RUST)
    run(repository, f"graphbench init . && mkdocs build --strict -d {shlex.quote(str(tmp_path / 'site'))}")
    run(repository, "graphbench sweep --n 1 --no-probe")
    assert outcomes(repository) == ["pass"] * 3


def test_a_benchmark_of_another_name_sweeps_for_free_and_never_shows_the_word_graph(tmp_path):
    repository = write_project(tmp_path / "repository", RUST)
    sweep = next_sweep(run(repository, "graphbench init . --benchmark mine")).partition("#")[0]
    said = run(repository, f"{sweep} --n 1 && graphbench refresh && graphbench aggregate && graphbench check")
    assert "2 pass" in said.stdout + said.stderr
    written = (repository / "benchmarks/mine/v1/RESULTS.md").read_text()
    assert re.findall(r"(?i).*graph(?!bench).*", said.stdout + said.stderr + written) == []
