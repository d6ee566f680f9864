"""What a small local model does to Claude Code and Codex, played by the mock."""

import json

from support.real_agents import both, provider, with_mock
from support.sweeps import Project


@both
def test_a_loop_an_overflow_and_a_broken_reply_fail_and_their_tokens_count(tmp_path, kind):
    project = Project(tmp_path, tasks=())
    too_long = "the request exceeds the available context size"
    scripts = {
        "broken": {"fails_at": 1, "garbage": ""},
        "looping": {"loop": True},
        "overflowing": {"fails_at": 0, "status": 400, "message": too_long},
    }
    for name in scripts:
        project.round.task(name, prompt=f"Where is alpha? TASK-{name}")
    project.only_files(providers={kind: provider(kind)}, max_calls=2)
    with_mock(project, "sweep", "--no-probe", when={f"TASK-{name}": keys for name, keys in scripts.items()})
    broken, looping, _ = records = project.records().values()
    assert [(one["verdict"], one["cut_short"], one["attempts"]) for one in records] == [
        ("fail", "malformed reply or patch", 1),
        ("fail", "ran out of turns or calls", 1),
        ("fail", "ran out of context", 1),
    ]
    assert broken["output_tokens"] == 50 and looping["output_tokens"] >= 100


def test_a_server_that_may_not_have_reached_codexs_model_is_not_recorded_as_offered(project):
    project.configure(providers={"codex": provider("codex")}, arms={"hybrid": ["files", "graph"]})
    only_the_shell = [["exec_command", {"cmd": "rg alpha"}]]
    said, _ = with_mock(project, "sweep", exits=1, calls=only_the_shell)
    assert "server graph was not called, and may not have reached the model" in said and not project.records()
    with_mock(project, "sweep", "--no-probe", calls=only_the_shell)
    assert project.record()["allowed_tools"] == ["exec_command", "write_stdin"]
    assert "unenforced" in {
        one["code"] for one in json.loads(project.call("check", "--format", "json").stdout)
    }


def test_a_server_that_answers_with_its_one_model_does_not_pass_for_two(project):
    arms = {"large": {"tools": ["files"]}, "small": {"tools": ["files"], "model": "smol-1b", "effort": "low"}}
    project.only_files(providers={"claude": provider("claude") | {"model": "smol-3b"}}, arms=arms)
    _, requests = with_mock(project, "sweep", "--no-probe", exits=1, calls=[], serves="smol-3b")
    asked = {(each["model"], each["output_config"]["effort"]) for each in requests}
    assert asked == {("smol-3b", "medium"), ("smol-1b", "low")}
    large, small = project.records().values()
    assert (large["verdict"], small["diagnostic"]) == ("pass", "it ran on the model smol-3b, not on smol-1b")
