"""What counts against the agent, and what is an error."""

import json

import pytest

from graphbench.store.rounds import read_round

from support.coding import FIX, CodingProject

CALL = json.dumps({"type": "tool_call", "id": "1", "tool": "read"})


def failure(text):
    event = {"type": "result", "is_error": True, "text": text, "cost_usd": 2}
    return f"echo '{json.dumps(event)}'; exit 1"


@pytest.fixture
def coding(tmp_path):
    return CodingProject(tmp_path)


def test_what_the_agent_is_to_blame_for_is_graded_and_any_other_failure_is_an_error(coding):
    coding.agents(
        turns=f"{FIX}; {failure('Reached maximum number of turns')}",
        context=failure("Prompt is too long"),
        no_result=f"echo '{CALL}'; exit 0",
        kills="echo 'kill -9 $$' > src/add.sh",
        lost_program="echo 'exit 127' > src/add.sh",
        unknown=failure("Something broke"),
    )
    coding.sweep(exits=1)
    verdicts = coding.by_provider("verdict")
    assert (verdicts.pop("turns"), verdicts.pop("unknown"), set(verdicts.values())) == (
        "pass",
        "error",
        {"fail"},
    )
    costs = coding.by_provider("total_cost_usd")
    assert costs["turns"] == costs["context"] == costs["unknown"] == 2
    assert coding.by_provider("cut_short")["context"] == "ran out of context"
    assert "record-mismatch" not in coding.call("check").stdout
    rows = json.loads(coding.call("regrade", "--format", "json").stdout)
    assert all(row["regraded"] == row["stored"] for row in rows if row["stored"] != "error")


def test_running_out_of_time_and_hanging_the_tests_are_fails(coding):
    coding.agents(slow="sleep 300", hangs="echo 'sleep 300' > src/add.sh")
    coding.sweep("--timeout", 2, "--jobs", 2)
    assert coding.by_provider("verdict") == {"slow": "fail", "hangs": "fail"}
    assert coding.by_provider("input_tokens") == {"slow": None, "hangs": 9}
    assert "did not finish in 2 s" in coding.by_provider("diagnostic")["hangs"]


@pytest.mark.parametrize("is_the_projects_text", [False, True])
def test_a_full_disk_under_the_oracle_is_an_error_that_keeps_the_work(coding, is_the_projects_text):
    full = coding.folder / "full"
    full.touch()
    if is_the_projects_text:
        coding.write("src/errors.txt", "No space left on device")
    shell = f"if [ -e {full} ]; then echo 'cc: No space left on device'; exit 1; fi"
    coding.task(cmd={"shell": shell}, corpus={"commit": coding.commit()})
    coding.agents(mine=FIX)
    coding.sweep(exits=not is_the_projects_text)
    assert coding.record()["verdict"] == ("fail" if is_the_projects_text else "error")
    full.unlink()
    coding.sweep("--retry-errors")
    assert (coding.record()["verdict"], len(coding.starts())) == (
        "fail" if is_the_projects_text else "pass",
        1,
    )


def test_the_tokens_of_orbits_timed_out_run_are_unknown(orbit):
    stored = read_round(orbit / "benchmarks" / "graph" / "v3")
    record = stored.by_key["codex", "no-graph", "trace-policy-denial-wiring", 2].record
    assert (record.total_tokens, record.cache_read_tokens, record.cost_usd) == (None, None, None)
