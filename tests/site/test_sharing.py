"""A benchmark's history, a round's picture, and the preview of a link."""

import json
import re
import struct
from html import unescape
from xml.etree import ElementTree

import pytest

from graphbench.analysis.round import analyse_study
from graphbench.model.secrets import Redactor
from graphbench.site.charts.picture import as_png
from graphbench.site.pages.sharing import round_picture

from support.run_pages import KEY
from support.sites import REPOSITORY, BuiltPage, build_project, write_project
from support.studies import RoundFiles, cost_rule, graphbench

V3 = "benchmarks/graph/v3/"
TASKS = ("t1", "t2", "t3", "t4", "t5", "t6")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sharing")
    for name, tasks, factor in (("v1", TASKS[:4], 2), ("v2", TASKS, 3), ("v3", TASKS, 4)):
        files = RoundFiles(root, name)
        for provider in ("alpha", "beta"):
            model = f"{provider}-{'new' if (name, provider) == ('v3', 'beta') else 'old'}"
            for task in tasks:
                files.task(task)
                for arm, tokens in (("no-graph", 100), ("graph-only", 100 * factor)):
                    files.run(provider, arm, task, tokens=tokens, resolved_model=model)
    files.config(rule=cost_rule() | {"question": f'Is <it> "good" & {KEY}?'})
    build_project(write_project(root, {}, site_url="https://example.org/sub/", repo_url=REPOSITORY))
    return root


def test_history_lists_a_change_of_tasks_alone(root):
    assert "Changes since v1: tasks." in BuiltPage(root / "site", "benchmarks/graph/history/").text


def test_history_gives_each_round_s_effects_and_marks_what_changed_for_that_agent(root):
    page = BuiltPage(root / "site", "benchmarks/graph/history/")
    assert page.texts("tbody/tr/th") == [
        *("alpha graph-only against no-graph", "v1 4 tasks", "v2 6 tasks; tasks changed", "v3 6 tasks"),
        *("beta graph-only against no-graph", "v1 4 tasks", "v2 6 tasks; tasks changed"),
        "v3 6 tasks; model changed",
    ]
    for name, ratio in (("v1", "2.00×"), ("v2", "3.00×"), ("v3", "4.00×")):
        assert page.link(ratio).startswith(f"benchmarks/graph/{name}/runs/?provider=alpha")
    assert BuiltPage(root / "site", V3).link("History") == page.address


def test_the_picture_has_the_overview_s_values_and_the_report_s_headline(root):
    svg = (root / "site" / V3 / "chart.svg").read_text()
    text = " ".join(ElementTree.fromstring(svg).itertext())
    headline = json.loads(graphbench("report", "--format", "json", cwd=root).stdout)["headline"]
    assert headline.removesuffix(".") in text and 'Is <it> "good" & [redacted]?' in text and KEY not in svg
    values = BuiltPage(root / "site", V3).texts("span[@class='gb-value']/a")
    assert "4.00×" in values and all(value in text for value in values)


@pytest.mark.parametrize("form", ["svg", "png"])
def test_the_report_command_gives_the_same_picture(root, tmp_path, form):
    # A new interpreter, since the drawing library can complain as one exits.
    done = graphbench("report", "--format", form, "--out", tmp_path / "out", cwd=root, fresh=form == "png")
    assert (done.returncode, done.stderr) == (0, "")
    svg = (root / "site" / V3 / "chart.svg").read_text()
    assert (tmp_path / "out").read_bytes() == (as_png(svg) if form == "png" else svg.encode())


def test_a_round_with_no_runs_has_a_picture_that_says_so(tmp_path):
    RoundFiles(tmp_path).task("t1")
    svg = round_picture(analyse_study(tmp_path / "benchmarks").rounds[0], (), Redactor())
    assert "no run" in " ".join(ElementTree.fromstring(svg).itertext()).lower()


def test_a_link_to_a_round_previews_its_question_its_answer_and_its_picture(root):
    html = BuiltPage(root / "site", V3).html
    tags = {name: unescape(text) for name, text in re.findall(r'property="og:(\w+)" content="([^"]*)"', html)}
    assert tags["title"] == 'Is <it> "good" & [redacted]?' and "verdict: " in tags["description"]
    assert tags["url"] == f"https://example.org/sub/{V3}"
    image = (root / "site" / tags["image"].removeprefix("https://example.org/sub/")).read_bytes()
    assert image.startswith(b"\x89PNG") and struct.unpack(">I", image[16:20])[0] >= 1200


def test_a_link_to_a_run_previews_its_name(root):
    html = (root / "site" / V3 / "runs/alpha/no-graph/t1/1.html").read_text()
    assert re.search(r'property="og:title" content="[^"<]*t1[^"<]* - graph v3">', html)


def test_a_round_that_cannot_be_run_again_offers_only_the_checks(root):
    page = BuiltPage(root / "site", V3)
    (commands,) = page.texts("details/pre")
    assert commands.startswith(f"git clone {REPOSITORY} cd project graphbench check benchmarks/graph/v3")
    assert "cannot repeat these runs" in page.text
