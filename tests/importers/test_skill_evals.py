"""skill-creator, `claude plugin eval` and Terminal-Bench 1."""

import json
import os
from statistics import fmean

import pytest

from graphbench import load_round
from graphbench.importers.source import FILE_BYTES

from support.imports import plugin_result, plugin_run, skill_run, terminal_trial


@pytest.fixture(scope="module")
def results(shared):
    if not (shared / "peer-results").is_dir():
        pytest.skip("needs the result files in ../shared/peer-results")
    return shared / "peer-results"


@pytest.mark.parametrize("part", ["", "iteration-1/benchmark.json"])
def test_a_real_iteration_gives_its_totals(results, importer, part):
    (folder,) = (results / "skill-creator").iterdir()
    importer(folder / part)
    expected = json.loads((folder / "expected.json").read_text())
    assert importer.stored.plan.baseline == expected["control"]
    for arm in expected["arms"]:
        own = [record for record in importer.records.values() if record.arm == arm["arm"]]
        assert (len(own), sum(one.outcome == "pass" for one in own)) == (arm["runs"], arm["passes"])
        assert fmean(one.score for one in own) == pytest.approx(arm["mean_score"], abs=1e-4)
        assert sum(one.all_tokens for one in own) == arm["all_tokens"]
        assert sum(one.wall_seconds for one in own) == pytest.approx(arm["wall_seconds"])
        assert all(check.evidence for one in own for check in one.checks)
    order = importer.stored.sweeps[0].order
    assert order.left_out == ()
    (miscount,) = order.mismatches  # its grader wrote 2 of 9 under one expectation that was met
    assert (miscount.stated, miscount.computed) == (0.222, 1 / 9)
    assert "Imported 0 runs" in importer(folder)


def test_real_plugin_evals(results, importer):
    def imported(name):
        importer.round = importer.folder / f"benchmarks/{name}/v1"
        importer(results / "plugin-eval/results" / name / "aggregate-result.json")
        return list(importer.records.values())

    records = imported("with-without")
    assert importer.stored.plan.baseline == "without"
    assert sorted(f"{one.arm} {one.outcome}" for one in records) == [
        *["with fail"] * 2, *["with pass"] * 4, "without error", *["without fail"] * 4, "without pass",
    ]  # fmt: skip
    assert sum(one.cost_usd for one in records if one.arm == "with") == pytest.approx(0.01736)
    assert [check.weight for check in importer.records["with/find-retry/1"].checks][-1] == 0
    (traced,) = imported("one-arm")
    assert (traced.model, traced.cache_read_tokens, traced.cost_usd) == ("claude-opus-5-6", 800, 0.00496)
    assert traced.tool_calls == {"Skill": 1} and traced.source.notes == ()
    assert [one.outcome for one in imported("cost-ceiling")] == ["pass"]
    assert {"not-graded", "not-imported"} <= {one["code"] for one in load_round(importer.round).findings()}
    assert [one.outcome for one in imported("auth-failure")] == ["error"]
    assert [one.outcome for one in imported("out-of-turns")] == ["pass"]


def test_only_a_kept_trace_is_read_and_it_may_go_later(importer):
    event = {"type": "result", "subtype": "success", "result": "Hi.", "usage": {"output_tokens": 5}}
    kept, other = (
        importer.write(name, event) for name in ("tmp/claude-eval-a1/out/trace.jsonl", "my/trace.jsonl")
    )
    runs = {path.parent.name: plugin_run(tracePath=str(path)) for path in (kept, other)}
    path = importer.write("results/aggregate-result.json", plugin_result(runs))
    importer(path)
    assert {one.task_id: bool(one.dialect) for one in importer.records.values()} == {"out": True, "my": False}
    kept.unlink()
    assert "Imported 0 runs" in importer(path)


HALF = {"pass_rate": 0.5}
WHOLE = {"pass_rate": 1}


@pytest.mark.parametrize(
    "data",
    [
        {"evals": [{"id": 0, "name": "a", "with_skill": WHOLE, "old_skill": {"passed": 1, "total": 2}}]},
        {
            "configs": [
                {"name": arm, "evals": [{"eval_name": "a"} | run]}
                for arm, run in (("with_skill", WHOLE), ("old_skill", HALF))
            ]
        },
        {
            "runs": [
                skill_run("a", passed=None, pass_rate=100),
                skill_run("a", "old_skill", passed=None, pass_rate="50%"),
            ]
        },
    ],
    ids=["by eval", "by arm", "percentages"],
)
def test_other_shapes_of_benchmark_json(importer, data):
    importer(importer.write("benchmark.json", data))
    assert {name: one.score for name, one in importer.records.items()} == {
        "with_skill/a/1": 1,
        "old_skill/a/1": 0.5,
    }


def test_folders_with_repeats_characters_for_tokens_and_a_run_without_a_grade(importer):
    check = {"text": "Has a title", "passed": False, "evidence": "None found."}
    grading = {"expectations": [check], "execution_metrics": {"output_chars": 777, "total_tool_calls": 4}}
    for number in (1, 2):
        importer.write(f"iteration-1/eval-0/with_skill/run-{number}/grading.json", grading)
    importer.write(
        "iteration-1/eval-0/with_skill/run-2/timing.json", {"total_tokens": 9000, "duration_ms": 1500}
    )
    importer.write("iteration-1/eval-0/with_skill/run-2/outputs/a.png", b"\x89PNG\0")
    importer.write("iteration-1/eval-0/with_skill/run-3/outputs/a.md", "Text.")
    listed = [skill_run(None, eval_id=0, run_number=number, tokens=777, time_seconds=0) for number in (1, 2)]
    importer.write(
        "iteration-1/benchmark.json", {"metadata": {"executor_model": "<model-name>"}, "runs": listed}
    )
    assert "never graded" in importer(importer.folder / "iteration-1")
    first, second = importer.records.values()
    assert (first.all_tokens, first.wall_seconds, first.model) == (None, None, None)
    assert (second.all_tokens, second.wall_seconds, second.diagnostic) == (9000, 1.5, "failed: Has a title")
    assert second.checks[0].evidence == "None found."
    assert load_round(importer.round).frame()["all_tokens"].max() == 9000


def test_each_iteration_s_skill_is_an_arm(importer):
    for number in (1, 2):
        importer.write(
            f"work/iteration-{number}/benchmark.json",
            {"runs": [skill_run("a"), skill_run("a", "without_skill", tokens=number)]},
        )
    importer(importer.folder / "work")
    assert importer.records.keys() == {
        "with_skill/a/1",
        "with_skill-2/a/1",
        "without_skill/a/1",
        "without_skill/a/2",
    }


def test_terminal_bench_runs_with_their_trials_own_files(importer):
    for run, seconds in (("short", 60), ("long", 600)):
        trial = terminal_trial("a", False, id=run, parser_results={"test_x": "passed", "test_y": "failed"})
        importer.write(f"{run}/a/{trial['trial_name']}/results.json", trial)
        importer.write(f"{run}/run_metadata.json", {"agent_name": "terminus", "model_name": "m1"})
        importer.write(f"{run}/tb.lock", {"run_config": {"global_agent_timeout_sec": seconds}})
    importer.write("long/results.json", {"results": [trial], "n_resolved": 0})
    importer(*(f"{run}={importer.folder / run}" for run in ("short", "long")))
    assert [(one.model, one.diagnostic) for one in importer.records.values()] == [
        ("m1", "failed: test_y")
    ] * 2
    (finding,) = (one for one in load_round(importer.round).findings() if one["code"] == "unequal-settings")
    assert "60 in short and 600 in long" in str(finding)


SOUND = {
    "skill-creator": ("benchmark.json", {"runs": [skill_run("a")]}, {"runs": [], "run_summary": {}}),
    "plugin-eval": ("aggregate-result.json", plugin_result({"a": plugin_run()}), plugin_result({})),
    "terminal-bench": (
        "results.json",
        {"results": [terminal_trial("a", True)]},
        {"results": [], "n_resolved": 0},
    ),
}


@pytest.mark.parametrize("format", SOUND)
@pytest.mark.parametrize("named", [False, True])
def test_a_damaged_empty_or_oversized_file_leaves_nothing(importer, format, named):
    name, sound, hollow = SOUND[format]
    flags = ["--from", format] * named
    for content, cause in (
        (json.dumps(sound)[:-9], "not valid JSON"),
        ("", "this is empty"),
        (hollow, "holds no"),
    ):
        said = importer.refused(importer.write(name, content), *flags)
        assert name in said and cause in said
    os.truncate(path := importer.write(name, sound), FILE_BYTES + 1)
    assert "limit" in importer.refused(path, *flags)


def test_a_slip_in_an_indented_file_is_found_by_its_line(importer):
    path = importer.write("benchmark.json", '{\n "runs": [],\n "notes": [1 2]\n}')
    assert "benchmark.json:3: this is not valid JSON" in importer.refused(path)
