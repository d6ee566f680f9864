"""A corpus by URL, with its history, and with Git LFS files."""

import hashlib

import pytest

from support.coding import CodingProject

SHOWS = "git log --all --format=%H; git status --short; git cat-file --batch-all-objects --batch"


@pytest.fixture
def project(tmp_path):
    return CodingProject(tmp_path)


def seen(project, **corpus):
    """What git shows an agent."""
    project.task(cmd={"shell": f"({SHOWS}) | grep -a ."}, corpus=corpus)
    project.agents(commits="echo x > new.txt")
    project.sweep()
    assert project.diff("commits").count(b"diff --git") == 1
    return project.record()["grader_output"]


def test_history_ends_at_the_commit_and_keeps_its_ids(project):
    project.git("rm", "-rq", "--cached", "benchmarks")
    project.git("checkout", "-q", "--orphan", "clean")
    project.git("commit", "-qm", "First")
    first = project.git("rev-parse", "HEAD")
    project.write("src/later.sh", "THE_FUTURE")
    project.git("add", "src")
    project.git("commit", "-qm", "Later")
    shown = seen(project, commit=first, history=True)
    assert shown.startswith(f"{first}\n?? new.txt\n") and "THE_FUTURE" not in shown


def test_history_holds_nothing_that_is_hidden(project):
    project.write("src/secret.txt", "ANSWER")
    commit = project.commit()
    shown = seen(project, path="../../../../src", commit=commit, history=True, exclude=["secret.*"])
    assert "$1 - $2" in shown and "ANSWER" not in shown and "oracle" not in shown and "2 + 3" not in shown
    assert " D " not in shown


def test_a_url_is_cloned_once_and_can_be_mined(project):
    project.git("clone", "-q", "--bare", ".", str(remote := project.folder / "remote.git"))
    (project.round.path / "tasks/fix.yaml").unlink()
    project.agents({"corpus": {"path": remote.as_uri()}}, idle=":")
    project.call("tasks", "mine", "--test", "sh {files}")
    remote.rename(project.folder / "gone.git")
    project.sweep()
    assert project.record()["corpus_commit"] == project.before
    assert "cannot be fetched" in project.call("tasks", "mine", "--test", "sh {files}", exits=1).stderr


def test_an_lfs_pointer_gives_its_file_or_a_refusal(project):
    oid = hashlib.sha256(b"1,2\n").hexdigest()
    project.write(".gitattributes", "*.csv filter=lfs\n")
    project.write("rates.csv", f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n")
    project.task(cmd={"shell": "cat rates.csv"}, corpus={"commit": project.commit()})
    project.agents({"corpus": {"path": "../../..", "commit": project.before}}, idle=":")
    assert "only a Git LFS pointer for rates.csv" in project.sweep(exits=1).stderr
    project.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", "1,2\n")
    project.sweep()
    assert project.record()["grader_output"] == "1,2"
