"""The right values of the Orbit study (github.com/danieljhkim/orbit)."""

import csv
import json

import pytest

from graphbench.analysis.comparing.comparison import compare
from graphbench.analysis.deciding.claims import claims_of
from graphbench.analysis.regrading import regrade
from graphbench.analysis.round import RoundAnalysis, analyse_study
from graphbench.report.effects import conclusion as conclusion_of
from graphbench.report.tables import to_markdown
from graphbench.report.verdict_data import verdict_data
from graphbench.store.rounds import read_round

from support.metrics import measure
from support.studies import writable_copy


@pytest.fixture(scope="module")
def rounds(orbit):
    return {analysis.stored.name: analysis for analysis in analyse_study(orbit / "benchmarks").rounds}


def row(analysis, table, **keys):
    (found,) = (values for values in analysis.table(table).records() if keys.items() <= values.items())
    return found


@pytest.mark.parametrize("name", ["v1-primary", "v2-primary", "v3-primary", "v3-ratios", "v3-tools"])
def test_tables_equal_the_expected_ones(orbit, rounds, name):
    version, table = name.split("-")
    computed = rounds[version].table(table)
    with open(orbit / "expected" / f"{name}.csv") as file:
        expected = list(csv.DictReader(file))
    assert list(computed.columns) == list(expected[0])
    for ours, theirs in zip(computed.records(), expected, strict=True):
        wanted = {key: text if key in computed.keys else float(text) for key, text in theirs.items()}
        assert ours == pytest.approx(wanted, abs=5.1e-5)


def test_markdown_rows_are_the_published_ones(orbit, rounds):
    published = (orbit / "benchmarks/graph/v3/RESULTS.md").read_text().splitlines()
    header, _, *rows = to_markdown(rounds["v3"].table("primary")).splitlines()
    assert len(rows) == 24
    assert {header, *rows} <= set(published)


def test_outcomes(rounds):
    counts = {
        name: tuple(measure(analysis.frame, metric, {}) for metric in ("passes", "fails", "error_runs"))
        for name, analysis in rounds.items()
    }
    assert counts == {"v1": (174, 6, 0), "v2": (85, 4, 1), "v3": (166, 11, 3)}


def test_utilization(rounds):
    assert rounds["v1"].groups("arm").fractions("graph_call_rate")["hybrid",] == (1, 60)
    assert rounds["v2"].groups("arm").fractions("graph_call_rate")["hybrid",] == (0, 30)
    assert row(rounds["v2"], "utilization", arm="graph-only")["graph_calls"] == 670
    # Wider than the study's own Wilson intervals, which take its 30 runs as independent. It has ten tasks.
    for provider, expected in {"codex": (23, 30, 0.441, 0.954), "claude": (0, 30, 0, 0.308)}.items():
        found = row(rounds["v3"], "utilization", provider=provider, arm="hybrid")
        columns = ("runs_with_graph_call", "runs", "graph_call_rate_low", "graph_call_rate_high")
        assert tuple(round(found[column], 3) for column in columns) == expected


@pytest.mark.parametrize(
    ("provider", "within", "with_cache_writes", "pooled", "effect", "conclusion"),
    [
        ("codex", 4, 4, 1.074, (1.384, 0.583, 3.287), "inconclusive"),
        (
            "claude",
            1,
            4,
            4.553,
            (2.954, 1.483, 5.884),
            "not clear: one of 20 comparisons can come out so by chance",
        ),
    ],
)
def test_graph_only_against_no_graph(rounds, provider, within, with_cache_writes, pooled, effect, conclusion):
    v3 = rounds["v3"]

    def ratio(metric, **where):
        own, base = (
            measure(v3.frame, metric, {"provider": provider, "arm": arm, **where})
            for arm in ("graph-only", "no-graph")
        )
        return own / base

    tasks = v3.stored.plan.tasks
    assert sum(ratio("median_total_tokens", task=task) <= 1.3 for task in tasks) == within
    assert sum(ratio("median_fresh_tokens", task=task) <= 1.3 for task in tasks) == with_cache_writes
    assert round(ratio("median_total_tokens"), 3) == pooled
    found = row(v3, "effects", provider=provider, arm="graph-only")
    assert tuple(round(found[f"token_ratio{end}"], 3) for end in ("", "_low", "_high")) == effect
    (paired,) = (one for one in v3.effects if (one.provider, one.arm) == (provider, "graph-only"))
    assert conclusion_of(claims_of(v3), paired, "token_ratio") == conclusion


def test_cost(rounds):
    costs = {(r["provider"], r["arm"]): r["cost_usd"] for r in rounds["v3"].table("cost").records()}
    assert [round(costs["claude", arm], 4) for arm in ("no-graph", "hybrid", "graph-only")] == [
        1.9657,
        1.9091,
        4.326,
    ]
    assert {cost for (provider, _), cost in costs.items() if provider == "codex"} == {None}


def test_verdict(rounds):
    data = verdict_data(rounds["v3"])
    assert (data["verdict"], data["registration"]) == ("cull", "transcribed")
    assert {name: item["status"] for name, item in data["criteria"].items()} == {
        "utilization": "met",
        "cost": "unmet",
    }
    assert [name for name, word in data["readings"].items() if word == "retain"] == [
        "tasks-pooled-on-one-provider"
    ]
    assert (data["decision"]["outcome"], data["decision"]["departs"]) == ("retain", True)
    assert "descriptive" in verdict_data(rounds["v1"])["summary"]


def test_cheap_runs_flip_the_verdict_and_a_removed_cell_opens_it(orbit, tmp_path):
    v3 = writable_copy(orbit / "benchmarks/graph/v3", tmp_path / "b/graph/v3", ignore=["*.transcript.json"])
    for path in v3.glob("runs/*/graph-only/*/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"input_tokens": 1, "output_tokens": 9}))
    assert RoundAnalysis(read_round(v3)).verdict.verdict == "retain"
    for path in v3.glob("runs/codex/graph-only/locate-agentruntime/*"):
        path.unlink()
    assert RoundAnalysis(read_round(v3)).verdict.verdict == "undetermined"


def test_grading_again_gives_every_stored_outcome(rounds):
    results = [result for analysis in rounds.values() for result in regrade(analysis.stored)]
    assert len(results) == 450
    assert all((result.outcome or "error") == result.run.record.outcome for result in results)


def test_failures_give_the_real_reason(rounds):
    reasons = [r["reason"] for r in rounds["v3"].table("failures").records() if r["outcome"] == "fail"]
    assert len(reasons) == 11
    assert all(reason.startswith(("missing: ", "forbidden: ")) for reason in reasons)


def test_what_changed_between_rounds(rounds):
    first, second = compare(rounds["v1"], rounds["v2"]), compare(rounds["v2"], rounds["v3"])
    assert (first.variables, len(first.tasks)) == (("models",), 6)
    assert second.variables == ("tools offered",)
