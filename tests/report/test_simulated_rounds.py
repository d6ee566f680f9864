"""A quick sample of `tests/perf/false_claims.py`, so the limits leave room for chance."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.round import RoundAnalysis
from graphbench.report.round_report import report_of
from graphbench.store.rounds import read_round

from support.simulated_rounds import AGENTS, ARMS, MIXED, Scenario, SimulatedRound, Simulator, draw
from support.studies import graphbench


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return Simulator(tmp_path_factory.mktemp("simulated"))


def test_equal_arms_seldom_give_a_claim_or_are_adopted(simulator):
    shares = simulator.shares(replace(MIXED, tasks=(5, 20)), 150, seed=1)
    assert max(shares["claim"], shares["adopt"]) <= 0.06
    assert min(shares[name] for name in MEASURES) >= 0.92


def test_errors_that_hide_every_failure_win_nothing(simulator):
    shares = simulator.shares(Scenario(tasks=(50,), hidden_fails=1), 50, seed=2)
    assert shares["pass_rate_difference"] >= 0.93
    assert max(shares["claim"], shares["adopt"]) <= 0.06


def test_a_real_saving_is_claimed_and_with_enough_tasks_adopted(simulator):
    assert simulator.shares(Scenario(tasks=(20,), ratio=0.7), 100, seed=3)["saving"] >= 0.87
    assert simulator.shares(Scenario(tasks=(200,), ratio=0.7), 10, seed=3)["adopt"] >= 0.8


def test_a_simulated_round_says_what_its_files_would(simulator):
    size, rows = draw(np.random.default_rng(4), Scenario(tasks=(10,), ratio=0.4, hidden_fails=0.3))
    files = simulator.files(size, "on-disk")
    for provider, arm, task, _, seed, outcome, _, _, cost, every, uncached, seconds in rows:
        tokens = {"tokens": round(uncached), "cache_read_tokens": round(every - uncached)} if cost > 0 else {}
        spent = {"total_cost_usd": cost, "wall_seconds": seconds} if cost > 0 else {}
        files.run(provider, arm, task, seed, verdict=outcome, events=False, **tokens, **spent)
    said, simulated = (
        json.loads(graphbench("report", files.path, "--format", "json").stdout),
        simulator.round(size, rows),
    )
    assert said["headline"] == report_of(simulated).headline
    assert (
        [tuple(claim.values())[:4] for claim in said["claims"]]
        == [one.key for one in report_of(simulated).claims.made]
        != []
    )
    assert RoundAnalysis(read_round(files.path)).verdict.status != "met" and not simulated.is_adopted


@settings(max_examples=20)
@given(
    st.integers(0, 10**6),
    st.permutations(ARMS[:4]),
    st.permutations(AGENTS),
    st.permutations(range(10)),
    st.randoms(),
)
def test_renaming_and_reordering_change_no_claim(simulator, seed, arms, agents, tasks, shuffler):
    scenario = replace(MIXED, arms=(4,), agents=(2,), tasks=(10,), ratio=0.3, runaways=0)
    size, rows = draw(np.random.default_rng(seed), scenario)
    names = dict(zip((*ARMS[:4], *AGENTS), (*arms, *agents), strict=True))
    names |= {f"t{old}": f"t{new}" for old, new in enumerate(tasks)}
    renamed = [(*map(names.get, row[:3]), *row[3:]) for row in rows]
    shuffler.shuffle(renamed)
    first = simulator.round(size, rows)
    config = first.stored.config.model_copy(update={"baseline": names[ARMS[0]]})
    before, after = report_of(first), report_of(SimulatedRound(replace(first.stored, config=config), renamed))
    assert [(*map(names.get, claim.key[:3]), claim.key[3], claim.better) for claim in before.claims.made] == [
        (*claim.key, claim.better) for claim in after.claims.made
    ]
    assert sorted(names.get(word, word) for word in _words(before)) == sorted(_words(after))


def _words(report):
    return report.headline.translate(dict.fromkeys(map(ord, "“”,;"))).split()
