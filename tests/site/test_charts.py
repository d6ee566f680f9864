import math
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.analysis.measuring.units import Unit
from graphbench.markers.blocks import CHARTS as CHARTS_IN_PROSE
from graphbench.site.charts.catalogue import CHARTS
from graphbench.site.charts.scales import balanced_scale, linear_scale, log_scale

from support.run_pages import EvidenceSite, selection_of
from support.studies import RoundFiles, cost_rule

TOKENS = {"no-graph": 1000, "graph-only": 4000, "hybrid": 500}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("charts")
    RoundFiles(root, "v1").fill(tasks=("t1",))
    files = RoundFiles(root, "v2").fill(tokens=lambda provider, arm, task, seed: TOKENS[arm])
    files.run(arm="hybrid", seed=2, tokens=500, verdict="fail", tool_calls={"grep": 3})
    files.run(arm="no-graph", seed=3, verdict="error")
    files.config(rule=cost_rule())
    return EvidenceSite(files.study)


def marks(chart):
    """Each mark by its tip."""
    drawings = (ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", chart.source))
    return {mark.find("title").text: mark for drawing in drawings for mark in drawing.iter("a")}


def values(chart):
    """The query of each link that stands on a number."""
    return [selection_of(link) for link in chart.values("href") if "value=" in link]


def percent(text):
    return float(text.removesuffix("%"))


def test_prose_can_name_exactly_the_charts_that_exist():
    assert set(CHARTS_IN_PROSE) == set(CHARTS)


def test_ratios_stand_on_a_log_axis_with_the_threshold(site):
    chart = site.chart("ratios")
    dear = marks(chart)["alpha, graph-only, t1: 4.00× (4,000 against 1,000)"]
    cheap = marks(chart)["alpha, hybrid, t1: 0.50× (500 against 1,000)"]
    one, doubling = (
        percent(dear.find("line").get("x1")),
        percent(cheap.find("line").get("x1")) - percent(cheap.find("circle").get("cx")),
    )
    assert percent(dear.find("circle").get("cx")) == pytest.approx(one + 2 * doubling, abs=0.05)
    [threshold] = {found["x1"] for _, found in chart.elements if found.get("class") == "gb-threshold"}
    assert percent(threshold) == pytest.approx(one + math.log2(1.3) * doubling, abs=0.05)
    assert "rule: graph-only at most 1.30×" in chart.text
    assert selection_of(dear.get("href")) == {
        "value": ["4.00×"],
        "what": ["Median uncached tokens of graph-only against no-graph, on one task"],
        "of": ["median_total_tokens"],
        "against": ["no-graph"],
        "provider": ["alpha"],
        "arm": ["graph-only", "no-graph"],
        "task": ["t1"],
        "outcome": ["pass", "fail"],
    }


def test_the_threshold_says_when_the_rule_pools_the_tasks(tmp_path):
    files = RoundFiles(tmp_path).fill()
    files.config(rule=cost_rule(require=[{"all": "provider"}], metric="median_all_tokens"))
    text = EvidenceSite(files.study).chart("ratios").text
    assert "at most 1.30×, all tasks together" in text
    assert text.startswith("Median all tokens")


def test_the_ratios_are_those_of_the_criterion_that_is_judged_by_task(tmp_path):
    files = RoundFiles(tmp_path).fill()
    accuracy = cost_rule(metric="pass_rate", at_most=None, at_least=1, require=[])["criteria"]["cost"]
    files.config(rule={"criteria": {"accuracy": accuracy, **cost_rule(metric="all_tokens")["criteria"]}})
    assert EvidenceSite(files.study).chart("ratios").text.startswith("All tokens")


def test_rates_have_intervals_and_leave_errors_out(site):
    tips = marks(site.chart("rates"))
    assert "alpha · no-graph: 4 of 4 runs that passed, 100% (15.8% to 100.0%)" in tips
    assert "alpha · hybrid: 3 of 4 runs that called a graph tool, 75% (6.1% to 100.0%)" in tips


def test_effects_say_what_the_table_does(site):
    table = site.analysis.table("effects")
    shown = {(link["arm"][0], link["of"][0]): link["value"][0] for link in values(site.chart("effects"))}
    for row in table.rows:
        for column in ("pass_rate_difference", "cost_ratio", "time_ratio", "token_ratio"):
            assert shown[row.values["arm"], column] == table.text(row, column)


def test_every_counted_run_is_a_dot_that_leads_to_it(site):
    chart = site.chart("tokens")
    counted = [run.key for run in site.analysis.stored.runs if run.record.outcome != "error"]
    dots = [mark.get("href") for mark in marks(chart).values() if mark.find("circle") is not None]
    assert sorted(dots) == sorted(map(site.addresses.run, counted))
    assert chart.values("class").count("gb-hollow") == 1
    assert "Left out: 1 run" in chart.text


def test_a_graph_tool_leads_to_the_runs_that_called_it(site):
    mark = marks(site.chart("tools"))["alpha, hybrid: search, 3 of 9 calls"]
    assert percent(mark.find("rect").get("width")) == pytest.approx(33.33)
    assert selection_of(mark.get("href"))["tool"] == ["search"]


def test_rounds_lead_to_each_round_and_warn_of_different_tasks(site):
    chart = site.chart("rounds")
    assert marks(chart)["v1, alpha, hybrid: 100"].get("href").startswith("benchmarks/graph/v1/runs/")
    assert "v2, alpha, hybrid: 500" in marks(chart)
    assert "not like for like" in chart.text
    assert "v2, alpha, hybrid: 75%" in marks(site.chart("rounds", metric="pass_rate"))


@pytest.mark.parametrize("name", CHARTS)
def test_filters_narrow_a_chart_and_its_links(site, name):
    chart = site.chart(name, where={"arm": ("hybrid",), "task": ("t1",)})
    found = marks(chart)
    assert {task for link in values(chart) for task in link["task"]} == {"t1"}
    assert not any("graph-only" in link["arm"] for link in values(chart))
    for tip, mark in found.items():
        assert "hybrid" in tip
        assert "/t1/" in mark.get("href") or selection_of(mark.get("href"))["task"] == ["t1"]


def test_an_arm_keeps_its_colour_when_a_round_is_added(tmp_path):
    first = RoundFiles(tmp_path, "v1").fill(arms=("hybrid", "zeta"), seeds=1)
    before = EvidenceSite(first.study).colours
    RoundFiles(tmp_path, "v2").fill(arms=("aaa", "no-graph", "zeta"), seeds=1)
    after = EvidenceSite(first.study).colours
    assert [before.css_class(arm) for arm in ("hybrid", "zeta")] == [
        after.css_class(arm) for arm in ("hybrid", "zeta")
    ]
    assert len({after.css_class(arm) for arm in ("aaa", "no-graph", "hybrid", "zeta")}) == 4


@pytest.mark.parametrize("name", CHARTS)
def test_zeros_gaps_and_hostile_names_are_drawn_in_bounds_and_as_text(tmp_path, name):
    files, task = RoundFiles(tmp_path), '<img src=x> "acme" & ' + "long-" * 30
    files.run("<i>", "no-graph", task, tokens=10**12, provider_kind="scripted")
    files.run("<i>", "graph-only", task, tokens=0)
    files.run("<i>", "no-graph", "zero-baseline", tokens=0)
    files.run("<i>", "graph-only", "zero-baseline", tool_calls={"<b>": 2, "none": 0})
    files.run("<i>", "hybrid", "alone", input_tokens=None, tool_calls=None)
    files.run("beta", "hybrid", "alone", verdict="error")
    chart = EvidenceSite(files.study, redact=("acme",)).chart(name)
    assert values(chart)
    assert not {"img", "i", "b"} & {tag for tag, _ in chart.elements}
    assert "acme" not in chart.source
    assert name == "effects" or "n/a" in chart.text  # That one leaves out what it cannot pair.
    assert "fixed policy with no language model" in chart.text
    assert all(0 <= percent(x) <= 100 for axis in ("cx", "x", "x1", "x2") for x in chart.values(axis))


@pytest.mark.parametrize("name", CHARTS)
def test_without_counted_runs_there_is_no_chart(tmp_path, name):
    files = RoundFiles(tmp_path)
    files.task()
    assert EvidenceSite(files.study).chart(name).source == ""
    files.run(verdict="error")
    assert EvidenceSite(files.study).chart(name).source == ""


@given(st.lists(st.just(0) | st.floats(1e-9, 1e15), min_size=1), st.sampled_from([log_scale, linear_scale]))
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values, make):
    scale = make(values, Unit.COUNT)
    labels = [scale.label(tick) for tick in scale.ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert all(scale.low <= value <= scale.high * 1.000001 for value in values if value)


def test_no_difference_is_in_the_middle_of_an_effects_axis():
    ratios, points = balanced_scale([0.9, 3.1], Unit.RATIO), balanced_scale([-0.2, 0.05], Unit.POINTS)
    assert (ratios.percent(1), points.percent(0)) == (pytest.approx(50), 50)
    assert ratios.percent(2) - 50 == pytest.approx(50 - ratios.percent(0.5))
    assert (ratios.high, points.low) == (4, -0.25)
