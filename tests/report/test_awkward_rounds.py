"""What is said of rounds that stopped, went on past a look, had errors or are half done."""

import random
import shutil

import pytest

from graphbench.analysis.comparing.comparison import compare
from graphbench.analysis.planning.outlook import Outlook
from graphbench.analysis.round import RoundAnalysis
from graphbench.model.looks import stages
from graphbench.report.comparison import comparison_markdown, moved_sentence
from graphbench.report.planning import plan_data, plan_lines, rule_sentence
from graphbench.report.round_report import report_of
from graphbench.report.verdict import verdict_markdown
from graphbench.site.runs.formulas import formulas
from graphbench.store.rounds import read_round

from support.studies import RoundFiles

(ORDER,) = stages([f"t{number}" for number in range(20)], 1)
ERROR = {"verdict": "error"}


def rule_on(metric="cost_ratio_high", looks=None, **threshold):
    criterion = {"metric": metric, "where": {"arm": "new"}, "require": [], **(threshold or {"at_most": 1})}
    return {"if_met": "adopt", "otherwise": "reject", "looks": looks, "criteria": {"it": criterion}}


def made(folder, done, run, *, name="v1", agents="a", seeds=1, model="m", **config):
    """The first agent has `done` the first of 20 tasks. `run(place, seed)` gives a run of the new arm."""
    files = RoundFiles(folder, name)
    providers = {one: {"kind": "command", "command": ["x"], "model": model} for one in agents}
    arms = {"plain": ["files"], "new": ["files"]}
    files.config(providers=providers, arms=arms, baseline="plain", seeds=seeds, **config)
    for place, task in enumerate(ORDER):
        files.task(task)
        for seed in range(1, seeds + 1) if place < done else ():
            for arm, keys in (("plain", {}), ("new", dict(run(place, seed)))):
                noise = random.Random(f"{name}a{arm}{place}{seed}").uniform(0.9, 1.1)
                files.run("a", arm, task, seed, tokens=int(10_000 * noise * keys.pop("ratio", 1)), **keys)
    analysis = RoundAnalysis(read_round(files.path))
    assert not analysis.loading_problems
    return analysis


def costing(ratio):
    return lambda place, seed: {"ratio": ratio}


@pytest.mark.parametrize(("first", "rest", "verdict"), [(1.3, 0.4, "adopt"), (0.2, 3, "reject")])
def test_a_look_that_was_passed_over_does_not_throw_away_the_later_tasks(tmp_path, first, rest, verdict):
    """As when error runs left the first look open, and were retried once the sweep had ended."""

    def run(place, seed):
        return {"ratio": first if place < 4 else rest}

    assert made(tmp_path, 7, run, rule=rule_on(looks=5)).stop.tasks == 4
    whole = made(tmp_path, 20, run, rule=rule_on(looks=5))
    assert (whole.stop, whole.verdict.verdict, len(whole.stored.runs)) == (None, verdict, 40)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """At its first look, with little to spare, after a round that had the same tasks."""
    folder = tmp_path_factory.mktemp("stopped")
    before = made(folder, 20, costing(0.5))
    analysis = made(folder, 4, costing(0.5), name="v2", rule=rule_on(looks=5))
    assert (analysis.stop.tasks, analysis.verdict.verdict) == (4, "adopt")
    return before, analysis


def test_a_rule_that_is_missed_at_a_look_would_not_have_been_rejected(stopped):
    assert set(stopped[1].verdict.sensitivity.without_task.values()) == {"undetermined"}


def test_a_stopped_rounds_intervals_are_not_called_95_percent(stopped):
    before, analysis = stopped
    assert "99.8% interval" in formulas(analysis, ())["cost_ratio_high"]["how"]
    assert "99.8% intervals" in analysis.table("effects").description
    assert "99.8% interval" in comparison_markdown(compare(before, analysis))


def test_tasks_after_a_stop_were_not_removed(stopped):
    assert "tasks" not in [change.subject for change in compare(*stopped).changes]
    assert "stopped at a look" in stopped[1].stored.leaving_out(ORDER[-1]).reason


def test_the_plan_of_a_stopped_round_says_that_it_stopped(stopped):
    assert "stopped at a planned look" in " ".join(plan_lines(Outlook(stopped[1], 1.3, 0.1)))


def test_no_clear_difference_is_explained_beside_a_rule_that_found_one(stopped):
    assert report_of(stopped[1]).headline == (
        "No clear difference between “new” and “plain” on 4 tasks once all 5 comparisons are allowed for, "
        "though the rule's own test of cost is met"
    )


def test_one_agents_result_is_not_given_for_another_that_has_not_run(tmp_path):
    assert report_of(made(tmp_path, 8, costing(0.5), agents="ab")).headline.startswith("With a, “new” cost")


@pytest.mark.parametrize(
    ("ratio", "end"),
    [(0.5, "and error runs leave the pass rate open"), (1, "error runs could be hiding one")],
)
def test_an_arm_that_mostly_ends_in_errors_is_not_said_to_pass_as_often(tmp_path, ratio, end):
    analysis = made(tmp_path, 20, lambda place, seed: ERROR if place > 5 else {"ratio": ratio})
    assert report_of(analysis).headline.endswith(end)
    assert "--retry-errors" in report_of(analysis).errors_note


@pytest.mark.parametrize(("second", "has_risen"), [("error", False), ("pass", True)])
def test_failures_that_became_errors_are_no_rise_in_the_pass_rate(tmp_path, second, has_risen):
    before, after = (
        made(tmp_path, 12, lambda _, seed, end=end: {"verdict": ("pass", end)[seed - 1]}, name=name, seeds=2)
        for name, end in (("v1", "fail"), ("v2", second))
    )
    said = moved_sentence(compare(before, after))
    assert ("pass rate rose" in said, "per pass fell" in said) == (has_risen, has_risen)


@pytest.mark.parametrize(
    ("rule", "assumed"),
    [
        (rule_on(at_most=0.5), "if the true cost ratio is 0.38×."),
        (rule_on(at_most=1.2), "if the true cost ratio is 1.00×."),
        (rule_on("pass_rate_difference_low", at_least="5%"), "difference in pass rate is +15.0 pp."),
    ],
)
def test_the_tasks_for_a_rule_come_with_the_effect_that_they_assume(tmp_path, rule, assumed):
    assert rule_sentence(Outlook(made(tmp_path, 0, None, rule=rule), 1.3, 0.1)).endswith(assumed)


@pytest.mark.parametrize(("model", "is_known"), [("m", True), ("dearer", False)])
def test_the_cost_of_one_model_is_no_estimate_for_another(tmp_path, model, is_known):
    made(tmp_path, 3, costing(1))
    outlook = Outlook(made(tmp_path, 0, None, name="v2", model=model), 1.3, 0.1)
    assert (plan_data(outlook)["cost_usd"] is not None) == is_known


@pytest.mark.parametrize(("ran_before", "widest"), [(True, 1.5), (False, 4.1)])
def test_an_arm_is_not_priced_as_the_baseline_that_has_run_alone(tmp_path, ran_before, widest):
    """As in a round that reuses the baseline."""
    made(tmp_path, 20 * ran_before, costing(0.6))
    path = made(tmp_path, 20, costing(0.6), name="v2").stored.path
    shutil.rmtree(path / "runs/a/new")
    low, high = plan_data(Outlook(RoundAnalysis(read_round(path)), 1.3, 0.1))["cost_to_do_usd"]
    assert low < 12 < high < low * widest


@pytest.mark.parametrize(
    ("cut_off", "ratio", "verdict"), [(2, 0.7, "adopt"), (8, 0.7, "undetermined"), (8, 1.5, "reject")]
)
def test_an_arm_is_not_cheaper_by_leaving_its_dearest_runs_unreported(tmp_path, cut_off, ratio, verdict):
    def run(place, seed):
        return {"ratio": 9, "total_cost_usd": None} if place < cut_off else {"ratio": ratio}

    analysis = made(tmp_path, 20, run, rule=rule_on("bill_ratio_high"))
    assert analysis.verdict.verdict == verdict
    assert ("cost less" in report_of(analysis).headline) == (verdict == "adopt")
    assert ("unreported" in verdict_markdown(analysis)) == (verdict == "undetermined")
