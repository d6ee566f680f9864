"""Agents with no preset, `max_calls`, and a model or an effort as the treatment."""

import json
import subprocess
import sys

import pytest

from graphbench.model.model_names import is_same_family, is_same_model
from graphbench.store.runs.transcripts import read_transcript

from support.sweeps import PYTHON, SUPPORT, Project, server, wait_until

ACP = {"kind": "acp", "command": [*PYTHON, str(SUPPORT / "fake_acp_agent.py"), "{workspace}"], "retries": 0}


def findings(project):
    return {one["code"]: one for one in json.loads(project.call("check", "--format", "json").stdout)}


def transcript(project, name):
    return read_transcript(project.runs / f"{name}.transcript.json")


def acp_project(folder, *behaviours, **keys):
    project = Project(folder, tasks=())
    for does in behaviours:
        project.round.task(f"t-{does}", prompt=f"{does} Where is alpha?")
    project.only_files(**{"providers": {"other": ACP}} | keys)
    return project


def test_a_plain_program_gets_the_prompt_as_one_argument_and_is_graded_on_its_output(project):
    prompt = "--help $(touch pwned) `x` 'a' \"b\" {model} {workspace}\nWhere?"
    project.round.task("t1", prompt=prompt)
    script = (
        r"""printf '\033[1m%s\033[0m\n\n{"type": "result", "text": "no"}\nsrc/right.py, by %s' "$0" "$1" """
    )
    aider = {"kind": "command", "command": ["sh", "-c", script, "{prompt}", "{model}"], "model": "large"}
    arms = {"plain": {"tools": ["files"]}, "small": {"tools": ["files"], "model": "small"}}
    project.only_files(providers={"aider": aider}, arms=arms)
    project.call("sweep")
    for name, record in project.records().items():
        said = f'{prompt}\n\n{{"type": "result", "text": "no"}}\nsrc/right.py, by {record["requested_model"]}'
        assert (record["verdict"], transcript(project, name).answer) == ("pass", said)
        assert [record[key] for key in ("tool_calls", "allowed_tools", "input_tokens")] == [None] * 3
    assert [record["requested_model"] for record in project.records().values()] == ["large", "small"]
    assert "unenforced" in findings(project) and "model-drift" not in findings(project)


def test_a_plain_program_is_graded_on_its_diff_and_its_failure_is_read(project):
    project.round.task(
        "t1", prompt="echo fixed > src/right.py", oracle={"cmd": {"shell": "grep fixed src/*"}}
    )
    project.round.task("t2", prompt="echo Rate limit reached >&2; exit 1")
    agent = {"kind": "command", "command": ["sh", "-c", 'eval "$0"', "{prompt}"], "retries": 0}
    project.only_files(providers={"mine": agent})
    project.sweep(exits=1)
    edited, refused = project.records().values()
    assert edited["verdict"] == "pass" and "+fixed" in next(project.runs.rglob("*.diff")).read_text()
    assert refused["verdict"] == "error" and refused["diagnostic"].startswith("overload or rate limit")


def test_an_api_error_is_no_result_even_if_the_program_exits_0(tmp_path):
    refused = "Aider v1\n\nlitellm.RateLimitError: AnthropicException -\nslow down\n"
    printed = {"t1": refused, "t2": f"{refused}Retrying in 0.2 seconds...\nsrc/right.py\nTokens: 2k sent."}
    project = Project(tmp_path, tasks=())
    for task, text in printed.items():
        project.round.task(task, prompt=text)
    agent = {"kind": "command", "command": ["sh", "-c", 'echo "$0"', "{prompt}"], "retries": 0}
    project.only_files(providers={"aider": agent})
    project.sweep(exits=1)
    gave_up, went_on = project.records().values()
    assert (gave_up["verdict"], went_on["verdict"]) == ("error", "pass")
    assert gave_up["diagnostic"].startswith("overload or rate limit")


def test_doctor_refuses_arms_that_a_plain_program_cannot_tell_apart(project):
    command = ["bash", "-euo", "pipefail", "-c", "aider -m '{prompt}'"]
    arms = {"a": ["files"], "b": ["files", "shell"], "c": {"tools": ["files"], "env": {"MODE": "fast"}}}
    arms["d"] = {"tools": ["files"], "env": {"MODE": "slow"}}
    aider = {"kind": "command", "command": command, "env": {"MODE": "fast"}}
    project.only_files(providers={"aider": aider}, arms=arms)
    said = project.sweep(exits=1).stderr
    assert "aider keeps its own tools, so the arm 'b' is the same as 'a'" in said
    assert "this env leaves the arm 'c' the same as 'a'" in said and "'d'" not in said
    assert "the shell would run the prompt as a script" in said


def test_any_acp_agent_gets_its_servers_and_model_and_its_tokens_stay_unknown(tmp_path):
    arms = {
        "plain": {"tools": ["files", "shell"]},
        "ours": {"tools": ["files"], "servers": ["graph"], "model": "small-1"},
    }
    project = acp_project(tmp_path, "answer", arms=arms, server=server())
    project.sweep()
    ours, plain = project.records().values()
    assert (ours["verdict"], ours["tool_calls"]) == ("pass", {"mcp__graph__search": 1, "shell": 1})
    assert (ours["resolved_model"], plain["resolved_model"]) == ("small-1", "large-1")
    assert (ours["input_tokens"], ours["allowed_tools"], ours["cli_version"]) == (None, None, "1.2.3")
    outputs = [[call.output for call in transcript(project, name).calls] for name in project.records()]
    assert outputs == [["graph found src/right.py", "reject_once"], ["allow_once"]]
    assert "unenforced" in findings(project)


def test_each_way_that_an_acp_agent_fails_has_its_outcome_and_leaves_no_process(tmp_path):
    expected = {
        "429": ("error", "overload or rate limit"),
        "crash": ("error", "out of memory"),
        "garbage": ("pass", "accepted"),
        "hang": ("fail", "ran out of time"),
        "loop": ("fail", "ran out of turns or calls"),
        "refuse": ("fail", "missing"),
        "silent": ("error", "timeout"),
        "think": ("pass", "accepted"),
    }
    project = acp_project(tmp_path, *expected, max_calls=3)
    project.sweep("--tasks", "t-hang,t-silent", "--timeout", "4", "--jobs", "2", exits=1)
    project.sweep(exits=1)
    for record, (verdict, why) in zip(project.records().values(), expected.values(), strict=True):
        assert record["verdict"] == verdict and why in f"{record['diagnostic']} {record.get('cut_short')}", (
            record
        )
    assert transcript(project, "other/no-graph/t-garbage/1").answer == "It is in src/right.py"
    wait_until(lambda: not project.leftovers(), 30)


def test_a_bad_login_or_a_dead_server_of_an_acp_agent_is_no_result(tmp_path):
    project = acp_project(tmp_path, "401", "answer")
    assert "bad login" in project.sweep("--tasks", "t-401", exits=1).stderr and not project.records()
    dies_in_runs = ["sh", "-c", '[ -e "$0" ] && exit; : > "$0"; exec "$@"', str(tmp_path / "tried")]
    entry = {"command": [*dies_in_runs, *server()["command"]]}
    project.only_files(providers={"other": ACP}, server=entry, arms={"a": ["graph"]})
    project.sweep("--tasks", "t-answer", exits=1)
    assert project.record()["diagnostic"].startswith("the server did not connect")


def test_a_dead_server_is_seen_though_opencode_answers_before_it_logs_that(tmp_path):
    providers = {"other": ACP | {"kind": "opencode", "model": "mock/large-1"}}
    project = acp_project(tmp_path, "log-late", providers=providers, server=server(), arms={"a": ["graph"]})
    project.sweep(exits=1)
    assert project.record()["diagnostic"].startswith("the server did not connect: graph (unavailable)")


def test_one_call_too_many_fails_a_run_even_if_its_answer_follows_at_once(project):
    arms = {"few": {"tools": ["files"]}, "many": {"tools": ["files"]}}
    does = {"calls": ["grep"] * 3, "in_arm": {"many": {"calls": ["grep"] * 4}}}
    project.only_files(does, arms=arms, max_calls=3)
    project.sweep()
    few, many = project.records().values()
    assert (few["verdict"], many["verdict"], many["cut_short"]) == (
        "pass",
        "fail",
        "ran out of turns or calls",
    )
    project.call("regrade", "--apply", "--reason", "Nothing has changed")
    assert findings(project).keys().isdisjoint({"record-mismatch", "amended"})
    project.only_files(does, arms=arms, max_calls=9, seeds=2)
    assert "have changed" in project.sweep(exits=1).stderr


def test_an_arms_model_and_effort_reach_its_agent_alone_and_give_a_paired_effect(tmp_path):
    project = Project(tmp_path, tasks=("t1", "t2"))
    arms = {
        "plain": {"tools": ["files"]},
        "small": {"tools": ["files"], "model": {"mine": "m0"}, "effort": "low"},
    }
    project.only_files({"in_arm": {"small": {"result": {"text": "No idea"}}}}, arms=arms)
    project.sweep()
    asked = {(start["arm"], start["model"], start.get("effort")) for start in project.starts()}
    assert asked == {("plain", "m1", None), ("small", "m0", "low")}
    assert findings(project).keys().isdisjoint({"model-drift", "off-plan", "surface-gap", "unenforced"})
    (effect,) = json.loads(project.call("aggregate", "--table", "effects", "--format", "json").stdout)
    assert (effect["arm"], effect["pass_rate_difference"]) == ("small", -1)
    assert "Nothing to do" in project.sweep().stderr
    arms["small"]["model"] = "m2"
    project.only_files(arms=arms, seeds=2)
    assert "has changed from m0 to m2" in project.sweep(exits=1).stderr


def test_a_run_on_another_model_than_its_arms_is_an_error(project):
    arms = {"plain": {"tools": ["files"]}, "small": {"tools": ["files"], "model": "tiny-1"}}
    project.only_files({"result": {"model": "m1"}}, arms=arms)
    project.sweep(exits=1)
    plain, small = project.records().values()
    assert (plain["verdict"], small["diagnostic"]) == ("pass", "it ran on the model m1, not on tiny-1")


@pytest.mark.parametrize(
    ("asked", "used", "same", "family"),
    [
        ("sonnet", "claude-sonnet-5-6", True, False),
        ("claude-opus-5-6[1m]", "claude-opus-5-6", True, True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", True, True),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5-20250929", True, True),
        ("gpt-6.2-sol", "gpt-6.2-sol-2026-11-01", True, True),
        ("SmolLM3", "/models/smollm3.gguf", True, True),
        ("gpt-5", "gpt-5-mini", False, True),
        ("claude-sonnet-5", "claude-sonnet-5-6", False, True),
        ("fast", "gpt-5", False, False),
    ],
)
def test_spellings_of_a_model(asked, used, same, family):
    assert (is_same_model(asked, used), is_same_family(asked, used)) == (same, family)


def test_doctor_refuses_each_setting_that_would_have_no_effect(project):
    for name, hooks in (
        ("good", '{"hooks": {"Stop": []}}'),
        ("typo", '{"hooks": {"PreTooluse": []}}'),
        ("bad", '{"hooks": {"Stop": [{"command": "x"}]}}'),
    ):
        project.round.write(f"{name}/.claude-plugin/plugin.json", '{"name": "p"}')
        project.round.write(f"{name}/hooks/hooks.json", hooks)
    providers = {
        "claude": {"env": {"ANTHROPIC_MODEL": "other"}, "base_url": "https://me:secret@example.org"},
        "codex": {"options": {"model_reasoning_effort": "high"}},
        "opencode": {"model": "m1"},
        "aider": {"kind": "command", "command": ["sh", "-c", "aider {prompt}"]},
    }
    arms = {
        "plain": {},
        "by-env": {"env": {"ANTHROPIC_MODEL": "haiku"}},
        "half": {"model": {"codex": "gpt-5.5"}},
        "eager": {"effort": "extreme"},
        "plugin": {"plugins": ["./good"]},
        "broken": {"plugins": ["./bad"]},
        "misspelt": {"plugins": ["./typo"]},
        "guided": {"system_prompt": "Be brief"},
    }
    arms = {name: {"tools": ["files"]} | keys for name, keys in arms.items()}
    project.only_files(providers=providers, arms=arms, baseline="plain", max_calls=5)
    said = project.sweep(exits=1).stderr
    for words in (
        "claude: ANTHROPIC_MODEL competes with `model`",
        "the address holds a key",
        "the option `model_reasoning_effort` would have no effect",
        "OpenCode needs to be told which model",
        "the shell would run the prompt as a script",
        "Remove ANTHROPIC_MODEL, and give the arm its own `model`",
        "for claude, this model leaves the arm 'half' the same as 'plain'",
        "claude: there is no effort 'extreme'",
        "aider cannot give the arm 'eager' its effort",
        "codex cannot give the arm 'plugin' its plugins",
        "its hooks for Stop would never run",
        "PreTooluse would never run. Did you mean PreToolUse?",
        "aider cannot give the arm 'guided' its system_prompt",
        "nothing could hold it to `max_calls`",
    ):
        assert words in said, said
    assert "for codex, this model" not in said and "./good" not in said


@pytest.mark.parametrize("weight", [0, 1])
def test_a_check_of_calls_stops_a_plain_program_only_if_it_is_scored(project, weight):
    project.round.task("t1", oracle={"checks": [{"regex": "a"}, {"tool_used": "Skill", "weight": weight}]})
    project.only_files(providers={"mine": {"kind": "command", "command": ["sh", "-c", "echo a", "{prompt}"]}})
    done = project.sweep(exits=weight)
    assert done.stderr.count("Give it `weight: 0`") == weight
    assert [record["verdict"] for record in project.records().values()] == ["pass"] * (1 - weight)


PRESET = """
from graphbench.harness.providers.acp import Preset
from graphbench.model.record import Usage

class Acme(Preset):
    kind = "acme"
    program = {program}

    def own_tools(self, request):
        return ("shell",) * request.arm.has_shell

    def complete(self, request, session):
        session.usage = Usage(input_tokens=7, output_tokens=3)
"""
WITH_PRESET = (
    "import runpy, sys; from graphbench.harness import providers; providers.__path__.append(sys.argv.pop(1));"
    "runpy.run_module('graphbench', run_name='__main__')"
)


def test_a_preset_is_one_module(tmp_path):
    project = acp_project(tmp_path, "answer", providers={"acme": {}}, arms={"a": ["shell"]})
    (project.home / "acme.py").write_text(PRESET.format(program=ACP["command"]))
    command = [sys.executable, "-c", WITH_PRESET, project.home, "sweep"]
    subprocess.run(command, cwd=project.root, env=project.env, check=True)
    record = project.record()
    assert (record["verdict"], record["input_tokens"], record["allowed_tools"]) == ("pass", 7, ["shell"])
    assert "unenforced" not in record
