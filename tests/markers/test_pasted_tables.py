import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.analysis.round import analyse_round
from graphbench.documents.document import parse_document
from graphbench.documents.pasted import pasted_tables
from graphbench.markers.pasted import wrong_rows

from support.findings import found, places
from support.studies import RoundFiles


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    files = RoundFiles(tmp_path_factory.mktemp("pasted"))
    files.fill(
        ("alpha", "beta"),
        tokens=lambda provider, arm, task, seed: 1000 * len(arm) + 89 * len(provider) + seed,
    )
    files.run("beta", "hybrid", verdict="fail", total_cost_usd=0)
    return analyse_round(files.path)[1]


def wrong(analysis, rows):
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    [table] = pasted_tables(parse_document("\n".join([header, "|-" * len(rows[0]) + "|", *body])).tokens)
    result = wrong_rows(table, analysis)
    return None if result is None else [row.line for row in result]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Provider / Arm; Pass rate\nbeta / hybrid; 75 %\nAlpha / hybrid; 75 %", [4]),
        ("provider; arm; passes\nbeta; hybrid; 3/4\nalpha; hybrid; 3/4", [4]),
        ("provider; arm; pass_rate; graph_calls\nbeta; hybrid; 70%; 4\nalpha; hybrid; 100%; 5", [3, 4]),
        ("provider; arm; median_total_tokens\nalpha; hybrid; 6,446\nalpha; no-graph; 1", [4]),
        ("provider; arm; cost_usd\nbeta; hybrid; $0.00\nalpha; hybrid; $2.58", []),
        ("provider; arm; cost_usd\nbeta; hybrid; $1.00", [3]),
        ("provider; arm; fixture; all_passed\nbeta; hybrid; t1; yes", [3]),
        ("provider; arm; runs; note\nbeta; hybrid; ~~5~~ 4; 9\nalpha; hybrid; —; 9\n**total**; ; 8; 9", []),
        ("provider; arm; passes\nbeta; no-graph; 4\n ; hybrid; 4\nalpha; hybrid; 4\n ; no-graph; 4", [4]),
        ("provider; arm; Pass rate (%)\nbeta; hybrid; 75\nalpha; hybrid; 75", [4]),
        ("provider; arm; Cost ($)\nalpha; hybrid; 2.58\nalpha; no-graph; 2.58", [4]),
        ("provider; arm; pass_rate\nbeta; hybrid; 3 of 4\nalpha; hybrid; 3 of 4", [4]),
        ("provider; arm; pass_rate\nbeta; hybrid; 75% (30% to 95%)\nalpha; hybrid; 75% (30–95)", [4]),
        ("provider; arm; pass_rate\nbeta; hybrid; 3 (75%)\nalpha; hybrid; 50% to 90%", []),
        ("arm; runs\nhybrid; 99", None),
        ("provider; arm; round; runs\nbeta; hybrid; v0; 9\nbeta; hybrid; v1; 4", None),
        ("provider; arm; stars\nbeta; hybrid; 9", None),
        ("name; runs\nbeta; 9", None),
    ],
)
def test_only_what_can_be_placed_and_read_is_judged(analysis, text, expected):
    assert wrong(analysis, [line.split(";") for line in text.split("\n")]) == expected


@given(st.data())
def test_a_table_passes_however_it_is_typed_until_a_digit_changes(analysis, data):
    table = analysis.table(data.draw(st.sampled_from(["primary", "cells", "utilization"])))
    values = [column for column in table.columns if column not in (*table.keys, "runs")]
    columns = [*table.keys, "runs", *data.draw(st.lists(st.sampled_from(values), unique=True))]
    columns = data.draw(st.permutations(columns))
    rows = data.draw(st.permutations(table.rows))[: data.draw(st.integers(1, 6))]
    separator = data.draw(st.sampled_from(["", ",", " ", "\u00a0", "\u202f"]))
    percent = data.draw(st.sampled_from(["%", " %"]))
    wrap = data.draw(st.sampled_from(["{}", "**{}**", "`{}`"])).format
    typed = [
        [
            wrap(table.text(row, name, grouped=True).replace(",", separator).replace("%", percent))
            for name in columns
        ]
        for row in rows
    ]
    assert wrong(analysis, [columns, *typed]) == []
    index = data.draw(st.integers(0, len(rows) - 1))
    typed[index][columns.index("runs")] = wrap(rows[index].values["runs"] + 1)
    assert wrong(analysis, [columns, *typed]) == [index + 3]


def test_the_last_rounds_table_is_stale_unless_it_is_called_that(tmp_path):
    RoundFiles(tmp_path).fill(seeds=1)
    files = RoundFiles(tmp_path, "v2").fill()
    table = "| arm | runs |\n|-|-|\n| hybrid | 2 |\n"
    files.write("RESULTS.md", f"Runs:\n\n{table}")
    assert places(found(files, "stale-table")) == [("RESULTS.md", 5)]
    assert len(found(files, "stale-table")[0].runs) == 4
    files.write("RESULTS.md", f"Runs in v1:\n\n{table}")
    assert found(files, "stale-table") == []


@pytest.fixture
def two_providers(tmp_path):
    """alpha makes 8 calls of the tool, and beta 12: 8 of them in hybrid."""
    files = RoundFiles(tmp_path).fill(("alpha-large", "beta"))
    files.run("beta", "hybrid", tool_calls={"mcp__graph__search": 5})
    return files


def severities(files, above, table):
    files.write("RESULTS.md", f"# Results\n\n{above}\n\n{table}")
    return [one.severity for one in found(files, "stale-table")]


@pytest.mark.parametrize(
    ("above", "calls", "expected"),
    [
        ("## Tool diagnostics", 20, []),
        ("## Tool diagnostics", 12, ["error"]),
        ("## Beta tool diagnostics", 12, []),
        ("## Beta tool diagnostics", 20, []),
        ("## Beta tool diagnostics", 8, []),  # right for its hybrid arm
        ("## Beta tool diagnostics", 9, ["error"]),
        ("## Alpha's tools", 8, []),
        ("## Graph only", 8, []),
        ("## beta\n\n### `hybrid`\n\nText.", 8, []),
        ("## Tools\n\n**Beta:**", 12, []),
        ("## Beta\n\n## Tools", 12, ["error"]),
        ("## Tools before the fix", 7, ["caveat"]),
        ("## Tools before the fix", 20, []),
        ("## Pre-registered tools", 7, ["error"]),
    ],
)
def test_a_table_may_be_about_what_its_heading_names(two_providers, above, calls, expected):
    assert severities(two_providers, above, f"tool | invocations\n-|-\nsearch | {calls}\n") == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("6 | 50%", ["caveat"]),
        ("6 | 3/6", ["caveat"]),
        ("4 | 50%", ["error"]),
        ("2 | 50%", ["error"]),
        ("6 | 100%", ["error"]),
    ],
)
def test_a_table_of_runs_that_the_round_does_not_hold_cannot_be_refuted(two_providers, row, expected):
    table = "provider | arm | runs | pass_rate\n-|-|-|-\nalpha-large | hybrid | 4 | 100%\n"
    table += f"beta | hybrid | {row}\n"
    assert severities(two_providers, "## Alpha", table) == expected


def test_a_column_of_effects_is_checked_in_a_round_without_journals_too(two_providers):
    assert severities(two_providers, "", "provider | arm | Cost ratio\n-|-|-\nbeta | hybrid | 7×\n") == [
        "error"
    ]
