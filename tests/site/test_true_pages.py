"""Pages must not state, or suggest, what the records contradict."""

import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from graphbench.site.charts.subject import tool_labels
from graphbench.store.rounds import read_round

from support.sites import BuiltPage, build_project, write_project
from support.studies import RoundFiles

V1 = "benchmarks/graph/v1/"
RESULTS = """# Results

On 2026-01-02, version 1.2.3 did **12**<!-- = runs round=v1 --> runs,[^a] and 99% of them were quick.[^a]

[^a]: By `time -p 5`.
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("true")
    files = RoundFiles(root).fill(tasks=("t1", "t2", "gone"))
    hybrid = {"tools": ["files", "graph"], "about": "Our best set-up"}
    arms = {"no-graph": ["files"], "graph-only": ["graph"], "hybrid": hybrid}
    files.config(corpus={"path": "../../.."}, arms=arms)
    files.run(arm="hybrid", tool_calls={"read": 3})
    files.write("amendments.yaml", yaml.safe_dump([{"reason": "It leaks.", "exclude": {"tasks": ["gone"]}}]))
    files.write("RESULTS.md", RESULTS)
    (files.path.parent / "README.md").write_text(
        "# **5**<!-- = tasks round=v1 --> tasks\n\nWe made **999**<!-- = runs round=v1 --> runs in all.\n"
    )
    for arguments in (["init", "-q"], ["remote", "add", "origin", "https://me:pw@example.com/us/shop.git"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    return build_project(write_project(root, {}))[0]


@pytest.mark.parametrize("address", ["", "benchmarks/", V1])
def test_a_wrong_marked_number_of_the_readme_is_corrected_wherever_it_is_quoted(site, address):
    page = BuiltPage(site, address)
    assert "We made 12 runs in all." in page.text and "999" not in page.text and "5 tasks" not in page.text


def test_a_wrong_marked_number_of_a_heading_is_corrected_in_the_page_s_title(site):
    assert "<title>2 tasks" in BuiltPage(site, "benchmarks/graph/").html


def test_a_mirrored_page_says_how_many_of_its_figures_are_checked(site):
    text = BuiltPage(site, f"{V1}RESULTS/").text
    assert "1 of the 2 figures in this text. Unmarked figures are as the authors typed them." in text


def test_a_footnote_has_one_number_however_often_it_is_cited(site):
    assert BuiltPage(site, f"{V1}RESULTS/").texts("sup/a") == ["[1]", "[1]"]


def test_the_overview_names_the_repository_and_what_an_arm_had(site):
    page = BuiltPage(site, V1)
    assert "2 tasks on shop" in page.text and "me:pw" not in page.html
    assert re.search(r"hybrid File tools \(read and search\), plus [^.]+\. Our best set-up\.", page.text)


def test_each_dot_of_the_overview_leads_where_its_value_does(site):
    cells = [cell for cell in BuiltPage(site, V1).all("td") if cell.find(".//circle") is not None]
    assert len(cells) > 3
    for cell in cells:
        assert cell.find("svg/a[circle]").get("href") == cell.find("div/span/a").get("href")


def test_a_bar_of_the_tools_chart_selects_the_runs_that_called_its_tool(site):
    bars = BuiltPage(site, f"{V1}overview/effects/").all("figure[@class='gb-chart gb-chart-tools']//svg/a")
    chosen = [parse_qs(urlsplit(bar.get("href")).query) for bar in bars]
    assert all(len(one["tool"]) == 1 for one in chosen)
    assert [one["arm"] for one in chosen if one["tool"] == ["read"]] == [["hybrid"]]


def test_a_built_in_tool_is_not_taken_for_a_server_s_tool_of_the_same_name(tmp_path):
    files = RoundFiles(tmp_path)
    files.run(arm="hybrid", tool_calls={"mcp__graph__search": 1, "search": 1})
    assert len(set(tool_labels(read_round(files.path)).values())) == 2


def test_an_excluded_task_stays_in_the_list_with_its_reason(site):
    page = BuiltPage(site, f"{V1}tasks/")
    assert page.link("gone") == f"{V1}tasks/gone.html" and "It leaks." in page.text
