"""How often each 95% interval covers the true value, in seeded simulation. It prints the manual's table.

Usage: python tests/support/simulation.py
"""

import itertools

import numpy as np

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.intervals import rate_interval

RATES = (0.5, 0.7, 0.8, 0.9, 0.98)
# A task's own pass rate is drawn from a beta distribution. The correlation between its seeds is then:
CORRELATIONS = (0.1, 0.5)


def task_rates(random, rate, correlation, shape):
    size = 1 / correlation - 1
    return random.beta(rate * size, (1 - rate) * size, shape)


def estimates(name, own, other, seeds):
    """One for each simulated round, from each task's value in the two arms."""
    measure = MEASURES[name]
    for sides in zip(own.tolist(), other.tolist(), strict=True):
        yield measure.estimate(measure.tasks(*sides, seeds))


def judged(found, truth):
    """The share that cover the truth, and their mean width."""
    low, high = np.array([(one.low, one.high) for one in found]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def rates(tasks, seeds, rounds):
    random = np.random.default_rng([1, tasks, seeds])
    for rate, correlation in itertools.product(RATES, CORRELATIONS):
        passes = random.binomial(seeds, task_rates(random, rate, correlation, (rounds, tasks))).tolist()
        yield judged((rate_interval([(count, seeds) for count in row]) for row in passes), rate)


def differences(tasks, seeds, rounds):
    """The better arm either fixes a share of each task's failures, or finds other tasks hard."""
    random = np.random.default_rng([2, tasks, seeds])
    pairs = ((0.5, 0.5), (0.98, 0.98), (0.5, 0.7), (0.7, 0.9), (0.9, 0.98), (0.5, 0.98))
    for (base, own), correlation, is_related in itertools.product(pairs, CORRELATIONS, (True, False)):
        before, after = (task_rates(random, rate, correlation, (rounds, tasks)) for rate in (base, own))
        after = 1 - (1 - before) * (1 - own) / (1 - base) if is_related else after
        passed = random.binomial(seeds, [after, before]) / seeds
        yield judged(estimates("pass_rate_difference", *passed, seeds), own - base)


def ratios(tasks, seeds, rounds):
    """Log-normal costs. The true ratio is 1.5, and it differs from task to task."""
    random = np.random.default_rng([3, tasks, seeds])
    for between_tasks in (0.1, 0.8):
        factor = 1.5 * random.lognormal(0, between_tasks, (rounds, tasks))
        base, own = np.median(random.lognormal(0, 0.4, (2, rounds, tasks, seeds)), axis=3)
        yield judged(estimates("cost_ratio", factor * own, base, seeds), 1.5)


def main():
    print("| Tasks | Seeds | Rate | Its width | Difference | Its width | Ratio |\n" + "|--:" * 7 + "|")
    for tasks, seeds in itertools.product((5, 10, 50), (1, 5)):
        cells = []
        for simulate in (rates, differences, ratios):
            coverage, width = np.array(list(simulate(tasks, seeds, 4000))).T
            cells += [f"{coverage.min():.1%}", f"{width.mean() * 100:.0f}"]
        print(f"| {tasks} | {seeds} | {' | '.join(cells[:-1])} |", flush=True)


if __name__ == "__main__":
    main()
