"""Agents that print without end, outlive their run, or close with zeros when time is up."""

import json

import pytest

from support.sweeps import PYTHON

RESULT = json.dumps({"type": "result", "text": "right.py"})


def shell_agent(project, script, *arguments):
    command = ["sh", "-c", f"read -r request; {script}", *arguments]
    project.only_files(providers={"mine": {"kind": "command", "command": command}})


@pytest.mark.parametrize(
    ("loop", "is_kept"),
    [
        ("while True: os.write(1, b'y\\n' * 4096)", True),
        ("""while True: os.write(1, b'{"type": "message", "text": "again"}\\n')""", True),
        ("while True: os.write(1, b'x' * 65536)", True),
        ("while True: os.write(2, b'x' * 65536)", False),
    ],
)
def test_an_endless_loop_is_ended_as_a_fail_and_only_its_start_is_kept(project, loop, is_kept):
    project.only_files(
        providers={"mine": {"kind": "command", "command": [*PYTHON, "-c", f"import os\n{loop}"]}}
    )
    project.sweep()
    assert project.record()["diagnostic"].startswith("the agent printed more than 256 MiB or 500,000 lines")
    (transcript,) = project.runs.glob("mine/*/*/*.transcript.json")
    assert is_kept <= transcript.stat().st_size <= 256 * 1024


def test_zeros_that_an_agent_reports_on_being_ended_are_unknown(project):
    zeros = {"type": "result", "text": "ended", "is_error": True, "cost_usd": 0}
    zeros["usage"] = {"input_tokens": 0, "output_tokens": 0}
    shell_agent(project, """trap 'echo "$0"; exit' TERM; while :; do sleep 0.05; done""", json.dumps(zeros))
    project.sweep("--timeout", 1)
    record = project.record()
    assert record["diagnostic"].startswith("timeout") and record["timed_out"]
    assert (record["total_cost_usd"], record["input_tokens"]) == (None, None)
    assert "record-mismatch" not in project.call("check").stdout
