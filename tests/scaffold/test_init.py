import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from graphbench import load_round
from graphbench.cli import main
from graphbench.scaffold.study import WORKFLOW
from graphbench.store.rounds import read_round

from support.code_projects import PYTHON, RUST, write_project

ROUND = "benchmarks/graph/v1"


def init(folder, *flags):
    return CliRunner().invoke(main, ["init", str(folder), *flags])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def example(folder):
    task = read_yaml(folder / ROUND / "tasks/locate-example.yaml")
    return task["query"]["symbol"], task["oracle"]["structured"]["ground_truth"]["answer"]


def test_it_lists_what_it_wrote_and_gives_the_next_step(tmp_path):
    folder = tmp_path / "my study"
    result = init(folder, "--demo")
    assert result.exit_code == 0
    assert sorted(result.stdout.splitlines()) == sorted(map(str, contents(folder)))
    assert f"cd '{folder}'\n  graphbench sweep" in result.stderr


def test_the_example_task_asks_about_the_repository_s_own_code(tmp_path):
    init(write_project(tmp_path, PYTHON))
    assert example(tmp_path) == ("reload", ["src/app/disk.py"])
    assert "commit" not in read_yaml(tmp_path / ROUND / "round.yaml")["corpus"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_in_a_git_repository_the_round_pins_the_commit_and_the_example_is_in_it(tmp_path):
    write_project(tmp_path, RUST)
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    init(write_project(tmp_path, {"a.py": "def uncommitted(): pass"}))
    assert read_yaml(tmp_path / ROUND / "round.yaml")["corpus"]["commit"] == git(
        tmp_path, "rev-parse", "HEAD"
    )
    assert example(tmp_path) == ("Event", ["core-lib/src/event.rs"])


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_ignores_the_built_site_and_nothing_else(tmp_path):
    git(tmp_path, "init")
    init(tmp_path, "--demo")
    write_project(tmp_path, {"site/index.html": ""})
    assert git(tmp_path, "ls-files", "--others", "--ignored", "--exclude-standard") == "site/index.html"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_repository_in_another_language_gets_no_task_that_would_stop_its_sweep(tmp_path):
    write_project(tmp_path, {"main.go": "package main"})
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    assert "graphbench tasks mine" in init(tmp_path).stderr
    assert not list((tmp_path / ROUND).glob("tasks/*"))
    assert "locate-example" not in (tmp_path / ROUND / "METHOD.md").read_text()


def test_without_code_to_ask_about_it_says_so(tmp_path):
    assert "edit or delete benchmarks/graph/v1/tasks/locate-example.yaml" in init(tmp_path).stderr


@pytest.mark.parametrize("flags", [(), ("--demo",)])
def test_a_second_init_changes_nothing(tmp_path, flags):
    init(tmp_path, *flags)
    before = contents(tmp_path)
    result = init(tmp_path, *flags)
    assert (result.exit_code, result.stdout) == (0, "")
    assert contents(tmp_path) == before


def test_an_existing_site_study_and_publisher_are_left_alone(tmp_path):
    mine = {
        "mkdocs.yaml": "site_name: Mine",
        "benchmarks/graph/v1/METHOD.md": "# Mine",
        ".github/workflows/docs.yml": "run: mkdocs gh-deploy",
    }
    before = contents(write_project(tmp_path, mine))
    notes = init(tmp_path).stderr
    assert contents(tmp_path) == before
    assert all(word in notes for word in ("mkdocs.yaml", "`plugins:`", "graphbench new", "docs.yml"))


def test_existing_docs_are_not_published(tmp_path):
    init(write_project(tmp_path, {"docs/private.md": "# Notes"}))
    assert "docs_dir: benchmark-docs\n" in (tmp_path / "mkdocs.yml").read_text()
    assert [path.name for path in (tmp_path / "docs").iterdir()] == ["private.md"]


def test_a_dangling_symlink_is_kept_too(tmp_path):
    (tmp_path / "mkdocs.yml").symlink_to("elsewhere.yml")
    init(tmp_path)
    assert os.readlink(tmp_path / "mkdocs.yml") == "elsewhere.yml"
    assert not (tmp_path / "elsewhere.yml").exists()


@pytest.mark.parametrize("obstacle", ["benchmarks", "sample-project/mine.py"])
def test_an_obstacle_is_refused_before_anything_is_written(tmp_path, obstacle):
    before = contents(write_project(tmp_path, {obstacle: "mine"}))
    result = init(tmp_path, "--demo")
    assert result.exit_code == 2 and obstacle.split("/")[0] in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://me:secret@example.com/a/b", "vcs_info": {"commit_id": "c0"}},
            "git+https://example.com/a/b@c0",
        ),
        (
            {"url": "ssh://git@example.com:22/a/b.git", "vcs_info": {"commit_id": "c0"}},
            "git+https://example.com/a/b.git@c0",
        ),
        ({"url": "https://example.com/b.whl?token=secret"}, "https://example.com/b.whl"),
    ],
)
def test_the_workflow_installs_from_where_this_copy_came(tmp_path, monkeypatch, origin, source):
    installed = write_project(
        tmp_path / "site", {"mkdocs_graphbench-1.dist-info/direct_url.json": json.dumps(origin)}
    )
    monkeypatch.syspath_prepend(installed)
    init(tmp_path / "study")
    steps = read_yaml(tmp_path / "study" / WORKFLOW)["jobs"]["build"]["steps"]
    assert [step["env"] for step in steps if step.get("name") == "Install"] == [{"GRAPHBENCH_SOURCE": source}]
    assert not list(tmp_path.rglob("*.whl"))


def test_a_copy_from_a_local_folder_goes_with_the_workflow_as_a_wheel_that_installs(tmp_path):
    init(study := tmp_path / "study")
    steps = read_yaml(study / WORKFLOW)["jobs"]["build"]["steps"]
    source = next(step["env"]["GRAPHBENCH_SOURCE"] for step in steps if step.get("name") == "Install")
    pip = [
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
        tmp_path / "there",
        source,
    ]
    subprocess.run([sys.executable, "-m", *pip], cwd=study, check=True, capture_output=True)
    code = "import graphbench.cli as cli; print(cli.__file__); cli.main(['init', 'again', '--demo'])"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path / "there", check=True, capture_output=True
    )
    assert done.stdout.startswith(bytes(tmp_path / "there")) and (tmp_path / "there/bin/graphbench").exists()


def test_the_workflow_of_an_existing_site_installs_its_plugins_before_it_builds(tmp_path):
    init(write_project(tmp_path, {"mkdocs.yml": "plugins: [minify]", "docs/requirements.txt": "mkdocs"}))
    commands = "\n".join(
        step.get("run", "") for step in read_yaml(tmp_path / WORKFLOW)["jobs"]["build"]["steps"]
    )
    assert re.search(
        r"-r docs/requirements.txt\nmkdocs get-deps .*\npip install -r (?s:.*)mkdocs build", commands
    )


def test_our_own_workflow_is_the_scaffolded_one_but_for_the_install(tmp_path, checkout):
    def jobs(path):
        found = read_yaml(path)["jobs"]
        found["build"]["steps"] = [step for step in found["build"]["steps"] if step.get("name") != "Install"]
        return found

    init(tmp_path)
    assert jobs(checkout / ".github/workflows/site.yml") == jobs(tmp_path / WORKFLOW)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflows_pass_actionlint(tmp_path, checkout):
    init(tmp_path)
    workflows = [tmp_path / WORKFLOW, *(checkout / ".github/workflows").iterdir()]
    linted = subprocess.run(["actionlint", *workflows], capture_output=True, text=True, check=False)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_sample_project_passes_its_own_tests(tmp_path):
    init(tmp_path, "--demo")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"]
    tested = subprocess.run(
        command, cwd=tmp_path / "sample-project", capture_output=True, text=True, check=False
    )
    assert "3 passed" in tested.stdout


def test_it_says_what_becomes_of_an_existing_benchmarks_folder_and_gitignore(tmp_path):
    assert "now the study" not in init(tmp_path / "empty").stderr
    write_project(tmp_path, {"benchmarks/notes.md": "Internal.", ".gitignore": "*.pyc\n"})
    said = init(tmp_path).stderr
    assert "Your benchmarks/ is now the study" in said
    assert "Add /site/ to .gitignore" in said


@pytest.mark.parametrize("flags", [(), ("--provider", "claude")])
def test_a_benchmark_of_another_name_says_nothing_of_graphs(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(write_project(tmp_path, PYTHON))
    said = init(".", "--benchmark", "my-skill", *flags).output + CliRunner().invoke(main, ["new"]).output
    texts = {path: data for path, data in contents(Path()).items() if not str(path).endswith(".whl")}
    written = "".join(f"{path} {data.decode()}" for path, data in texts.items())
    assert re.findall(r"(?i).*graph(?!bench).*", said + written) == []
    for name in ("v1", "v2"):
        stored = read_round(tmp_path / "benchmarks/my-skill" / name)
        assert (stored.problems, stored.plan.arms, stored.config.servers) == ((), ("plain", "guided"), {})


def test_real_agents_get_arms_that_can_all_edit_and_run_tests(tmp_path):
    said = init(tmp_path, "--provider", "claude=a: b", "--provider", "codex").stderr
    stored = read_round(tmp_path / ROUND)
    assert {name: one.model for name, one in stored.config.providers.items()} == {
        "claude": "a: b",
        "codex": None,
    }
    assert [(arm.has_files, arm.has_shell) for arm in stored.plan.given.values()] == [(True, True)] * 2
    assert load_round(stored.path).verdict()["verdict"] == "undetermined"
    assert "graphbench sweep --dry-run" in said


def test_a_second_benchmark_is_named_in_the_next_steps(tmp_path):
    init(tmp_path)
    assert "graphbench sweep other/v1 " in init(tmp_path, "--benchmark", "other").stderr


@pytest.mark.parametrize(
    "flags", [*(("--benchmark", name) for name in ("", "../up", "_mine", "v1", "a b")), ("--provider", "gpt")]
)
def test_a_name_that_cannot_be_used_is_refused(tmp_path, flags):
    assert (init(tmp_path, *flags).exit_code, contents(tmp_path)) == (2, {})
