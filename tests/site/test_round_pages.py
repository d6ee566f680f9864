import csv
import json
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest

from graphbench.analysis.round import analyse_study
from graphbench.model.finding import Finding
from graphbench.site.pages.caveats import finding_selection
from graphbench.site.runs.notices import SCRIPTED_NOTICE

from support.sites import BuiltPage, build_project, files_of, linkcheck, write_project
from support.studies import RoundFiles, cost_rule

V1, V2 = "benchmarks/graph/v1/", "benchmarks/graph/v2/"
KEY = "sk-ant-api03-" + "Zq7Lm2Xw9Rt4" * 6
PROSE = """# Results

There are **11**<!-- = runs --> runs and `4`<!-- = runs arm=hybrid --> hybrid ones.

<!-- graphbench: table accuracy -->
typed by hand
<!-- /graphbench -->

<!-- graphbench: chart ratios -->
<!-- /graphbench -->
"""


def tokens(provider, arm, task, seed):
    return {"t1": 110, "t2": 500}[task] if arm == "graph-only" else 100


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("rounds")
    frozen = RoundFiles(root, "v1").fill()
    frozen.write("README.md", "# v1 — FROZEN\n")
    frozen.write("RESULTS.md", PROSE)
    frozen.write("METHOD.md", "# M\n\n1 provider × 3 arms × 2 tasks × 5 seeds = 30 runs.\n\nAfterwards.\n")
    living = RoundFiles(root, "v2").fill(tokens=tokens)
    rule = cost_rule() | {"readings": {"lenient": {"cost": [{"any": "task"}]}}}
    living.config(rule=rule, decision={"outcome": "retain", "reason": "We like <b>them</b>."})
    living.write("RESULTS.md", PROSE)
    RoundFiles(root, "v1", "policy").fill(providers=["scripted"], seeds=1).write("METHOD.md", "# M\n")
    RoundFiles(root, "v2", "policy").config(rule=cost_rule(metric="nonsense"))
    return build_project(write_project(root, {}))[0]


def query(link):
    return parse_qs(urlsplit(link).query)


def test_no_link_is_broken(site):
    result = linkcheck(site)
    assert result.returncode == 0, result.stdout


def test_the_overview_says_what_was_tested_then_the_answer_then_the_doubts(site):
    page = BuiltPage(site, V2)
    assert page.texts("h1") == ["Keep them?"]
    places = [
        page.text.index(words)
        for words in (
            "no-graph The baseline. File tools (read and search).",
            "graph-only The graph tools (search).",
            "alpha (alpha-model)",
            "2 tasks, graded by searching the answer",
            "12 runs, 2 for each agent, arm and task: 12 passed",
            "The rule says cull. It says retain only if",
            "at most 1.3×",
            "leave out cache writes and reads",
            "change the verdict in 2 of",
            "We like <b>them</b>.",
            "Each arm against no-graph",
            "What could change the answer",
            "No log was kept",
        )
    ]
    assert places == sorted(places)


@pytest.mark.parametrize("page", ["", "overview/rule/", "overview/effects/", "tables/", "comparison/"])
def test_pages_have_one_name_for_each_thing(site, page):
    text = BuiltPage(site, V2 + page).text.lower()
    assert "agent" in text and "uncached tokens" in text
    assert [word for word in ("provider", "total tokens", "per success", "journal") if word in text] == []


def test_a_value_of_the_rule_is_one_click_away_and_leads_to_exactly_its_runs(site):
    assert BuiltPage(site, V2).link("cost") == f"{V2}overview/rule/#criterion-1"
    page = BuiltPage(site, f"{V2}overview/rule/")
    assert "5.00× misses by 3.70 " in page.text
    link = query(page.link("5.00×"))
    assert link.pop("what")
    assert link == {
        "provider": ["alpha"],
        "arm": ["graph-only", "no-graph"],
        "task": ["t2"],
        "outcome": ["pass", "fail"],
        "value": ["5.00×"],
        "of": ["median_total_tokens"],
        "against": ["no-graph"],
    }
    with open(site / V2 / "tables/criterion-1.csv", newline="") as file:
        assert [(row["task"], row["status"]) for row in csv.DictReader(file)] == [
            ("t1", "met"),
            ("t2", "unmet"),
        ]


def test_a_round_without_a_usable_rule_says_why(site):
    assert "The authors set no rule" in BuiltPage(site, V1).text
    assert "unknown metric 'nonsense'" in BuiltPage(site, "benchmarks/policy/v2/").text


def test_the_badge_has_the_verdict_and_what_would_mislead(site):
    def title(folder):
        return ElementTree.parse(site / folder / "badge.svg").find("{*}title").text

    assert title(V2) == "graph v2: cull"
    assert title("benchmarks/policy/v1") == "policy v1: no verdict (scripted)"
    assert "checks fail" in title("benchmarks/policy/v2")


def test_a_living_round_shows_the_right_number_and_that_its_text_is_wrong(site):
    page = BuiltPage(site, f"{V2}RESULTS/")
    assert "There are 12 corrected: the text says 11 runs and 4 hybrid ones." in page.text
    link = query(page.link("4"))
    assert (link["arm"], link["value"], link["of"]) == (["hybrid"], ["4"], ["runs"])
    assert "typed by hand" not in page.text and "Erratum" not in page.text
    assert len(page.all("table/tbody/tr")) >= 3 and page.all("svg")


def test_a_frozen_round_keeps_its_prose_beside_errata(site):
    page = BuiltPage(site, f"{V1}RESULTS/")
    assert "There are 11 Erratum: the records give 12 runs and 4 hybrid ones." in page.text
    assert "typed by hand Erratum." in page.text


def test_an_unmarked_claim_that_the_records_contradict_is_answered_in_place(site):
    text = BuiltPage(site, f"{V1}METHOD/").text
    assert "12 runs" in text.partition("= 30 runs.")[2].partition("Afterwards.")[0]


def test_tables_link_their_rows_and_offer_raw_downloads(site):
    page = BuiltPage(site, f"{V2}tables/")
    assert query(page.link("1.10×"))["task"] == ["t1"]
    assert page.link("CSV") == f"{V2}tables/primary.csv"
    with open(site / V2 / "tables/ratios.csv", newline="") as file:
        assert [row["ratio"] for row in csv.DictReader(file)] == ["1.1", "1.0", "5.0", "1.0"]
    assert len(json.loads((site / V2 / "tables/primary.json").read_text())) == 3


def test_each_consecutive_pair_of_a_benchmark_has_a_comparison(site):
    page = BuiltPage(site, f"{V2}comparison/")
    assert "No clear change in quality, cost or time on the 2 tasks in common." in page.text
    assert "3.05×" in page.text and "changes that the runs do not record" in page.text
    assert page.link("Method of v1") == f"{V1}METHOD/" and "it has no method document" in page.text
    assert page.link("305").startswith(f"{V2}runs/?")
    assert not (site / "benchmarks/policy/v1/comparison").exists()


def test_the_index_lists_every_round_and_stands_in_for_a_missing_home_page(site):
    page = BuiltPage(site, "benchmarks/")
    assert page.texts("a[@class='gb-round']") == ["v2", "v1", "v2", "v1"]
    assert all(words in page.text for words in ("Frozen", "2026-01-02", "alpha-model", "12 runs on 2 tasks"))
    assert BuiltPage(site, "").text == page.text


def test_the_authors_chores_have_their_own_page_and_caveats_one_count(site):
    chores = BuiltPage(site, "benchmarks/for-the-authors/").text
    caveats = BuiltPage(site, f"{V2}overview/caveats/")
    assert "stale-number" in chores and "missing-section" in chores and "harder tasks" in chores
    assert "RESULTS.md" not in caveats.text and "harder tasks" not in caveats.text
    count = f"{len(caveats.texts('h2')) - 1} caveats"
    assert count in caveats.text and f"See the full list: {count}" in BuiltPage(site, V2).text
    assert BuiltPage(site, "benchmarks/").link(count) == f"{V2}overview/caveats/"


@pytest.mark.parametrize(
    "address",
    ["", "policy/v1/", "policy/v1/tables/", "policy/v1/tasks/", "policy/v1/METHOD/", "policy/v2/comparison/"],
)
def test_pages_with_scripted_runs_say_so(site, address):
    assert SCRIPTED_NOTICE in BuiltPage(site, f"benchmarks/{address}").text
    assert SCRIPTED_NOTICE not in BuiltPage(site, V2).text


def test_findings_that_share_a_code_each_lead_to_their_own_runs(tmp_path):
    analysis = analyse_study(RoundFiles(tmp_path).fill(providers=["a", "b"], seeds=1).study).rounds[0]
    names = [("a/hybrid/t1/1", "a/hybrid/t2/1"), ("b/hybrid/t1/1", "b/no-graph/t2/1"), ("b/hybrid/t2/1",)]
    findings = [Finding(headline="", found="", advice="", code="c", runs=runs) for runs in names]
    assert finding_selection(findings[0], analysis, findings) == {"finding": ("c",), "provider": ("a",)}
    assert finding_selection(findings[1], analysis, findings) == {"run": names[1]}
    gone = Finding(headline="", found="", advice="", code="c", runs=("b/hybrid/t9/1",))
    assert finding_selection(gone, analysis, [gone]) is None


def test_secrets_and_patterns_reach_no_file_and_other_text_stays_text(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=["acme-42", "<img src=x>{{7*7}}"], seeds=1)
    leak = f"{KEY} acme-42 /home/jdoe77/x <script>alert(1)</script>"
    files.config(rule=cost_rule() | {"question": leak}, decision={"outcome": "keep", "reason": leak})
    files.task("t3", prompt=leak)
    files.run(task="t3", verdict="error", diagnostic=leak, requested_model=leak)
    files.write(
        "METHOD.md",
        f"# {leak}\n\n```python\nk = '{KEY}'\n```\n\n[n](acme-42.txt) [d](acme-42.md) [x](acme-42/)",
    )
    files.write("acme-42.txt", leak)
    files.write("acme-42.md", "# Notes")
    RoundFiles(tmp_path, "v2").run(task="acme-42", requested_model=leak)
    site, _ = build_project(
        write_project(tmp_path, plugins=["search", {"graphbench": {"redact": [r"acme-\d+"]}}])
    )
    for name, content in files_of(site).items():
        for hidden in (KEY[13:].lower(), "acme-42", "jdoe77"):
            assert hidden.encode() not in (name.encode() + content).lower(), (name, hidden)
        if name.endswith(".html"):
            assert b"<script>alert" not in content and b"<img src=x" not in content, name
    assert "[redacted] [redacted] ~/x <script>alert(1)</script>" in BuiltPage(site, V1).text
    assert linkcheck(site).returncode == 0
