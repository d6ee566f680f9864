"""Answers and token counts that the closing event alone gets wrong."""

import json

import pytest

from graphbench.store.runs.transcripts import parse_transcript, read_transcript


def read(*events, dialect="claude"):
    return parse_transcript("\n".join(map(json.dumps, events)).encode(), dialect)


def says(text, **keys):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}} | keys


def hears(text):
    return {"type": "user", "message": {"content": [{"type": "text", "text": text}]}}


def result(text="", **keys):
    return {"type": "result", "subtype": "success", "result": text} | keys


def counts(usage):
    return usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_creation_tokens


CALL = {"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "a", "name": "Grep"}]}}


@pytest.fixture
def case(shared):
    folder = shared / "field-cases"
    return lambda name: read_transcript(folder / name / "benchmarks/graph/v1/made-up-stream.jsonl")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("empty-result", "It is in a/b.py."),
        ("split-result", "It is in a/b.py.\n\nNo other file defines it."),
        ("two-results", "It is in a/b.py."),
    ],
)
def test_the_answers_of_the_field_cases(case, name, answer):
    assert case(name).answer == answer


def test_two_results_add_up_and_their_cost_is_a_running_total(case):
    transcript = case("two-results")
    assert counts(transcript.usage) == (1050, 210, 430, 85)
    assert (transcript.turns, transcript.usage.cost_usd) == (3, 0.012)


def test_subagents_compaction_and_side_models_are_counted():
    by_model = {
        "large": {"inputTokens": 150_000, "outputTokens": 30},
        "small": {"inputTokens": 400, "outputTokens": 5},
    }
    usage = read(result(usage={"input_tokens": 400, "output_tokens": 20}, modelUsage=by_model)).usage
    assert counts(usage) == (150_400, 35, None, None)


def test_results_without_counts_by_model_add_up():
    first, second = (result(usage={"input_tokens": count}) for count in (7, 5))
    assert read(first, second).usage.input_tokens == 12


@pytest.mark.parametrize(
    ("events", "answer"),
    [
        ([says('{"answer": ["a/'), hears("Output token limit hit."), says('b"]}')], '{"answer": ["a/b"]}'),
        ([says("a guess"), hears("Try again."), says('b"]}')], 'b"]}'),
        ([says("a guess"), CALL, says('b"]}')], 'b"]}'),
        ([says("a subagent's", parent_tool_use_id="a"), says('b"]}')], 'b"]}'),
        ([says("something else")], 'b"]}'),
    ],
)
def test_claudes_answer_is_all_of_its_closing_message_and_no_more(events, answer):
    assert read(*events, result('b"]}')).answer == answer


def test_what_was_said_before_the_last_call_is_no_answer():
    assert read(says("a guess"), CALL, result()).answer == ""


def test_an_empty_ending_does_not_hide_the_answer_in_other_dialects():
    items = [
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}} for text in ("a", "")
    ]
    assert read(*items, {"type": "turn.completed"}, dialect="codex").answer == "a"
    said = {"type": "message", "text": "a"}
    assert read(said, {"type": "result", "text": ""}, dialect="command").answer == "a"


def test_codexs_result_is_the_structured_content_that_its_model_got():
    reply = {"content": [{"type": "text", "text": "never seen"}], "structured_content": {"found": ["é"]}}
    item = {"type": "item.completed", "item": {"type": "mcp_tool_call", "result": reply}}
    assert read(item, dialect="codex").calls[0].output == '{"found":["é"]}'


def test_a_step_knows_the_size_of_the_request_that_gave_it(shared):
    transcript = read_transcript(shared / "agent-streams/claude_success_hybrid.jsonl")
    assert {step.context_tokens for step in transcript.steps} == {700}


def test_a_price_that_claude_guessed_is_no_cost():
    by_model = {
        "known": {"inputTokens": 10, "costUSD": 0.5, "costBasis": "list"},
        "local": {"inputTokens": 20, "costUSD": 0.014, "costBasis": "unknown"},
    }
    transcript = read(result(modelUsage=by_model, total_cost_usd=0.514))
    assert (transcript.usage.input_tokens, transcript.usage.cost_usd) == (30, None)
    assert [usage.cost_usd for usage in transcript.model_usage.values()] == [0.5, None]


def test_an_agent_that_is_cut_off_has_spent_its_last_totals():
    totals = [{"type": "usage", "usage": {"input_tokens": n, "output_tokens": 1}} for n in (100, 250)]
    transcript = read(*totals, dialect="command")
    assert (transcript.usage.input_tokens, transcript.finished, transcript.answer) == (250, False, None)
    assert read(*totals, {"type": "result", "text": "Done"}, dialect="command").usage.input_tokens == 250
