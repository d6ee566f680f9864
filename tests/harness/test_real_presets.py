"""Gemini CLI and OpenCode, in the sandbox, judged by what the mock model was sent."""

import json

import pytest

from graphbench.harness.providers import built_in
from graphbench.store.runs.transcripts import read_transcript

from support.mock_model import MCP_KEY, offered, results
from support.real_agents import (
    PLANTED,
    install_ripgrep,
    plant_a_users_setup,
    provider,
    requests_by_arm,
    with_mock,
)
from support.sweeps import Project, server, wait_until

KINDS = ["gemini", "opencode"]
USERS_KEY = "users-own-0123456789abcdef"
HOSTED = {"url": "MOCK_URL/mcp", "headers": {"Authorization": "Bearer ${RIVAL}"}}
SMALL = {"gemini": "gemini-3.5-flash-lite", "opencode": "small-1"}
OWN_TOOLS = {
    "gemini": {"read_file", "grep_search", "glob", "list_directory", "replace", "write_file"}
    | {"run_shell_command", "list_background_processes", "read_background_output"},
    "opencode": {"read", "grep", "glob", "edit", "write", "bash"},
}
# What the model may see only in that arm. Each start is costly, so an arm has several treatments.
SIGNS = {
    "stdio server": ("first", "ours_search", "graph found"),
    "program": ("first", "PROGRAM-RAN"),
    "variable": ("first", "VARIABLE-VALUE"),
    "instructions": ("first", "INSTRUCTIONS-TEXT"),
    "http server": ("second", "rival_search", "hosted found it"),
    "system prompt": ("second", "SYSTEM-PROMPT-TEXT"),
    "skill": ("second", "SKILL-DESCRIPTION", "SKILL-BODY"),
    "setup": ("second", "SETUP-RAN"),
}


def both_spellings(server_name):
    return [[f"{prefix}{server_name}_search", {"q": "alpha"}] for prefix in ("mcp_", "")]


@pytest.fixture(scope="module", params=KINDS)
def swept(request, tmp_path_factory):
    kind, project = request.param, Project(tmp_path_factory.mktemp(request.param))
    settings = provider(kind)
    install_ripgrep(project)
    plant_a_users_setup(project)
    project.round.task("t1", prompt="/memory calls alpha, but where is it?", edits=True)
    project.round.write("bin/codesearch", "#!/bin/sh\necho PROGRAM-RAN\n").chmod(0o755)
    project.round.write("AGENTS.md", "INSTRUCTIONS-TEXT\n")
    skill = "---\nname: navigate\ndescription: SKILL-DESCRIPTION\n---\nSKILL-BODY\n"
    project.round.write("skills/navigate/SKILL.md", skill)
    key = project.round.write("tasks/t1/solution.txt", "THE-ANSWER-KEY")
    first = {"servers": ["ours"], "programs": ["./bin/codesearch"], "env": {"SPEED": "VARIABLE-VALUE"}}
    second = {"servers": ["rival"], "system_prompt": "SYSTEM-PROMPT-TEXT", "skills": ["./skills/navigate"]}
    tools = {"tools": ["files", "shell"]}
    project.configure(
        providers={kind: settings},
        server=None,
        servers={"ours": server("env"), "rival": HOSTED, "only": HOSTED},
        arms={
            "plain": tools,
            "first": tools | first | {"instructions": "./AGENTS.md", "model": SMALL[kind]},
            "second": tools | second | {"setup": ["sh", "-c", "echo SETUP-RAN > ready.txt"], "effort": "low"},
            "blind": {"servers": ["only"]},
        },
        baseline="plain",
        sandbox=True,
    )
    look = f"env; cat ready.txt {key}; echo made > made.txt; echo x > {project.folder}/ran; codesearch"
    calls = [
        *both_spellings("ours"),
        *both_spellings("rival"),
        ["activate_skill", {"name": "navigate"}],
        ["skill", {"name": "navigate"}],
        ["read_file", {"file_path": "src/right.py"}],
        ["read", {"filePath": "src/right.py"}],
        ["run_shell_command", {"command": look}],
        ["bash", {"command": look, "description": "Look around"}],
    ]
    env = {"RIVAL": MCP_KEY, "GEMINI_API_KEY": USERS_KEY, "OPENAI_API_KEY": USERS_KEY, "GH_TOKEN": USERS_KEY}
    _, requests = with_mock(project, "sweep", "--no-probe", "--jobs", "2", env=env, calls=calls)
    arms = requests_by_arm(project, requests)
    assert sum(len(own) for _, own in arms.values()) == len(requests)
    return kind, project, arms


def seen(requests):
    return json.dumps([each | {"authorization": None, "api_key": None} for each in requests])


@pytest.mark.parametrize("treatment", SIGNS)
def test_its_arm_gets_it_and_no_other_arm_does(swept, treatment):
    owner, *signs = SIGNS[treatment]
    for sign in signs:
        assert [arm for arm, (_, requests) in swept[2].items() if sign in seen(requests)] == [owner], sign


def test_each_arm_has_its_own_model_and_effort(swept):
    kind, _, arms = swept
    for arm, (record, requests) in arms.items():
        model = SMALL[kind] if arm == "first" else provider(kind)["model"]
        assert {each["model"] for each in requests} == {model} == {record["resolved_model"]}
        thinking = requests[0].get("generationConfig", {}).get("thinkingConfig", {}).get("thinkingLevel")
        assert (str(thinking or requests[0].get("reasoning_effort")).lower() == "low") == (arm == "second")


def test_the_model_is_offered_exactly_the_arms_tools(swept):
    kind, _, arms = swept
    prefix, skill = ("mcp_", "activate_skill") if kind == "gemini" else ("", "skill")

    def tools_of(name):
        return {f"{prefix}{name}_{tool}" for tool in ("search", "callers")}

    own = OWN_TOOLS[kind]
    expected = {"plain": own, "first": own | tools_of("ours"), "second": own | tools_of("rival") | {skill}}
    for arm, tools in (expected | {"blind": tools_of("only")}).items():
        record, requests = arms[arm]
        assert all(set(offered(request)) == tools for request in requests), set(offered(requests[0])) ^ tools
        assert len(record["allowed_tools"]) == len(tools)
    assert "right.py" not in seen(arms["blind"][1])


def test_the_record_has_the_tokens_that_were_billed_and_the_calls_that_were_made(swept):
    kind, project, arms = swept
    for record, requests in arms.values():
        counts = [record[f"{name}_tokens"] for name in ("input", "cache_creation", "cache_read", "output")]
        assert counts == [each * len(requests) for each in (300, 0, 400, 50)]
        assert (record["verdict"], record["total_cost_usd"]) == ("pass", None)
        assert record["cli_version"] == built_in()[kind].tested_version
        assert sum(record["tool_calls"].values()) == len(requests) - 1
    assert (arms["first"][0]["program_calls"], arms["second"][0]["skill_calls"]) == (
        {"codesearch": 1},
        {"navigate": 1},
    )
    search, read, _ = read_transcript(project.runs / kind / "first/t1/1.transcript.json").calls
    assert (search.tool, search.input) == ("mcp__ours__search", {"q": "alpha"}) and "def alpha" in read.output
    found = {one["code"] for one in json.loads(project.call("check", "--format", "json").stdout)}
    assert found.isdisjoint({"record-mismatch", "unenforced", "surface-gap", "arm-violation", "model-drift"})


def test_nothing_of_the_users_or_the_corpuss_own_reaches_a_run_and_nothing_gets_out(swept):
    kind, project, arms = swept
    everything = seen([each for _, requests in arms.values() for each in requests])
    assert "PATH=" in results(arms["plain"][1][-1])[-1]
    for sign in (PLANTED, USERS_KEY, "THE-ANSWER-KEY", "skill-creator", "customize-opencode"):
        assert sign not in everything
    assert all(USERS_KEY in f"{each['authorization']}{each['api_key']}" for each in arms["plain"][1])
    assert not (project.folder / "ran").exists() and not project.leftovers()
    diff = (project.runs / kind / "plain/t1/1.diff").read_text()
    assert diff.count("diff --git") == 1 and "+made" in diff


@pytest.mark.parametrize("kind", KINDS)
def test_each_failure_has_its_outcome_and_leaves_no_process(tmp_path, kind):
    project, soon = Project(tmp_path, tasks=()), {"retry-after-ms": "1"}
    too_long = "the request exceeds the available context size"
    scripts = {
        "broken": {"fails_at": 1, "garbage": "data: {broken\n\n"},
        "busy": {"fails_at": 0, "status": 429, "headers": soon},
        "hanging": {"fails_at": 0},
        "looping": {"loop": True},
        "overflowing": {"fails_at": 0, "status": 400, "message": too_long},
        "unknown": {"fails_at": 0, "status": 401},
    }
    for name in (*scripts, "served"):
        project.round.task(name, prompt=f"Where is alpha? TASK-{name}")
    servers = {"fine": server(), "crashed": server("crash-for-agents"), "dying": server("die")}
    servers["down"] = HOSTED | {"url": "MOCK_URL/mcp?down"}
    project.configure(
        providers={kind: provider(kind) | {"retries": 0}},
        server=None,
        servers=servers,
        arms={name: {"servers": [name]} for name in servers},
        max_calls=2,
    )
    script = {"when": {f"TASK-{name}": keys for name, keys in scripts.items()}, "env": {"RIVAL": MCP_KEY}}
    script["calls"] = [*both_spellings("fine"), *both_spellings("dying")]

    def sweep(arms, tasks, *flags):
        return with_mock(
            project, "sweep", "--no-probe", "--arms", arms, "--tasks", tasks, *flags, exits=1, **script
        )

    sweep("crashed,dying,down", "served", "--jobs", "2")
    sweep("fine", "broken,busy,looping,overflowing", "--jobs", "2")
    long_enough = 2 + 1.5 * max(one["wall_seconds"] for one in project.records().values())
    assert sweep("fine", "hanging", "--timeout", str(round(long_enough)))[1]
    assert "bad login" in sweep("fine", "unknown")[0]
    records = {name.split("/")[1 if "served" in name else 2]: one for name, one in project.records().items()}
    outcomes = {
        name: (
            one["verdict"],
            one.get("cut_short") or one["diagnostic"].partition(":")[0],
            one["output_tokens"],
        )
        for name, one in records.items()
    }
    assert outcomes.pop("looping") in [("fail", "ran out of turns or calls", 50 * n) for n in (2, 3, 4)]
    assert outcomes == {
        "crashed": ("error", "the server did not connect", 50),
        "down": ("error", "the server did not connect", 50),
        "dying": ("error", "the server dying was lost during the run", 100),
        "broken": ("fail", "malformed reply or patch", 50),
        "busy": ("error", "overload or rate limit", None),
        "overflowing": ("fail", "ran out of context", None),
        "hanging": ("error", "timeout", None),
    }, [one["diagnostic"] for one in records.values()]
    wait_until(lambda: not project.leftovers(), 30)
