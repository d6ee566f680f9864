"""What the pages say of rounds of other kinds: rival tools, imports, amendments, size."""

import re

import pytest
import yaml

from graphbench.site.pages.setting import _code
from graphbench.store.lifecycle.freezing import freeze_round
from graphbench.store.rounds import read_round

from support.sites import BuiltPage, build_project, write_project
from support.studies import RoundFiles, cost_rule, graphbench

TASKS = [f"t{number}" for number in range(6)]
SOURCE = {"format": "inspect", "file": "log.eval", "hash": "0" * 16}


def rivals(root):
    files = RoundFiles(root, "v1", "search")
    files.config(
        corpus={"path": "../../../../shop", "commit": "3f2a9c1" + "0" * 33},
        servers={
            "ours": {
                "command": ["our-server"],
                "setup": ["indexer", "{cache}"],
                "env": {"MODE": "hidden-value"},
            },
            "rival": {
                "url": "http://me:hidden-value@127.0.0.1:1/hidden-value",
                "headers": {"X-Key": "hidden-value"},
            },
        },
        arms={
            "plain": {"tools": ["files"]},
            "ours": {"tools": ["files"], "servers": ["ours"], "about": "Our index beside the file tools"},
            "theirs": {"tools": ["files"], "servers": ["rival"]},
            "told": {
                "tools": ["files", "shell"],
                "instructions": "./AGENTS.md",
                "system_prompt": "Be <brief>.",
            },
        },
        baseline="plain",
        comparisons=[["ours", "theirs"]],
    )
    files.write("AGENTS.md", "Read the <b>index</b> first.")
    for number, task in enumerate(TASKS):
        files.task(task, oracle={"rubric": {"criteria": {"cause": "Names the cause"}}})
        for arm, tokens in {
            "plain": 1000,
            "ours": 500 + number,
            "theirs": 2000 + number,
            "told": 1000,
        }.items():
            tool = {"ours": "mcp__ours__find", "theirs": "mcp__rival__find"}.get(arm, "grep")
            ours = {"server_versions": {"ours": "2.1"}, "server_setup_seconds": {"ours": 5.0}}
            keys = {"tool_calls": {tool: 1}, "allowed_tools": [tool], "judge_model": "the-judge"}
            files.run(
                "alpha", arm, task, tokens=tokens, events=False, **keys, **(ours if arm == "ours" else {})
            )
    files.write("../README.md", "# Code search\n\nkind: agent\n\nDoes *our* index help an agent find code?\n")


def unpriced(root):
    files = RoundFiles(root, "v1", "unpriced")
    for number, task in enumerate(TASKS):
        files.run("alpha", "no-graph", task, tokens=100, total_cost_usd=None, wall_seconds=None)
        files.run("alpha", "hybrid", task, tokens=300 + number, total_cost_usd=None, wall_seconds=None)


def quitter(root):
    files = RoundFiles(root, "v1", "quitter")
    for number, task in enumerate(TASKS[:3]):
        files.run("alpha", "no-graph", task, wall_seconds=60 + number)
        files.run("alpha", "hybrid", task, wall_seconds=1, verdict="fail")
    files.run("alpha", "graph-only", "another")


def imported(root):
    files = RoundFiles(root, "v1", "imported")
    for task in TASKS:
        for arm, verdict in (("with", "pass"), ("without", "pass" if task < "t3" else "fail")):
            files.run("alpha", arm, task, events=False, verdict=verdict, source=SOURCE, allowed_tools=None)


def leaderboard(root):
    files = RoundFiles(root, "v1", "leaderboard")
    for provider, verdict in (("alpha", "fail"), ("beta", "pass")):
        files.run(provider, "only", verdict=verdict, events=False)


def amended(root):
    files = RoundFiles(root, "v1", "amended")
    files.fill(tokens=lambda provider, arm, task, seed: 500 if (arm, task) == ("graph-only", "t2") else 100)
    files.task("t1", commit_sha="ab12cd3")
    files.config(rule=cost_rule())
    files.write(
        "amendments.yaml", yaml.safe_dump([{"reason": "Its answer is wrong.", "exclude": {"tasks": ["t2"]}}])
    )


def tampered(root):
    files = RoundFiles(root, "v1", "tampered").fill(seeds=1)
    files.write("METHOD.md", "# Method\n")
    freeze_round(read_round(files.path))
    files.write("METHOD.md", "# Another method\n")


def decided(root):
    files = RoundFiles(root, "v1", "decided")
    no_worse = {"metric": "pass_rate_difference_low", "where": {"arm": "hybrid"}, "at_least": -0.05}
    more = {"metric": "mean_tests", "where": {"arm": "hybrid"}, "at_least": 3}
    criteria = {"no worse": no_worse | {"require": [{"all": "provider"}]}, "more": more | {"require": []}}
    prices = {"alpha-model": {"input": 1, "output": 10}}
    files.config(rule={"criteria": criteria}, metrics={"tests": {"unit": "tests"}}, prices=prices)
    for task in TASKS:
        for arm in ("no-graph", "hybrid"):
            files.run("alpha", arm, task, total_cost_usd=None, metrics={"tests": 4})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("kinds")
    for make in (rivals, unpriced, quitter, imported, leaderboard, amended, tampered, decided):
        make(root)
    return build_project(write_project(root, {}))[0]


def test_a_round_with_no_rule_is_titled_by_what_it_found_and_leads_with_money(site):
    page = BuiltPage(site, "benchmarks/search/v1/")
    assert page.texts("h1") == ["“ours” cost less than “plain”, with no clear difference in pass rate"]
    assert "“theirs” cost more than “plain”" in page.text and "“ours” cost less than “theirs”" in page.text
    assert [text.split()[0] for text in page.texts("thead/tr/th")] == ["Pass", "Cost", "Time"]
    rows = page.texts("tbody/tr/th")
    assert rows == ["alpha baseline: plain", "ours", "theirs", "told", "ours against theirs"]
    assert "of=cost_ratio&against=theirs" in page.link("0.25×")


def test_tokens_stand_in_for_an_unknown_cost_and_say_so(site):
    page = BuiltPage(site, "benchmarks/unpriced/v1/")
    assert page.texts("h1") == ["“hybrid” used more tokens than “no-graph”"]
    assert "The runs report no cost or time. All tokens are all input and output" in page.text


def test_an_arm_that_fails_fast_is_not_titled_faster(site):
    page = BuiltPage(site, "benchmarks/quitter/v1/")
    assert page.texts("h1") == [
        "No clear difference between “hybrid” and “no-graph” on 3 tasks, but “hybrid” passed no run"
    ]
    assert "hybrid on 3 of 4 tasks" in page.text and "No task to compare on: graph-only." in page.text


def test_one_task_s_commit_is_not_given_as_every_task_s(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(corpus={"path": "../../.."})
    files.task("pinned", corpus={"commit": "3f2a9c1"})
    files.task("loose")
    assert _code(read_round(files.path)).endswith("at commit `3f2a9c1` or at no fixed commit")


def test_each_arm_has_a_line_and_the_round_its_code_and_judge(site):
    text = BuiltPage(site, "benchmarks/search/v1/").text
    for words in (
        "Does our index help an agent find code?",
        "ours File tools (read and search), plus the MCP server ours. Our index beside the file tools.",
        "theirs File tools (read and search), plus the MCP server rival.",
        "the instructions in AGENTS.md",
        "6 tasks on shop at commit 3f2a9c1, graded by the model the-judge.",
    ):
        assert words in text


def test_what_an_arm_was_given_is_shown_in_full_but_for_values_that_may_be_keys(site):
    page = BuiltPage(site, "benchmarks/search/v1/tasks/")
    for words in (
        "Version 2.1",
        "That took 5.0 s",
        "Read the <b>index</b> first.",
        "Be <brief>.",
        "X-Key",
        "MODE",
    ):
        assert words in page.text
    assert "hidden-value" not in page.html


@pytest.mark.parametrize("address", ["", "tasks/", "tables/", "overview/effects/", "overview/caveats/"])
def test_a_round_without_a_graph_never_says_graph(site, address):
    for benchmark in ("search", "imported"):
        text = BuiltPage(site, f"benchmarks/{benchmark}/v1/{address}").text
        assert re.findall(r".{0,40}\bgraph(?!bench).{0,40}", text, re.IGNORECASE) == []


def test_imported_arms_without_a_baseline_are_shown_on_their_own_with_their_source(site):
    page = BuiltPage(site, "benchmarks/imported/v1/")
    assert page.texts("h1") == ["Pass rates range from 50% (without) to 100% (with)"]
    assert "They were imported from Inspect (log.eval)." in page.text
    assert "The runs do not record what each arm was given." in page.text and "2026" not in page.text
    assert (
        "imported v1" in BuiltPage(site, "benchmarks/for-the-authors/").text.partition("cannot tell apart")[2]
    )
    assert "Each arm's own results" in page.text and "of=pass_rate" in page.link("50%")


def test_agents_with_one_arm_are_ranked_with_their_intervals_written_out(site):
    page = BuiltPage(site, "benchmarks/leaderboard/v1/")
    assert page.texts("h1") == ["Pass rates range from 0% (alpha) to 100% (beta)"]
    assert page.texts("tbody/tr/th") == ["only beta", "only alpha"]
    assert "100% passed (2.5% to 100.0%)" in page.text


def test_an_amended_round_shows_what_why_and_the_verdict_without_it(site):
    page = BuiltPage(site, "benchmarks/amended/v1/")
    assert page.texts("strong[@class='gb-word gb-met']") == ["retain"]
    assert (
        "Without the amendment, the verdict is cull. Excluded 1 task (t2): Its answer is wrong." in page.text
    )
    assert "1 task, written for commit ab12cd3, graded" in page.text
    assert page.link("6 excluded").endswith("runs/?outcome=excluded")
    assert "the rule gave cull" in BuiltPage(site, "benchmarks/").text


def test_a_round_that_changed_after_it_was_sealed_says_so_first(site):
    page = BuiltPage(site, "benchmarks/tampered/v1/")
    assert "Changed since it was frozen" in page.text and "sealed" not in page.texts("p")[0]
    assert "failed check" in page.texts("ol/li")[0] and "No file has changed" not in page.text
    assert "checks fail" in (site / "benchmarks/tampered/v1/badge.svg").read_text()


def test_a_rule_on_an_intervals_end_or_an_own_metric_links_its_values(site):
    page = BuiltPage(site, "benchmarks/decided/v1/")
    assert page.texts("h1") == ["No clear difference between “hybrid” and “no-graph” on 6 tasks"]
    links = [link.get("href") for link in page.all("ul[@class='gb-criteria']/li/span/a")]
    assert "of=pass_rate_difference_low&against=no-graph" in links[1] and links[3].endswith("of=mean_tests")
    assert "Uncached tokens" not in page.text and "list prices for alpha" in page.text


def test_the_front_page_says_what_each_benchmark_is_and_what_each_round_found(site):
    text = BuiltPage(site, "benchmarks/").text
    assert "Code search Does our index help an agent find code? v1 “ours” cost less than “plain”" in text


def test_a_large_round_keeps_a_small_overview_and_shows_extremes(tmp_path):
    files = RoundFiles(tmp_path)
    for number in range(210):
        files.run(arm="no-graph", task=f"t{number}", events=False)
        files.run(arm="graph-only", task=f"t{number}", tokens=100 + number, events=False)
    files.run(arm="no-graph", task="alone", events=False)
    for number in range(30):
        files.run(arm=f"arm-{number}", task="t0", verdict="fail" if number == 7 else "pass", events=False)
    files.config(rule=cost_rule())
    site, _ = build_project(write_project(tmp_path, {}))
    overview = BuiltPage(site, "benchmarks/graph/v1/")
    assert len(overview.html) < 60_000 and len(overview.text.split()) < 800
    assert "Of 31 comparisons" in overview.text and "arm-7 on 1 of 211 tasks" in overview.text
    charts = BuiltPage(site, "benchmarks/graph/v1/overview/effects/")
    assert "without_task=alone" in charts.html and "graph-only, t209: 3.09×" in charts.text
    assert "graph-only, t100:" not in charts.text and "A box holds the middle half" in charts.text
    rule = BuiltPage(site, "benchmarks/graph/v1/overview/rule/")
    assert "3.09×" in rule.text and "2.00×" not in rule.text
    assert (site / rule.link("Download the whole table")).read_text().count("\n") == 212
    assert (
        "the 25 highest and the 25 lowest by token ratio"
        in BuiltPage(site, "benchmarks/graph/v1/tables/").text
    )
    assert "the 50 that passed least often" in BuiltPage(site, "benchmarks/graph/v1/tasks/").text


def test_the_page_asks_for_as_many_tasks_as_the_verdict_command(tmp_path):
    files = RoundFiles(tmp_path, "v1").fill(["alpha"], tasks=TASKS, seeds=3)
    files.run("alpha", "hybrid", "t1", 1, verdict="fail")
    said = graphbench("verdict", cwd=files.study).stdout
    needed = re.search(r"hybrid against.*?(\d+) tasks to detect 10 points", said, re.DOTALL)[1]
    site = build_project(write_project(tmp_path, {}))[0]
    page = BuiltPage(site, "benchmarks/graph/v1/overview/effects/")
    assert page.texts("td")[-2] == needed
