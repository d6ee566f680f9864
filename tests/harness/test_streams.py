"""What the real programs' captured streams come to. A stand-in prints each one and exits as they did."""

import json
import os
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.harness.execution.attempt import Run
from graphbench.harness.planning.corpus import File, Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.model.config import RoundConfig
from graphbench.model.record import RunKey
from graphbench.model.settings import Provider, Server
from graphbench.model.task import Task
from graphbench.store.layout import record_path
from graphbench.store.runs.records import read_record
from graphbench.store.runs.writer import RunWriter
from graphbench.store.upgrade import implied_arms, tool_names

STREAMS = {
    "claude_success_mcp.jsonl": ("graph-only", "pass", "record", "accepted"),
    "claude_success_hybrid.jsonl": ("hybrid", "pass", "record", "accepted"),
    "claude_mcp_call_failed.jsonl": ("graph-only", "fail", "record", "missing: src/lib.rs"),
    "claude_mcp_start_failed.jsonl": ("hybrid", "error", "record", "did not connect"),
    "claude_rate_limit.jsonl": ("no-graph", "error", "retry", "429"),
    "claude_overloaded.jsonl": ("no-graph", "error", "retry", "529"),
    "claude_usage_limit.jsonl": ("no-graph", "error", "stop", "usage limit: You've hit your 5-hour limit"),
    "claude_auth_failure.jsonl": ("no-graph", "error", "stop", "bad login"),
    "claude_max_turns.jsonl": ("graph-only", "fail", "record", "maximum number of turns"),
    "codex_success_mcp.jsonl": ("graph-only", "pass", "record", "accepted"),
    "codex_success_hybrid.jsonl": ("hybrid", "pass", "record", "accepted"),
    "codex_success_with_warnings.jsonl": ("no-graph", "fail", "record", "missing: src/lib.rs"),
    "codex_mcp_call_failed.jsonl": ("graph-only", "fail", "record", "missing: src/lib.rs"),
    "codex_mcp_not_approved.jsonl": ("graph-only", "error", "record", "approval"),
    "codex_mcp_start_failed_silently.jsonl": ("graph-only", "error", "record", "did not connect"),
    "codex_mcp_start_failed_required.stderr.txt": ("graph-only", "error", "record", "did not connect"),
    "codex_rate_limit.jsonl": ("no-graph", "error", "retry", "429"),
    "codex_server_error.jsonl": ("no-graph", "error", "retry", "high demand"),
    "codex_usage_limit.jsonl": ("no-graph", "error", "stop", "try again at 10:58 AM"),
    "codex_auth_failure.jsonl": ("no-graph", "error", "stop", "bad login"),
}


@pytest.fixture(scope="module", autouse=True)
def no_login(tmp_path_factory):
    """These runs are made in this process, and must not read the settings or keys of whoever tests."""
    bare = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home"))}
    with mock.patch.dict(os.environ, bare, clear=True):
        yield


def replay(kind, arm, path, exit_code=0):
    script = f'cat "$0" {">&2" if path.suffix == ".txt" else ""}; exit {exit_code}'
    return run_script(kind, arm, script, str(path))


def run_script(kind, arm, *script, oracle=None, stop=bool, **keys):
    provider = Provider(kind=kind, model="m", effort="low", command=["/bin/sh", "-c", *script], **keys)
    task = Task(task_id="t", prompt="Where?", oracle=oracle or {"grep": {"must_include": ["src/lib.rs"]}})
    corpus = Snapshot({"src/lib.rs": File("file", b"fn alpha() {}\n")})
    inputs = SweepInputs(
        corpus, {"graph": Server(command=["/bin/sh"])}, tool_names(RoundConfig(format=1)), {}, sandbox=None
    )
    given = implied_arms(RoundConfig(format=1), [])[arm]
    return Run.attempt(Run(RunKey(kind, arm, "t", 1), task, provider, given, 120), inputs, stop)


@pytest.fixture
def streams(shared):
    return shared / "agent-streams"


def test_no_stream_is_left_out(streams):
    assert set(json.loads((streams / "exit_codes.json").read_text())) == set(STREAMS)


@pytest.mark.parametrize("name", STREAMS)
def test_outcome_and_next_step(streams, name):
    arm, outcome, next_step, reason = STREAMS[name]
    exit_code = json.loads((streams / "exit_codes.json").read_text())[name]
    result = replay(name.split("_")[0], arm, streams / name, exit_code)
    assert (result.record.outcome, result.next_step) == (outcome, next_step), result.record.diagnostic
    assert reason in result.record.diagnostic
    assert "127.0.0.1" not in result.record.model_dump_json()


@pytest.mark.parametrize("kind", ["claude", "codex"])
@pytest.mark.parametrize("arm", ["no-graph", "graph-only"])
def test_a_right_answer_by_a_forbidden_tool_is_an_error(streams, kind, arm):
    record = replay(kind, arm, streams / f"{kind}_success_hybrid.jsonl").record
    assert record.outcome == "error" and f"used a tool forbidden in {arm}" in record.diagnostic


def claude_stream(path, tools, *failed_calls):
    events = [{"type": "system", "subtype": "init", "tools": tools}]
    for name in failed_calls:
        use, result = (
            {"type": "tool_use", "id": name, "name": name},
            {"type": "tool_result", "is_error": True},
        )
        events.append({"type": "assistant", "message": {"content": [use]}})
        events.append({"type": "user", "message": {"content": [result | {"tool_use_id": name}]}})
    events.append({"type": "result", "subtype": "success", "result": "src/lib.rs"})
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


@pytest.mark.parametrize(
    ("tools", "failed_calls", "diagnostic"),
    [
        (["Read", "Grep", "Glob", "ToolSearch"], [], "was offered a tool forbidden in no-graph: ToolSearch"),
        (["Read", "Glob"], [], "was not offered Grep"),
        (["Read", "Grep", "Glob"], ["Bash", "Imagined"], "the oracle accepted the answer"),
        (["Read", "Grep", "Glob"], ["mcp__graph__x"], "used a tool forbidden in no-graph: mcp__graph__x"),
    ],
)
def test_claudes_tool_list_is_held_against_the_arm(tmp_path, tools, failed_calls, diagnostic):
    stream = claude_stream(tmp_path / "stream.jsonl", tools, *failed_calls)
    assert replay("claude", "no-graph", stream).record.diagnostic == diagnostic


KEYS = st.sampled_from(
    ["text", "result", "tool", "id", "usage", "input_tokens", "is_error", "status", "model"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=4)
TYPES = st.sampled_from(["result", "tool_call", "tool_result", "assistant", "turn.completed", "turn.failed"])
EVENTS = st.builds(
    lambda kind, rest: json.dumps({"type": kind} | rest).encode(), TYPES, st.dictionaries(KEYS, VALUES)
)


@given(st.sampled_from(["command", "claude", "codex"]), st.lists(EVENTS | st.binary(max_size=9), max_size=4))
def test_whatever_an_agent_prints_is_kept_and_gives_a_readable_record(tmp_path_factory, kind, lines):
    folder = tmp_path_factory.mktemp("any")
    (folder / "stream").write_bytes(printed := b"\n".join(lines))
    result = replay(kind, "no-graph", folder / "stream")
    RunWriter(folder, folder).record(result)
    assert result.transcript == printed
    assert read_record(record_path(folder, result.record.key), result.record.key).outcome in ("fail", "error")


def test_the_round_may_set_what_is_not_taken_from_the_shell(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_MODEL", "personal")
    script = 'echo "[$ANTHROPIC_MODEL][$MAX_THINKING_TOKENS]"'
    result = run_script("claude", "no-graph", script, env={"MAX_THINKING_TOKENS": "9"})
    assert result.transcript == b"[][9]\n"


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_key_of_the_runs_environment_stays_out_of_its_transcript(ensure_ascii):
    env = {"MY_KEY": 'no "known" shape, é', "DB_PASSWORD": "postgres", "GH_PAT": "short0key"}
    said = json.dumps({"type": "result", "text": " ".join(env.values())}, ensure_ascii=ensure_ascii)
    result = run_script("command", "no-graph", 'printf %s "$0"', said, env=env)
    assert json.loads(result.transcript)["text"] == "$MY_KEY postgres $GH_PAT"


def test_a_run_whose_oracle_cannot_start_is_kept_as_an_error():
    said = '{"type": "result", "text": "done"}'
    result = run_script("command", "no-graph", f"echo '{said}'", oracle={"cmd": {"shell": "true\0"}})
    assert result.record.outcome == "error" and "did not run" in result.record.diagnostic
    assert said.encode() in result.transcript


def test_a_retry_keeps_each_unreadable_transcript(tmp_path):
    streams = [f"{'[' * 200}{number}{']' * 200}" for number in (1, 2)]
    for stream in streams:
        RunWriter(tmp_path, tmp_path).record(run_script("command", "no-graph", 'printf %s "$0"', stream))
    assert sorted(path.read_text() for path in tmp_path.rglob("*.transcript.json")) == streams


def test_what_an_agent_says_on_being_ended_is_not_graded(tmp_path):
    ready, said = tmp_path / "ready", '{"type": "result", "text": "I got no further."}'
    script = """trap 'echo "$1"; exit' TERM; : > "$0"; while :; do sleep 0.05; done"""
    result = run_script("command", "no-graph", script, str(ready), said, stop=ready.exists)
    assert said.encode() in result.transcript
    assert (result.record.outcome, result.next_step) == ("error", "drop")
