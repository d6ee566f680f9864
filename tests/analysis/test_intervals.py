import math

import numpy as np
import pytest
from scipy import stats

from graphbench.analysis.effects import Effect
from graphbench.analysis.intervals import (
    Estimate,
    difference_interval,
    mean_interval,
    ratio_interval,
    tasks_needed,
    wilson,
)
from graphbench.report.effects import planning_sentence, token_conclusion


@pytest.mark.parametrize(("passes", "runs"), [(0, 1), (1, 1), (0, 30), (23, 30), (30, 30), (499, 1000)])
def test_wilson_equals_scipy(passes, runs):
    expected, ours = stats.binomtest(passes, runs).proportion_ci(method="wilson"), wilson(passes, runs)
    assert (ours.low, ours.high) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("tasks", [2, 3, 10, 100])
def test_paired_intervals_equal_scipy(tasks):
    arm, base = np.random.default_rng(tasks).lognormal(size=(2, tasks))
    expected = stats.ttest_rel(np.log(arm), np.log(base)).confidence_interval()
    ours = ratio_interval(list(arm / base))
    assert (ours.value, ours.low, ours.high) == pytest.approx((stats.gmean(arm / base), *np.exp(expected)))
    plain = mean_interval(list(arm - base))
    assert (plain.low, plain.high) == pytest.approx(tuple(stats.ttest_rel(arm, base).confidence_interval()))


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_wilson_covers_the_true_rate(rate):
    draws = np.random.default_rng(1).binomial(30, rate, size=3000)
    assert 0.94 <= np.mean([not wilson(int(passes), 30).excludes(rate) for passes in draws]) <= 0.985


def test_the_token_interval_covers_the_true_ratio():
    random, covered = np.random.default_rng(2), []
    for _ in range(2000):
        size = random.lognormal(8, 1, size=(10, 1))
        effect = 1.5 * random.lognormal(0, 0.8, size=(10, 1))
        base, arm = (
            np.median(size * k * random.lognormal(0, 0.4, size=(10, 3)), axis=1) for k in (1, effect)
        )
        covered.append(not ratio_interval(list(arm / base)).excludes(1.5))
    assert 0.935 <= np.mean(covered) <= 0.965


def test_the_pass_rate_interval_covers_the_true_difference():
    random, covered = np.random.default_rng(3), []
    for _ in range(2000):
        rates = random.uniform(0.3, 0.8, size=10)
        differences = (random.binomial(3, rates + 0.1) - random.binomial(3, rates)) / 3
        covered.append(not difference_interval(list(differences)).excludes(0.1))
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(("effect", "tasks"), [(0.2, 199), (0.5, 34), (0.8, 15), (1, 10), (50, 2)])
def test_tasks_needed_equals_the_textbook_sizes_of_a_paired_t_test(effect, tasks):
    assert tasks_needed(Estimate(0, None, None, 2, 1.0), effect) == tasks


def test_that_many_tasks_detect_the_effect_four_times_in_five():
    tasks = tasks_needed(Estimate(0, None, None, 2, 0.6), math.log(1.3))
    samples = np.random.default_rng(4).lognormal(math.log(1.3), 0.6, size=(1000, tasks))
    assert 0.77 <= np.mean([ratio_interval(list(sample)).excludes(1) for sample in samples]) <= 0.85


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([0.5, 3.0, 2.0], "inconclusive"),
        ([9.0], "inconclusive: one task"),
        ([2.0, 2.0], "inconclusive: every task gave the same"),
        ([2.0, 2.1, 2.2], "more tokens"),
        ([0.5, 0.51, 0.52], "fewer tokens"),
        ([], "unknown"),
    ],
)
def test_wording(ratios, words):
    effect = Effect("p", "arm", "base", (), ratio_interval(ratios), None)
    assert token_conclusion(effect).startswith(words)
    assert ("a round needs" in planning_sentence(effect)) == (len(set(ratios)) > 1)
    assert effect.is_conclusive("token_ratio") == words.endswith("tokens")
