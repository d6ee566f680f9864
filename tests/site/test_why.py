"""The page "Why", its two tables, the calls for a notebook, and what the explorer searches."""

import json
import random

import pytest

import graphbench
from graphbench.analysis.explaining.task_gaps import task_gaps
from graphbench.analysis.explaining.token_sources import mean_runs
from graphbench.analysis.round import analyse_round
from graphbench.transcripts.token_use import Added, within

from support.run_pages import KEY, EvidenceSite, selection_of, unpacked
from support.sites import BuiltPage, build_project, write_project
from support.studies import ANY_USAGE, RoundFiles, conversation

SEARCH = "mcp__graph__search"


def call(number, tool, output, context=None, failed=False, **arguments):
    return [
        {"type": "tool_call", "id": number, "tool": tool, "input": arguments, "context_tokens": context},
        {"type": "tool_result", "id": number, "output": output, "is_error": failed},
    ]


def ending(context=None, answer="right.py"):
    said = {"type": "message", "text": answer, "context_tokens": context}
    return [said, {"type": "result", "text": answer, "usage": ANY_USAGE}]


def table(files, name, *columns):
    rows = analyse_round(files.path)[1].table(name).records()
    return [tuple(row[column] for column in columns) for row in rows]


def why(root, **options):
    site, warnings = build_project(write_project(root, plugins=[{"graphbench": options}]))
    assert [said for said in warnings if "why" in said] == []
    return BuiltPage(site, "benchmarks/graph/v1/why/")


@pytest.fixture
def files(tmp_path):
    """Requests of 1,000 and 1,200 tokens without the graph; of 1,500, 1,600, 2,000 and 2,100 with it."""
    files = RoundFiles(tmp_path)
    plain = [*call(1, "grep", "x", 1000), *ending(1200)]
    for task in ("t1", "t2"):
        files.task(task)
        files.run(task=task, events=plain, input_tokens=1200, cache_read_tokens=1000, output_tokens=50)
        refused = json.dumps({"code": "bad", "message": f"no symbol `{task}`: TypeError"})
        events = call(1, SEARCH, refused, 1500, True, name="Needle") + call(2, SEARCH, "x", 1600)
        events += [*call(3, "grep", "x", 2000), *ending(2100)]
        counts = {"input_tokens": 2130, "cache_read_tokens": 5100, "output_tokens": 80}
        files.run(arm="hybrid", task=task, events=events, **counts)
    return files


def test_the_sources_of_tokens_are_those_worked_out_by_hand(files):
    assert table(files, "token_sources", "arm", "source", "tokens") == [
        ("hybrid", "prompt and tool descriptions", 2 * 1500),
        ("hybrid", "replies of grep", 2 * 100),
        ("hybrid", "replies of search", 2 * 500),
        ("hybrid", "output", 2 * 80),
        ("hybrid", "more turns", 2 * 5100),
        ("hybrid", "cannot be told", 2 * 30),
        ("no-graph", "prompt and tool descriptions", 2 * 1000),
        ("no-graph", "replies of grep", 2 * 200),
        ("no-graph", "output", 2 * 50),
        ("no-graph", "more turns", 2 * 1000),
    ]


def test_the_sources_add_up_to_the_records_of_every_orbit_arm(orbit):
    for one in graphbench.load_study(orbit / "benchmarks"):
        runs, sources = one.frame().query("outcome != 'error'"), one.table("token_sources")
        totals = sources.groupby(["provider", "arm"])["tokens"].sum().to_dict()
        assert totals == runs.groupby(["provider", "arm"])["all_tokens"].sum().to_dict()
        assert (sources["tokens"] > 0).all()
        assert one.table("causes")["runs"].sum() == len(one.table("failures"))


def test_calls_are_cut_to_fit_their_run_and_no_further():
    chance = random.Random(1)
    for _ in range(500):
        added = [Added(chance.randrange(1000), chance.random() < 0.3) for _ in range(chance.randrange(8))]
        room, wanted = chance.randrange(3000), sum(one.tokens for one in added)
        assert min(room, wanted) - len(added) <= sum(one.tokens for one in within(added, room)) <= room


def test_the_page_says_how_the_tool_was_used_and_where_the_gap_comes_from(files, tmp_path):
    files.run(arm="hybrid", task="t3", tokens=9_000_000, events=conversation([("grep", "x")], "right.py"))
    page = why(tmp_path)
    assert "It makes no claim" in page.text
    assert page.texts("tr")[1].replace(" ", "") == "alphahybrid" + "3" + "2" + "2" + "2of4" + "1"
    assert "hybrid, with alpha: grep in 2 runs." in page.text
    assert "searchno symbol `t1`: TypeError22" in page.text
    # The third task has no run in the other arm, so it is in neither mean.
    assert "A run of hybrid used 5,060 more tokens than one of no-graph" in page.text
    assert "later turns read again: it made 4.0 requests to the model, against 2.0" in page.text
    assert selection_of(page.link("2 runs"))["use"] == ["then grep"]


def test_what_only_one_arm_recorded_is_no_source_of_the_gap(tmp_path):
    files = RoundFiles(tmp_path)
    for task in ("t1", "t2"):
        files.run(task=task, tokens=5000, events=False)
    events = conversation([("grep", "x" * 16_000), (SEARCH, "x")], "right.py")
    files.run(arm="hybrid", task="t1", tokens=5100, events=events)
    files.run(arm="hybrid", task="t2", tokens=5100, events=False, tool_calls=None)
    page = why(tmp_path)
    assert "100 more tokens than one of no-graph, on average. The records do not tell" in page.text
    assert "Replies of" not in page.text and "have no transcript" in page.text
    assert page.texts("tr")[1].replace(" ", "").startswith("alphahybrid" + "2" + "1unknownfor1")


def test_a_prompt_that_only_one_arm_measured_is_no_source_of_the_gap(files):
    for task in ("t1", "t2"):
        files.run(task=task, input_tokens=2000, cache_read_tokens=5100, output_tokens=80)
    plain, hybrid = mean_runs(analyse_round(files.path)[1], "alpha", ("no-graph", "hybrid"))
    assert set(hybrid.tokens) == {"replies of grep", "replies of search", "output", "cannot be told"}
    assert (sum(plain.tokens.values()), sum(hybrid.tokens.values())) == (7180, 7310)


def test_without_costs_the_tasks_are_compared_in_all_tokens(tmp_path):
    files = RoundFiles(tmp_path)
    for task in ("t1", "t2"):
        files.run(task=task, total_cost_usd=None)
        files.run(arm="hybrid", task=task, tokens=50, cache_read_tokens=250, total_cost_usd=None)
    analysis = analyse_round(files.path)[1]
    assert [gap.ratio for gap in task_gaps(analysis, analysis.effects[0])] == [3, 3]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "Left out a required item: right.py"),
        ({"oracle_reason": "forbidden: a.py, b.py"}, "Named a forbidden item: a.py"),
        ({"grader_output": "..F\nFAILED tests/a.py::test_b - assert 1"}, "Failed a test: tests/a.py::test_b"),
        ({"grader_output": "test net::retry ... FAILED"}, "Failed a test: net::retry"),
        ({"checks": [{"name": "a", "passed": True}, {"name": "b", "passed": False}]}, "Failed a check: b"),
        ({"oracle_reason": "1 of 2 criteria met; not met: cause"}, "Did not meet a criterion: cause"),
        ({"timed_out": True}, "Cut short (ran out of time)"),
        ({"events": conversation([("grep", "same")] * 5, "no")}, "Repeated one call, in a loop"),
        (
            {"events": conversation([("grep", f"{n}") for n in range(9)], "no")},
            "Left out a required item: right.py",
        ),
        ({"verdict": "error", "diagnostic": "full disk: /x"}, "Error, not counted. Full disk"),
        ({"oracle_reason": "x" * 500}, "Did not pass"),
    ],
)
def test_a_run_that_did_not_pass_has_one_cause(tmp_path, keys, cause):
    files = RoundFiles(tmp_path)
    files.task()
    for seed in (1, 2):
        files.run(seed=seed, **{"verdict": "fail"} | keys)
    assert table(files, "causes", "cause", "runs") == [(cause, 2)]


def test_a_run_that_edited_nothing_failed_for_that(tmp_path):
    files = RoundFiles(tmp_path)
    files.task(oracle={"cmd": {"shell": "pytest"}})
    files.run(verdict="fail", grader_output="FAILED a.py::test_b")
    files.write("runs/alpha/no-graph/t1/1.diff", "")
    assert table(files, "causes", "cause") == [("Changed no file",)]


def test_without_transcripts_the_page_counts_and_quotes_nothing(files, tmp_path):
    for seed, item in ((2, "one.py"), (3, "two.py")):
        files.run(seed=seed, verdict="fail", oracle_reason=f"extra: {item}")
    page = why(tmp_path, transcripts=False)
    assert "Named an item too many2" in page.text and "Not published22" in page.text
    assert "TypeError" not in page.html and "one.py" not in page.html


def test_the_page_stays_small_however_many_arms_tools_errors_and_causes_there_are(tmp_path):
    """Every list is past its limit here, so a round of 100,000 runs gives a page no larger."""
    files, word = RoundFiles(tmp_path), "x" * 40
    arms = {f"arm{number}{word}": ["files", "graph"] for number in range(14)}
    files.config(arms={"no-graph": ["files"], **arms})
    for arm in ("no-graph", *arms):
        for number, letter in enumerate("abcdefghij"):
            calls = [(f"{SEARCH}{letter}{word}", letter * 900, True), (f"grep{letter}{word}", "x")]
            fails = {"verdict": "fail", "oracle_reason": letter * 150} if arm != "no-graph" and number else {}
            tokens = 4000 if arm == "no-graph" else 9000 - 500 * number
            files.run(arm=arm, task=letter + word, tokens=tokens, events=conversation(calls, "a"), **fails)
    page = why(tmp_path)
    for left_out in ("first 12 of 14 arms", "6 more comparisons", "Did not pass (any)9", "other tools"):
        assert left_out in page.text
    assert len(page.all("table")) == 3 + 8 + 8 and len(page.html.encode()) < 200_000


def test_a_notebook_gets_a_row_for_each_call(files):
    calls = graphbench.load_round(files.path).calls()
    first = calls.query("arm == 'hybrid' and task == 't1'")
    assert len(calls) == 8 and list(first["name"]) == ["search", "search", "grep"]
    assert list(first["tokens"]) == [100, 400, 100] and list(first["is_treatment"]) == [True, True, False]
    assert "Needle" in first["arguments"].iloc[0] and "TypeError" in first["error"].iloc[0]


def test_the_search_index_has_reasons_answers_arguments_and_errors_but_no_results(files):
    long = [" " * place + KEY + " " * 9000 for place in (1980, 5980)] + [(KEY + " ") * 120]
    events = [*call(1, "grep", "a result", lines=long), *ending(answer="an answer")]
    files.run(seed=2, verdict="fail", oracle_reason="a reason", events=events)
    texts = "\n".join(unpacked(EvidenceSite(files.study).files()["explorer/texts-0.js"]))
    assert all(said in texts for said in ("a reason", "an answer", "Needle", "TypeError"))
    assert "a result" not in texts and "sk-" not in texts
