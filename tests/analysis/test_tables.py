"""Tables of small studies, against values worked out on paper."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from graphbench.analysis.deciding.claims import claims_of
from graphbench.analysis.measuring.metrics import METRICS
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.report.effects import effect_lines
from graphbench.report.tables import to_csv, to_json, to_markdown
from graphbench.store.rounds import read_round

from support.metrics import measure
from support.studies import RoundFiles, conversation

SEARCH = "mcp__graph__search"


@pytest.fixture
def files(tmp_path):
    return RoundFiles(tmp_path)


def table(files, name):
    return RoundAnalysis(read_round(files.path)).table(name)


def test_primary_leaves_error_runs_out(files):
    files.task()
    files.run(arm="hybrid", seed=1, tokens=100)
    files.run(arm="hybrid", seed=2, tokens=205, verdict="fail", tool_calls={"Read": 3, "ToolSearch": 1})
    files.run(arm="hybrid", seed=3, tokens=9000, verdict="error")
    primary = table(files, "primary")
    assert list(primary.records()[0].values()) == [
        "alpha",
        "hybrid",
        "locate",
        2,
        0.5,
        152.5,
        205,
        305,
        1,
        0.5,
        4,
    ]
    assert to_markdown(primary).endswith("| 2 | 50% | 152 | 205 | 305 | 1 | 1/2 = 50.0% | 4 |\n")
    (cell,) = table(files, "cells").records()
    assert (cell["error_runs"], cell["passes"], cell["all_passed"]) == (1, 1, False)


def test_token_definitions(files):
    files.run(tokens=100, cache_creation_tokens=20, cache_read_tokens=3)
    frame = RoundAnalysis(read_round(files.path)).frame
    assert [measure(frame, f"median_{kind}_tokens", {}) for kind in ("total", "fresh", "all")] == [
        100,
        120,
        123,
    ]


def test_unknown_is_never_zero(files):
    files.run(seed=1, tokens=100, total_cost_usd=0, verdict="fail")
    files.run(seed=2, input_tokens=None, tool_calls=None, verdict="fail")
    (primary,), cost = table(files, "primary").records(), table(files, "cost")
    assert (primary["task_class"], primary["median_total_tokens"]) == ("unknown", 100)
    assert primary["tokens_per_success"] is primary["shell_or_fs_calls"] is None
    assert json.loads(to_json(cost))[0]["cost_usd"] is None
    assert "not reported" in to_markdown(cost)
    assert next(csv.DictReader(io.StringIO(to_csv(cost))))["cost_usd"] == ""


def test_ratios_and_effects_are_paired_by_task(files):
    spent = {"t1": 200, "t2": 8000}
    base = {"t1": 100, "t2": 1000}
    files.fill(
        arms=["no-graph", "graph-only"],
        tokens=lambda _, arm, task, __: (base if arm == "no-graph" else spent)[task],
    )
    files.run(arm="graph-only", task="t2", tokens=8000, verdict="fail")
    files.run(arm="graph-only", task="unpaired", tokens=5)
    assert [row["ratio"] for row in table(files, "ratios").records()] == [2, 8, None]
    (effect,) = table(files, "effects").records()
    assert (effect["tasks"], effect["token_ratio"], effect["pass_rate_difference"]) == (
        2,
        pytest.approx(4),
        -0.25,
    )
    assert effect["token_ratio_high"] == pytest.approx(4 * 2**12.7062, rel=1e-4)
    # Differences 0 and -0.5, with 1 and -1 added at a weight of 2/3: mean -0.15, standard error 0.44037.
    ends = effect["pass_rate_difference_low"], effect["pass_rate_difference_high"]
    assert ends == pytest.approx((-1, -0.15 + 1.96 * 0.44037), abs=1e-4)


def test_models_splits_a_run_by_the_models_that_ran(files):
    usage = {"big": {"output_tokens": 9, "cost_usd": 0.5}, "small": {"output_tokens": 1, "cost_usd": 0}}
    files.run(seed=1, model_usage=usage)
    files.run(seed=2, model_usage={"big": usage["big"]})
    rows = [
        (r["model"], r["runs"], r["output_tokens"], r["cost_usd"]) for r in table(files, "models").records()
    ]
    assert rows == [("big", 2, 18, 1.0), ("small", 1, 1, None)]


def test_tools_counts_from_records_and_sizes_from_transcripts(files):
    calls = [(SEARCH, "x" * 10), (SEARCH, "x" * 30), (SEARCH, "no such symbol", True)]
    files.run(arm="graph-only", tool_calls={SEARCH: 3}, events=conversation(calls, "right.py"))
    files.run(arm="graph-only", seed=2, tool_calls={"mcp__graph__show": 2}, events=False)
    rows = [tuple(row.values()) for row in table(files, "tools").records()]
    assert rows == [("search", 3, 2, 1, 20, 30), ("show", 2, None, None, None, None)]


def test_failures_and_anomalies(files):
    files.fill(tasks=["t1"], seeds=1)
    files.run(arm="graph-only", verdict="fail", events=conversation([(SEARCH, "bad", True)], "wrong.py"))
    files.run(arm="hybrid", tokens=600, tool_calls={"grep": 1})
    files.run(arm="hybrid", seed=2, verdict="error", diagnostic="timed out")
    files.run(arm="hybrid", seed=3, tokens=500)
    reasons = [row["reason"] for row in table(files, "failures").records()]
    assert reasons == ["missing: right.py; forbidden: wrong.py", "timed out"]
    assert [row["flags"] for row in table(files, "anomalies").records()] == [
        "1 failed server call; failed with server tools only",
        "6.0× its baseline's median tokens; passed in hybrid without using the graph tools",
    ]


@pytest.mark.parametrize("outcomes", [[], ["error"]])
def test_a_round_with_nothing_to_count_has_no_numbers(files, outcomes):
    for outcome in outcomes:
        files.run(arm="hybrid", verdict=outcome)
    analysis = RoundAnalysis(read_round(files.path))
    for name in TABLES:
        assert to_csv(analysis.table(name)).startswith(",".join(TABLES[name].keys))
    known = {metric for metric in METRICS if measure(analysis.frame, metric, {}) is not None}
    assert known == ({"runs", "error_runs", "all_runs", "error_cost_usd"} if outcomes else set())


def test_other_peoples_text_stays_text(files):
    text = "=1+1 | <b>*x*</b> [a](b) `c` &amp; _d_\n\x1b[31m"
    files.run(verdict="error", diagnostic=text)
    failures = table(files, "failures")
    html = MarkdownIt("commonmark").enable("table").render(to_markdown(failures))
    assert "<td>=1+1 | &lt;b&gt;*x*&lt;/b&gt; [a](b) `c` &amp;amp; _d_ [31m</td>" in html
    assert next(csv.DictReader(io.StringIO(to_csv(failures))))["reason"].startswith("'=1+1")
    assert json.loads(to_json(failures))[0]["reason"] == text


def test_what_is_missing_is_named_rightly(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    for task in ("t1", "t2"):
        files.run(arm="graph-only", task=task, verdict="fail", input_tokens=None)
    files.run(arm="hybrid", input_tokens=None)
    analysis = RoundAnalysis(read_round(files.path))
    cost = analysis.table("cost")
    assert cost.text(cost.rows[0], "cost_per_success_usd") == "n/a"
    without, partly = ("; ".join(effect_lines(claims_of(analysis), effect)) for effect in analysis.effects)
    assert "tokens unknown: not reported in both arms" in without
    assert "tokens 1.00× on 1 task" in partly


def test_an_import_shows_what_it_has_and_exports_the_rest_as_unknown(files):
    files.config(baseline="plain")
    source = {"format": "table", "file": "runs.csv", "hash": "0"}
    for arm in ("plain", "tool"):
        files.run(arm=arm, source=source, input_tokens=None, gross_input_tokens=90, total_cost_usd=None)
    analysis = RoundAnalysis(read_round(files.path))
    primary, effects = analysis.table("primary"), analysis.table("effects")
    assert list(primary.columns)[3:] == ["runs", "pass_rate", "shell_or_fs_calls", "median_all_tokens"]
    assert [name for name in effects.columns if name.endswith("_ratio")] == ["time_ratio", "all_token_ratio"]
    assert primary.records()[0]["median_total_tokens"] is effects.records()[0]["cost_ratio"] is None
    assert "ratios" not in analysis.table_names
