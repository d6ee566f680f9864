"""Small result files in ../shared/import-cases, each against the right value that comes with it."""

import json

import pytest

from graphbench import load_round


@pytest.fixture
def case(shared, importer):
    """Imports these paths of a case, and gives what the command said."""
    if not (shared / "import-cases").is_dir():
        pytest.skip("needs the result files in ../shared/import-cases")

    def run(name, *words, exits=0):
        folder = shared / "import-cases" / name
        given = [
            f"{arm}{sign}{folder / path}" for arm, sign, path in (word.rpartition("=") for word in words)
        ]
        said = importer(*given, exits=exits)
        if not exits:
            before = importer.contents()
            assert "Imported 0 runs" in importer(*given)
            assert importer.contents() == before
        return said

    return run


def codes(importer):
    return {finding["code"] for finding in load_round(importer.round).findings()}


def tallies(importer):
    """By arm: passes, fails and errors."""
    records = importer.records.values()
    return {
        arm: tuple(
            sum((one.arm, one.outcome) == (arm, kind) for one in records)
            for kind in ("pass", "fail", "error")
        )
        for arm in {record.arm for record in records}
    }


@pytest.mark.parametrize(
    ("name", "paths", "expected", "caveat"),
    [
        ("harbor-env-arms", "jobs", {"codex": (0, 1, 0), "codex-2": (1, 0, 0)}, None),
        ("harbor-older-api-error", "job", {"codex": (0, 0, 1)}, None),
        ("harbor-regrade", "jobs", {"codex": (1, 0, 0)}, None),
        ("inspect-cache-replay", "a=first b=replay", {"a": (4, 0, 0), "b": (4, 0, 0)}, "replayed"),
        ("inspect-cache-replay", "first replay", {"generate": (4, 0, 0)}, None),
        ("inspect-invalidated", "logs", {"generate": (2, 0, 0)}, "not-graded"),
        ("inspect-reducer", "logs", {"generate": (4, 4, 0)}, "source-mismatch"),
        ("inspect-retried-log", "logs", {"generate": (2, 0, 0)}, None),
        ("mcpbr-cache-hit", "second.json first.json", {"mcp": (1, 0, 0), "baseline": (0, 1, 0)}, None),
        ("mcpbr-cache-hit", "second.json", {"mcp": (1, 0, 0), "baseline": (0, 1, 0)}, "replayed"),
        ("mcpbr-max-turns", "results.json", {"mcp": (4, 6, 0), "baseline": (6, 4, 0)}, None),
        ("promptfoo-grader-outage", "results.json", {"plain": (6, 0, 0), "skill": (0, 0, 6)}, None),
        ("promptfoo-jsonl", "out.jsonl", {"plain": (6, 0, 0), "mcp": (6, 0, 0)}, None),
        ("promptfoo-no-assertions", "results.json", {}, "not-graded"),
        (
            "skill-creator-benchmark",
            "benchmark.json",
            {"with_skill": (2, 0, 0), "without_skill": (0, 2, 0)},
            None,
        ),
        ("swebench-combined-report", "report.json", {"swebench-combined-report": (2, 1, 0)}, None),
        ("swebench-infra", "run", {"m": (1, 0, 1)}, None),
        (
            "swebench-run-ids-merged",
            "reports",
            {"my-agent.baseline": (1, 3, 0), "my-agent.with-mcp": (4, 0, 0)},
            None,
        ),
        ("swebench-unapplied", "run", {"m": (2, 4, 0)}, None),
        ("terminal-bench-as-swebench", "results.json", {"terminal-bench-as-swebench": (1, 5, 0)}, None),
    ],
)
def test_outcomes_and_caveats(case, importer, name, paths, expected, caveat):
    case(name, *paths.split())
    assert tallies(importer) == expected
    about_imports = {"replayed", "not-graded", "not-imported", "source-mismatch", "unequal-settings"}
    assert codes(importer) & about_imports == {caveat} - {None}


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        (
            "harbor-codex-cache-write",
            "job",
            {"input_tokens": 1000, "cache_read_tokens": 6000, "cache_creation_tokens": 3000},
        ),
        (
            "harbor-stream-totals",
            "job",
            {"cost_usd": 0.25, "output_tokens": 4000, "cache_read_tokens": 100_000},
        ),
        ("harbor-zero-output", "job", {"output_tokens": None, "gross_input_tokens": 5_000_000}),
        ("inspect-cache-replay", "replay", {"cost_usd": None, "wall_seconds": None, "output_tokens": None}),
        (
            "inspect-openai-usage",
            "logs",
            {"input_tokens": 1000, "cache_read_tokens": 4000, "cache_creation_tokens": 0},
        ),
        ("skill-creator-benchmark", "benchmark.json", {"all_tokens": 5000, "wall_seconds": 30}),
        ("terminal-bench-as-swebench", "results.json", {"gross_input_tokens": 1000, "output_tokens": 100}),
    ],
)
def test_usage(case, importer, name, path, expected):
    case(name, path)
    for record in importer.records.values():
        assert {key: getattr(record, key) for key in expected} == expected
    assert ("source-mismatch" in codes(importer)) == (name == "harbor-stream-totals")


@pytest.mark.parametrize(
    ("name", "path", "ratio"),
    [("promptfoo-agent-sdk", "out.json", 3.7), ("promptfoo-thinking-tokens", "results.json", 2.2)],
)
def test_the_ratio_of_all_tokens(case, importer, name, path, ratio):
    case(name, path)
    effects = load_round(importer.round).table("effects")
    assert effects["all_token_ratio"].tolist() == [pytest.approx(ratio, abs=0.05)]


def test_a_malformed_reply_fails_and_a_request_that_timed_out_does_not(case, importer):
    case("mini-exit-status", "run")
    assert list(importer.outcomes().values()) == ["pass", "fail", "error"]


def test_the_old_skill_is_the_baseline(case, importer):
    case("old-skill-baseline", "runs.csv")
    assert importer.stored.plan.baseline == "old_skill"


def test_a_session_id_names_no_task(case, importer):
    case("promptfoo-session-id", "results.json")
    assert load_round(importer.round).table("effects")["tasks"].tolist() == [3]


def test_a_leaderboard_file_needs_the_task_list(case, importer):
    said = case("swebench-combined-report", "leaderboard/results.json", exits=2)
    assert "names 2 that passed and 1 without a patch" in said and "task list" in said
    tasks = importer.write(
        "tasks.jsonl", "\n".join(json.dumps({"instance_id": f"o__r-{n}"}) for n in range(5))
    )
    case("swebench-combined-report", "leaderboard/results.json", str(tasks))
    assert tallies(importer) == {"leaderboard": (2, 3, 0)}
