"""Marked numbers and blocks, on values worked out by hand."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.analysis.measuring.metrics import METRICS, select
from graphbench.analysis.measuring.units import Unit
from graphbench.analysis.round import analyse_round
from graphbench.markers.quantities import QUANTITIES
from graphbench.markers.values import figure_of

from support.findings import prose_of
from support.studies import RoundFiles, cost_rule

TOKENS = {("graph-only", "t1"): 1200, ("graph-only", "t2"): 4800}
RATIO = "median_total_tokens arm=graph-only relative_to=no-graph"
LESS = "median_total_tokens arm=no-graph relative_to=graph-only"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """v2: all cells spend 1,000 tokens but graph-only's. One hybrid run fails, and one is an error."""
    root = tmp_path_factory.mktemp("prose")
    RoundFiles(root).fill(["codex"], tasks=["t1"], tokens=lambda *_: 600)
    files = RoundFiles(root, "v2").fill(
        ["codex"], tokens=lambda _, arm, task, __: TOKENS.get((arm, task), 1000)
    )
    files.run("codex", "hybrid", "t1", 1, tokens=1000, verdict="fail")
    files.run("codex", "hybrid", "t2", 1, tokens=1000, verdict="error")
    rule = cost_rule() | {"readings": {"once": {"cost": [{"any": "task"}]}}}
    files.config(rule=rule, decision={"outcome": "retain"})
    return analyse_round(files.path)


def number(analysed, query, written="?"):
    prose = prose_of(f"**{written}**<!-- = {query} -->", analysed)
    assert prose.problems == []
    return prose.numbers[0]


@pytest.mark.parametrize(
    ("query", "expected", "runs"),
    [
        ("runs", "11", 11),
        ("all_runs", "12", 12),
        ("error_runs arm=no-graph", "0", 0),
        ("pass_rate arm=hybrid", "67%", 3),
        ("pass_rate arm=hybrid,no-graph as=fraction", "6/7", 7),
        ("pass_rate arm=hybrid as=interval", "3.0% to 99.9%", 3),
        ("fails as=percent", "9.1%", 1),
        ('total_tokens task="t2" seed=2', "6,800", 3),
        ("median_total_tokens outcome=fail", "1,000", 1),
        (RATIO, "3.00×", 8),
        (f"{RATIO} task=t1 as=change", "+20%", 4),
        (f"{RATIO} as=difference", "2,000", 8),
        (f"{LESS} as=saving", "67%", 8),
        ("pass_rate arm=hybrid relative_to=arm:no-graph as=difference", "-33.3 pp", 7),
        ("median_total_tokens arm=graph-only relative_to=v1", "2.00×", 2),
        (f"{RATIO} per=task at_most=1.2 as=fraction", "1/2", 8),
        (f"{RATIO} per=task digits=1", "1.2× to 4.8×", 8),
        ("token_ratio arm=graph-only", "2.40×", 8),
        ("ratio arm=graph-only task=t2", "4.80×", 4),
        ("runs round=graph/V1", "6", 6),
        ("tasks", "2", 12),
        ("seeds", "2", 12),
        ("planned_runs arm=hybrid", "4", 4),
        ("model", "codex-model", 11),
        ("verdict", "cull", 11),
        ("verdict reading=once", "retain", 11),
        ("decision", "retain", 12),
        ("status", "not met", 8),
        ("threshold", "1.30×", 8),
        ("groups_met as=fraction", "1/2", 8),
        ("groups_unmet task=t2", "1", 4),
        ("tasks_needed arm=hybrid", "n/a", 7),
    ],
)
def test_a_query_gives_its_value_and_its_runs(analysed, query, expected, runs):
    found = number(analysed, query)
    assert found.computed == expected
    assert len(select(found.analysis.runs, found.selection)) == runs
    assert not number(analysed, query, expected).stale


@pytest.mark.parametrize(
    ("query", "written", "computed"),
    [
        *(("pass_rate arm=hybrid", text, text) for text in ("66.7 %", "0.67", "2/3", "2 of 3", "2/3 = 67%")),
        *(("total_tokens", text, text) for text in ("19000", "19 000 tokens", "19k")),
        *((RATIO, text, text) for text in ("3x", "3.0×", "3")),
        ("pass_rate arm=hybrid", "66%", "67%"),
        ("pass_rate arm=hybrid", "1", "67%"),
        ("pass_rate arm=hybrid", "4/6", "2/3"),
        ("pass_rate arm=hybrid", "only 12% of runs", "only 67% of runs"),
        ("pass_rate arm=hybrid", "1 of the 3 runs", "2/3 runs"),
        (f"{LESS} as=change", "+67%", "-67%"),
        ("runs", "0%%", "11"),
        ("total_tokens", "19,001", "19,000"),
        ("total_tokens", "$19,000", "19,000"),
        ("pass_rate arm=hybrid as=interval", "1% (2% to 3%)", "66.7% (3.0% to 99.9%)"),
        ("verdict", "Cull", "Cull"),
        ("verdict", "retain", "cull"),
    ],
)
def test_what_is_right_to_its_own_digits_stays_as_written(analysed, query, written, computed):
    assert number(analysed, query, written).computed == computed


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("pas_rate", "Did you mean 'pass_rate'"),
        ("pass_rate arm=hybird", "Did you mean 'hybrid'"),
        ("pass_rate arms=hybrid", "Did you mean 'arm'"),
        ("pass_rate hybrid", "one quantity"),
        ("pass_rate arm = hybrid", "lacks a key or a value"),
        ("pass_rate arm=hybrid arm=no-graph", "given twice"),
        ('pass_rate arm="hybrid', "not closed"),
        ("pass_rate round=v9", "unknown round"),
        ("pass_rate relative_to=no-graph", "Add arm=NAME"),
        ("cost_usd as=fraction", "unknown as=fraction"),
        ("token_ratio", "Add arm=NAME"),
        ("verdict round=v1", "no rule"),
        ("verdict arm=hybrid", "takes no 'arm'"),
        ("invocations tool=serch", "Did you mean 'search'"),
    ],
)
def test_a_query_that_cannot_be_answered_says_why(analysed, query, message):
    [problem] = prose_of(f"# Title\n\n**1**<!-- = {query} -->", analysed).problems
    assert problem.line == 3
    assert message in f"{problem.cause} {problem.remedy}"


@pytest.mark.parametrize(
    ("query", "written", "said"),
    [
        ("pass_rate arm=hybrid", "67% on all 2 tasks", "several numbers"),
        ("tasks", "2 tasks in 1 class", "several numbers"),
        (f"{LESS} as=change", "67% fewer", "lacks the sign of -67%"),
    ],
)
def test_a_span_that_a_rewrite_would_garble_is_refused(analysed, query, written, said):
    prose = prose_of(f"**{written}**<!-- = {query} -->", analysed)
    assert prose.numbers == []
    assert said in prose.problems[0].cause


def test_a_document_in_no_round_must_name_one(analysed):
    prose = prose_of("**6**<!-- = runs round=v1 -->\n**6**<!-- = runs -->", (analysed[0], None))
    assert [one.stale for one in prose.numbers] == [False]
    assert [one.line for one in prose.problems] == [2]


@pytest.mark.parametrize(
    "query", ["table nope", "table", "chart pie", "scope x", "graph", "table cost task=t1"]
)
def test_an_unknown_block_is_a_problem(analysed, query):
    [problem] = prose_of(f"<!-- graphbench: {query} -->\n<!-- /graphbench -->", analysed).problems
    assert problem.is_block


def test_a_block_survives_a_formatter_and_not_a_changed_digit(analysed):
    def block(body):
        return prose_of(
            f"<!-- graphbench: table cost arm=hybrid -->\n{body}<!-- /graphbench -->", analysed
        ).blocks[0]

    fresh = block("").markdown
    assert len(block("").table.rows) == 1
    assert block("").needs_refresh
    assert not block("").stale
    assert not block("\n" + fresh.replace(" |", "    |") + "\n").stale
    assert block(fresh.replace("$0.3000", "$0.3001")).stale


def test_every_example_in_the_manual_can_be_answered(analysed, checkout):
    page = (checkout / "docs/guides/numbers-in-prose.md").read_text(encoding="utf-8")
    numbers, blocks = (
        re.findall(r"^\| `([^`]+)` \|", part, re.M) for part in page.split("## What a")[1].split("## Blocks")
    )
    text = "".join(f"**?**<!-- = {query} -->\n" for query in numbers)
    text += "".join(f"<!-- graphbench: {query} -->\n<!-- /graphbench -->\n" for query in blocks)
    prose = prose_of(text, analysed)
    assert prose.problems == []
    assert (len(prose.numbers), len(prose.blocks)) == (19, 6)
    assert all(re.search(f"`{name}[` ]", page) for name in QUANTITIES)


OPTIONS = {
    "arm": ["hybrid", "graph-only,no-graph"],
    "task": ["t1"],
    "provider": ["codex"],
    "seed": ["1"],
    "outcome": ["error"],
    "model": ["codex-model"],
    "as": ["fraction", "interval", "percent", "change", "difference", "low", "min"],
    "relative_to": ["no-graph", "v1", "t2"],
    "per": ["task", "arm"],
    "at_most": ["1.3x"],
    "digits": ["0", "3"],
    "round": ["v1"],
}


@given(
    st.sampled_from([*METRICS, *QUANTITIES, "token_ratio", "all_passed", "reason", "invocations"]),
    st.lists(st.sampled_from([f"{key}={value}" for key in OPTIONS for value in OPTIONS[key]]), max_size=3),
    st.text("0123456789.,/% ax(", min_size=1).filter(lambda text: text.strip() == text),
)
def test_any_query_is_refused_or_gives_a_value_that_then_stands(analysed, name, options, written):
    query = " ".join((name, *options))
    prose = prose_of(f"`{written}`<!-- = {query} -->", analysed)
    assert len(prose.numbers) + len(prose.problems) == 1
    for found in prose.numbers:
        assert not number(analysed, query, found.computed).stale


@given(
    st.floats(0, 1),
    st.sampled_from([unit for unit in Unit if unit not in (Unit.TEXT, Unit.FLAG)]),
    st.integers(0, 7),
)
def test_a_value_agrees_with_its_own_text(share, unit, power):
    value = share if unit in (Unit.RATE, Unit.SHARE, Unit.BOUND, Unit.POINTS) else share * 10**power
    figure = figure_of(value, unit)
    assert figure.agrees(figure.corrected("?"))


@given(st.integers(1, 10**9), st.sampled_from([Unit.COUNT, Unit.QUANTILE, Unit.TOKENS]), st.data())
def test_one_changed_digit_of_a_count_never_agrees(value, unit, data):
    text = str(value)
    index = data.draw(st.integers(0, len(text) - 1))
    digit = data.draw(st.sampled_from("0123456789".replace(text[index], "")))
    assert not figure_of(value, unit).agrees(text[:index] + digit + text[index + 1 :])


@pytest.mark.parametrize("settings", [{}, {"providers": ["codex"], "rule": cost_rule()}])
def test_a_round_without_runs_gives_values_or_problems(tmp_path, settings):
    files = RoundFiles(tmp_path)
    files.config(**settings)
    files.task()
    names = [
        *METRICS,
        *QUANTITIES,
        "token_ratio",
        "invocations",
        "runs arm=hybrid relative_to=no-graph per=task",
    ]
    text = "".join(f"**?**<!-- = {name} -->\n" for name in names)
    blocks = ("verdict", "scope", "caveats", "table primary")
    text += "".join(f"<!-- graphbench: {name} -->\n<!-- /graphbench -->\n" for name in blocks)
    prose = prose_of(text, analyse_round(files.path))
    values = {one.marker.query: one.computed for one in prose.numbers}
    assert (values["runs"], values["tasks"], values["pass_rate"]) == ("0", "1", "n/a")
    assert (len(prose.numbers) + len(prose.problems), len(prose.blocks)) == (len(names), 4)


def test_a_ratio_uses_only_the_cells_that_both_sides_have(tmp_path):
    RoundFiles(tmp_path).fill(["a"], seeds=1)
    files = RoundFiles(tmp_path, "v2").fill(
        ["a", "b"], seeds=1, tokens=lambda p, *_: 200 if p == "a" else 900
    )
    files.run("a", "graph-only", "t2", verdict="error")
    files.run("a", "no-graph", "t2", tokens=5000)
    analysed = analyse_round(files.path)
    since = number(analysed, "median_total_tokens arm=hybrid relative_to=v1")
    assert (since.computed, since.selection["provider"]) == ("2.00×", ("a",))
    assert number(analysed, f"{RATIO} provider=a").selection["task"] == ("t1",)
    for options in ("provider=a", "", "per=provider as=min"):
        assert number(analysed, f"{RATIO} {options}").computed == "1.00×"


def test_filters_that_can_match_no_value_are_refused(tmp_path):
    files = RoundFiles(tmp_path)
    files.run(model_usage={"alpha-model": {"output_tokens": 9}, "helper": {"output_tokens": 1}})
    text = "**1**<!-- = runs outcome=error --> **1**<!-- = output_tokens model=helper -->"
    prose = prose_of(
        f"{text} **1**<!-- = output_tokens model=helper table=models -->", analyse_round(files.path)
    )
    assert [problem.remedy.split()[-1] for problem in prose.problems] == ["error_runs.", "usage."]
    assert not prose.numbers[0].stale


def test_a_cost_without_a_pass_is_not_called_unreported(analysed):
    assert number(analysed, "cost_per_success_usd outcome=fail").computed == "n/a"
