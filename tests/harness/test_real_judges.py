"""The real programs as judges."""

import json

import pytest

from support.mock_model import offered
from support.real_agents import (
    PLANTED,
    both,
    plant_a_users_setup,
    provider,
    with_mock,
)

JUDGED = {"criteria": {"cause": {"met": True, "reason": "It names the file."}}}


@both
def test_a_judge_has_no_tools_and_none_of_the_users_setup(project, kind):
    plant_a_users_setup(project)
    project.round.task("t1", oracle={"rubric": {"criteria": {"cause": "NAMES-THE-FILE"}}})
    judge = provider(kind) | {"kind": kind}
    price = {"input": 1, "cache_read": 1, "cache_creation": 1, "output": 1}
    key = project.write("key.txt", "THE-ANSWER-KEY")
    project.only_files(
        {"result": {"text": f"See @{key} and $planted"}}, judge=judge, prices={"gpt-6.2-sol": price}
    )
    _, requests = with_mock(
        project, "sweep", "--no-probe", calls=[["StructuredOutput", JUDGED]], answer=json.dumps(JUDGED)
    )
    assert set(offered(requests[0])) == ({"StructuredOutput"} if kind == "claude" else set())
    sent = json.dumps(requests[0])
    assert "NAMES-THE-FILE" in sent and PLANTED not in sent and "no-graph" not in sent and len(sent) < 12_000
    assert "THE-ANSWER-KEY" not in json.dumps(requests)
    record = project.record()
    assert (record["verdict"], record["judge_model"]) == ("pass", judge["model"]) and record[
        "judge_cost_usd"
    ] > 0


@both
def test_a_judge_that_keeps_to_prose_gives_an_error_run(project, kind):
    project.round.task("t1", oracle={"rubric": {"criteria": {"cause": "Names the file."}}})
    project.only_files(judge=provider(kind) | {"kind": kind, "retries": 0})
    with_mock(project, "sweep", "--no-probe", exits=1, calls=[], answer="Looks fine to me.")
    assert project.record()["grading_failed"]


@pytest.mark.parametrize("kind", ["gemini", "opencode"])
def test_an_acp_agent_judges_with_no_tools_and_is_told_the_form_of_its_reply(project, kind):
    project.round.task("t1", oracle={"rubric": {"criteria": {"cause": "NAMES-THE-FILE"}}})
    project.only_files(judge=provider(kind) | {"kind": kind})
    _, (request,) = with_mock(project, "sweep", "--no-probe", calls=[], answer=json.dumps(JUDGED))
    assert (
        not offered(request) and "NAMES-THE-FILE" in json.dumps(request) and "schema" in json.dumps(request)
    )
    assert (project.record()["verdict"], project.record()["judge_tokens"]) == ("pass", 750)
