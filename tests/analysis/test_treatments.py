"""Rounds whose arms are any treatment: their calls, their costs, and comparing two such rounds."""

import pytest

from graphbench.analysis.comparing.comparison import compare
from graphbench.analysis.round import RoundAnalysis
from graphbench.report.comparison import comparison_data, comparison_markdown
from graphbench.store.rounds import read_round

from support.studies import RoundFiles, graphbench

SERVERS = {"ours": {"command": ["ours"]}, "rival": {"url": "http://127.0.0.1:1/mcp"}}
PLAIN = {"tools": ["files"]}


def analysed(files):
    return RoundAnalysis(read_round(files.path))


@pytest.fixture
def files(tmp_path):
    files = RoundFiles(tmp_path, benchmark="search")
    arms = {
        "plain": PLAIN,
        "ours": {"servers": ["ours"]},
        "cli": {"tools": ["shell"], "programs": ["codesearch"]},
        "text": PLAIN | {"system_prompt": "Be brief."},
    }
    files.config(servers=SERVERS, arms=arms, baseline="plain")
    files.run(arm="plain")
    files.run(arm="text")
    files.run(arm="ours", tool_calls={"mcp__ours__find": 3, "mcp__rival__find": 1})
    files.run(arm="ours", seed=2, tool_calls={}, verdict="fail")
    files.run(arm="cli", program_calls={})
    shell = {"type": "tool_call", "id": "1", "tool": "shell", "input": {"command": "cd x && codesearch y"}}
    files.run(arm="cli", seed=2, events=[shell, {"type": "result", "text": "right.py"}])
    return files


def test_treatment_calls_are_those_of_what_the_baseline_lacks(files):
    rows = [tuple(row.values())[1:] for row in analysed(files).table("treatments").records()]
    assert rows == [
        ("cli", 2, 1, 0.5),
        ("ours", 2, 3, 0.5),
        ("plain", 1, None, None),
        ("text", 1, None, None),
    ]
    assert [row["flags"] for row in analysed(files).table("anomalies").records()] == [
        "passed in cli without using the program codesearch",
        "failed with server tools only",
    ]


@pytest.mark.parametrize("command", [["aggregate"], ["verdict"], ["compare", "."]])
def test_a_round_without_a_graph_never_says_graph(files, command):
    done = graphbench(*command, ".", cwd=files.path)
    assert done.returncode == 0
    assert "ours" in done.stdout
    assert "graph" not in (done.stdout + done.stderr).lower()


def test_a_round_without_a_server_has_no_columns_for_one(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(arms={"a": ["files"], "b": []}, baseline="a")
    files.run(arm="a")
    assert "graph" not in graphbench("aggregate", files.path, "--format", "json").stdout


@pytest.mark.parametrize("name", ["graph", "atlas"])
def test_both_ways_to_write_a_server_give_the_same_tables(tmp_path, name):
    files, server = RoundFiles(tmp_path), {"command": ["x"]}
    files.run(arm="plain")
    files.run(arm="with", tool_calls={f"mcp__{name}__find": 3})
    files.run(arm="with", seed=2, tool_calls={})

    def tables(arm, **keys):
        files.config(arms={"plain": PLAIN, "with": arm}, baseline="plain", **keys)
        analysis = analysed(files)
        every = {name: analysis.table(name) for name in analysis.exported_tables}
        return analysis.table_names, {name: (one.columns, one.records()) for name, one in every.items()}

    short = tables(["files", "graph"], server=server | {"name": name})
    assert short == tables(PLAIN | {"servers": [name]}, servers={name: server})
    assert [row["graph_call_rate"] for row in short[1]["primary"][1]] == [0, 0.5]


def test_list_prices_apply_only_where_no_cost_was_reported(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(prices={f"{name}-model": {"input": "$2", "cache_read": 1, "output": 10} for name in "ab"})
    files.run("a", total_cost_usd=7)
    files.run("b", tokens=1_000_000, cache_read_tokens=500_000, total_cost_usd=0)
    files.run("c", total_cost_usd=None)
    timed_out = files.run("b", seed=2, tokens=0, verdict="error")
    analysis = analysed(files)
    costs = [(row["cost_usd"], row["list_priced_runs"]) for row in analysis.table("cost").records()]
    assert costs == [(7, 0), (pytest.approx(3.3), 1), (None, 0)]
    assert [row["cost_usd"] for row in analysis.table("models").records()] == [cost for cost, _ in costs]
    assert (analysis.list_priced, "list prices" in analysis.table("cost").description) == ({"b"}, True)
    assert [analysis.row(run)["cost_usd"] for run in analysis.stored.runs if run.path == timed_out] == [None]


def test_gross_input_counts_in_all_tokens_alone(tmp_path):
    files = RoundFiles(tmp_path)
    files.run(input_tokens=None, cache_read_tokens=None, gross_input_tokens=500, output_tokens=20)
    values = analysed(files).groups().values
    assert [values(f"{kind}_tokens")[()] for kind in ("all", "total", "fresh", "input")] == [
        520,
        None,
        None,
        None,
    ]


def test_calls_that_an_import_only_counted_are_of_no_known_kind(tmp_path):
    files = RoundFiles(tmp_path)
    files.run(tool_calls={"unnamed": 14}, source={"format": "table", "file": "runs.csv", "hash": "0"})
    values = analysed(files).groups().values
    assert (values("tool_calls")[()], values("shell_or_fs_calls")[()]) == (14, None)


def test_scores_own_metrics_and_the_judges_cost(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(metrics={"tests_passed": {"unit": "tests"}})
    files.task("t1", oracle={"rubric": {"criteria": {"cause": "Names the lock"}}})
    files.run(verdict="fail", score=0.25, metrics={"tests_passed": 3}, judge_cost_usd=0.5)
    files.run(task="t2", metrics={"tests_passed": 4})
    files.run(task="t2", seed=2, verdict="fail")
    files.run(task="t2", seed=3, verdict="error", metrics={"tests_passed": 99})
    analysis = analysed(files)
    scores = analysis.table("scores")
    assert [scores.text(scores.rows[0], name) for name in scores.columns][2:] == [
        "3",
        "0.417",
        "3.50",
        "3.50",
    ]
    (cost,) = analysis.table("cost").records()
    assert (cost["cost_usd"], cost["judge_cost_usd"]) == (0.03, 0.5)


def two_rounds(root, *changes):
    """Each round is given by its arms, other settings, and the tool that the arm `tool` is offered."""
    rounds = []
    for number, (arms, settings, tool) in enumerate(changes, 1):
        files = RoundFiles(root, f"v{number}")
        files.config(**{"servers": SERVERS, "arms": {"plain": PLAIN} | arms, "baseline": "plain"} | settings)
        files.write("AGENTS.md", f"Version {number}.")
        files.run(arm="plain")
        files.run(arm="tool", allowed_tools=[tool], setup_hash=str(number))
        rounds.append(analysed(files))
    return compare(*rounds)


OURS = {"tool": {"servers": ["ours"]}}


@pytest.mark.parametrize(
    ("arms", "settings", "variables", "detail"),
    [
        ({"tool": {"servers": ["rival"]}}, {}, ("treatment",), "tool servers: ours → rival"),
        ({"tool": {"programs": ["cs"], "env": {"KEY": "hush"}}}, {}, ("treatment",), "env differs in KEY"),
        (
            OURS,
            {"servers": {"ours": {"command": ["new"], "env": {"KEY": "hush"}}}},
            ("server",),
            "ours → new",
        ),
        (
            {"tool": {"servers": ["rival"]}, "plain": {"tools": ["shell"]}},
            {},
            ("treatment", "baseline's setup"),
            "tools: files → shell",
        ),
    ],
)
def test_a_swapped_treatment_is_one_variable(tmp_path, arms, settings, variables, detail):
    comparison = two_rounds(tmp_path, (OURS, {}, "mcp__ours__find"), (arms, settings, "mcp__rival__find"))
    assert comparison.variables == variables
    assert comparison_data(comparison)["single_variable"] == (len(variables) == 1)
    assert detail in comparison_markdown(comparison)
    assert "hush" not in comparison_markdown(comparison)


def test_edited_instructions_are_a_change_of_treatment(tmp_path):
    same = ({"tool": PLAIN | {"instructions": "AGENTS.md"}}, {}, "grep")
    (change,) = two_rounds(tmp_path, same, same).changes
    assert (change.subject, change.details) == ("treatment", ("tool edited AGENTS.md",))


def test_changes_between_rounds_have_intervals(tmp_path):
    rounds = []
    for name in ("v1", "v2"):
        files = RoundFiles(tmp_path, name)
        for task in range(24):
            tokens = 1000 + 50 * task if name == "v1" else 2000 + 100 * task + 40 * (task % 3)
            files.run(task=f"t{task}", tokens=tokens, wall_seconds=5 + (task + len(rounds)) % 3, events=False)
        rounds.append(analysed(files))
    comparison = compare(*rounds)
    moves = {move["metric"]: move for move in comparison_data(comparison)["metrics"]}
    for metric in ("median_total_tokens", "p90_total_tokens", "tokens_per_success"):
        assert 1.8 < moves[metric]["ratio_low"] < moves[metric]["ratio"] < moves[metric]["ratio_high"] < 2.2
    assert moves["median_wall_seconds"]["ratio_low"] < 1 < moves["median_wall_seconds"]["ratio_high"]
    assert moves["pass_rate"]["difference_low"] == pytest.approx(-0.1087, abs=1e-4)
    assert compare(*rounds).moves == comparison.moves
