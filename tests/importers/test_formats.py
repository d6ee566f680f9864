"""What each format can hold that the real files lack."""

import json
import re
import zipfile

import pytest

from graphbench import load_round
from graphbench.analysis.measuring.metrics import METRICS

from support.imports import harbor_job, harbor_trial, inspect_log, inspect_sample, zstandard_zip


def fault(kind):
    return {"exception_info": {"exception_type": kind, "exception_message": "it broke"}}


def test_harbor_tells_a_crash_from_a_graded_timeout(importer):
    job = harbor_job(
        importer,
        "job",
        harbor_trial("crash", None, model=None, agent_result=None, **fault("SandboxBuildFailedError")),
        harbor_trial("late", 1, **fault("AgentTimeoutError")),
        harbor_trial("void", 0, reward_valid=False, **fault("ApiRateLimitError")),
        harbor_trial("half", {"style": 1, "reward": 0.5}),
    )
    importer.write("job/unfinished__1/config.json", {})
    importer.write("job/torn__1/result.json", '{"task_name": "to')
    importer.write("job/result.json", {"n_total_trials": 6, "stats": {}})
    importer.write("job/half__coderm10/verifier/test-stdout.txt", "." * 5000 + "\n1 failed\n")
    importer.write("job/half__coderm10/artifacts/model.patch", "+half\n")
    said = importer(job)
    assert importer.records["coder/half/1"].oracle_reason == "1 failed"
    assert importer.records["coder/half/1"].grader_output.endswith("..\n1 failed")
    assert importer.run("coder/half/1").diff_path.read_text() == "+half\n"
    assert importer.outcomes() == {
        "coder/crash/1": "error",
        "coder/half/1": "fail",
        "coder/late/1": "pass",
        "coder/void/1": "error",
    }
    crash, half = importer.records["coder/crash/1"], importer.records["coder/half/1"]
    assert (crash.provider, crash.diagnostic, crash.output_tokens) == (
        "m1",
        "SandboxBuildFailedError: it broke",
        None,
    )
    assert (half.score, half.metrics, half.input_tokens, half.wall_seconds) == (0.5, {"style": 1}, 40, 30)
    assert "unfinished__1: the trial did not finish" in said
    assert "job/torn__1/result.json: this is not valid JSON" in said
    assert "gives trials as 6, and its runs give 4" in said
    assert len(importer.stored.sweeps[0].order.left_out) == 2


def test_harbor_adds_up_a_trial_s_steps_and_follows_no_path_in_a_transcript(importer):
    step = harbor_trial("t")
    parts = [
        {key: step[key] for key in ("agent_result", "agent_execution")} | {"step_name": name} for name in "ab"
    ]
    job = harbor_job(importer, "job", harbor_trial("t", name="t", agent_result=None, step_results=parts))
    importer.write("private.json", {"steps": [{"source": "agent", "message": "Private."}]})
    for name, following in (("a", "../../../../../private.json"), ("b", "trajectory.json")):
        steps = [{"source": "agent", "message": f"Step {name}."}]
        importer.write(
            f"job/t/steps/{name}/agent/trajectory.json",
            {"steps": steps, "continued_trajectory_ref": following},
        )
    (job / "t/artifacts").symlink_to(importer.folder)
    assert "job/t/artifacts: links are not followed" in importer(job)
    record = importer.records["coder/t/1"]
    assert (record.input_tokens, record.cache_read_tokens, record.cost_usd, record.wall_seconds) == (
        80,
        120,
        0.5,
        60,
    )
    assert [step.text for step in importer.transcript("coder/t/1").steps if step.kind == "agent"] == [
        "Step a.",
        "Step b.",
    ]


def test_a_score_on_another_scale_needs_its_top(importer):
    job = harbor_job(
        importer, "job", harbor_trial("a", {"marks": 7, "ok": 1}), harbor_trial("b", {"marks": 10, "ok": 0})
    )
    assert "marks 7, which is not from 0 to 1" in importer.refused(job)
    assert "Did you mean 'marks'?" in importer.refused(job, "--scorer", "mark", exits=2)
    importer(job, "--max-score", "10")
    assert [(one.outcome, one.score) for one in importer.records.values()] == [("fail", 0.7), ("pass", 1)]
    importer.round = importer.round.with_name("v2")
    importer(job, "--scorer", "ok")
    assert [(one.outcome, one.metrics) for one in importer.records.values()] == [
        ("pass", {"marks": 7}),
        ("fail", {"marks": 10}),
    ]


def test_inspect_s_values_errors_and_attachments(importer):
    call = {"id": "c", "function": "look", "arguments": {"at": "attachment://k"}}
    messages = [
        {"role": "assistant", "content": [{"type": "reasoning", "reasoning": "Hm."}], "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "", "error": {"message": "No such page."}},
    ]
    samples = [
        inspect_sample(1, "P", messages=messages, attachments={"k": "long text"}),
        *(
            inspect_sample(name, value)
            for name, value in enumerate(("N", True, "yes", [1, 0], float("nan")), 2)
        ),
        inspect_sample(7, "maybe"),
        inspect_sample(8, scores=None, error={"message": "sandbox died"}),
        inspect_sample(9, scores={"other": {"value": "C"}}),
    ]
    said = importer(importer.write("log.json", inspect_log(samples)))
    assert [record.score for record in importer.records.values()] == [0.5, 0, 1, 1, 0.5, None, None, None]
    assert importer.records["generate/8/1"].diagnostic == "sandbox died"
    assert "log.json, sample 7: match gave maybe, which is no score" in said
    thought, made = importer.transcript("generate/1/1").steps
    assert (thought.kind, made.input, made.output, made.failed) == (
        "thinking",
        {"at": "long text"},
        "No such page.",
        True,
    )
    record = importer.records["generate/1/1"]
    assert (record.input_tokens, record.cache_read_tokens, record.gross_input_tokens) == (10, None, 10)


def eval_members():
    header = {key: value for key, value in inspect_log([]).items() if key != "samples"}
    sample = inspect_sample("a", {"right": "C", "tidy": 0.25})
    return {"header.json": json.dumps(header).encode(), "samples/a_epoch_1.json": json.dumps(sample).encode()}


def test_an_eval_log_in_several_zstandard_frames(importer):
    importer(importer.write("log.eval", zstandard_zip(eval_members())))
    assert importer.records["generate/a/1"].metrics == {"match_tidy": 0.25}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zstandard_zip(eval_members(), declared=2**31), "unpacks to 2,147,483,648 bytes, over the limit"),
        (zstandard_zip(eval_members(), declared=20), "bad checksum"),
        (zstandard_zip(eval_members() | {"../../outside.json": b"{}"}), "leads out of its folder"),
        (zstandard_zip(eval_members())[:-30], "the archive is damaged"),
        (b"", "an .eval log is a zip"),
    ],
    ids=["too large", "larger than it says", "leads out", "cut off", "empty"],
)
def test_a_bad_archive_is_refused(importer, data, cause):
    assert cause in importer.refused(importer.write("log.eval", data))


def test_a_log_that_was_cut_off_gives_the_samples_that_it_has(importer):
    header = inspect_log([])
    header["eval"]["dataset"] = {"sample_ids": ["a", "b"]}
    with zipfile.ZipFile(importer.folder / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps(header))
        archive.writestr("samples/a_epoch_1.json", json.dumps(inspect_sample("a")))
    assert "gives samples as 2, and its runs give 1" in importer(importer.folder / "log.eval")


def test_promptfoo_with_repeats_two_providers_and_two_prompts(importer):
    def row(provider, prompt, **changes):
        tokens = {"prompt": 30, "completion": 4}
        return {
            "provider": {"id": provider},
            "prompt": {"label": prompt, "raw": "Say hello"},
            "testCase": {"description": "greeting", "vars": {"word": "hello"}},
            "response": {"output": {"text": "hello"}, "tokenUsage": tokens},
            "success": True,
            "score": 1,
            "cost": 0,
        } | changes

    rows = [row(provider, prompt) for provider in ("m1", "m2") for prompt in ("short", "long")]
    rows.append(row("m1", "short", success=False, score=0.2, failureReason=1, error="Expected goodbye"))
    rows.append(
        row(
            "m1", "short", success=False, score=0, failureReason=2, error="429", gradingResult={"pass": False}
        )
    )
    said = importer(
        f"mine={importer.write('out.json', {'results': {'version': 3, 'stats': {}, 'results': rows}})}"
    )
    assert "they keep those names" in said
    outcomes = {run.record.name: run.record.outcome for run in importer.stored.runs}
    assert [outcomes[f"m1/short/greeting/{seed}"] for seed in (1, 2, 3)] == ["pass", "fail", "error"]
    assert len(outcomes) == 6
    record = importer.records["long/greeting/1"]
    assert (record.gross_input_tokens, record.input_tokens, record.total_cost_usd) == (30, None, None)


def test_mcpbr(importer):
    spent = {"tokens": {"input": 10, "output": 5}, "cost": 0.1, "tool_calls": 2, "tool_usage": {"Bash": 2}}
    lost = {
        "tokens": {"input": 0, "output": 0},
        "cost": 0.0,
        "tool_calls": 0,
        "status": "timeout",
        "error": "Timeout",
    }
    tasks = [
        {"instance_id": "a", "mcp": spent | {"resolved": True}, "baseline": lost | {"resolved": False}},
        {
            "instance_id": "b",
            "mcp": spent | {"resolved": False, "patch_applied": True, "error": "Task execution timed out"},
            "baseline": spent | {"resolved": False, "error": "No patches applied - agent made no tool calls"},
        },
    ]
    about = {"timestamp": "2026-01-02T03:00:00", "config": {"model": "m1"}}
    importer.write(
        "out/results.json", {"metadata": about, "summary": {"mcp": {"resolved": 2}}, "tasks": tasks}
    )
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 99,
        "cache_creation_input_tokens": 7,
    }
    events = [{"type": "result", "subtype": "success", "result": "Fixed.", "usage": usage}]
    importer.write("out/logs/a_mcp_20260102_030000.json", {"events": events})
    assert "gives passes as 2, and its runs give 1" in importer(importer.folder / "out")
    assert importer.outcomes() == {
        "baseline/a/1": "fail",
        "baseline/b/1": "fail",
        "mcp/a/1": "pass",
        "mcp/b/1": "fail",
    }
    records = importer.records
    assert (records["baseline/a/1"].input_tokens, records["baseline/a/1"].tool_calls) == (None, None)
    assert (records["mcp/a/1"].cache_read_tokens, records["mcp/b/1"].cache_read_tokens) == (99, None)
    assert (importer.transcript("mcp/a/1").answer, importer.stored.plan.baseline) == ("Fixed.", "baseline")


def test_swebench_from_a_report_and_predictions_given_apart(importer):
    lists = {
        "submitted_ids": list("abcde"),
        "resolved_ids": ["a"],
        "unresolved_ids": ["b"],
        "empty_patch_ids": ["c"],
    }
    report = importer.write("org__m1.5.run.json", lists | {"error_ids": ["d"]})
    patches = {name: {"model_name_or_path": "org/m1.5", "model_patch": f"+{name}\n"} for name in "abz"}
    predictions = importer.write("elsewhere/preds.json", patches)
    assert "do not say what passed" in importer.refused(predictions, exits=2)
    assert "z: the run's report does not list it" in importer(f"mine={report}", f"mine={predictions}")
    assert list(importer.outcomes().values()) == ["pass", "fail", "fail", "error"]
    assert importer.run("mine/b/1").diff_path.read_text() == "+b\n"


def test_mini_swe_agent_s_second_format_and_its_crashes(importer):
    reply = {
        "actions": [{"command": "ls"}],
        "response": {"usage": {"prompt_tokens": 9, "completion_tokens": 1}},
    }
    messages = [
        {"role": "assistant", "content": None, "extra": reply},
        {"role": "tool", "content": "<returncode>2"},
    ]
    for name, status in {"a": "Submitted", "b": "RateLimitError", "c": "LimitsExceeded"}.items():
        importer.write(
            f"run/{name}/{name}.traj.json",
            {"info": {"exit_status": status, "submission": "+"}, "messages": messages},
        )
    importer.write("run/logs/a/report.json", {"a": {"resolved": True, "patch_exists": True}})
    importer(f"mine={importer.folder / 'run'}")
    assert list(importer.outcomes().values()) == ["pass", "error", "fail"]
    (call,) = importer.transcript("mine/a/1").calls
    assert (call.command, call.failed, importer.records["mine/a/1"].gross_input_tokens) == ("ls", True, 9)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("out.json", {"rows": 3}, "found no results of Harbor"),
        ("out.json", '{"results": [', "out.json:1: this is not valid JSON"),
        ("out.json", "[" * 5000, "nests more than"),
        ("out.xls", b"\xd0\xcf\x11\xe0rest", "Save it as CSV or .xlsx"),
        ("out.csv", "", "the table is empty"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(importer, name, content, cause):
    said = importer.refused(importer.write(name, content), exits=2 if "found no" in cause else 1)
    assert cause in said
    assert name in said


def test_two_swebench_runs_may_have_the_very_same_report(importer):
    for run in ("first", "second"):
        report = importer.write(f"{run}/m1/a/report.json", {"a": {"resolved": True, "patch_exists": True}})
        importer(report.parents[2])
    assert importer.outcomes() == {"m1/a/1": "pass", "m1/a/2": "pass"}


def test_a_scorer_may_have_the_name_of_one_of_our_metrics(importer):
    rewards = {"reward": 1} | {
        name.partition("_")[2]: 0.5 for name in METRICS if re.match("me(di)?an_", name)
    }
    importer(harbor_job(importer, "job", harbor_trial("a", rewards)))
    loaded = load_round(importer.round)
    assert [one for one in loaded.findings() if one["severity"] == "error"] == []
    row = loaded.frame().iloc[0]
    assert (row["score"], row["cost_usd"], row["total_tokens"]) == (1, 0.25, 47)
    assert importer.records["coder/a/1"].metrics["source_score"] == 0.5
