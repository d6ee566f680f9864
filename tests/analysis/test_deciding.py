"""Rules on effects and on a study's own metrics, missing runs, and amendments."""

import random

import pytest
import yaml

from graphbench.analysis.round import RoundAnalysis
from graphbench.report.verdict import verdict_markdown
from graphbench.report.verdict_data import verdict_data
from graphbench.store.rounds import read_round

from support.studies import RoundFiles, cost_rule, graphbench

SERVERS = {"ours": {"command": ["ours"]}, "rival": {"url": "http://127.0.0.1:1/mcp"}}
ARMS = {"plain": ["files"]} | {name: {"tools": ["files"], "servers": [name]} for name in SERVERS}
TASKS = [f"t{number}" for number in range(6)]


def analysed(files):
    return RoundAnalysis(read_round(files.path))


def rule(metric, **keys):
    criterion = {"metric": metric, "where": {"arm": "ours"}, "require": [{"all": "provider"}]} | keys
    return {"if_met": "adopt", "otherwise": "reject", "criteria": {"only": criterion}}


def configure(files, **keys):
    files.config(**{"servers": SERVERS, "arms": ARMS, "seeds": 1, "baseline": "plain"} | keys)


@pytest.fixture
def files(tmp_path):
    """Ours costs about half of plain and a quarter of the rival, and passes twice the tests."""
    files = RoundFiles(tmp_path)
    configure(files, comparisons=[["ours", "rival"]])
    for number, task in enumerate(TASKS):
        for arm, cost in {"plain": 1, "ours": 0.5 * (1.25, 0.8)[number % 2], "rival": 2}.items():
            own = {"score": 1 if arm == "ours" else 0.5, "metrics": {"tests": 8 if arm == "ours" else 4}}
            files.run("a", arm, task, total_cost_usd=cost, wall_seconds=3 * cost, events=False, **own)
    return files


def test_effects_on_cost_time_and_score_against_the_baseline_and_a_rival(files):
    rows = analysed(files).table("effects").records()
    assert [(row["arm"], row["against"]) for row in rows] == [
        ("ours", "plain"),
        ("rival", "plain"),
        ("ours", "rival"),
    ]
    ours, _, head_to_head = rows
    # The logarithms are ±0.22314, so the half-width is t(5) × 0.24444 / √6 = 0.25652.
    expected = pytest.approx([0.5, 0.5 / 1.29243, 0.5 * 1.29243], rel=1e-4)
    for name in ("cost_ratio", "time_ratio"):
        assert [ours[name + end] for end in ("", "_low", "_high")] == expected
    assert (ours["score_difference"], ours["pass_rate_difference"]) == (0.5, 0)
    assert head_to_head["cost_ratio"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("metric", "keys", "verdict"),
    [
        ("cost_ratio", {"at_most": 0.6}, "adopt"),
        ("cost_ratio_high", {"at_most": 0.6}, "reject"),
        ("cost_ratio_high", {"at_most": 0.6, "relative_to": {"arm": "rival"}}, "adopt"),
        ("cost_ratio", {"at_most": 0.6, "require": [{"all": "task"}]}, "reject"),
        ("pass_rate_difference", {"at_least": "-5%"}, "adopt"),
        ("pass_rate_difference_low", {"at_least": "-5%"}, "reject"),  # six tasks cannot show it
        ("tasks", {"at_least": 7}, "reject"),
        ("mean_score", {"at_least": 0.9}, "adopt"),
        ("mean_tests", {"at_least": 2, "relative_to": {"arm": "plain"}}, "adopt"),
        ("median_tests", {"at_most": -1}, "reject"),
    ],
)
def test_a_rule_decides_on_it(files, metric, keys, verdict):
    configure(files, metrics={"tests": {"better": "higher"}}, rule=rule(metric, **keys))
    assert analysed(files).verdict.verdict == verdict


def test_a_criterion_on_an_interval_reads_plainly(files):
    configure(files, rule=rule("pass_rate_difference_low", at_least="-5%"))
    text = verdict_markdown(analysed(files))
    assert "For ours against plain, the difference in pass rate (low end of its 95% interval) must" in text
    assert "must be at least -5 points for every agent" in text
    assert "| a | -37.0 pp | misses by 32.0 pp | not met |" in text


def test_pooling_providers_adds_no_tasks(files):
    configure(files, rule=rule("pass_rate_difference_low", at_least=0, require=[]))
    alone = analysed(files).verdict.criteria[0].groups[0].value
    for task in TASKS:
        for arm in ARMS:
            files.run("b", arm, task, events=False)
    assert analysed(files).verdict.criteria[0].groups[0].value == alone


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rule": rule("cost_ratio", at_most=1, where={})}, "names none"),
        ({"rule": rule("cost_ratio", at_most=1, where={"arm": "plain"})}, "'plain' is the baseline"),
        ({"rule": rule("cost_ratio", at_most=1, relative_to={"provider": "a"})}, "another arm"),
        ({"rule": rule("cost_ratio_high", at_most=1, require=[{"all": "task"}])}, "one task has none"),
        ({"rule": rule("pass_rate_difference_low", at_least=-5)}, "write -5% or -0.05"),
        ({"rule": rule("mean_score", at_least=80)}, "between 0 and 1"),
        ({"rule": rule("cost_ration", at_most=1)}, "Did you mean 'cost_ratio'"),
        ({"rule": rule("mean_tests", at_least=1)}, "Declare it"),
        (
            {"rule": rule("treatment_calls", at_least=1, where={"arm": "plain"})},
            "no server, program or skill",
        ),
        ({"metrics": {"score": {}}}, "already called mean_score"),
        ({"arms": {}, "comparisons": [["ours", "rivals"]]}, "unknown arm 'rivals'"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_its_line(files, settings, cause):
    configure(files, **settings)
    (problem,) = analysed(files).problems
    assert cause in problem.message
    assert problem.line


@pytest.mark.parametrize(
    ("limit", "missing", "code"), [(0.6, False, 0), (0.4, False, 3), (0.6, True, 4), (None, False, 4)]
)
def test_exit_code(files, limit, missing, code):
    configure(files, seeds=1 + missing, rule=limit and rule("cost_ratio", at_most=limit))
    assert graphbench("verdict", files.path, "--exit-code").returncode == code


@pytest.mark.parametrize("arm", ["ours", "plain"])
@pytest.mark.parametrize(
    "keys", [{"metric": "cost_ratio"}, {"metric": "cost_usd", "relative_to": {"arm": "plain"}}]
)
def test_a_missing_run_on_either_side_leaves_a_pooled_group_unknown(files, arm, keys):
    configure(files, rule=rule(**keys, at_most=0.7))
    (files.path / "runs/a/rival/t1/1.json").unlink()
    assert analysed(files).verdict.verdict == "adopt"
    (files.path / f"runs/a/{arm}/t0/1.json").unlink()
    analysis = analysed(files)
    assert analysis.verdict.sensitivity.without_task == dict.fromkeys(TASKS, "undetermined") | {"t0": "adopt"}
    assert "unknown: 1 planned run is missing (0.4" in verdict_markdown(analysis)
    files.run("a", arm, "t0", verdict="error")
    assert analysed(files).verdict.verdict == "adopt"


def test_an_import_may_have_more_runs_of_one_task_than_of_another(tmp_path):
    files, source = RoundFiles(tmp_path), {"format": "table", "file": "runs.csv", "hash": "0"}
    files.config(baseline="plain", rule=rule("pass_rate", at_least=0.5))
    for task, seed in (("t1", 1), ("t1", 2), ("t2", 1)):
        files.run("a", "ours", task, seed, source=source)
    files.run("a", "plain", "t1", source=source)
    assert analysed(files).verdict.verdict == "adopt"
    assert "not pre-registered" in verdict_markdown(analysed(files))
    files.run("a", "plain", "t3", source=source)
    assert analysed(files).verdict.verdict == "undetermined"


def amend(files, **amendment):
    files.write("amendments.yaml", yaml.safe_dump([{"reason": "The task was wrong.", **amendment}]))
    return analysed(files)


@pytest.fixture
def rejected(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=["t1", "t2", "t3"])
    files.config(rule=cost_rule(), seeds=2)
    files.run(arm="graph-only", task="t3", tokens=900, verdict="fail")
    assert verdict_data(analysed(files))["unamended"] is None
    return files


@pytest.mark.parametrize(
    ("exclude", "runs"), [({"tasks": ["t3"]}, 4), ({"runs": ["alpha/graph-only/t3/1"]}, 5)]
)
def test_tables_and_the_verdict_follow_an_exclusion(rejected, exclude, runs):
    analysis = amend(rejected, exclude=exclude)
    data = verdict_data(analysis)
    assert (data["verdict"], data["unamended"], data["absent_runs"]) == ("retain", {"verdict": "cull"}, 0)
    assert "Without those amendments, the verdict is cull." in verdict_markdown(analysis)
    assert (analysis.table("accuracy").records()[0]["runs"], analysis.table("failures").rows) == (runs, ())
    assert len(analysis.stored.all_runs) == 18


def test_a_task_that_was_deleted_and_then_excluded_leaves_the_unamended_verdict_open(rejected):
    for path in [*rejected.path.glob("runs/*/*/t3/*"), rejected.path / "tasks/t3.yaml"]:
        path.unlink()
    data = verdict_data(amend(rejected, exclude={"tasks": ["t3"]}))
    assert (data["verdict"], data["unamended"]) == ("retain", {"verdict": "undetermined"})


def test_a_new_grade_replaces_the_stored_one(rejected):
    rejected.config(rule=cost_rule(metric="pass_rate", at_most=None, at_least=1))
    analysis = amend(rejected, regrade=[{"run": "alpha/graph-only/t3/1", "was": "fail", "outcome": "pass"}])
    assert (analysis.verdict.verdict, analysis.unamended.verdict) == ("retain", "cull")
    assert analysis.groups().values("mean_score") == {(): 1}


@pytest.mark.parametrize("seed", range(4))
def test_the_verdict_without_a_task_is_that_of_the_round_with_it_excluded(tmp_path, seed):
    chance, files = random.Random(seed), RoundFiles(tmp_path)
    for number, task in enumerate(TASKS):
        files.task(task, f"class{number % 2}")
        for key in ((p, arm, task, n) for p in "ab" for arm in ("plain", "ours") for n in (1, 2)):
            outcome = chance.choices(["pass", "fail", "error"], [6, 3, 1])[0]
            files.run(*key, tokens=chance.randrange(50, 200), verdict=outcome, events=False)
    against, flips = {"relative_to": {"arm": "plain"}}, 0
    for metric, keys in {
        "median_total_tokens": against,
        "tokens_per_success": against | {"require": [{"any": "task_class"}, {"all": "provider"}]},
        "p90_total_tokens": {"require": []},
        "pass_rate": {"require": [{"at_least": "50%", "of": "task"}, {"any": "provider"}]},
        "cost_ratio_high": {"require": []},
        "pass_rate_difference_low": {"require": [{"any": "provider"}]},
    }.items():
        configure(files, seeds=2, rule=rule(metric, at_least=0.01, **keys))
        files.write("amendments.yaml", "")
        groups = analysed(files).verdict.criteria[0].groups
        limit = min(max(group.value or 0 for group in groups) - 1e-3, 0.9 if "pass" in metric else 1e9)
        configure(files, seeds=2, rule=rule(metric, at_least=limit, **keys))
        quick = analysed(files).verdict.sensitivity.without_task
        assert quick == {task: amend(files, exclude={"tasks": [task]}).verdict.verdict for task in TASKS}
        flips += len(set(quick.values())) > 1
    assert flips >= 2


def test_a_pooled_sum_is_unknown_when_one_provider_reports_no_cost(files):
    for task in TASKS:
        for arm in ARMS:
            files.run("b", arm, task, total_cost_usd=None, events=False)
    configure(files, rule=rule("cost_usd", relative_to={"arm": "plain"}, at_most=1, require=[]))
    assert analysed(files).verdict.verdict == "undetermined"
