import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.model.config import RoundConfig
from graphbench.store.runs.transcripts import parse_transcript, read_transcript
from graphbench.store.upgrade import tool_names
from graphbench.transcripts.neutral import Call, Message

from support.studies import conversation

CLAUDE = [
    {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed"}},
    {"type": "system", "subtype": "init", "tools": ["Grep"], "model": "m"},
    {
        "type": "assistant",
        "message": {"content": [{"type": "tool_use", "id": "a", "name": "Grep", "input": {}}]},
    },
    {
        "type": "user",
        "message": {"content": [{"type": "tool_result", "tool_use_id": "a", "content": "é hit"}]},
    },
    {"type": "result", "subtype": "success", "result": "done", "usage": {"input_tokens": 3}},
]
CODEX = [
    {"type": "thread.started"},
    {"type": "item.started", "item": {"id": "a", "type": "command_execution", "command": "rg x"}},
    {
        "type": "item.completed",
        "item": {"id": "a", "type": "command_execution", "aggregated_output": "é hit"},
    },
    {"type": "item.completed", "item": {"id": "b", "type": "agent_message", "text": "done"}},
    {"type": "turn.completed", "usage": {"input_tokens": 10, "cached_input_tokens": 7}},
]
STREAMS = {"claude": CLAUDE, "codex": CODEX, "command": conversation([("grep", "é hit")], "done")}


def lines(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


@pytest.fixture
def stream(shared):
    return lambda name: read_transcript(shared / "agent-streams" / f"{name}.jsonl")


@pytest.mark.parametrize("dialect", STREAMS)
def test_each_dialect_is_detected_and_read(dialect):
    transcript = parse_transcript(lines(STREAMS[dialect]))
    assert (transcript.dialect, transcript.answer, transcript.finished) == (dialect, "done", True)
    assert [call.output for call in transcript.calls] == ["é hit"]


@pytest.mark.parametrize(("name", "file_tool"), [("claude", "Read"), ("codex", "exec_command")])
def test_both_programs_give_the_same_counts_for_the_same_conversation(stream, name, file_tool):
    transcript = stream(f"{name}_success_hybrid")
    assert transcript.call_counts() == {"mcp__graph__graph_search": 1, file_tool: 1}
    assert transcript.calls[0].output == "src/lib.rs:1 fn alpha"
    usage = transcript.usage
    counts = usage.input_tokens, usage.cache_creation_tokens, usage.cache_read_tokens, usage.output_tokens
    assert counts == (300, 600, 1200, 150)
    assert usage.cost_usd == (0.00372 if name == "claude" else None)


def test_every_captured_stream_is_understood_and_ends_as_its_exit_code_says(shared, stream):
    codes = json.loads((shared / "agent-streams/exit_codes.json").read_text())
    for name, code in codes.items():
        if name.endswith(".jsonl"):
            transcript = stream(name.removesuffix(".jsonl"))
            assert transcript.dialect == name.split("_")[0]
            assert (transcript.failure is not None, transcript.answer is None) == (code == 1,) * 2, name
            assert not [step for step in transcript.steps if getattr(step, "kind", "") == "raw"], name


@pytest.mark.parametrize("name", ["claude_mcp_call_failed", "codex_mcp_call_failed"])
def test_a_failed_call_keeps_its_message(stream, name):
    call = stream(name).calls[0]
    assert call.failed
    assert "symbol not found" in call.output


def test_an_unknown_stream_is_kept_as_raw_text():
    transcript = parse_transcript(b'timed out\n{"event": 1}\n')
    assert transcript.dialect is None
    assert transcript.steps == [Message("timed out", "raw"), Message('{"event": 1}', "raw")]


def test_half_an_emoji_does_not_lose_the_line():
    assert parse_transcript(rb'{"type": "result", "text": "cut \ud83d"}').answer == "cut ?"


@given(st.sampled_from(list(STREAMS.values())), st.data())
def test_a_stream_cut_anywhere_gives_a_prefix_of_its_calls(events, data):
    whole = lines(events)
    cut = parse_transcript(whole[: data.draw(st.integers(0, len(whole) - 2))])
    assert not cut.finished
    assert cut.answer is None
    full = parse_transcript(whole).calls
    assert all(call.tool == other.tool for call, other in zip(cut.calls, full, strict=False))
    assert all(call.output in (None, "é hit") for call in cut.calls)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


@given(st.sampled_from(list(STREAMS)), st.data())
def test_any_value_anywhere_in_an_event_is_survived(dialect, data):
    events = json.loads(json.dumps(STREAMS[dialect]))
    holder = data.draw(st.sampled_from(events))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = data.draw(JSON)
    for step in parse_transcript(lines(events), dialect).steps:
        assert isinstance(step.input_text if isinstance(step, Call) else step.text, str)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("mcp__orbit-bench__orbit_graph_search", "search"),
        ("mcp__orbit_bench__orbit.graph.search", "search"),
        ("orbit.graph.search", "search"),
        ("mcp__graph__graph_search", "search"),
        ("mcp__graph__search", "search"),
        ("mcp__graph__list_mcp_resources", None),
        ("mcp__orbit-bench__orbit_task_add", None),
        ("ToolSearch", None),
    ],
)
def test_graph_tools_in_every_spelling(name, short):
    assert tool_names(RoundConfig(format=1)).server_tool(name) == short


def test_server_tools_of_another_server():
    by_server = tool_names(RoundConfig(format=1, servers={"atlas": {"command": ["x"]}}))
    assert by_server.server_tool("mcp__atlas__find") == "find"
    by_pattern = tool_names(RoundConfig(format=1, graph_tools=["atlas_*"]))
    assert by_pattern.kind("mcp__any__atlas_find") == "server"
    assert by_pattern.kind("mcp__graph__search") == "other"


@pytest.mark.parametrize(
    ("command", "tools"),
    [
        ("/bin/zsh -lc 'orbit tool run orbit.graph.refs --input {}'", ("refs",)),
        ("x tool run orbit.graph.show && x tool run orbit.graph.pack", ("show", "pack")),
        ("rg -n 'orbit.graph.refs' src", ()),
        ("orbit tool show orbit.graph.refs", ()),
    ],
)
def test_graph_tools_run_through_the_shell(command, tools):
    assert tool_names(RoundConfig(format=1)).in_command(command) == tools
