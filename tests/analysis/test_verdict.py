import json
import random
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.report.verdict import verdict_markdown
from graphbench.report.verdict_data import verdict_data
from graphbench.store.files.listing import Lister
from graphbench.store.rounds import read_round

from support.studies import RoundFiles, cost_rule

PROVIDERS, TASKS = ("a", "b"), ("t1", "t2", "t3")
EVERY_CELL = [{"all": "provider"}, {"all": "task"}]


def study(root, grid, rule, **config):
    """`grid` has a word for each provider and a letter for each task: cheap, expensive or absent."""
    files = RoundFiles(root)
    files.config(
        providers=dict.fromkeys(PROVIDERS),
        arms={"no-graph": "files", "graph-only": "graph"},
        seeds=1,
        rule=rule,
        **config,
    )
    for task in TASKS:
        files.task(task)
    for provider, letters in zip(PROVIDERS, grid.split(), strict=True):
        for task, letter in zip(TASKS, letters, strict=True):
            files.run(provider, "no-graph", task, events=False)
            if letter != "-":
                files.run(provider, "graph-only", task, tokens=130 if letter == "c" else 131, events=False)
    return files


def analysed(files):
    return RoundAnalysis(read_round(files.path))


@pytest.mark.parametrize(
    ("require", "grid", "verdict"),
    [
        (EVERY_CELL, "ccc ccc", "retain"),
        (EVERY_CELL, "ccc cce", "cull"),
        (EVERY_CELL, "ccc cc-", "undetermined"),
        (EVERY_CELL, "ccc ---", "undetermined"),
        (EVERY_CELL, "cce cc-", "cull"),
        ([{"any": "provider"}, {"all": "task"}], "ccc e--", "retain"),
        ([{"any": "provider"}, {"all": "task"}], "cce ecc", "cull"),
        ([{"all": "task"}, {"any": "provider"}], "cce ecc", "retain"),
        ([{"all": "provider"}, {"at_least": 2, "of": "task"}], "cc- ecc", "retain"),
        ([{"all": "provider"}, {"at_least": 2, "of": "task"}], "ce- ccc", "undetermined"),
        ([{"all": "provider"}, {"at_least": "67%", "of": "task"}], "cce ccc", "cull"),
        ([{"all": "provider"}, {"at_least": "66%", "of": "task"}], "cce ccc", "retain"),
        ([{"all": "task_class"}], "cce cce", "retain"),
        ([], "cee cee", "cull"),
    ],
)
def test_three_valued_logic(tmp_path, require, grid, verdict):
    assert analysed(study(tmp_path, grid, cost_rule(require=require))).verdict.verdict == verdict


def test_values_are_compared_unrounded_and_shown_so(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule())
    files.run("a", "no-graph", tokens=100_000)
    files.run("a", "graph-only", tokens=130_001)
    assert analysed(files).verdict.verdict == "cull"
    assert "| a | t1 | 1.30001× |" in verdict_markdown(analysed(files))


def test_a_zero_baseline_is_unknown(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule())
    files.run("a", "no-graph", tokens=0)
    data = verdict_data(analysed(files))
    assert data["verdict"] == "undetermined"
    assert data["criteria"]["cost"]["groups"][0]["why_unknown"] == "the baseline is zero"


def test_runs_outside_the_plan_decide_nothing(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule(require=[{"all": "task"}]))
    for seed in range(1, 9):
        files.run("rehearsal", "graph-only", seed=seed, tokens=9000)
    assert analysed(files).verdict.verdict == "retain"


def test_a_task_that_skips_hybrid_is_neither_unknown_nor_in_the_pooled_baseline(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=["t1"], seeds=1)
    files.task("t2", hybrid_eligible=False)
    files.run(task="t2", tokens=10)
    for require in (EVERY_CELL, []):
        files.config(rule=cost_rule(where={"arm": "hybrid"}, require=require))
        assert [group.value for group in analysed(files).verdict.criteria[0].groups] == [1]


def test_readings_and_the_decision_stand_beside_the_verdict(tmp_path):
    rule = cost_rule() | {"readings": {"lenient": {"cost": [{"any": "task"}]}}}
    data = verdict_data(analysed(study(tmp_path, "cce ccc", rule, decision={"outcome": "retain"})))
    assert (data["verdict"], data["readings"], data["decision"]["departs"]) == (
        "cull",
        {"lenient": "retain"},
        True,
    )
    assert data["sensitivity"]["without_task"] == {"t1": "cull", "t2": "cull", "t3": "retain"}


def test_another_token_definition_can_overturn_it(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule(), decision={"outcome": "Retain"})
    files.run("a", "graph-only", cache_read_tokens=500)
    verdict = analysed(files).verdict
    assert (verdict.verdict, verdict.departs) == ("retain", False)
    assert verdict.sensitivity.token_definitions == {"fresh_tokens": "retain", "all_tokens": "cull"}


def test_an_error_run_that_could_overturn_it_leaves_no_verdict(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule(metric="pass_rate", at_most=None, at_least=1))
    files.run("a", "graph-only", seed=2, verdict="error")
    verdict = analysed(files).verdict
    assert (verdict.verdict, verdict.sensitivity.errors_as_failures) == ("undetermined", "cull")
    assert verdict.sensitivity.token_definitions == {}


def test_registration(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(rule=cost_rule())
    assert analysed(files).verdict.registration == "pending"
    files.run(sweep_id="s1")
    assert analysed(files).verdict.registration == "transcribed"
    order = {"sweep_id": "s1", "rule_hash": read_round(files.path).rule_hash}
    files.write("runs/_sweeps/alpha/s1/order.json", json.dumps(order))
    assert analysed(files).verdict.registration == "registered"
    files.config(rule=cost_rule(at_most=1.4))
    assert analysed(files).verdict.registration == "changed"


def test_the_hash_of_a_rule_never_changes(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(rule=cost_rule())
    assert (
        read_round(files.path).rule_hash == "6b33b9bd6c26135a0f21d274b7d86df178ff50694f2786ae680dae8e03ef1402"
    )


RATE = {"metric": "pass_rate", "relative_to": None, "at_most": None}


@pytest.mark.parametrize(
    ("rule", "line_holds", "cause"),
    [
        (cost_rule(metric="median_tokens"), "metric:", "Did you mean 'median_all_tokens'?"),
        (cost_rule(where={"arm": "graph"}), "arm: graph", "unknown arm 'graph'"),
        (cost_rule(relative_to={"arm": "hybrid"}), "arm: hybrid", "unknown arm 'hybrid'"),
        (cost_rule(where={"task": "t9"}), "task: t9", "unknown task 't9'"),
        (cost_rule(require=None), "cost:", "'require' is missing"),
        (cost_rule(at_most=None), "cost:", "no threshold"),
        (cost_rule(require=[{"all": "seed"}]), "all: seed", "expected 'provider', 'task' or 'task_class'"),
        (cost_rule(require=[{"all": "task"}, {"any": "task"}]), "require:", "named twice"),
        (cost_rule(require=[{"at_least": 0.8, "of": "task"}]), "at_least", "a count or a share"),
        (cost_rule(require=[{"at_least": 0, "of": "task"}]), "at_least", "both ways"),
        (cost_rule(require=[{"at_least": 4, "of": "task"}]), "at_least", "fixed before any run"),
        (cost_rule(relative_to={"arm": "graph-only"}), "relative_to:", "fixed before any run"),
        (cost_rule(at_least=2), "at_least", "fixed before any run"),
        (cost_rule(**RATE, at_least=20), "at_least", "write 20% or 0.20"),
        (cost_rule(**RATE, at_least=0), "at_least", "every value meets"),
        (
            cost_rule(metric="graph_calls", where={"arm": "no-graph"}, relative_to=None),
            "arm: no-",
            "has no server",
        ),
        (cost_rule() | {"otherwise": "retain"}, "otherwise:", "both ways"),
        (cost_rule() | {"readings": {"r": {"price": []}}}, "price:", "unknown criterion"),
        (
            {
                "criteria": {
                    "low": cost_rule()["criteria"]["cost"],
                    **cost_rule(at_most=None, at_least=2)["criteria"],
                }
            },
            "cost:",
            "no value meets both",
        ),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(tmp_path, rule, line_holds, cause):
    analysis = analysed(study(tmp_path, "ccc ccc", rule))
    (problem,) = analysis.problems
    assert cause in problem.message
    assert line_holds in problem.path.read_text().splitlines()[problem.line - 1]
    assert analysis.verdict is None
    assert "descriptive" not in verdict_markdown(analysis)
    assert analysis.stored.plan.seeds == (1,)


def quantifier(dimension):
    counts = st.sampled_from([1, 2, "50%", "100%"]).map(lambda n: {"at_least": n, "of": dimension})
    return st.sampled_from([{"all": dimension}, {"any": dimension}]) | counts


PER_CELL = st.tuples(quantifier("provider"), quantifier("task")).flatmap(st.permutations).map(list)


@settings(max_examples=30)
@given(PER_CELL, st.text("ce-", min_size=6, max_size=6), st.text("ce", min_size=6, max_size=6))
def test_filling_empty_cells_never_overturns_a_determined_verdict(require, letters, filling):
    def verdict(cells):
        with tempfile.TemporaryDirectory() as root:
            grid = f"{cells[:3]} {cells[3:]}"
            return analysed(study(root, grid, cost_rule(require=require))).verdict.verdict

    before = verdict(letters)
    if before == "undetermined":
        assert (verdict(letters.replace("-", "c")), verdict(letters.replace("-", "e"))) == ("retain", "cull")
    else:
        assert (
            verdict("".join(new if old == "-" else old for old, new in zip(letters, filling, strict=True)))
            == before
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_files_never_matters(tmp_path, monkeypatch, seed):
    shuffler = random.Random(seed)
    files = RoundFiles(tmp_path).fill(PROVIDERS, tokens=lambda *_: shuffler.randrange(10, 10_000))
    files.config(rule=cost_rule())

    def results():
        analysis = analysed(files)
        return verdict_data(analysis), [analysis.table(name).records() for name in TABLES]

    expected = results()
    listed = Lister.entries
    monkeypatch.setattr(
        Lister, "entries", lambda *a, **k: sorted(listed(*a, **k), key=lambda _: shuffler.random())
    )
    assert results() == expected


def test_a_pooled_ratio_leaves_out_cells_that_one_side_lacks(tmp_path):
    files = study(tmp_path, "e-- ccc", cost_rule(require=[{"all": "provider"}]))
    for task in ("t2", "t3"):
        files.run("a", "no-graph", task, tokens=9000)
        files.run("a", "graph-only", task, verdict="error")
    analysis = analysed(files)
    group = analysis.verdict.criteria[0].groups[0]
    assert (analysis.verdict.verdict, group.value, group.selection["task"]) == ("cull", 1.31, ("t1",))
    assert "| a | 1.31×, on 1 of 3 cells |" in verdict_markdown(analysis)


def test_sides_without_a_task_in_common_are_unknown(tmp_path):
    files = study(tmp_path, "c-- ccc", cost_rule(require=[{"all": "provider"}]))
    files.run("a", "no-graph", "t1", verdict="error")
    verdict = analysed(files).verdict
    assert verdict.verdict == "undetermined"
    assert verdict.criteria[0].groups[0].why_unknown == "no task has runs on both sides"


def test_an_arm_without_a_pass_says_so(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule(metric="tokens_per_success"))
    files.run("a", "graph-only", verdict="fail")
    assert analysed(files).verdict.criteria[0].groups[0].why_unknown == "no run passed"


def test_one_provider_can_be_held_against_another(tmp_path):
    rule = cost_rule(where={"provider": "a", "arm": "graph-only"}, relative_to={"provider": "b"}, require=[])
    files = study(tmp_path, "c-- ccc", rule)
    for task in ("t2", "t3"):
        files.run("b", "graph-only", task, tokens=10)
    assert analysed(files).verdict.criteria[0].groups[0].value == 1


def test_runs_outside_the_plan_are_named(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule())
    files.run("dropped", "graph-only", tokens=9000)
    assert verdict_data(analysed(files))["unplanned_runs"] == 1
    assert "1 run of dropped/graph-only is outside the plan" in verdict_markdown(analysed(files))


def test_leaving_out_a_task_does_not_by_itself_overturn_a_count_of_all(tmp_path):
    rule = cost_rule(require=[{"all": "provider"}, {"at_least": 3, "of": "task"}])
    assert set(analysed(study(tmp_path, "ccc ccc", rule)).verdict.sensitivity.without_task.values()) == {
        "retain"
    }


def test_leaving_out_a_task_moves_a_pooled_value(tmp_path):
    verdict = analysed(study(tmp_path, "cce cce", cost_rule(require=[]))).verdict
    assert verdict.sensitivity.without_task == {"t1": "cull", "t2": "cull", "t3": "retain"}


def test_errors_count_as_fails_too(tmp_path):
    files = study(tmp_path, "ccc ccc", cost_rule(metric="fails", relative_to=None, at_most=0))
    files.run("a", "graph-only", seed=2, verdict="error")
    verdict = analysed(files).verdict
    assert (verdict.verdict, verdict.sensitivity.errors_as_failures) == ("undetermined", "cull")


def test_seeds_added_until_the_rule_is_met_show_beside_the_verdict(tmp_path):
    files = study(tmp_path, "cce ccc", cost_rule())
    assert verdict_data(analysed(files))["sensitivity"]["planned_seeds_only"] is None
    files.run("a", "graph-only", "t3", seed=2, tokens=10)
    data = verdict_data(analysed(files))
    assert (data["verdict"], data["sensitivity"]["planned_seeds_only"]) == ("retain", "cull")
    assert "beyond the planned seeds" in verdict_markdown(analysed(files))
