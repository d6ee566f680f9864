"""Made-up rounds whose truth is known, put through the product's own report. Only the files are skipped."""

import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import yaml

from graphbench.analysis.deciding.criteria import Evaluator
from graphbench.analysis.deciding.verdict import rule_status
from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.round import RoundAnalysis
from graphbench.report.round_report import report_of
from graphbench.store.rounds import read_round

from support.studies import RoundFiles, graphbench

ARMS = ("plain", "guided", "c", "d", "e", "f")
"""The rule that `init` writes judges the second against the first."""
AGENTS = ("alpha", "beta")
LABELS = ("provider", "arm", "task", "task_class", "seed", "outcome")
NUMBERS = ("passed", "score", "cost_usd", "all_tokens", "total_tokens", "wall_seconds")


@dataclass(frozen=True)
class Scenario:
    """Each round draws its size from these."""

    arms: tuple[int, ...] = (2,)
    agents: tuple[int, ...] = (1,)
    tasks: tuple[int, ...] = (5, 10, 20, 50)
    seeds: tuple[tuple[int, int], ...] = ((3, 3),)
    """Of the baseline, and of the other arms."""
    runaways: float = 0.0
    """The share of runs that spend several times the usual."""
    hidden_fails: float = 0.0
    """The share of the judged arm's failures that end as errors."""
    ratio: float = 1.0
    """What the judged arm spends, against the others."""


MIXED = Scenario((2, 3, 4, 5, 6), (1, 2), seeds=((3, 3), (1, 5), (5, 2)), runaways=0.1, hidden_fails=0.3)


def draw(random, scenario):
    """The size of a round, and its runs as rows of LABELS and NUMBERS. An error run has no numbers."""
    arms, agents, tasks = (int(random.choice(n)) for n in (scenario.arms, scenario.agents, scenario.tasks))
    seeds = scenario.seeds[random.integers(len(scenario.seeds))]
    shape, rate = (agents, arms, tasks, max(seeds)), random.uniform(0.4, 0.9)
    passed = random.random(shape) < random.beta(3 * rate, 3 * (1 - rate), (agents, 1, tasks, 1))
    # On the log scale: how dear a task is, how it suits an arm, and a run's own luck.
    logs = random.normal(0, 1, (1, 1, tasks, 1)) + random.normal(0, 0.2 / 2**0.5, (*shape[:3], 1))
    logs = logs + random.normal(0, 0.4, shape)
    logs += (random.random(shape) < scenario.runaways) * (1 + random.exponential(0.4, shape))
    logs[:, 1] += np.log(scenario.ratio)
    others = np.exp(logs + random.normal(0, 0.2, (3, *shape)))
    values = np.stack(
        [passed, passed, np.exp(logs) / 10, others[0] * 1e5, others[1] * 1e4, others[2] * 30], -1
    )
    values[:, 1][~passed[:, 1] & (random.random(passed[:, 1].shape) < scenario.hidden_fails)] = np.nan
    places = itertools.product(*map(range, shape))
    rows = [
        (
            AGENTS[agent],
            ARMS[arm],
            f"t{task}",
            "locate",
            seed + 1,
            {1: "pass", 0: "fail"}.get(numbers[0], "error"),
            *numbers,
        )
        for (agent, arm, task, seed), numbers in zip(places, values.reshape(-1, 6).tolist(), strict=True)
        if seed < seeds[arm > 0]
    ]
    return (arms, agents, tasks), rows


class SimulatedRound(RoundAnalysis):
    absent_runs = ()

    def __init__(self, stored, rows):
        super().__init__(stored)
        runs = Frame.of(LABELS, NUMBERS, rows)
        self.frame = runs.with_numbers({"counted": (runs["outcome"] != "error").astype(float)})
        rates = ("passed", "score", "used_graph", "used_treatment")
        self.runs = runs.with_numbers(dict.fromkeys(rates, np.nan_to_num(runs["passed"])))
        self.failing_treatments = {}

    @cached_property
    def is_adopted(self):
        assert self.rule_problem is None
        evaluator, rule = Evaluator(self), self.stored.config.rule
        return (
            rule_status(rule, {name: evaluator[one].status for name, one in rule.criteria.items()}) == "met"
        )


class Simulator:
    def __init__(self, folder):
        self._folder, self._stored = folder, {}
        done = graphbench("init", folder / "new", "--benchmark", "b", "--provider", "claude=a-model")
        assert done.returncode == 0, done.stderr
        rule = yaml.safe_load(next((folder / "new").rglob("round.yaml")).read_text(encoding="utf-8"))["rule"]
        self.rule = {key: value for key, value in rule.items() if key != "looks"}

    def files(self, size, name):
        """A round of this size with the rule, and no runs."""
        arms, agents, tasks = size
        files = RoundFiles(self._folder / name)
        providers = {agent: {"kind": "command", "command": ["agent"]} for agent in AGENTS[:agents]}
        files.config(
            providers=providers, arms=dict.fromkeys(ARMS[:arms], "files"), baseline=ARMS[0], rule=self.rule
        )
        for task in range(tasks):
            files.task(f"t{task}")
        return files

    def round(self, size, rows):
        if size not in self._stored:
            self._stored[size] = read_round(self.files(size, str(size)).path)
        return SimulatedRound(self._stored[size], rows)

    def shares(self, scenario, rounds, seed):
        """Of rounds with any `claim`, a `saving` or the verdict `adopt`, and each measure's coverage."""
        random, hits, intervals = np.random.default_rng(seed), Counter(), Counter()
        for _ in range(rounds):
            analysis = self.round(*draw(random, scenario))
            report = report_of(analysis)
            assert bool(report.claims.made) == (" than " in report.headline)
            hits["claim"] += bool(report.claims.made)
            hits["saving"] += any(
                claim.better
                and claim.effect.arm == ARMS[1]
                and claim.measure.name in ("cost_ratio", "bill_ratio")
                for claim in report.claims.made
            )
            hits["adopt"] += analysis.is_adopted
            for effect, (name, measure) in itertools.product(analysis.effects, MEASURES.items()):
                is_changed = measure.is_ratio and effect.arm == ARMS[1]
                if (found := effect.estimate(name)) and found.n > 1:
                    hits[name] += not found.excludes(scenario.ratio if is_changed else measure.no_difference)
                    intervals[name] += 1
        return {
            name: hits[name] / intervals.get(name, rounds) for name in ("claim", "saving", "adopt", *MEASURES)
        }
