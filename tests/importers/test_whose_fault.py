"""Each row of "Whose fault" that a format can express. None is no result: left out, and named."""

import pytest

from graphbench import load_round
from graphbench.analysis.round import RoundAnalysis

from support.imports import (
    harbor_job,
    harbor_trial,
    inspect_log,
    inspect_sample,
    plugin_result,
    plugin_run,
    promptfoo_row,
    skill_run,
    terminal_trial,
)
from support.studies import graphbench


def harbor(importer, runs):
    def trial(name, reward, kind=None, message="", **changes):
        fault = kind and {"exception_type": kind, "exception_message": message}
        return harbor_trial(name, reward, exception_info=fault, **changes)

    importer.write(
        "job/silent__coderm10/agent/trajectory.json", {"steps": [{"source": "user", "message": "Go."}]}
    )
    importer.write(
        "job/own-words__coderm10/agent/claude-code.txt",
        '{"type": "system", "subtype": "init"}\n{"type": "result", "subtype": "success", "result": "Done."}',
    )
    return harbor_job(
        importer, "job", *(trial(name, *run[:3], **dict(run[3:])) for name, run in runs.items())
    )


NONZERO = "NonZeroAgentExitCodeError"
HARBOR = {
    "time-solved": ("pass", (1, "AgentTimeoutError")),
    "time": ("fail", (None, "AgentTimeoutError")),
    "context": ("fail", (None, "ContextWindowExceededError")),
    "turns": ("fail", (0, "NonZeroAgentExitCodeError", "Reached maximum number of turns")),
    "prompt-about-limits": (
        "fail",
        (0, "NonZeroAgentExitCodeError", "claude -p 'Add a rate limit'" + " ." * 200),
    ),
    "short-output": ("pass", (1, NONZERO, "Command failed (exit 1): run 'Add a rate limit'\nstdout: None")),
    "own-tests": (
        "fail",
        (0, NONZERO, "Command failed (exit 1): run\nstdout: \nE   quota exceeded: HTTP 429"),
    ),
    "own-words": ("pass", (1, NONZERO, "Command failed (exit 1): run\nstdout: I added the rate limit.")),
    "rate-in-output": ("error", (0, NONZERO, "Command failed (exit 1): run\nstdout: API Error: 429")),
    "docker": ("error", (None, "RuntimeError", "DeadlineExceeded: context deadline exceeded")),
    "hung-tests": ("fail", (None, "VerifierTimeoutError")),
    "rate": ("error", (0, "ApiRateLimitError", "Command failed: claude --max-turns 30")),
    "quota": ("error", (0, "ApiUsageLimitError")),
    "login": ("error", (0, "AgentAuthenticationError")),
    "network": ("error", (0, "NetworkConnectionError")),
    "disk": ("error", (0, "OSError", "No space left on device")),
    "grader": ("error", (None, "RewardFileNotFoundError")),
    "crash": ("error", (None, "KeyError")),
    "silent": ("error", (0, None, "", ("agent_result", None))),
    "ungraded": (None, (None,)),
}


def inspect(importer, runs):
    samples = [inspect_sample(name, **({"value": "I"} | run)) for name, run in runs.items()]
    return importer.write("log.json", inspect_log(samples))


SCORING = {"event": "span_begin", "type": "scorers"}
INSPECT = {
    "limit-solved": ("pass", {"value": "C", "limit": {"type": "time"}}),
    "limit": ("fail", {"scores": None, "limit": {"type": "message"}}),
    "context": ("fail", {"scores": None, "error": {"message": "prompt is too long"}}),
    "scored-on-error": ("fail", {"error": {"message": "ValueError('bad reply')"}}),
    "rate": ("error", {"error": {"message": "RateLimitError"}}),
    "judge": (
        "error",
        {"scores": None, "error": {"message": "prompt is too long", "traceback": "a/scorer/b.py"}},
    ),
    "own-judge": ("error", {"scores": None, "error": {"message": "prompt is too long"}, "events": [SCORING]}),
    "scored-after-error": (
        "fail",
        {"error": {"message": "ValueError"}, "events": [{"event": "error"}, SCORING]},
    ),
    "crash": ("error", {"scores": None, "error": {"message": "KeyError"}}),
    "silent": (
        "error",
        {"events": [], "messages": [{"role": "assistant", "content": "sh: agent: command not found"}]},
    ),
    "unseen": ("fail", {"events": [], "messages": [{"role": "assistant", "content": "I cannot find it."}]}),
    "invalidated": (None, {"value": "C", "invalidation": {"reason": "it cheated"}}),
    "ungraded": (None, {"scores": None}),
    "replayed": ("fail", {"total_time": 1, "events": [{"event": "model", "cache": "read", "output": {}}]}),
}


def promptfoo(importer, runs):
    rows = [promptfoo_row(name, **run) for name, run in runs.items()]
    return importer.write("out.json", {"results": {"version": 3, "stats": {}, "results": rows}})


PROMPTFOO = {
    "time": ("fail", {"failureReason": 2, "error": "Evaluation timed out after 100ms"}),
    "turns": ("fail", {"failureReason": 2, "error": "Claude Agent SDK call failed: error_max_turns"}),
    "context": ("fail", {"failureReason": 2, "error": "API error: 400 maximum context length is 8192"}),
    "malformed": ("fail", {"gradingResult": {"reason": "Expected output to be valid JSON"}}),
    "quota": ("error", {"failureReason": 2, "error": "You exceeded your current quota"}),
    "judge": ("error", {"gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}}),
    "judge-on-errors": ("fail", {"gradingResult": {"reason": "API error handling is missing"}}),
    "judge-on-limits": ("fail", {"gradingResult": {"reason": "Error handling ignores rate limits"}}),
    "answer-on-errors": ("fail", {"response": {"output": "API errors such as ENOENT should be retried."}}),
    "older-judge": ("error", {"gradingResult": {"reason": "API error: 503"}}),
    "crash": ("error", {"failureReason": 2, "error": "Error running Python script"}),
    "silent": ("error", {"response": {"output": "Invalid API key · Please run /login"}}),
    "ungraded": (None, {"success": True, "gradingResult": {"reason": "No assertions"}}),
    "replayed": ("fail", {"cost": 0.1, "response": {"output": "a", "cached": True}}),
}


def swebench(importer, runs):
    lists = {"resolved_ids": [], "unresolved_ids": []}
    for name, (key, log, status) in runs.items():
        lists.setdefault(key, []).append(name)
        if log:
            importer.write(f"run/logs/r/m/{name}/run_instance.log", log)
        if status:
            info = {"exit_status": status, "model_stats": {"api_calls": int(name != "silent")}}
            importer.write(f"run/{name}/{name}.traj.json", {"info": info, "messages": []})
    return importer.write("run/m.r.json", lists).parent


SWEBENCH = {
    "turns": ("fail", ("empty_patch_ids", None, "LimitsExceeded")),
    "context": ("fail", ("empty_patch_ids", None, "ContextWindowExceededError")),
    "malformed": ("fail", ("empty_patch_ids", None, "RepeatedFormatError")),
    "bad-patch": ("fail", ("error_ids", ">>>>> Patch Apply Failed:", None)),
    "hung-tests": ("fail", ("error_ids", "Test timed out after 1800 seconds.", None)),
    "login": ("error", ("empty_patch_ids", None, "AuthenticationError")),
    "disk": ("error", ("error_ids", "write: no space left on device", None)),
    "grader": ("error", ("error_ids", None, None)),
    "crash": ("error", ("empty_patch_ids", None, "KeyError")),
    "silent": ("error", ("empty_patch_ids", None, "Submitted")),
    "ungraded": (None, ("submitted_ids", None, None)),
}


def mcpbr(importer, runs):
    tasks = [{"instance_id": name, "mcp": {"resolved": False} | run} for name, run in runs.items()]
    return importer.write("out.json", {"metadata": {"config": {"max_iterations": 5}}, "tasks": tasks})


MCPBR = {
    "time": ("fail", {"error": "Timeout", "status": "timeout"}),
    "turns": ("fail", {"error": "Claude Code failed (exit 1): Unknown error", "iterations": 5}),
    "no-patch": ("fail", {"error": "No changes made by Claude Code"}),
    "hung-tests": ("fail", {"eval_error": "Evaluation timed out"}),
    "rate": ("error", {"error": "Claude Code failed (exit 1): 429 Too Many Requests", "iterations": 5}),
    "bad-patch": ("fail", {"eval_error": "Patch failed to apply: error: patch failed: ratelimit.py:3"}),
    "grader": ("error", {"eval_error": "Connection refused"}),
    "crash": ("error", {"error": "Claude Code failed (exit 1): Unknown error", "iterations": 2}),
    "silent": ("error", {"error": "Task timed out after 300s before starting execution."}),
    "ungraded": (None, {"resolved": None}),
    "replayed": ("fail", {"cache_hit": True, "runtime_seconds": 9}),
}


def table(importer, runs):
    return importer.write(
        "runs.csv", "task,outcome,score\n" + "".join(f"{name},{run}\n" for name, run in runs.items())
    )


TABLE = {
    "time-solved": ("pass", "timeout,1"),
    "time": ("fail", "Timed out,"),
    "turns": ("fail", "max turns,"),
    "context": ("fail", "context_length_exceeded,"),
    "rate": ("error", "rate limited,0"),
    "crash": ("error", "crashed,"),
    "invalidated": (None, "invalid,1"),
    "ungraded": (None, ","),
}


def skill_creator(importer, runs):
    return importer.write("benchmark.json", {"runs": [skill_run(name, **run) for name, run in runs.items()]})


SKILL_CREATOR = {
    "turns": ("fail", {"error": "Reached maximum number of turns"}),
    "partly": ("fail", {"pass_rate": None, "expectations": [{"passed": True}, {"passed": "partial"}]}),
    "tool-errors": ("fail", {"errors": 3}),
    "rate": ("error", {"error": "API Error: 429"}),
    "ungraded": (None, {"passed": 0, "total": 0, "pass_rate": 0}),
}


def plugin_eval(importer, runs):
    return importer.write(
        "aggregate-result.json", plugin_result({name: plugin_run(**run) for name, run in runs.items()})
    )


PLUGIN_EVAL = {
    "turns-solved": ("pass", {"passed": True, "error": "exit 1: Reached maximum number of turns (1)"}),
    "time": ("fail", {"graders": [], "error": "timed out after 300s"}),
    "scaffold": ("error", {"graders": [], "error": "the scaffold script timed out"}),
    "context": ("fail", {"graders": [], "error": "exit 1: Prompt is too long"}),
    "login": ("error", {"graders": [], "error": "exit 1: API Error: 401 Invalid API key"}),
    "judge": ("error", {"graders": [{"name": "judge", "passed": False, "explanation": "API Error: 529"}]}),
    "crash": ("error", {"graders": [], "error": "exit 1: API Error: 400 Refused"}),
    "ungraded": (None, {"skippedPaidGraders": True}),
}


def terminal_bench(importer, runs):
    importer.write(
        "run/network/network.1-of-1/panes/post-test.txt", "curl: Could not resolve host: a.example"
    )
    importer.write("run/no-server/no-server.1-of-1/panes/post-test.txt", "localhost:80: Connection refused")
    results = [terminal_trial(name, *run) for name, run in runs.items()]
    return importer.write("run/results.json", {"results": results}).parent


TERMINAL_BENCH = {
    "time-solved": ("pass", (True, "agent_timeout")),
    "context": ("fail", (False, "context_length_exceeded")),
    "malformed": ("fail", (False, "fatal_llm_parse_error")),
    "hung-tests": ("fail", (None, "test_timeout")),
    "killed-tests": ("fail", (None, "parse_error")),
    "no-server": ("fail", (None, "parse_error")),
    "network": ("error", (None, "parse_error")),
    "crash": ("error", (None, "unknown_agent_error")),
    "silent": ("error", (False, "agent_installation_failed")),
    "ungraded": (None, (None, "unset")),
}

FORMATS = {
    harbor: HARBOR,
    inspect: INSPECT,
    promptfoo: PROMPTFOO,
    swebench: SWEBENCH,
    mcpbr: MCPBR,
    table: TABLE,
    skill_creator: SKILL_CREATOR,
    plugin_eval: PLUGIN_EVAL,
    terminal_bench: TERMINAL_BENCH,
}


@pytest.mark.parametrize("write", FORMATS)
def test_the_outcome_follows_whose_fault_it_was(importer, write):
    rows = FORMATS[write]
    importer(write(importer, {name: run for name, (_, run) in rows.items()}))
    records = {record.task_id: record for record in importer.records.values()}
    assert {name: name in records and records[name].outcome for name in rows} == {
        name: expected or False for name, (expected, _) in rows.items()
    }
    left_out = importer.stored.sweeps[0].order.left_out
    assert [one.no_result for one in left_out] == [True for expected, _ in rows.values() if expected is None]
    assert "not-graded" in {finding["code"] for finding in load_round(importer.round).findings()}
    if replay := records.get("replayed"):
        assert (replay.source.notes, replay.wall_seconds, replay.cost_usd) == (("replayed",), None, None)


@pytest.mark.parametrize(("cost", "expected"), [("", None), ("0", None), ("0.5", 0.5)])
def test_an_error_run_of_unknown_cost_is_not_free(importer, cost, expected):
    rows = f"arm,task,outcome,cost_usd\na,x,pass,1\nb,x,pass,1\nb,y,error,{cost}\nc,x,pass,\n"
    importer(importer.write("runs.csv", rows))
    table = RoundAnalysis(importer.stored).table("cost").records()
    assert {row["arm"]: row["error_cost_usd"] for row in table} == {"a": 0, "b": expected, "c": None}


def test_the_cost_of_some_error_runs_is_not_that_of_all(importer):
    importer(importer.write("runs.csv", "task,outcome,cost_usd\nx,pass,1\ny,error,0.5\nz,error,\n"))
    analysis = RoundAnalysis(importer.stored)
    assert [row["error_cost_usd"] for row in analysis.table("cost").records()] == [None]
    assert (
        "2 runs ended in an error, at a cost of at least $0.50" in graphbench("report", importer.round).stdout
    )
