"""Each kind of treatment on the real Claude Code and Codex, judged by what the model was sent."""

import json

import pytest

from support.mock_model import MCP_KEY, offered, results
from support.real_agents import PLANTED, plant_a_users_setup, provider, requests_by_arm, with_mock
from support.sweeps import Project, server

USERS_KEY = "users-own-0123456789abcdef"
USERS_VARIABLES = {
    "RIVAL": MCP_KEY,
    "OPENAI_API_KEY": USERS_KEY,
    "GITHUB_TOKEN": USERS_KEY,
    "ANTHROPIC_API_KEY": USERS_KEY,
    "DISABLE_PROMPT_CACHING": "1",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "1234",
    "OMP_NUM_THREADS": "77",
}
# What only that arm's model may see, in its requests or in its tools' results.
SIGNS = {
    "stdio": ("mcp__ours", "graph found indexed.py"),
    "http": ("mcp__rival", "hosted found it"),
    "program": ("PROGRAM-RAN",),
    "variable": ("VARIABLE-VALUE",),
    "instructions": ("INSTRUCTIONS-TEXT é",),
    "system_prompt": ("SYSTEM-PROMPT-TEXT",),
    "skill": ("SKILL-DESCRIPTION", "SKILL-BODY"),
    "setup": ("SETUP-RAN",),
}
LOOK_AROUND = "codesearch --help; env; cat prepared.txt"
# Every arm's model tries all of this, as far as it has the tools.
CALLS = [
    ["mcp__ours__search", {"q": "alpha"}],
    ["mcp__rival__search", {"q": "alpha"}],
    ["Skill", {"skill": "project:navigate"}],
    ["Bash", {"command": LOOK_AROUND}],
    # Codex may print no event for a command that fails with "sandbox" in its output, as `env` has.
    ["exec_command", {"cmd": f"{LOOK_AROUND}; cat SKILL_ROOT/navigate/SKILL.md; true"}],
]


@pytest.fixture(scope="module", params=["claude", "codex"])
def swept(request, tmp_path_factory):
    kind, project = request.param, Project(tmp_path_factory.mktemp(request.param))
    plant_a_users_setup(project)
    project.round.task(
        "t1", prompt="/usage calls alpha, but where is it? $planted"
    )  # no command and no skill
    project.round.write("bin/codesearch", "#!/bin/sh\necho PROGRAM-RAN\n").chmod(0o755)
    project.round.write("AGENTS.md", "INSTRUCTIONS-TEXT é\r\n".encode("utf-16"))
    skill = "---\nname: navigate\ndescription: SKILL-DESCRIPTION\n---\nSKILL-BODY\n"
    project.round.write("skills/navigate/SKILL.md", skill.replace("\n", "\r\n").encode("utf-8-sig"))
    given = {
        "plain": {},
        "stdio": {"servers": ["ours"]},
        "http": {"servers": ["rival"]},
        "program": {"programs": ["./bin/codesearch"]},
        "variable": {"env": {"SPEED": "VARIABLE-VALUE"}},
        "instructions": {"instructions": "./AGENTS.md"},
        "system_prompt": {"system_prompt": "SYSTEM-PROMPT-TEXT"},
        "skill": {"skills": ["./skills/navigate"]},
        "setup": {"setup": ["sh", "-c", "echo SETUP-RAN > prepared.txt"]},
    }
    ours = [word.replace("{workspace}", "{cache}") for word in server("env")["command"]]
    settings = provider(kind)
    settings["env"] = {
        name: "${OPENAI_API_KEY}" if "KEY" in name else value for name, value in settings["env"].items()
    }
    project.configure(
        providers={kind: settings},
        server=None,
        servers={
            "ours": {"command": ours, "setup": ["sh", "-c", 'cat src/right.py > "$0/indexed.py"', "{cache}"]},
            "rival": {"url": "MOCK_URL/mcp", "headers": {"Authorization": "Bearer ${RIVAL}"}},
        },
        arms={name: {"tools": ["files", "shell"]} | keys for name, keys in given.items()},
        baseline="plain",
    )
    script = {"calls": CALLS, "capture": {"SKILL_ROOT": "`r0` = `(.*?)`"}}
    _, requests = with_mock(project, "sweep", "--no-probe", "--jobs", "2", env=USERS_VARIABLES, **script)
    arms = requests_by_arm(project, requests)
    assert set(arms) == set(given)
    return kind, project, arms


def seen(requests):
    return json.dumps(
        [each | {"authorization": None, "api_key": None} for each in requests], ensure_ascii=False
    )


@pytest.mark.parametrize("treatment", SIGNS)
def test_its_arm_gets_it_and_no_other_arm_does(swept, treatment):
    _, _, arms = swept
    for sign in SIGNS[treatment]:
        assert [arm for arm, (_, requests) in arms.items() if sign in seen(requests)] == [treatment], sign


def test_text_and_descriptions_are_there_from_the_first_request(swept):
    _, _, arms = swept
    for arm in ("stdio", "http", "instructions", "system_prompt", "skill"):
        assert SIGNS[arm][0] in seen(arms[arm][1][:1])


def test_a_treatment_brings_no_other_tool_or_skill_along(swept):
    kind, _, arms = swept
    plain = set(offered(arms["plain"][1][0]))
    added = {arm: set(offered(requests[0])) ^ plain for arm, (_, requests) in arms.items()}
    assert {arm: tools for arm, tools in added.items() if tools} == {
        "stdio": {"mcp__ours__search", "mcp__ours__callers"},
        "http": {"mcp__rival__search", "mcp__rival__callers"},
        **({"skill": {"Skill"}} if kind == "claude" else {}),
    }
    assert not any(
        name in seen(arms["skill"][1][:1]) for name in ("skill-creator", "plugin-authoring", "simplify")
    )


def test_the_record_says_what_was_given_and_used(swept):
    _, _, arms = swept
    records = {arm: record for arm, (record, _) in arms.items()}
    assert {record["verdict"] for record in records.values()} == {"pass"}
    assert records["program"]["program_calls"] == {"codesearch": 1}
    assert records["skill"]["skill_calls"] == {"navigate": 1}
    assert (records["stdio"]["server_versions"], records["http"]["server_versions"]) == (
        {"ours": "1"},
        {"rival": "1"},
    )
    assert records["stdio"]["server_setup_seconds"]["ours"] > 0 and records["setup"]["arm_setup_seconds"] > 0
    assert set(records["variable"]["env_names"]) - set(records["plain"]["env_names"]) == {"SPEED"}


def test_the_users_keys_variables_and_start_up_files_reach_no_model_shell_or_server(swept):
    kind, project, arms = swept
    for record, requests in arms.values():
        assert "PATH=" in " ".join(results(requests[-1]))
        assert not any(sign in seen(requests) for sign in (USERS_KEY, PLANTED, "OMP_NUM_THREADS", "RIVAL"))
        assert not {"GITHUB_TOKEN", "DISABLE_PROMPT_CACHING"} & set(record["env_names"])
        if kind == "claude":
            assert "cache_control" in seen(requests) and requests[0]["max_tokens"] != 1234
    assert not (project.folder / "ran").exists() and not project.leftovers()


def test_a_headers_key_is_not_stored_even_when_the_server_repeats_it(swept):
    _, project, _ = swept
    stored = b"".join(project.contents().values())
    assert b"hosted found it" in stored and MCP_KEY.encode() not in stored
