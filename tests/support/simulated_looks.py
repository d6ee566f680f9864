"""Made-up rounds whose truth is known, stopped and sized by the product's own code."""

import math
from dataclasses import replace

import numpy as np

from graphbench.analysis.deciding.criteria import Evaluator
from graphbench.analysis.deciding.verdict import rule_status
from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.planning.outlook import Outlook
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.looks import stages
from graphbench.store.rounds import read_round

from support.studies import RoundFiles

ARMS, SEEDS, RUN_NOISE = ("plain", "guided"), 3, 0.4


def rule_on(metric, **threshold):
    return {"criteria": {"it": {"metric": metric, "where": {"arm": ARMS[1]}, "require": [], **threshold}}}


CHEAPER = rule_on("cost_ratio_high", at_most=1)
BETTER = rule_on("pass_rate_difference_low", at_least="0.1%")


def draw(random, tasks, ratio=1.0, gain=0.0, varies=0.0, runaways=0.0):
    """Each run's cost and outcome, by arm, task and seed. `varies` is the ratio's spread between tasks."""
    shape = (len(ARMS), tasks, SEEDS)
    logs = random.normal(0, 0.2, (1, tasks, 1)) + random.normal(0, RUN_NOISE, shape)
    logs += (random.random(shape) < runaways) * (1 + random.exponential(0.4, shape))
    logs[1] += math.log(ratio) + random.normal(0, varies, (tasks, 1))
    # Pass rates differ by task, around 60%.
    rates = random.beta(1.8, 1.2, (1, tasks, 1)).repeat(2, axis=0)
    rates[1] += (1 - rates[1]) * gain / 0.4
    return np.exp(logs), random.random(shape) < rates


class Rounds:
    """One round on disk, whose records are filled anew for each draw."""

    def __init__(self, folder, tasks, rule=None):
        names, files = [f"t{number}" for number in range(tasks)], RoundFiles(folder)
        files.config(arms=dict.fromkeys(ARMS, "files"), baseline=ARMS[0], seeds=SEEDS, rule=rule)
        files.fill(arms=ARMS, tasks=names, seeds=SEEDS)
        self._stored, self.tasks = read_round(files.path), tasks
        assert not self._stored.problems

    def analysis(self, costs, passed):
        costs, passed, runs = costs.tolist(), passed.tolist(), []
        for run in self._stored.all_runs:
            arm, task, seed = ARMS.index(run.key.arm), int(run.key.task[1:]), run.key.seed - 1
            drawn = {
                "total_cost_usd": costs[arm][task][seed],
                "verdict": "pass" if passed[arm][task][seed] else "fail",
            }
            runs.append(replace(run, record=run.record.model_copy(update=drawn)))
        plan, rule, done = self._stored.plan, self._stored.config.rule, set()
        for stage in stages(plan.tasks, (rule and rule.looks) or 1):  # as a sweep goes
            done.update(stage)
            so_far = tuple(run for run in runs if run.key.task in done)
            analysis = RoundAnalysis(replace(self._stored, all_runs=so_far, fixed_plan=plan))
            if analysis.stop:
                break
        return analysis

    def outcomes(self, rounds, seed, **truth):
        """The share of rounds that meet the rule, and the mean share of the runs that they use."""
        random, rule, met, used = np.random.default_rng(seed), self._stored.config.rule, 0, 0
        for _ in range(rounds):
            analysis = self.analysis(*draw(random, self.tasks, **truth))
            if analysis.stop:
                met += analysis.stop.reason == "met"
            else:
                judge = Evaluator(analysis)
                met += (
                    rule_status(rule, {name: judge[one].status for name, one in rule.criteria.items()})
                    == "met"
                )
            used += len(analysis.stored.plan.tasks) / self.tasks
        return met / rounds, used / rounds

    def coverage(self, pilots, seed, **truth):
        """How often `plan`'s ranges hold the tasks needed for 10 points, and for a ratio of 1.3."""
        random, held = np.random.default_rng(seed), np.zeros(2)
        needed = true_tasks(random, **truth)
        for _ in range(pilots):
            outlook = Outlook(self.analysis(*draw(random, self.tasks, **truth)), 1.3, 0.1)
            ranges = outlook.tasks_needed(outlook.quality), outlook.tasks_needed(outlook.cost)
            held += [low <= tasks <= high for tasks, (low, high) in zip(needed, ranges, strict=True)]
        return tuple(held / pilots)


def true_tasks(random, **truth):
    """What so many tasks would ask for that their spread is known."""
    costs, passed = draw(random, 20_000, **truth)
    sides = {"pass_rate_difference": (passed.mean(2), 0.1), "cost_ratio": (np.median(costs, 2), 1.3)}
    return [
        MEASURES[name].tasks_needed(MEASURES[name].tasks(values[1].tolist(), values[0].tolist(), SEEDS), size)
        for name, (values, size) in sides.items()
    ]
