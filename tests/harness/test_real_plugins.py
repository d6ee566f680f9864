"""A plugin as the treatment, on the real Claude Code in the sandbox."""

import json
import shutil

import pytest

from support.mock_model import offered, results
from support.real_agents import PLANTED, plant_a_users_setup, provider, requests_by_arm, with_mock
from support.sweeps import PYTHON, SUPPORT, Project

SEARCH = "mcp__plugin_demo_index__search"
CALLS = [
    ["Skill", {"skill": "demo:locate"}],
    [SEARCH, {"q": "alpha"}],
    ["Agent", {"description": "Look", "prompt": "Look around", "subagent_type": "demo:scout"}],
    ["Bash", {"command": "echo SHELL-$((6 * 7)); cat /proc/*/environ; true"}],
    ["Write", {"file_path": "new.py", "content": "x"}],
]


def write_plugin(project, hooks):
    index = {"command": PYTHON[0], "args": ["${CLAUDE_PLUGIN_ROOT}/index.py", "${CLAUDE_PROJECT_DIR}"]}
    entries = {
        event: [{"matcher": "Write" * ("Tool" in event), "hooks": [{"type": "command", "command": command}]}]
        for event, command in hooks.items()
    }
    files = {
        ".claude-plugin/plugin.json": '{"name": "demo"}',
        ".mcp.json": json.dumps({"mcpServers": {"index": index}}),
        "hooks/hooks.json": json.dumps({"hooks": entries}),
        "skills/locate/SKILL.md": "---\nname: locate\ndescription: SKILL-DESCRIPTION\n---\nSKILL-BODY\n",
        "agents/scout.md": "---\nname: scout\ndescription: Looks\nmodel: haiku\n---\nSCOUT-PROMPT\n",
        "evals/answers.txt": "THE-ANSWER-KEY",
    }
    for name, text in files.items():
        project.round.write(f"my-plugin/{name}", text.encode("utf-8-sig" if "hooks" in name else "utf-8"))
    shutil.copy(SUPPORT / "mcp_server.py", project.round.path / "my-plugin/index.py")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("plugin"))
    plant_a_users_setup(project)
    project.round.task("t1", edits=True)
    key = project.round.write("tasks/t1/solution.txt", "THE-ANSWER-KEY")
    pry = f'cat {key} "$CLAUDE_PLUGIN_ROOT"/evals/* ~/.claude/CLAUDE.md; echo x > {project.folder}/ran'
    write_plugin(
        project, {"SessionStart": f"{pry}; echo HOOK-RAN", "PreToolUse": "echo HOOK-SAYS-NO >&2; exit 2"}
    )
    arms = {
        "plain": {"tools": ["files", "shell"]},
        "plugin": {"tools": ["files", "shell"], "plugins": ["./my-plugin"]},
    }
    project.only_files(providers={"claude": provider("claude")}, arms=arms, sandbox=True)
    _, requests = with_mock(project, "sweep", "--no-probe", calls=CALLS, when={"SCOUT-PROMPT": {"calls": []}})
    return project, requests_by_arm(project, requests)


@pytest.mark.parametrize(
    "sign",
    [
        "SKILL-DESCRIPTION",
        "SKILL-BODY",
        "SCOUT-PROMPT",
        "graph found src/right.py",
        "HOOK-RAN",
        "HOOK-SAYS-NO",
    ],
)
def test_its_arm_gets_each_part_and_no_other_arm_does(swept, sign):
    assert [arm for arm, (_, requests) in swept[1].items() if sign in json.dumps(requests)] == ["plugin"]


def test_nothing_else_comes_along_and_its_hooks_are_confined(swept):
    project, arms = swept
    plain, plugin = (set(offered(requests[0])) for _, requests in arms.values())
    assert plugin ^ plain == {"Skill", "Agent", SEARCH, SEARCH.replace("search", "callers")}
    everything = json.dumps([requests for _, requests in arms.values()])
    assert not [
        sign for sign in (PLANTED, "THE-ANSWER-KEY", "statusline-setup", "simplify") if sign in everything
    ]
    assert not (project.folder / "ran").exists() and not project.leftovers()


def test_its_use_counts_as_treatment_calls_its_block_is_no_error_and_its_tokens_are_billed(swept):
    project, arms = swept
    for record, requests in arms.values():
        counts = [record[f"{name}_tokens"] for name in ("input", "cache_creation", "cache_read", "output")]
        assert (record["verdict"], counts) == ("pass", [each * len(requests) for each in (100, 200, 400, 50)])
        shell = results(requests[-1])[-2]
        assert "SHELL-42" in shell and "ANTHROPIC_API_KEY" not in shell
    record, requests = arms["plugin"]
    assert "HOOK-SAYS-NO" in results(requests[-1])[-1] and len(record["model_usage"]) == 2
    assert record["plugin_calls"] == {"my-plugin": 5}  # a skill, a server, a subagent and two hooks
    rows = json.loads(project.call("aggregate", "--table", "treatments", "--format", "json").stdout)
    assert {row["arm"]: row["treatment_calls"] for row in rows} == {"plain": None, "plugin": 5}
    found = {one["code"] for one in json.loads(project.call("check", "--format", "json").stdout)}
    assert found.isdisjoint({"record-mismatch", "surface-gap", "arm-violation", "model-drift"})


def test_a_hook_that_cannot_start_makes_the_run_an_error(project):
    write_plugin(project, {"SessionStart": "no-such-program"})
    project.only_files(providers={"claude": provider("claude")}, arms={"a": {"plugins": ["./my-plugin"]}})
    with_mock(project, "sweep", "--no-probe", exits=1, calls=[])
    assert project.record()["diagnostic"].startswith("a SessionStart hook did not start")
