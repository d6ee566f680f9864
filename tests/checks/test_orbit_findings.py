"""What the checks must find in the Orbit study, and what they must not."""

import pytest

from graphbench.analysis.round import analyse_round, analyse_study
from graphbench.checks.registry import outside_findings, round_findings

from support.findings import places, prose_of
from support.studies import graphbench, writable_copy


@pytest.fixture(scope="module")
def study(orbit):
    return analyse_study(orbit / "benchmarks")


@pytest.fixture(scope="module")
def of(study):
    findings = [one for each in study.rounds for one in round_findings(study, each)] + [
        *outside_findings(study)
    ]
    return lambda code, name=None: [f for f in findings if f.code == code and name in (None, f.round)]


def providers(findings):
    return {(one.round, run.split("/")[0]) for one in findings for run in one.runs}


def test_its_only_errors_are_in_the_write_up(study):
    findings = (one for each in study.rounds for one in round_findings(study, each))
    assert {one.code for one in findings if one.severity == "error"} == {
        "stated-count",
        "stale-table",
        "broken-link",
    }


def test_stated_count(of):
    assert (
        places(of("stated-count"))
        == places(of("stated-count", "v1"))
        == [("METHOD.md", 21), ("RESULTS.md", 6)]
    )
    assert all("180 runs, 90 per provider" in one.message for one in of("stated-count"))


def test_stale_table(of):
    assert [(one.round, one.path.name, one.line) for one in of("stale-table")] == [
        ("v2", "RESULTS.md", line) for line in range(54, 58)
    ]
    assert all("graph_calls" in one.found and "tokens" not in one.found for one in of("stale-table"))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("surface-gap", {("v1", "codex"), ("v2", "codex")}),
        ("deferred-tools", {("v1", "claude"), ("v3", "claude")}),
        ("model-drift", {("v2", "codex")}),
        ("low-utilization", {("v1", "claude"), ("v1", "codex"), ("v2", "codex"), ("v3", "claude")}),
        ("ceiling", {("v1", "claude"), ("v2", "codex"), ("v3", "codex")}),
        ("record-mismatch", {("v1", "claude"), ("v3", "claude")}),
        ("unbilled", {("v1", "codex"), ("v2", "codex"), ("v3", "codex")}),
    ],
)
def test_caveats_by_round_and_provider(of, code, expected):
    assert providers(of(code)) == expected


def test_the_figures_in_the_messages(of):
    assert "gpt-5.4 in v1 to gpt-5.3-codex" in of("model-drift")[0].message
    assert "89 of 90" in of("ceiling", "v1")[0].message
    assert "5 of 6" in of("grep-solvable", "v1")[0].headline


def test_own_files_seen(of, orbit):
    [finding] = of("own-files-seen", "v3")
    assert sorted(finding.runs) == sorted((orbit / "expected/v3-exposed-runs.txt").read_text().split())
    assert "13 in codex/no-graph" in finding.found.partition("characters")[2]


@pytest.mark.parametrize(
    "code",
    [
        "secret",
        "unreadable",
        "arm-violation",
        "task-drift",
        "rule-changed",
        "stale-number",
        "missing-section",
        "rerun",
        "duplicate-run",
        "seal-missing",
    ],
)
def test_no_false_alarm(of, code):
    assert of(code) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("graph_call_rate provider=codex arm=hybrid as=fraction", "23/30"),
        ("graph_call_rate provider=codex arm=hybrid as=interval", "44.1% to 95.4%"),
        ("graph_call_rate arm=hybrid as=fraction round=v1", "1/60"),
        ("median_total_tokens provider=claude arm=graph-only relative_to=no-graph digits=3", "4.553×"),
        ("token_ratio provider=claude arm=graph-only as=interval digits=3", "1.483× to 5.884×"),
        ("groups_met criterion=cost provider=codex as=fraction", "4/10"),
        ("median_fresh_tokens provider=claude arm=graph-only relative_to=no-graph per=task at_most=1.3", "4"),
        ("cost_usd provider=claude arm=graph-only", "$4.3260"),
        ("cost_usd provider=codex", "not reported"),
        ("verdict", "cull"),
        ("verdict reading=tasks-pooled-on-one-provider", "retain"),
        ("flagged_runs finding=own-files-seen", "53"),
    ],
)
def test_marked_numbers_reach_the_right_values(study, query, expected):
    [number] = prose_of(f"**?**<!-- = {query} -->", (study, study.rounds[2])).numbers
    assert number.computed == expected


@pytest.mark.parametrize("name", ["v1", "v3"])
def test_the_primary_tables_pass_because_they_are_right(orbit, tmp_path, name):
    copy = writable_copy(orbit / "benchmarks/graph" / name, tmp_path / "graph" / name, ["*.transcript.json"])
    lines = (copy / "RESULTS.md").read_text().split("\n")
    lines[70] = lines[70].replace("100", "90", 1)
    (copy / "RESULTS.md").write_text("\n".join(lines))
    findings = round_findings(*analyse_round(copy))
    assert [one.line for one in findings if one.code == "stale-table"] == [71]


def test_a_round_frozen_by_convention_is_sealed_once_its_error_is_explained(orbit, tmp_path):
    study = writable_copy(orbit / "benchmarks", tmp_path / "benchmarks", ["*.transcript.json"])
    third = study / "graph/v3"
    assert graphbench("freeze", third).returncode == 1
    (third / "CORRECTIONS.md").write_text("- `broken-link` README.md:9: the scripts are not in this copy.")
    assert graphbench("freeze", third).returncode == 0
    assert (third / "README.md").read_bytes() == (orbit / "benchmarks/graph/v3/README.md").read_bytes()
    assert graphbench("check", third).returncode == 0
