"""Each check of the write-up, where it fires and where it must not; and corrections."""

import pytest

from support.findings import METHOD, errors, found, places, written_up
from support.studies import RoundFiles

WRONG = "2 providers × 3 arms × 2 tasks × 2 seeds = 48 runs"


@pytest.fixture
def files(tmp_path):
    return written_up(RoundFiles(tmp_path).fill(providers=("alpha", "beta")))


@pytest.mark.parametrize(
    "text",
    [
        WRONG,
        f"With the agent at v2.1, {WRONG}",
        f"We re-ran {WRONG}",
        "There are 60 runs (2 providers × 3 arms × 2 tasks × 5 seeds)",
        "13 runs per provider: 3 arms × 2 tasks × 2 seeds",
        "2 providers x 3 arms x 2 fixtures x 2 seeds = 24 runs per provider",
        "2 agents × 3 conditions × 2 tasks × 2 replicates = 12 per agent, 48 in total",
        "**2** providers × **3** arms × **2** tasks × **5** seeds = **60**",
        "2 providers (a, b) × 3 arms × 2 hard tasks\n× 2 seeds = 1,024",
        "2 providers × 2 arms × 3 tasks × 2 seeds = 24",
        "| scope |\n|---|\n| 3 arms × 2 tasks × 2 seeds = 13 |",
    ],
)
def test_a_wrong_scope_statement(files, text):
    files.write("NOTES.md", f"# Notes\n\nFirst.\n{text}.")
    [finding] = found(files, "stated-count")
    assert finding.line == (6 if text.startswith("|") else 4)
    assert "records hold 24 runs" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        "2 providers × 3 arms × 2 tasks × 2 seeds = 24 runs",
        "2 providers × 3 arms × 2 tasks × 2 seeds = 12 runs per provider, 24 total",
        "2 providers × 3 arms × 2 tasks × 2 seeds = 24 runs, 12 per provider",
        "3 arms × 2 tasks × 2 seeds = 12 runs",
        "2 providers × 3 arms × 2 tasks = 12 cells",
        "For beta, 1 provider × 3 arms × 2 tasks × 2 seeds = 12",
        "t1 has 2 providers × 3 arms × 1 task × 2 seeds = 12",
        "We re-ran 2 arms × 1 task × 2 seeds = 4 runs after an outage",
        "The class has 4 tasks × 3 seeds = 12 rows",
        "v2 will have 2 providers × 3 arms × 9 tasks × 2 seeds = 108",
        "24 runs (2 providers × 3 arms × 2 tasks × 2 seeds)",
        "22 runs (2 providers × 3 arms × 2 tasks × 2 seeds, less two errors)",
        "3/10 runs (2 providers × 3 arms × 2 tasks × 2 seeds)",
        f"The next round should have {WRONG}",
        f"A full grid would be {WRONG}",
        "5 corpora × 3 arms × 2 tasks × 2 seeds = 60",
        f"```\n{WRONG}\n```",
    ],
)
def test_a_true_statement_or_one_about_something_else(files, text):
    files.write("NOTES.md", text)
    assert found(files, "stated-count") == []


def test_a_statement_may_be_about_the_class_that_it_names(files):
    files.task("t2", "trace")
    files.write("NOTES.md", "The trace class has 2 providers × 3 arms × 1 task × 2 seeds = 12 runs.")
    assert found(files, "stated-count") == []
    files.write("NOTES.md", "The trace class has 2 providers × 3 arms × 1 task × 3 seeds = 18 runs.")
    assert len(found(files, "stated-count")) == 1


def test_a_method_may_state_the_plan_before_the_sweep(files):
    files.write("NOTES.md", "2 providers × 3 arms × 2 tasks × 4 seeds = 48 runs")
    assert len(found(files, "stated-count")) == 1
    files.config(providers=["alpha", "beta"], seeds=4)
    assert found(files, "stated-count") == []


def test_dead_links_and_anchors_but_not_live_ones(files):
    files.write(
        "NOTES.md", "[a](METHOD.md#scope) [b](tasks/) [c](https://example.org)\n[d](gone.md)\n[e](#gone)"
    )
    assert places(found(files, "broken-link")) == [("NOTES.md", 2), ("NOTES.md", 3)]


@pytest.mark.parametrize(
    ("method", "lacking"),
    [
        (METHOD.replace("Delta", "What changed since v0").replace("Caveats", "Known limits"), None),
        (METHOD.replace("## Scope\n", "## Scope\n### Providers\n"), None),
        (METHOD.replace("## Scope\n\nText.", ""), "Scope"),
        (METHOD.replace("## Scope\n\nText.", "## Scope\n\n<!-- to do -->"), "Scope"),
        (METHOD.replace("## Caveats", "").replace("# Method", "# Method and caveats"), "Caveats"),
    ],
)
def test_sections_are_known_by_their_subject_and_must_hold_something(files, method, lacking):
    (files.path / "METHOD.md").unlink()
    files.write("Method.md", method)
    expected = [f"Missing or empty in METHOD: {lacking}."] if lacking else []
    assert [one.found for one in found(files, "missing-section")] == expected


def test_an_absent_document_is_a_caveat(files):
    (files.path / "RESULTS.md").unlink()
    assert [(one.headline, one.severity) for one in found(files, "missing-section")] == [
        ("There is no RESULTS.md", "caveat")
    ]


@pytest.mark.parametrize(
    "correction",
    [
        "- `stated-count` NOTES.md:3: It was doubled.",
        "stated-count at [NOTES.md:1-4](NOTES.md) — It was doubled.",
        "It was doubled. (stated-count, graph/v1/NOTES.md line 3)",
        "## stated-count: NOTES.md\n\nIt was doubled.",
        "## stated-count\n\n- NOTES.md:9 Other.\n- NOTES.md:3 It was doubled.",
        "`stated-count` in `NOTES.md:3`\n\nIt was doubled.",
        "| code | place | why |\n|-|-|-|\n| stated-count | NOTES.md#L3 | It was doubled. |",
        f"- stated-count NOTES.md:2, 3: It was doubled. It says {WRONG}.",
    ],
)
def test_a_correction_turns_an_error_into_a_caveat(files, correction):
    files.write("NOTES.md", f"# Notes\n\n{WRONG}")
    files.write("CORRECTIONS.md", f"# Corrections\n\n{correction}\n")
    [finding] = found(files, "stated-count")
    assert finding.severity == "caveat"
    assert "It was doubled." in finding.message
    assert "Other" not in finding.message


@pytest.mark.parametrize(
    "correction",
    [
        "- `stated-count` NOTES.md:30: another line.",
        "- `stated-count` METHOD.md:3: another file, unlike NOTES.md.",
        "- `stated-count` old/NOTES.md: another folder.",
        "- `stale-table` NOTES.md:3: another code.",
        "- `stated-count`: no place.\n- NOTES.md:3: no code.",
    ],
)
def test_a_correction_of_something_else_excuses_nothing(files, correction):
    files.write("NOTES.md", f"# Notes\n\n{WRONG}")
    files.write("CORRECTIONS.md", correction)
    assert [one.code for one in errors(files)] == ["stated-count"]


def test_a_code_that_is_a_plain_word_must_stand_out(files):
    files.write("tasks/t9.yaml", "[")
    files.write("CORRECTIONS.md", "The wording of tasks/t9.yaml is unreadable to a newcomer.")
    assert len(errors(files)) == 1
    files.write("CORRECTIONS.md", "- unreadable tasks/t9.yaml: a draft that never ran.")
    assert errors(files) == []


def test_a_run_is_a_place(files):
    for seed in (1, 2):
        files.run(seed=seed, tool_calls={"mcp__graph__search": 1})
    files.write("CORRECTIONS.md", "- `arm-violation` alpha/no-graph/t1/1: it returned nothing.")
    assert [one.runs for one in errors(files)] == [("alpha/no-graph/t1/2",)]


def test_errors_come_first_and_nothing_twice(files):
    files.write("NOTES.md", "[a](gone.md) [a](gone.md)\n\n" + WRONG)
    codes = [one.code for one in found(files)]
    assert codes == ["stated-count", "broken-link", "ceiling", "ceiling", "grep-solvable"]
