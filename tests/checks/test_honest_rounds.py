"""What people do to a round in good faith. None of it may look like tampering."""

import pytest

from graphbench.analysis.round import analyse_round
from graphbench.checks.registry import round_findings
from graphbench.checks.trust import trust_in

from support.checkouts import CHECKOUT
from support.findings import written_up
from support.kills import kill_and_resume
from support.repositories import commit, git
from support.studies import graphbench, writable_copy
from support.sweeps import Project

ABOUT_TAMPERING = {"runs-removed", "rerun", "record-mismatch", "duplicate-run", "seal-missing"}


def state(path):
    """The round's journal and seal, once it is known to have no error and no sign of tampering."""
    study, analysis = analyse_round(path)
    findings = round_findings(study, analysis)
    assert [one for one in findings if one.severity == "error" or one.code in ABOUT_TAMPERING] == []
    found = trust_in(analysis, findings)
    return found.journal, found.seal


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, tasks=("t1", "t2"))
    project.only_files(seeds=2)
    written_up(project.round)
    return project


def test_two_branches_sweeps_merge_and_the_sealed_round_is_cloned_with_crlf(project):
    start = commit(project.root)
    project.sweep("--tasks", "t1")
    first = commit(project.root)
    git(project.root, "switch", "-qc", "other", start)
    project.sweep("--tasks", "t2")
    commit(project.root)
    git(project.root, "merge", "-q", "--no-edit", first)
    assert (len(project.records()), state(project.round.path)) == (4, ("intact", "none"))

    project.call("exclude", "--run", "mine/no-graph/t1/2", "--reason", "The laptop slept.")
    project.call("freeze")
    commit(project.root)
    git(project.folder, "clone", "-q", "-c", "core.autocrlf=true", project.root, "clone")
    clone = project.folder / "clone/benchmarks/graph/v1"
    assert all(b"\r\n" in path.read_bytes() for path in clone.glob("runs/**/*.json*"))
    assert state(clone) == ("intact", "holds")


def test_errors_are_retried_and_more_seeds_are_tried_than_planned(project):
    project.only_files({"on_start": {"1": {"crash": "no"}, "3": {"crash": "no"}}}, seeds=2)
    project.sweep(exits=1)
    commit(project.root)
    project.sweep("--retry-errors")
    assert [record["verdict"] for record in project.records().values()] == ["pass"] * 4
    project.sweep("--n", 3)
    assert (len(project.records()), state(project.round.path)) == (6, ("intact", "none"))


def test_a_round_from_before_journals_is_resumed(tmp_path):
    study = writable_copy(CHECKOUT / "tests/released/study", tmp_path / "project")
    assert state(study / "benchmarks/graph/v1") == ("absent", "holds")
    assert state(study / "benchmarks/graph/v2") == ("absent", "none")
    arguments = ("sweep", "v2", "--no-probe", "--arms", "no-graph")
    assert graphbench(*arguments, cwd=study).returncode == 0
    assert state(study / "benchmarks/graph/v2") == ("partial", "none")


def test_a_killed_sweep_leaves_no_finding_and_repeats_no_stored_run(tmp_path):
    assert len(list(kill_and_resume(tmp_path, times=3, seed=3))) == 3
