"""Records as version 0.1.0 stored them, beside streams that are read better today."""

import json

import pytest

from support.findings import errors, found
from support.studies import RoundFiles

STARTED = {"type": "system", "subtype": "init", "session_id": "0123abcd-0000", "mcp_servers": []}


def said(*blocks):
    return {"type": "assistant", "message": {"id": "m", "content": list(blocks)}}


def result(text, **keys):
    usage = {"input_tokens": 90, "output_tokens": 10}
    return {"type": "result", "subtype": "success", "result": text, "usage": usage} | keys


def stored(files, events, seed=1, **keys):
    files.task()
    files.run(seed=seed, events=False, dialect="claude", **{"tool_calls": {}} | keys)
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    files.write(f"runs/alpha/{keys.get('arm', 'no-graph')}/t1/{seed}.transcript.json", lines)


@pytest.mark.parametrize(
    ("events", "record", "both"),
    [
        (
            [STARTED, result("right.py", modelUsage={"m": {"inputTokens": 5090, "outputTokens": 10}})],
            {},
            "input_tokens is 90; the transcript gives 5,090",
        ),
        (
            [STARTED, said({"type": "text", "text": "right.py"}), result("")],
            {"verdict": "fail"},
            "verdict is fail; the transcript gives pass",
        ),
        ([STARTED, result("wrong.py")], {}, "verdict is pass; the transcript gives fail"),
    ],
)
def test_a_record_without_a_journal_gets_a_caveat_with_both_values(tmp_path, events, record, both):
    files = RoundFiles(tmp_path)
    stored(files, events, **record)
    [finding] = found(files, "record-mismatch")
    assert both in finding.found
    assert errors(files) == []


@pytest.mark.parametrize(("first", "copies"), [(STARTED, 1), ({"type": "system", "subtype": "init"}, 0)])
def test_equal_transcripts_are_copies_only_if_they_name_one_session(tmp_path, first, copies):
    files = RoundFiles(tmp_path)
    for seed in (1, 2):
        stored(files, [first, result("right.py")], seed)
    assert [one.severity for one in found(files, "duplicate-run")] == ["caveat"] * copies
