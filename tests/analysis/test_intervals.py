import itertools
import math

import numpy as np
import pytest
from scipy import stats

from graphbench.analysis.measuring.cell_values import typical_median
from graphbench.analysis.measuring.effects import MEASURES, Tasks
from graphbench.analysis.measuring.intervals import (
    Sample,
    difference_interval,
    mean_interval,
    rate_interval,
    ratio_interval,
)
from graphbench.analysis.measuring.quantiles import beta_below, t_above
from graphbench.analysis.round import RoundAnalysis
from graphbench.store.rounds import read_round

from support import simulation
from support.studies import RoundFiles


def of_ratios(ratios):
    return ratio_interval(Sample.of(np.log(ratios).tolist()))


def ends(estimate):
    return estimate.low, estimate.high


def tasks_needed(measure, spread, size):
    like = MEASURES[measure].tasks([1, 1], [1, 1])
    return MEASURES[measure].tasks_needed(like._replace(change=Sample(2, 0, spread**2)), size)


@pytest.mark.parametrize("tail", [0.2, 0.025, 1e-4, 1e-8])
def test_quantiles_equal_scipy(tail):
    for degrees in (1, 1.3, 2, 9, 200, 10**5, 10**7):
        assert t_above(tail, degrees) == pytest.approx(stats.t.isf(tail, degrees), rel=1e-7)
    for a, b in itertools.product((0.01, 0.5, 1, 7.3, 1000, 10**5), (1, 2.5, 400, 10**5)):
        assert beta_below(tail, a, b) == pytest.approx(stats.beta.ppf(tail, a, b), rel=1e-7)


@pytest.mark.parametrize(("passes", "runs"), [(0, 1), (1, 1), (0, 30), (23, 30), (30, 30), (499, 1000)])
def test_with_one_seed_or_one_task_a_rate_has_the_exact_binomial_interval(passes, runs):
    expected = pytest.approx(tuple(stats.binomtest(passes, runs).proportion_ci(method="exact")), abs=1e-9)
    assert ends(rate_interval([(task < passes, 1) for task in range(runs)])) == expected
    assert ends(rate_interval([(passes, runs)])) == expected


@pytest.mark.parametrize("passing", [0, 7, 10])
def test_seeds_that_only_repeat_their_task_do_not_narrow_a_rate(passing):
    once, often = ([((task < passing) * seeds, seeds) for task in range(10)] for seeds in (1, 20))
    assert ends(rate_interval(often)) == pytest.approx(ends(rate_interval(once)))


def test_a_rate_worked_on_paper():
    # Variance 0.0024, so the 25 runs are worth all 25, times (t(24) / t(4))² = 0.55259.
    found = rate_interval([(4, 5), (3, 5), (4, 5), (3, 5), (4, 5)])
    size = 25 * 0.55259
    expected = (
        stats.beta.ppf(0.025, 0.72 * size, 0.28 * size + 1),
        stats.beta.ppf(0.975, 0.72 * size + 1, 0.28 * size),
    )
    assert (found.value, *ends(found)) == pytest.approx((0.72, *expected), abs=1e-5)


@pytest.mark.parametrize("tasks", [2, 3, 10, 100])
def test_paired_intervals_equal_scipy(tasks):
    arm, base = np.random.default_rng(tasks).lognormal(size=(2, tasks))
    expected = stats.ttest_rel(np.log(arm), np.log(base)).confidence_interval()
    ours = of_ratios(arm / base)
    assert (ours.value, *ends(ours)) == pytest.approx((stats.gmean(arm / base), *np.exp(expected)))
    plain = mean_interval(Sample.of(list(arm - base)))
    assert ends(plain) == pytest.approx(tuple(stats.ttest_rel(arm, base).confidence_interval()))


def test_five_tasks_that_all_pass_in_both_arms_prove_little():
    assert ends(difference_interval(Sample.of([0] * 5))) == pytest.approx((-0.4277, 0.4277), abs=1e-4)


@pytest.mark.parametrize("tasks", [5, 10, 50])
@pytest.mark.parametrize("agreement", [0, 0.7, 0.99])
def test_with_one_seed_the_difference_covers_93_percent_by_exact_calculation(tasks, agreement):
    counts = np.array(
        [(won, lost, tasks - won - lost) for won in range(tasks + 1) for lost in range(tasks + 1 - won)]
    )
    low, high = np.array(
        [ends(difference_interval(Sample.of(np.repeat([1, -1, 0], row).tolist()))) for row in counts]
    ).T
    for base in np.arange(0.5, 0.99, 0.04):
        for own in np.arange(base, 0.99, 0.04):
            lost = base * (1 - own) * (1 - agreement)
            won = own - base + lost
            chances = stats.multinomial.pmf(counts, tasks, [won, lost, 1 - won - lost])
            assert chances[(low <= own - base) & (own - base <= high)].sum() >= 0.93


@pytest.mark.parametrize("simulate", [simulation.rates, simulation.differences, simulation.ratios])
@pytest.mark.parametrize(("tasks", "seeds"), [(5, 5), (10, 3)])
def test_intervals_cover_the_truth_in_simulation(simulate, tasks, seeds):
    """A quick sample of the manual's table, so single scenarios get room for chance."""
    coverage, width = np.array(list(simulate(tasks, seeds, 400))).T
    assert coverage.min() >= 0.92
    assert coverage.mean() >= 0.935
    assert width.mean() < np.mean([width for _, width in simulate(tasks, 1, 100)])


def test_seeds_narrow_a_difference_only_as_far_as_they_disagree():
    def width(rates, seeds):
        measure = MEASURES["pass_rate_difference"]
        found = measure.estimate(Tasks.of([measure.on_task(rate, rate, seeds) for rate in rates]))
        return found.high - found.low

    assert width([1] * 10, 5) == width([1] * 10, 1) == width([0, 1] * 5, 5)
    assert width([0.6, 0.8] * 5, 5) < 0.7 * width([1] * 10, 5)


def test_taking_a_value_out_of_a_sample_equals_leaving_it_out():
    values = [0.3, -1.2, 5.0, 0.3]
    for index, value in enumerate(values):
        rest, expected = Sample.of(values).without(value), Sample.of(values[:index] + values[index + 1 :])
        assert (rest.n, rest.mean, rest.squares) == pytest.approx((3, expected.mean, expected.squares))
    assert Sample.of([0, 0, 1 / 3]).without(1 / 3) == Sample(2, 0, 0)


@pytest.mark.parametrize(("effect", "tasks"), [(0.2, 199), (0.5, 34), (0.8, 15), (1, 10), (50, 2)])
def test_tasks_needed_equals_the_textbook_sizes_of_a_paired_t_test(effect, tasks):
    assert tasks_needed("cost_ratio", 1.0, math.exp(effect)) == tasks


def test_that_many_tasks_detect_a_ratio_four_times_in_five():
    tasks = tasks_needed("cost_ratio", 0.6, 1.3)
    samples = np.random.default_rng(4).lognormal(math.log(1.3), 0.6, size=(1000, tasks))
    assert 0.77 <= np.mean([of_ratios(sample).excludes(1) for sample in samples]) <= 0.85


@pytest.mark.parametrize("spread", [0.1, 0.3])
def test_that_many_tasks_detect_ten_points_four_times_in_five(spread):
    tasks = tasks_needed("pass_rate_difference", spread, 0.1)
    samples = np.random.default_rng(5).normal(0.1, spread, size=(1000, tasks)).tolist()
    assert 0.77 <= np.mean([difference_interval(Sample.of(one)).excludes(0) for one in samples]) <= 0.86


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_a_typical_median_is_that_of_every_subset(size):
    values = [0, 0, 1.0, 2.5, 2.5, 40]
    medians = [median for one in itertools.combinations(values, size) if (median := np.median(one))]
    assert typical_median(np.array(values), size) == pytest.approx(stats.gmean(medians))


def test_equal_arms_with_one_run_against_five_show_no_difference(tmp_path):
    files, costs = RoundFiles(tmp_path), (1, 1, 1, 1, 32)
    files.config(baseline="five")
    for task in range(5):
        files.run(arm="one", task=f"t{task}", total_cost_usd=costs[task], events=False)
        for seed, cost in enumerate(costs, start=1):
            files.run(arm="five", task=f"t{task}", seed=seed, total_cost_usd=cost, events=False)
    (effect,) = RoundAnalysis(read_round(files.path)).effects
    assert [effect.estimate(name).value for name in ("cost_ratio", "bill_ratio")] == pytest.approx([1, 1])


def scored(own, other):
    measure = MEASURES["score_difference"]
    return measure.estimate(
        Tasks.of([measure.on_task(*pair, 1, True) for pair in zip(own, other, strict=True)])
    )


def test_scores_that_all_gain_have_the_t_interval():
    own = [0.58, 0.62] * 5
    assert ends(scored(own, [0.5] * 10)) == pytest.approx(
        tuple(stats.ttest_rel(own, [0.5] * 10).confidence_interval())
    )


@pytest.mark.parametrize("tasks", [10, 30])
@pytest.mark.parametrize("chances", [(0.05, 0.65, 0.3), (0.3, 0.4, 0.3), (0, 0.85, 0.15), (0.1, 0.3, 0.6)])
def test_scores_with_ties_are_covered(tasks, chances):
    steps = np.array([-0.5, 0, 0.25])
    samples = np.random.default_rng(tasks).choice(steps + 0.5, (2000, tasks), p=chances).tolist()
    assert np.mean([not scored(one, [0.5] * tasks).excludes(steps @ chances) for one in samples]) >= 0.92
