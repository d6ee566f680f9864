"""`graphbench plan`, and the statistics of looks. tests/perf/looks.py simulates more rounds."""

import json
from functools import partial
from statistics import NormalDist

import numpy as np
import pytest

from graphbench.analysis.deciding.boundaries import boundaries
from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.planning.outlook import Outlook
from graphbench.model.looks import stages

from support.simulated_looks import BETTER, CHEAPER, Rounds, draw
from support.studies import RoundFiles, graphbench

ARMS = {"plain": ["files"], "guided": ["files"]}


@pytest.mark.parametrize("tasks", [(60,), (12, 24, 36, 48, 60), (3, 5, 40), tuple(range(1, 21))])
def test_the_success_boundary_spends_its_risk_as_the_square_of_the_share_done(tasks):
    steps = np.sqrt(np.diff((0, *tasks)))
    z = (np.random.default_rng(1).normal(size=(200_000, len(tasks))) * steps).cumsum(1) / np.sqrt(tasks)
    crossed = np.maximum.accumulate(z > [one.success for one in boundaries(tasks)], axis=1).mean(0)
    assert crossed == pytest.approx(0.025 * (np.array(tasks) / tasks[-1]) ** 2, abs=0.001)


def test_looks_keep_false_verdicts_rare_and_save_runs(tmp_path):
    cheaper = Rounds(tmp_path / "cost", 30, CHEAPER | {"looks": 5})
    for rounds in (cheaper, Rounds(tmp_path / "passes", 30, BETTER | {"looks": 5})):
        met, used = rounds.outcomes(60, 1)
        assert met <= 0.05 and used < 0.6
    met, used = cheaper.outcomes(20, 1, ratio=0.6)
    assert met == 1 and used < 0.5


def test_a_stopped_rounds_interval_is_wider_than_one_that_took_no_look(tmp_path):
    costs, passed = draw(np.random.default_rng(1), 30, ratio=0.3)
    stopped = Rounds(tmp_path, 30, CHEAPER | {"looks": 5}).analysis(costs, passed)
    (effect,) = stopped.effects
    assert stopped.stop.tasks == len(effect.tasks) == 6
    # The first of five looks may spend 2.5% × 0.2² at each end.
    assert stopped.level == pytest.approx(0.998, abs=1e-5)
    assert (
        effect.estimate("cost_ratio").high
        > MEASURES["cost_ratio"].estimate(effect.summaries["cost_ratio"]).high
    )


@pytest.mark.parametrize("is_stopped", [False, True])
def test_verdict_sizes_a_round_with_looks_as_plan_does(tmp_path, is_stopped):
    ratio, (costs, passed) = 0.9, draw(np.random.default_rng(1), 30)
    costs[1] *= ratio / np.exp(np.log(np.median(costs[1], 1) / np.median(costs[0], 1)).mean())
    if not is_stopped:  # the last look's tasks hide the saving that the others show
        last = [int(task[1:]) for task in stages([f"t{number}" for number in range(30)], 2)[-1]]
        costs[1, last] *= 1.44
        costs[1] /= 1.2
    else:  # the first look's tasks show a rise
        costs[1] *= 1.5
    analysis = Rounds(tmp_path, 30, CHEAPER | {"looks": 2}).analysis(costs, passed)
    assert bool(analysis.stop) == is_stopped
    (effect,), level = analysis.effects, Outlook(analysis, 1.3, 0.1).level
    needed = partial(MEASURES["cost_ratio"].tasks_needed, effect.summaries["cost_ratio"])
    assert level == pytest.approx(2 * NormalDist().cdf(boundaries((15, 30))[-1].success) - 1)
    assert effect.tasks_needed("cost_ratio", 1.1) == needed(1.1, level) > needed(1.1)
    if not is_stopped:
        assert analysis.verdict.tasks_needed == needed(ratio, level) > needed(ratio)


def test_the_range_of_a_pilot_holds_the_tasks_that_are_needed(tmp_path):
    assert min(Rounds(tmp_path, 10).coverage(60, 1, varies=0.3)) >= 0.8


def planned(files, *arguments, style="json"):
    done = graphbench("plan", files.path, "--format", style, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if style == "json" else done.stdout


def new_round(folder, name, tasks, **keys):
    files = RoundFiles(folder, name)
    files.config(
        providers={"alpha": {"kind": "command", "command": ["a"]}}, arms=ARMS, baseline="plain", **keys
    )
    for task in range(tasks):
        files.task(f"t{task}")
    return files


def test_with_no_runs_it_states_its_assumptions_and_no_cost(tmp_path):
    files = new_round(tmp_path, "v1", 6, seeds=3, rule=BETTER)
    found = planned(files)
    assert (found["runs"], found["cost_usd"], found["going_by"]) == (
        36,
        None,
        {"points": None, "ratio": None},
    )
    for name in ("detectable_points", "detectable_ratio", "tasks_for_points", "tasks_for_ratio"):
        assert 1 < found[name][0] < found[name][1]
    text = planned(files, style="text")
    assert "assuming standard deviations" in text and "The rule can hardly be met with 6 tasks" in text
    assert planned(files, "--detect-ratio", 2)["tasks_for_ratio"][1] < found["tasks_for_ratio"][1]
    assert "hardly" not in planned(new_round(tmp_path, "v2", 60, seeds=3, rule=BETTER), style="text")


@pytest.mark.parametrize(
    ("by", "advice"), [("task", "More tasks are the better buy"), ("seed", "More seeds help too")]
)
def test_it_goes_by_the_earlier_round_for_size_cost_and_the_better_buy(tmp_path, by, advice):
    random, pilot = np.random.default_rng(1), new_round(tmp_path, "v1", 8, seeds=2)
    for task in range(8):
        for arm in ARMS:
            factors = random.uniform(0.5, 1.5, 2)
            for seed in (1, 2):
                tokens = factors[0] if by == "task" else (0.5, 1.5)[seed - 1] + factors[0] / 100
                outcome = "pass" if (task + (seed if by == "seed" else len(arm) * task // 3)) % 2 else "fail"
                pilot.run("alpha", arm, f"t{task}", seed, tokens=int(tokens * 10_000), verdict=outcome)
    files = new_round(tmp_path, "v2", 20, seeds=2)
    found = planned(files)
    assert found["going_by"] == {"points": "v1", "ratio": "v1"}
    assert 50 < found["cost_usd"][0] < 82 and 76 < found["cost_usd"][1] < 130  # 80 runs at about $1
    assert advice in planned(files, style="text")
    low, high = planned(pilot)["cost_usd"]
    assert low == high == pytest.approx(32, abs=4)
