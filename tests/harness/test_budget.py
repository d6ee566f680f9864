"""`budget_usd`: all that a round spends, over every command."""

import json
import shutil

import pytest

COSTS = {"result": {"cost_usd": 1.0}}


def test_resuming_spends_nothing_more_until_the_budget_is_raised(project):
    project.only_files(COSTS, seeds=6, budget_usd=2.5)
    first = project.sweep("--jobs", 4, exits=1)
    assert "$2.00 of the $2.50 budget" in first.stderr
    for command in (
        ["sweep"],
        ["run", "no-graph", "t1", "6" if "mine/no-graph/t1/6" not in project.records() else "7"],
    ):
        assert "spent $2.00 of its budget of $2.50" in project.call(*command, exits=1).stderr
    assert len(project.starts()) == 2
    project.only_files(COSTS, seeds=6, budget_usd=6)
    project.sweep()
    assert len(project.starts()) == 6


def test_a_failed_probe_and_a_retry_count(project):
    project.only_files(COSTS | {"calls": []}, seeds=5, budget_usd=4)
    assert "probe" in project.call("sweep", exits=1).stderr
    busy = {"result": {"cost_usd": 1.0, "is_error": True, "status": 429}}
    project.only_files(COSTS | {"on_start": {2: busy}}, seeds=5, budget_usd=4)
    assert "spent $4.00" in project.sweep(exits=1).stderr
    assert (len(project.starts()), len(project.records())) == (4, 2)


def test_runs_and_attempts_count_by_their_records_where_no_payment_was_noted(project):
    busy = {"result": {"cost_usd": 1.0, "is_error": True, "status": 429}}
    project.only_files(COSTS | {"on_start": {1: busy}}, seeds=2)
    project.sweep()
    shutil.rmtree(project.runs / "_spending")
    assert "The round has spent $3.00" in project.sweep("--dry-run").stdout


def test_a_run_that_was_cut_off_counts_as_a_mean_one(project):
    project.only_files(COSTS | {"on_start": {2: {"print": "\n", "crash": "lost"}}}, seeds=5, budget_usd=3)
    project.sweep(exits=1)
    assert len(project.starts()) == 3


def test_the_judge_counts_in_a_sweep_and_in_a_regrade(project):
    reply = json.dumps({"criteria": {"good": {"met": True, "reason": "Yes."}}})
    judge = project.agent({"result": {"text": reply, "cost_usd": 0.5}})
    project.round.task("t1", oracle={"rubric": {"criteria": {"good": "It is good."}}})
    project.only_files(COSTS, seeds=2, judge=judge, budget_usd=3.5)
    project.sweep()
    assert "spent $3.50 of its budget" in project.call("regrade", "--yes", exits=1).stderr
    assert len(project.starts()) == 5


@pytest.mark.parametrize("prices", [{}, {"m1": {"input": 10_000, "output": 10_000}}])
def test_a_budget_needs_costs_or_prices(project, prices):
    project.only_files(seeds=5, budget_usd=2, prices=prices)
    said = project.sweep(exits=1).stderr
    assert ("mine reports no cost" in said, len(project.starts())) == ((False, 2) if prices else (True, 1))


def test_a_resumed_ceiling_says_what_it_comes_to(project):
    project.only_files(COSTS, seeds=6)
    assert "`budget_usd` in round.yaml limits" in project.sweep("--budget-ceiling", 2, exits=1).stderr
    assert "allows $2.00 more, so $4.00 in all" in project.sweep("--budget-ceiling", 2, exits=1).stderr
